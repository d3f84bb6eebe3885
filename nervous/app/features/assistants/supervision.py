"""Programs that run under `nervous exec`. Their supervisor renews a lease, and confirms when they have ended."""

import math
import time
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial

from nervous.app.core.person import Person
from nervous.kernel import stop
from nervous.kernel.events import KERNEL, Context, Draft
from nervous.kernel.header import Header, decode
from nervous.kernel.identity import Principal
from nervous.kernel.ledger import Forgotten, system
from nervous.kernel.messages import msg
from nervous.kernel.state import require
from nervous.store.clock import to_datetime
from nervous.store.snapshot import Filter, Snapshot
from nervous.store.transaction import Transaction
from nervous.system import process_tree

BEGAN, ENDED = "app.process.began", "app.process.ended"
EVENTS = {
    BEGAN: msg("A program began, under a lease."),
    ENDED: msg("A program ended."),
}

# A supervisor gives up sooner than this, so a process that is silent for so long has lost its supervisor.
_SILENCE_SECONDS = 60
_UNENDED = """
SELECT header FROM events AS began WHERE stream = 'app.process'
AND NOT EXISTS (SELECT 1 FROM events WHERE subject = began.subject AND stream = 'app.process' AND seq != began.seq)
"""


@dataclass(frozen=True)
class Unconfirmed:
    """It should have ended, and nobody has said that it did."""

    id: str
    name: str | None
    since: datetime


@dataclass
class Supervised:
    """What is known in memory of one person's programs."""

    # When each program's supervisor last renewed its lease, on the monotonic clock.
    renewals: dict[str, float] = field(default_factory=dict)
    # The processes that the latest Stop could not end. None until they have been looked for.
    survivors: list[int] | None = None


def unended(snapshot: Snapshot) -> list[Header]:
    found = (decode(line) for (line,) in snapshot.connection.execute(_UNENDED))
    return [began for began in found if not snapshot.state.get(Forgotten, began.subject)]


def may_go_on(snapshot: Snapshot, context: Context, began: Header) -> bool:
    """A resume revives no lease."""
    since = snapshot.events(Filter(after=began.seq, subject=system(snapshot.state).ledger))
    was_stopped = stop.is_stopped(snapshot.state, context) or any(
        each.type == stop.SystemStopped.type for each in since
    )
    return not was_stopped and require(snapshot.state, Principal, began.data["principal"]).state == "active"


def unconfirmed(snapshot: Snapshot, context: Context) -> list[Unconfirmed]:
    overdue = (began for began in unended(snapshot) if not may_go_on(snapshot, context, began))
    return [Unconfirmed(began.subject, snapshot.name_of(began.subject), to_datetime(began.at)) for began in overdue]


def confirm(transaction: Transaction, began: Header, how: str, status: int | None = None) -> None:
    if not transaction.events(Filter(after=began.seq, subject=began.subject, stream="app.process")):
        transaction.append([Draft(ENDED, began.subject, {"reason": how, "status": status})])
        if began.data["credential"]:
            transaction.credentials.remove_token(began.data["credential"])


def end_stopped_processes(person: Person) -> list[int]:
    """After a Stop: end whatever still runs for this person, and give the ids of what could not be ended."""
    supervised = person.state(Supervised)
    if supervised.survivors != [] and person.ledger.latch.is_set() and not person.runtime.is_member:
        supervised.survivors = process_tree.end_stopped(person.ledger.latch)
    return supervised.survivors or []


def end_what_is_overdue(person: Person) -> None:
    """On this machine the daemon ends them too, in case their supervisor is dead or frozen."""
    if person.state(Supervised).survivors != [] and person.ledger.latch.is_set():
        person.threads.background.start("stop", partial(end_stopped_processes, person))
    with person.ledger.snapshot() as snapshot:
        context, now = person.ledger.context(KERNEL), time.monotonic()
        for began in unended(snapshot):
            is_silent = now - person.state(Supervised).renewals.setdefault(began.subject, now) > _SILENCE_SECONDS
            is_ours_to_end = began.data["is_local"] and person.state(Supervised).renewals[began.subject] != math.inf
            if is_ours_to_end and (is_silent or not may_go_on(snapshot, context, began)):
                person.threads.background.start(began.subject, partial(_end, person, began), again=False)


def _end(person: Person, began: Header) -> None:
    """Only the supervisor can confirm it: without one, a child that cleared its environment may be out of sight."""
    if process_tree.kill_tree(began.subject):
        person.state(Supervised).renewals[began.subject] = math.inf
    if token := began.data["credential"]:
        person.ledger.write(ENDED, KERNEL, lambda transaction: transaction.credentials.remove_token(token))
