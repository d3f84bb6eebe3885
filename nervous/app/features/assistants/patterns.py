"""The owner's patterns: calls that are always put to them, or always denied, whatever the default rules say."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from nervous.app.core import forgetting
from nervous.app.core.household import Caller
from nervous.app.core.models import Identified, Line
from nervous.app.core.operation_kinds import Command, CommandContext, Procedure, Query, QueryContext
from nervous.app.features.assistants.calls.patterns import parse_pattern
from nervous.kernel.actions import Action
from nervous.kernel.codes import Code
from nervous.kernel.events import Draft, as_content
from nervous.kernel.messages import msg
from nervous.kernel.permissions import TOOL_MATCH
from nervous.kernel.refusal import Refusal
from nervous.sdk.operations import DAILY_VIEW, OWNER, Done, Nothing, Request, WhileStopped
from nervous.store.snapshot import Filter, Snapshot

PATTERN_ADDED = "app.pattern.added"
EVENTS = {
    PATTERN_ADDED: msg("A pattern for tool calls was added."),
}


class AddPattern(Request):
    pattern: Line
    then: Literal["ask", "deny"]


@dataclass(frozen=True)
class Pattern:
    id: str
    pattern: str
    then: str


@Command.declare("pattern.add", OWNER, WhileStopped.OWNER_AND_TERMINAL)
def add_pattern(change: CommandContext, request: AddPattern) -> Done:
    """Have every connected assistant ask first, or be denied, where a tool call fits a pattern such as “git push”."""
    parse_pattern(request.pattern)
    draft = Draft(
        PATTERN_ADDED, change.context.new_id("pat"), {"then": request.then}, as_content({"name": request.pattern})
    )
    return Done(change.store.create([draft]))


@Query.declare("pattern.list", DAILY_VIEW, WhileStopped.OWNER_AND_TERMINAL)
def list_patterns(view: QueryContext, request: Nothing) -> list[Pattern]:
    """The owner's patterns."""
    return stored_patterns(view.store)


@Procedure.declare("pattern.remove", OWNER)
def remove_pattern(caller: Caller, request: Identified) -> Done:
    """Erase a pattern."""
    with caller.person.ledger.snapshot() as snapshot:
        if request.id not in (pattern.id for pattern in stored_patterns(snapshot)):
            raise Refusal(
                Code.NOT_FOUND, msg("There is no pattern {id}.", id=request.id), msg("See `nervous pattern list`.")
            )
        subjects = [request.id, *questions_quoting(snapshot, request.id)]
    forgetting.forget(caller.person.runtime, "pattern.remove", caller.actor, subjects)
    return Done(request.id)


def questions_quoting(snapshot: Snapshot, subject: str) -> list[str]:
    """The questions that a pattern led to. They quote it, so they are forgotten with it."""
    pattern = snapshot.name_of(subject) if subject.startswith("pat_") else None
    asked = snapshot.state.where(Action, action=TOOL_MATCH) if pattern else []
    return [each.id for each in asked if any(f"“{pattern}”" in text for text in _reasons_of(snapshot.fields(each.seq)))]


def _reasons_of(question: Mapping[str, Any]) -> list[str]:
    return [question.get("summary", ""), *question.get("tool_call", {}).get("consequences", ())]


def stored_patterns(snapshot: Snapshot) -> list[Pattern]:
    added = ((event, snapshot.fields(event.seq)) for event in snapshot.events(Filter(stream="app.pattern")))
    return [Pattern(event.subject, fields["name"], event.data["then"]) for event, fields in added if fields]
