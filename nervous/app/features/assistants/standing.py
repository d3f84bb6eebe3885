"""“Always allow this here”: a standing grant for one class of tool call, anywhere, in a folder or at a remote.

It is an ordinary grant for an action such as `tool.share`, so it is listed, revoked and held on import like any other.
"""

from collections.abc import Iterator
from typing import Literal
from urllib.parse import quote

from nervous.app.core.models import Identified
from nervous.app.core.operation_kinds import Command, CommandContext
from nervous.app.features.assistants.calls.classify import Risk
from nervous.app.features.effects import places
from nervous.app.features.gate.views import ToolQuestion, action_view
from nervous.kernel import actions, enrolment, gate, grants
from nervous.kernel.actions import Action, ActionMoved
from nervous.kernel.codes import Code
from nervous.kernel.events import Context
from nervous.kernel.messages import msg
from nervous.kernel.permissions import TOOL_MATCH
from nervous.kernel.refusal import Refusal
from nervous.kernel.state import get_or_refuse
from nervous.sdk.operations import OWNER, Done
from nervous.store.snapshot import Snapshot

REMOTE_SCHEME = "remote://"


class AllowAlways(Identified):
    where: Literal["folder", "remote", "anywhere"]


@Command.declare("tool.allow_always", OWNER)
def allow_always(change: CommandContext, request: AllowAlways) -> Done:
    """Say yes to a waiting tool call, and let its assistant make calls of that class from now on without asking."""
    action = get_or_refuse(change.state, Action, request.id)
    question = action_view(change, action).tool_call
    places_offered = question.places if question else {}
    if question is None or request.where not in places_offered:
        cause = msg("That question offers no such standing permission.")
        raise Refusal(
            Code.BAD_REQUEST, cause, msg("Approve it once, or choose one of those that it shows."), request.id
        )
    place = places_offered[request.where]
    waiting = change.state.where(Action, state="asked", principal=action.principal, action=TOOL_MATCH)
    covered = [each.id for each in waiting if _is_covered(action_view(change, each).tool_call, question, request.where)]
    for id in dict.fromkeys([action.id, *covered]):
        # The approval is spent at once, since the grant now allows the call.
        change.store.append(actions.approve(change.state, change.context, id, actions.APPROVAL_MS, ""))
        change.store.append([ActionMoved(move="use").to_draft(id)])
    resource = grants.EVERYTHING
    if request.where != "anywhere":
        resource = places.id_for(change.store, _as_place(place) if request.where == "remote" else place)
    allowed = tuple(map(action_for, question.classes))
    return Done(change.store.create(enrolment.allow(change.context, action.principal, [(allowed, (resource,))])))


def _is_covered(other: ToolQuestion | None, answered: ToolQuestion, where: str) -> bool:
    if other is None or other.places.get(where) != answered.places[where]:
        return False
    return set(other.classes) <= set(answered.classes)


def action_for(risk_class: str) -> str:
    return f"tool.{risk_class}"


def granted_attempt(snapshot: Snapshot, context: Context, risk: Risk) -> gate.Attempt | None:
    """The attempt by which a standing grant, within its budget, covers this risk."""
    attempts = _attempts(snapshot, context, risk) if risk.can_be_allowed else ()
    for attempt in attempts:
        if gate.is_covered(snapshot.state, context, attempt) and not gate.is_over_budget(
            snapshot.state, context, attempt
        ):
            return attempt
    return None


def _attempts(snapshot: Snapshot, context: Context, risk: Risk) -> Iterator[gate.Attempt]:
    action = action_for(risk.kind)
    for target in filter(None, [risk.project, risk.remote and _as_place(risk.remote)]):
        yield places.attempt_at(snapshot, context, action, target)
    yield gate.Attempt(action, places.ANYWHERE)


def _as_place(remote: str) -> str:
    return REMOTE_SCHEME + quote(remote)
