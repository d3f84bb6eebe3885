"""An event in plain words, for the log and the activity page."""

import inspect
from dataclasses import dataclass
from typing import Any

from nervous.app.core.operation_kinds import QueryContext
from nervous.kernel import fold, grants
from nervous.kernel.actions import Action, ActionMoved, Move
from nervous.kernel.header import Header
from nervous.kernel.identity import is_owner
from nervous.kernel.permissions import TASK_VIEW
from nervous.kernel.tasks import Task

_MOVES: dict[Move, str] = {
    "approve": "A request was approved.",
    "reject": "A request was rejected.",
    "revise": "A request was sent back for changes.",
    "withdraw": "A request was withdrawn.",
    "lapse": "An approval went unused, and is a question again.",
    "remind": "A question is still unanswered.",
    "use": "An approval was used.",
    "start": "An approved action began.",
    "succeed": "An action succeeded.",
    "fail": "An action failed.",
    "lose": "It is not known whether an action happened.",
}
_TELLING_FIELDS = ("plugin", "tool", "operation", "verdict", "level", "outcome", "cause", "code", "reason")
_LONGEST_NAME = 120


@dataclass(frozen=True)
class Entry:
    """A header's fields, and what they mean in words."""

    seq: int
    prev: str
    at: int
    type: str
    version: int
    actor: str
    subject: str
    command: str
    data: dict[str, Any]
    content: str | None
    who: str
    says: str
    about: str


def entry(view: QueryContext, header: Header) -> Entry:
    details = (str(header.data.get(key) or "").replace("_", " ") for key in _TELLING_FIELDS)
    about = " · ".join(filter(None, [_name(view, header)[:_LONGEST_NAME], *details]))
    return Entry(*header, view.store.who(header.actor), _says(view, header), about)


def _says(view: QueryContext, header: Header) -> str:
    if header.type == ActionMoved.type:
        return _MOVES[header.data["move"]]
    if kind := fold.EVENT_TYPES.get(header.type):
        return inspect.cleandoc(kind.__doc__ or header.type)
    _, plugin, own_type = header.type.split(".", 2)
    manifest = view.caller.household.plugins.manifests.get(plugin)
    return (
        view.caller.household.event_texts.get(header.type)
        or (manifest.events.get(own_type) if manifest else None)
        or header.type
    )


def _name(view: QueryContext, header: Header) -> str:
    """What the event is about. Whoever may read the log may not read every task, memory or request."""
    data, subject = header.data, header.subject
    if subject.startswith("gra_") and "actions" in data:
        return f"{view.store.who(data['principal'])}: {', '.join(data['actions'])}"
    if subject.startswith("pmt_"):
        return f"{data['action']} on {data['resource']}"
    if task := view.state.get(Task, subject):
        may_see = grants.is_granted(view.state, view.context, TASK_VIEW, task.queue)
    else:
        may_see = is_owner(view.state, view.context.actor) or not subject.startswith(("mem_", "act_"))
    if may_see and subject != header.actor:
        return view.store.name_of(subject) or ""
    action = view.state.get(Action, subject)
    return f"{action.action} on {action.resource}" if action else ""
