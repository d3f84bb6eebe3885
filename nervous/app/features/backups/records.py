"""Reads and writes a ledger's backup events: where backups go, and which copies contain this person."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from nervous.app.features.effects import places
from nervous.kernel import cascades, enrolment, grants
from nervous.kernel.codes import Code
from nervous.kernel.events import Draft
from nervous.kernel.header import Header
from nervous.kernel.messages import msg
from nervous.kernel.permissions import BACKUP_WRITE
from nervous.kernel.refusal import Refusal
from nervous.kernel.state import require
from nervous.store.snapshot import Filter, Snapshot
from nervous.store.transaction import Transaction

ARRANGED = "app.backups.arranged"
MADE = "app.backup.made"
FAILED = "app.backup.failed"
PRUNED = "app.backup.pruned"
IMPORTED_FROM = "app.import.source_named"
EVENTS = {
    ARRANGED: msg("Backups were switched on."),
    MADE: msg("A backup was made and verified."),
    FAILED: msg("A backup failed."),
    PRUNED: msg("An old backup was deleted."),
    IMPORTED_FROM: msg("The file that was imported was noted."),
}


class Arrangement(NamedTuple):
    """The administrator's choice of a folder, and of how many copies to keep there."""

    seq: int
    grant: grants.Grant
    folder: Path
    keep: int


@dataclass(frozen=True)
class Copy:
    """A file that contains this ledger. Writing it began at event `since`, and its last event is `events`."""

    id: str
    path: str
    at: int
    events: int
    since: int

    def may_hold(self, span: range) -> bool:
        """Whether the copy may contain text that was in the ledger during this span of events."""
        return bool(span) and span.start <= self.events and span.stop > self.since


def arrangement(snapshot: Snapshot) -> Arrangement | None:
    if event := snapshot.latest(stream="app.backups"):
        grant = require(snapshot.state, grants.Grant, event.data["grant"])
        if not grant.has_ended and (folder := snapshot.name_of(grant.resources[0])):
            return Arrangement(event.seq, grant, Path(folder), event.data["keep"])
    return None


def arrange(transaction: Transaction, folder: str | None, keep: int) -> None:
    """Replaces the grant for backups. With no folder, backups are switched off and the copies stay."""
    state, context = transaction.state, transaction.context
    earlier = transaction.latest(stream="app.backups")
    if earlier:
        transaction.append(cascades.revoke_permissions(state, earlier.subject, context.now))
    if folder is None:
        return
    principal = earlier.subject if earlier else transaction.create(enrolment.enrol(context, "plugin", "Backups", []))
    place = places.id_for(transaction, folder)
    grant = transaction.create(enrolment.allow(context, principal, [((BACKUP_WRITE,), (place,))]))
    transaction.append([Draft(ARRANGED, principal, {"grant": grant, "keep": keep})])


def sources_of_imports(snapshot: Snapshot) -> list[Copy]:
    return _copies_named_by(snapshot, snapshot.events(Filter(stream="app.import")))


def copies(snapshot: Snapshot, after: int = 0) -> list[Copy]:
    """The copies that were made and not pruned, oldest first. Their disk may not be mounted just now."""
    events = snapshot.events(Filter(after=after, stream="app.backup"))
    pruned = {event.subject for event in events if event.type == PRUNED}
    return _copies_named_by(snapshot, [event for event in events if event.type == MADE and event.subject not in pruned])


def own_copies(snapshot: Snapshot) -> list[Copy]:
    """The copies that this home made. Those from before an import belong to the other home."""
    imported = snapshot.latest(stream="app.import")
    return copies(snapshot, imported.seq if imported else 0)


def last_at(snapshot: Snapshot) -> int | None:
    """When this person was last backed up. Until the first backup after a restore, that is the file they came from."""
    if own := own_copies(snapshot):
        return own[-1].at
    imported = snapshot.latest(stream="app.import")
    return snapshot.event(imported.data["events"]).at if imported and imported.data.get("is_backup") else None


def latest_attempt(snapshot: Snapshot, arranged: Arrangement) -> Header | None:
    before = None
    while found := snapshot.events(Filter(arranged.seq, before, stream="app.backup", limit=1, newest=True)):
        if found[0].type != PRUNED:
            return found[0]
        before = found[0].seq
    return None


def fault(snapshot: Snapshot) -> Refusal | None:
    arranged = arrangement(snapshot)
    latest = latest_attempt(snapshot, arranged) if arranged else None
    if latest is None:
        return None
    cause = snapshot.fields(latest.seq).get("cause", "")
    if latest.type == FAILED:
        remedy = msg("The older copies are kept. It is tried again every hour.")
        return Refusal(Code.BACKUP_FAILED, msg("The last backup failed. {cause}", cause=cause), remedy)
    if cause:
        remedy = msg("The last copy that has it is kept.")
        return Refusal(Code.BACKUP_FAILED, msg("The last backup lacks something. {cause}", cause=cause), remedy)
    return None


def _copies_named_by(snapshot: Snapshot, events: list[Header]) -> list[Copy]:
    found = []
    for event in events:
        if fields := snapshot.fields(event.seq):  # else the path was forgotten
            last = event.data["events"]
            found.append(Copy(event.subject, fields["path"], event.at, last, event.data.get("since", last)))
    return found
