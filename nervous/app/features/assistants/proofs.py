"""The result of the last trial of a connected program's gate, and whether it still describes that program.

`nervous.connect.proving` makes the trial. The result has a file of its own, so that the daemon can replace it without
touching the record that `connect` and `disconnect` write.
"""

import hashlib
import json
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from nervous.kernel.messages import pack, unpack
from nervous.store.files import write_private
from nervous.store.home import Home

_LARGEST_HASHED_FILE = 1_000_000


class Outcome(StrEnum):
    GATED = "gated"
    NOT_GATED = "not_gated"
    FAILED = "failed"  # the program ran, but never reached a tool call
    NOT_TRIED = "not_tried"  # the program isn't installed, or there is no trial for it


@dataclass(frozen=True)
class Proof:
    """The field names are a stored format."""

    outcome: Outcome
    why: str | None
    at: int
    # The `fingerprint` of each settings file, and of the program itself, just before the trial.
    files: dict[str, str]
    # The variables of the person's terminal that decide which program runs and which settings it reads.
    environment: dict[str, str]

    def changed_file(self) -> str | None:
        return next((file for file, known in self.files.items() if fingerprint(Path(file)) != known), None)


def fingerprint(file: Path) -> str:
    """Changes when the file does. An executable is too large to hash for every `status`."""
    try:
        facts = file.stat()
        if not file.is_file() or facts.st_size > _LARGEST_HASHED_FILE:
            return f"{facts.st_size}:{facts.st_mtime_ns}"
        return hashlib.sha256(file.read_bytes()).hexdigest()
    except OSError:
        return "missing"


def save(home: Home, program: str, proof: Proof) -> None:
    file = _path(home, program)
    file.parent.mkdir(0o700, exist_ok=True)
    write_private(file, json.dumps(pack(vars(proof)), indent=1).encode())


def load(home: Home, program: str) -> Proof | None:
    """A damaged file counts as no proof."""
    try:
        fields = unpack(json.loads(_path(home, program).read_bytes()))
        outcome, files, environment = Outcome(fields["outcome"]), dict(fields["files"]), dict(fields["environment"])
        return Proof(outcome, fields["why"], int(fields["at"]), files, environment)
    except (OSError, ValueError, TypeError, KeyError):
        return None


def _path(home: Home, program: str) -> Path:
    return home.connections / program / "proof.json"
