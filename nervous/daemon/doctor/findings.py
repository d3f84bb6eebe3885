"""The result of a doctor's check. Its fields are the keys that `nervous doctor --json` prints."""

import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from nervous.kernel.codes import Code
from nervous.kernel.refusal import Refusal


@dataclass(frozen=True)
class Finding:
    check: str
    level: Literal["ok", "note", "fault"]
    says: str
    remedy: str | None = None
    code: str | None = None


def fault(check: str, refusal: Refusal) -> Finding:
    return Finding(check, "fault", refusal.cause, refusal.remedy, refusal.code)


def guarded(check: str, findings: Iterable[Finding]) -> Iterator[Finding]:
    """Yield a check's findings. If the check raises, report that as a fault, so that the other checks still run."""
    try:
        yield from findings
    except Refusal as refusal:
        yield fault(check, refusal)
    except Exception as error:
        # Other errors' messages may quote content.
        why = str(error) if isinstance(error, OSError | sqlite3.Error) else type(error).__name__
        remedy = "Check the home's files and their owner. If one is damaged, import a backup into a new home."
        yield fault(check, Refusal(Code.UNREADABLE, f"It can't be checked: {why}.", remedy))
