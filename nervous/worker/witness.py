"""Keeps the ledger's latest checkpoint on another machine, and accepts only a history that extends it."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from nervous.kernel import audit
from nervous.kernel.codes import Code
from nervous.kernel.header import Header
from nervous.kernel.ledger import Checkpoint, LedgerCreated, LedgerImported
from nervous.kernel.refusal import Refusal
from nervous.sdk import core_api
from nervous.sdk.terminal import Session
from nervous.store.files import write_private


def headers(session: Session, head: audit.Head, until: int) -> Iterator[tuple[Header, audit.Head]]:
    while head.seq < until:
        lines = session.call(core_api.ledger_headers, after=head.seq)
        if not lines:
            raise audit.Broken(head.seq + 1, "it is missing")
        for line in lines[: until - head.seq]:
            header, head = audit.follow(head, line.encode())
            yield header, head


def follow(session: Session, file: Path) -> Checkpoint:
    """Verify the events since the checkpoint in the file, and then store the latest checkpoint there.

    A refusal leaves the file unchanged, so the alarm is raised again for as long as the history differs.
    """
    kept = json.loads(file.read_bytes()) if file.exists() else None
    latest = Checkpoint(**session.call(core_api.ledger_witness))
    head = audit.Head(kept["checkpoint"]["seq"], kept["checkpoint"]["hash"]) if kept else audit.BEFORE_THE_FIRST
    key = kept["key"] if kept else ""
    if latest.seq < head.seq:
        raise _rewritten(f"It had {head.seq:,} events, and has {latest.seq:,} now", file)
    try:
        for header, reached in headers(session, head, latest.seq):
            head = reached
            if header.type == LedgerImported.type or (header.type == LedgerCreated.type and header.seq == 1):
                key = header.data["public_key"]
    except audit.Broken as broken:
        raise _rewritten(f"It no longer leads on from event {broken.seq:,}", file) from None
    if latest.hash != head.hash or not latest.is_signed_by(key):
        raise _rewritten(f"Event {latest.seq:,} is not the one that was signed", file)
    if kept is None or kept["checkpoint"] != asdict(latest):
        write_private(file, json.dumps({"checkpoint": asdict(latest), "key": key}).encode())
    return latest


def _rewritten(how: str, file: Path) -> Refusal:
    remedy = f"Find out why. If the owner went back to a backup on purpose, delete {file}."
    return Refusal(Code.HISTORY_REWRITTEN, f"ALARM: the ledger's history was rewritten. {how}.", remedy)
