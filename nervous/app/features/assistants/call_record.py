"""Writes the record of tool calls: one event for each check, and one when the hook reports that the tool has run.

The header keeps the tool's name and the decision. The program, subcommand, classes, files and outcome are content, and
so can be erased. No other part of a call's input is stored here.

All of one assistant's calls on one UTC day share a subject, so that a single erasure removes the day.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from nervous.app.core.household import Caller
from nervous.app.core.operation_kinds import Command, CommandContext
from nervous.app.features.assistants.calls.blanking import blank_secrets
from nervous.app.features.assistants.calls.classify import Classification
from nervous.kernel import secrets
from nervous.kernel.codes import Code
from nervous.kernel.durations import DAY_MS
from nervous.kernel.events import Context, Draft, as_content
from nervous.kernel.header import Header
from nervous.kernel.messages import msg
from nervous.kernel.refusal import Refusal
from nervous.sdk.operations import ANYONE, Done, Request, WhileStopped
from nervous.store import call_queries
from nervous.store.snapshot import Snapshot

CALL_CHECKED = "app.call.checked"
CALL_REPORTED = "app.call.reported"
EVENTS = {
    CALL_CHECKED: msg("A tool call was checked."),
    CALL_REPORTED: msg("A tool call ended."),
    # Only release 0.1.0 wrote this one.
    "app.tool.refused": msg("A tool call was held back."),
}

_MAX_NAME_CHARACTERS = 300

CallId = Annotated[str, Field(min_length=1, max_length=1_000, description="The program's own id for this call.")]
# What the gate did with a call. `prompted` means that the program's own prompt was to ask.
Handling = Literal["allowed", "standing", "approved", "prompted", "asked", "denied"]


class Report(Request):
    call_id: CallId
    outcome: Literal["succeeded", "failed"]


@dataclass(frozen=True)
class CallSummary:
    """All that is kept of a call's input. The field names are a stored format."""

    program: str | None = None
    subcommand: str | None = None
    classes: Sequence[str] = ()
    files: Sequence[str] = ()


@Command.declare("tool.report", ANYONE, WhileStopped.ANYONE)
def report(change: CommandContext, request: Report) -> Done:
    """Say how a tool call ended, after it has run. A second report of the same call changes nothing."""
    call = digest_of(change.caller, request.call_id)
    latest = _latest_event(change.store, change.context, call)
    if latest is None:
        cause = msg("No recent tool call of yours has that id.")
        raise Refusal(Code.NOT_FOUND, cause, msg("Give `tool.check` the same call_id before the tool runs."))
    if latest.type == CALL_CHECKED:
        # The report repeats the check, so a reader needs only a call's latest event. What was forgotten stays so.
        fields = change.store.fields(latest.seq)
        content = as_content(fields | {"result": request.outcome}) if fields else None
        subject = call_queries.subject_for(change.context.actor, change.context.now)
        change.store.append([Draft(CALL_REPORTED, subject, latest.data | {"check": latest.seq}, content)])
    return Done(change.context.actor)


def summarize(caller: Caller, found: Classification) -> CallSummary:
    """Blanks secrets. While the vault is locked its values can't be recognised, so then only the classes are kept."""
    classes = list(dict.fromkeys(risk.kind for risk in found.risks))
    with caller.person.ledger.snapshot() as snapshot:
        vault_values = caller.person.runtime.vault_values(snapshot)
    if vault_values is None:
        return CallSummary(classes=classes)

    def blanked(name: str) -> str:
        text = blank_secrets(secrets.without_secrets(name, vault_values))
        return text if len(text) <= _MAX_NAME_CHARACTERS else "…" + text[-_MAX_NAME_CHARACTERS:]

    program, subcommand = (name and blanked(name) for name in (found.program, found.subcommand))
    return CallSummary(program, subcommand, classes, [blanked(path) for path in found.files])


def checked(
    context: Context, data: dict[str, str | None], summary: CallSummary, handling: Handling, question: str | None
) -> Draft:
    fields = {**vars(summary), "handling": handling, "question": question}
    content = as_content({name: value for name, value in fields.items() if value})
    return Draft(CALL_CHECKED, call_queries.subject_for(context.actor, context.now), data, content)


def digest_of(caller: Caller, call_id: str) -> str:
    """A header can't be erased, so it holds a keyed digest of the id, which could be any text."""
    return caller.person.ledger.private_digest(call_id.encode("utf-8", "replace"))[:16]


def _latest_event(snapshot: Snapshot, context: Context, call: str) -> Header | None:
    """A call may have begun before midnight."""
    subjects = (call_queries.subject_for(context.actor, at) for at in (context.now, context.now - DAY_MS))
    return next(filter(None, (call_queries.latest_of_call(snapshot, each, call) for each in subjects)), None)
