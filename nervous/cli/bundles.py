"""Verifies an export file in place, for `audit FILE` and `state FILE`. It needs no home and stores nothing."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import IO, Any, TypedDict

from nervous.kernel import fold
from nervous.kernel.ledger import Checkpoint
from nervous.kernel.state import State
from nervous.sdk.files import naming_faults
from nervous.sdk.terminal import is_interactive, progress, read_secret
from nervous.store import bundle, encryption
from nervous.store.bundle import Findings
from nervous.store.clock import to_datetime
from nervous.store.verify import scratch_state


class Signer(TypedDict):
    since: int
    fingerprint: str


class ExportAudit(TypedDict):
    ok: bool
    events: int
    fingerprint: str
    signers: list[Signer]
    last_event_at: str
    checkpoint: dict[str, Any]


def key_for(path: Path, given: IO[str] | None) -> str | None:
    """Return the key from `--key`, or prompt for one if the file is encrypted."""
    if given is not None:
        return given.read()
    with naming_faults(path), path.open("rb") as file:
        is_encrypted = file.read(len(encryption.MAGIC)) == encryption.MAGIC
    return read_secret("Its key") if is_encrypted and is_interactive() else None


def check_is_an_export(path: Path) -> None:
    """Check only the file's container. Its events are verified when it is imported."""
    with _opened(path, None):
        pass


def audited(path: Path, key: str | None, kept: Sequence[Checkpoint]) -> ExportAudit:
    """Replay the export and verify it, also against the checkpoints that were kept from earlier audits."""
    with _replayed(path, key, kept) as (_, findings):
        return {
            "ok": True,
            "events": findings.checkpoint.seq,
            "fingerprint": findings.signers[-1].fingerprint,
            "signers": [Signer(since=signer.since, fingerprint=signer.fingerprint) for signer in findings.signers],
            "last_event_at": to_datetime(findings.last_at).isoformat(),
            "checkpoint": asdict(findings.checkpoint),
        }


def state_of(path: Path, key: str | None) -> dict[str, Any]:
    with _replayed(path, key, ()) as (state, _):
        return fold.as_json(state)


@contextmanager
def _opened(path: Path, key: str | None) -> Iterator[bundle.Bundle]:
    with naming_faults(path):
        file = path.open("rb")
    with file, encryption.plain(file, key) as zipped, bundle.opened(zipped) as found:
        yield found


@contextmanager
def _replayed(path: Path, key: str | None, kept: Sequence[Checkpoint]) -> Iterator[tuple[State, Findings]]:
    with _opened(path, key) as found, scratch_state() as state:
        with progress("Checking") as tell:
            total = found.checkpoint.seq
            findings = found.replay(state, kept, lambda header, _: tell(f"{header.seq / total:.0%}"))
        state.flush()
        yield state, findings
