"""Approved effects that failed. Each stays in the inbox until the owner dismisses it."""

from nervous.kernel.actions import Action
from nervous.kernel.codes import Code
from nervous.kernel.events import Draft
from nervous.kernel.ledger import Forgotten
from nervous.kernel.messages import msg
from nervous.kernel.refusal import Refusal
from nervous.store.snapshot import Filter, Snapshot

REPORTED = "app.failure.reported"
DISMISSED = "app.failure.dismissed"
EVENTS = {
    REPORTED: msg("A failed action was put into the inbox."),
    DISMISSED: msg("A failed action was dismissed."),
}


def was_put_to_the_owner(snapshot: Snapshot, action: Action) -> bool:
    return not snapshot.event(action.seq).data.get("started")


def report(snapshot: Snapshot, action: Action) -> list[Draft]:
    """Puts a failed effect into the inbox if the owner approved it. A failed check shows on its task instead."""
    is_reported = action.state == "failed" and not action.checks_task and was_put_to_the_owner(snapshot, action)
    return [Draft(REPORTED, action.id, {})] if is_reported else []


def undismissed(snapshot: Snapshot) -> list[str]:
    latest = {event.subject: event.type for event in snapshot.events(Filter(stream="app.failure"))}
    return [id for id, type in latest.items() if type == REPORTED and not snapshot.state.get(Forgotten, id)]


def dismiss(snapshot: Snapshot, id: str) -> list[Draft]:
    if id not in undismissed(snapshot):
        raise Refusal(
            Code.NOT_FOUND, msg("No failure with the id {id} is in the inbox.", id=id), msg("See `nervous inbox`.")
        )
    return [Draft(DISMISSED, id, {})]
