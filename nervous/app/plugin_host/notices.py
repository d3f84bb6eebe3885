"""The daemon's own news for one person: what waits in the inbox, and what is wrong."""

from collections.abc import Callable, Collection, Iterator
from functools import cache, partial
from itertools import islice

from nervous.app.core.execute import run_now
from nervous.app.core.household import Caller, Household
from nervous.app.core.person import Person
from nervous.app.features.backups import records
from nervous.app.features.history import signing, witnessing
from nervous.app.features.inbox import operations as inbox
from nervous.kernel.actions import Action
from nervous.kernel.channels import Channel
from nervous.kernel.durations import WEEK_MS
from nervous.kernel.grants import PRIVATE
from nervous.kernel.tasks import Task
from nervous.sdk.host import Notice
from nervous.sdk.operations import Nothing
from nervous.store.snapshot import Snapshot

NOTICE_VIEW = "notice.view"

# The inbox's other kinds keep nobody waiting, and can stay there until it is opened.
_QUESTIONS = {
    "question": "A question is waiting for you.",
    "review": "Work is waiting for your verdict.",
    "blocked": "A task is stuck.",
    "rule": "A rule was proposed.",
    "held": "A permission is on hold.",
}
_ALARMS = {
    "unknown": "It is not known whether an action happened.",
    "failed": "An action that you approved has failed.",
    "suspended": "An assistant was paused.",
}
_MOST_FROM_THE_INBOX = 500
_FAULT_IS_NEWS_AGAIN_MS = WEEK_MS


def of_the_daemon(household: Household, person: Person, left_out: Collection[str]) -> list[Notice]:
    """Effects and channels of the actions in `left_out` are passed over."""

    @cache
    def titles() -> dict[str, str]:
        # As the terminal sees them, so that nothing marked private leaves.
        items = run_now(Caller(household, person, person.terminal), inbox.list_items, Nothing())
        with person.ledger.snapshot() as snapshot:
            return {item.id: _title(snapshot, item) for item in items}

    with person.ledger.snapshot() as snapshot:
        waiting = islice(_waiting(snapshot, left_out, lambda id: titles().get(id, "")), _MOST_FROM_THE_INBOX)
        return [*_faults(snapshot, person), *_stale_channels(snapshot, left_out), *waiting]


def _title(snapshot: Snapshot, item: inbox.Item) -> str:
    """A request's summary is kept from the terminal because assistants reach that. The owner's phone may have it."""
    if item.request is None:
        return item.title
    return "" if item.request.resource.startswith(PRIVATE) else snapshot.name_of(item.id) or ""


def _waiting(snapshot: Snapshot, left_out: Collection[str], title_of: Callable[[str], str]) -> Iterator[Notice]:
    for kind, id in inbox.waiting(snapshot):
        action = snapshot.state.get(Action, id)
        summary = _QUESTIONS.get(kind) or _ALARMS.get(kind)
        if summary is None or (kind == "unknown" and action and action.action in left_out):
            continue
        if kind == "question" and action and action.reminders:
            summary = "A question is still unanswered."
        key = f"{kind}.{id}.{action.changed_at if action else _waiting_since(snapshot, id)}"
        yield Notice(key, "alarm" if kind in _ALARMS else "question", summary, partial(title_of, id), "/inbox")


def _waiting_since(snapshot: Snapshot, id: str) -> int:
    """So that coming back to the inbox is news again."""
    if task := snapshot.state.get(Task, id):
        return task.moved_at
    latest = snapshot.latest(id)
    return latest.seq if latest else 0


def _faults(snapshot: Snapshot, person: Person) -> Iterator[Notice]:
    week = person.ledger.clock() // _FAULT_IS_NEWS_AGAIN_MS
    faults = {
        "Your history can’t be vouched for.": signing.fault(person) or witnessing.alarm_fault(snapshot),
        "Your backups are not working.": records.fault(snapshot),
    }
    for summary, fault in faults.items():
        if fault is not None:
            yield Notice(f"fault.{fault.code}.{week}", "alarm", summary, partial(str, fault.cause))


def _stale_channels(snapshot: Snapshot, left_out: Collection[str]) -> Iterator[Notice]:
    for channel in snapshot.state.where(Channel, state="stale"):
        # With no failure it has only not been tried yet, as when a laptop wakes.
        if channel.critical and channel.failures and channel.probe not in left_out:
            name = partial(str, snapshot.name_of(channel.id) or "")
            yield Notice(f"stale.{channel.id}.{channel.proved_at}", "alarm", "A connection is down.", name, "/health")
