"""An event in plain words, for the log and the activity page."""

import inspect
from dataclasses import dataclass
from typing import Any

from nervous.app.core import auth, profile
from nervous.app.core.jobs import JOB_RAN
from nervous.app.core.operation_kinds import QueryContext
from nervous.app.features.assistants import supervision, tools
from nervous.app.features.assistants.principals import TOKEN_REPLACED
from nervous.app.features.backups import exporting, records
from nervous.app.features.effects import failures, places
from nervous.app.features.effects.named_secrets import SECRET_STORED
from nervous.app.features.growth import friction, programs, usage
from nervous.app.features.history import witnessing
from nervous.app.features.household import people, shares, trial
from nervous.kernel import fold, grants
from nervous.kernel.actions import Action, ActionMoved, Move
from nervous.kernel.header import Header
from nervous.kernel.identity import is_owner
from nervous.kernel.permissions import TASK_VIEW
from nervous.kernel.tasks import Task
from nervous.sdk.text import FORGOTTEN

APP_EVENTS = {
    "app.card.drafted": "A card was put to the owner.",
    "app.card.offered": "A plugin was suggested.",
    "app.card.approved": "An idea was approved, to be built.",
    "app.card.delivered": "A program was delivered.",
    "app.card.verified": "A feature was verified.",
    "app.card.started": "A feature was switched on.",
    "app.card.passed": "A feature’s trial ended well.",
    "app.card.asked": "The owner was asked whether a feature is still wanted.",
    "app.card.kept": "A feature was left as it is.",
    "app.card.slept": "A feature went dormant.",
    "app.card.woken": "A feature was woken.",
    "app.card.rejected": "A feature was turned down.",
    "app.card.removed": "A feature was switched off.",
    "app.card.reopened": "A feature was taken up again.",
    "app.card.proposed": "An idea was taken up again.",
    "app.program.delivered": "A program’s files were stored.",
    programs.BEGAN: "A program that was built here began a run.",
    programs.RAN: "A program that was built here ended a run.",
    friction.PILED_UP: "Many tasks were open.",
    places.PLACE_NAMED: "A folder or address was named, for a grant.",
    SECRET_STORED: "A secret was put into the vault.",
    TOKEN_REPLACED: "An assistant was given a new token.",
    exporting.EXPORT_MADE: "The record was exported.",
    records.ARRANGED: "Backups were switched on.",
    records.MADE: "A backup was made and verified.",
    records.FAILED: "A backup failed.",
    records.PRUNED: "An old backup was deleted.",
    failures.REPORTED: "A failed action was put into the inbox.",
    failures.DISMISSED: "A failed action was dismissed.",
    tools.TOOL_REFUSED: "A tool call was held back.",
    tools.PATTERN_ADDED: "A pattern for tool calls was added.",
    supervision.BEGAN: "A program began, under a lease.",
    supervision.ENDED: "A program ended.",
    witnessing.ALARM_RAISED: "A verifier elsewhere said that this history was rewritten.",
    friction.NOTED: "Something got in the way.",
    records.IMPORTED_FROM: "The file that was imported was noted.",
    people.STOPPED_BY_ADMINISTRATOR: "The administrator stopped everyone.",
    shares.VIEWER_NAMED: "Somebody in the household was named, for sharing.",
    trial.ANSWERED: "The trial’s questions were answered.",
    trial.COUNTED: "Somebody was counted as taking part in the trial.",
    usage.USED: "A feature’s results were opened.",
    auth.PASSPHRASE_CHANGED: "The passphrase was changed.",
    auth.RECOVERY_CODE_REPLACED: "A new recovery code was made.",
    profile.LANGUAGE_CHOSEN: "The language was set.",
    JOB_RAN: "A daily job ran.",
    profile.ZONE_CHOSEN: "The time zone was set.",
}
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


@dataclass(frozen=True)
class Occurrence:
    id: str
    at: int
    who: str
    text: str


def occurrence(view: QueryContext, seq: int) -> Occurrence:
    """An event that counts as friction."""
    header = view.store.event(seq)
    told = entry(view, header)
    text = (
        view.store.fields(seq).get("text", FORGOTTEN) if header.type == friction.NOTED else f"{told.says} {told.about}"
    )
    return Occurrence(header.subject, header.at, told.who, text.strip())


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
    return APP_EVENTS.get(header.type) or (manifest.events.get(own_type) if manifest else None) or header.type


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
