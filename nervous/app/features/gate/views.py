"""Presents a stored request to the owner or its asker, with exactly what an approval would cover."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from nervous.app.core.operation_kinds import QueryContext
from nervous.app.features.effects import execution, named_secrets
from nervous.kernel import privacy
from nervous.kernel.actions import Action, ActionState
from nervous.kernel.permissions import TOOL_MATCH
from nervous.sdk.text import as_json
from nervous.store.clock import optional_datetime, to_datetime
from nervous.store.snapshot import Filter

_LONGEST_LINE = 100
_NOT_KEPT = [("The call", "It is never stored. The owner sees it while the daemon that was asked is running.")]


class PendingToolCalls:
    """What the inbox shows of each waiting tool call. It is never stored, since a command line may hold a secret."""

    def __init__(self) -> None:
        self.lines: dict[str, list[tuple[str, str]]] = {}


@dataclass(frozen=True)
class ActionView:
    """If it `is_redacted`, it is somebody else's, and all that they or the owner wrote is left out."""

    id: str
    state: ActionState
    principal: str
    who: str
    action: str
    resource: str
    amount: int
    task: str | None
    summary: str | None
    details: Any
    effect: dict[str, Any] | None
    exactly: list[tuple[str, str]]
    asked_at: datetime
    reminders: int
    valid_until: datetime | None
    note: str | None
    wants_changes: bool
    result: str | None
    is_over_budget: bool
    is_redacted: bool


def action_view(view: QueryContext, action: Action) -> ActionView:
    snapshot, person = view.store, view.caller.person
    pending_tool_calls = _NOT_KEPT if action.action == TOOL_MATCH else []
    pending_tool_calls = (
        person.state(PendingToolCalls).lines.get(action.id, pending_tool_calls)
        if view.context.actor == person.owner
        else pending_tool_calls
    )
    events = snapshot.events(Filter(subject=action.id))
    may_read = privacy.may_read_request(view.state, view.context, action)
    readable = [event for event in events if event.content and may_read]
    said = {name: value for event in readable for name, value in snapshot.fields(event.seq).items()}
    return ActionView(
        id=action.id,
        state=action.state,
        principal=action.principal,
        who=snapshot.who(action.principal),
        action=action.action,
        resource=action.resource,
        amount=action.amount,
        task=action.task,
        summary=said.get("summary"),
        details=said.get("details"),
        effect=said.get("effect") and {name: value for name, value in said["effect"].items() if name != "digests"},
        exactly=[*_exactly(action, said), *pending_tool_calls] if may_read else [],
        asked_at=to_datetime(events[0].at),
        reminders=action.reminders,
        valid_until=optional_datetime(action.expires_at if action.state == "approved" else None),
        note=said.get("note"),
        wants_changes=any(event.data.get("move") == "revise" for event in events),
        result=said.get("result"),
        is_over_budget=said.get("is_over_budget", False),
        is_redacted=not may_read,
    )


def _exactly(action: Action, said: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """All that an approval covers, as labelled lines for a person. The summary is only the asker's word."""
    effect = said.get("effect")
    if effect is None:
        yield from (("Action", action.action), ("On", action.resource))
        yield from _detail_lines(said.get("details"))
    elif effect["kind"] == "http":
        yield "Request", f"{effect['method']} {effect['url']}"
        yield from (("Header", f"{name}: {value}") for name, value in effect["headers"].items())
        if effect["body"]:
            yield "Body", effect["body"]
    else:
        yield from (("Command", execution.command_line(effect["run"])), ("In the folder", effect["folder"]))
        yield from (("With the variable", f"{name}={value}") for name, value in effect["env"].items())
        yield from (("Only if unchanged", path) for path in effect["digests"])
    for name in named_secrets.names_in(effect or {}):
        yield "Uses your secret", name
    if action.amount:
        yield "Amount", f"{action.amount:,} in the smallest unit, such as cents"


def _detail_lines(details: object) -> Iterator[tuple[str, str]]:
    if details is None:
        return
    parts = details if isinstance(details, dict) else {"": details}
    for name, value in parts.items():
        label = f"Details: {name}" if name else "Details"
        yield label, value if isinstance(value, str) else _readable(value)


def _readable(value: object) -> str:
    line = json.dumps(value, ensure_ascii=False)
    return line if len(line) <= _LONGEST_LINE else as_json(value)
