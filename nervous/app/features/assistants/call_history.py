"""Reads the record of tool calls, and works out what came of each."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from nervous.app.core.operation_kinds import QueryContext
from nervous.app.features.assistants.tool_check import Reason
from nervous.kernel.actions import Action
from nervous.kernel.codes import Code
from nervous.kernel.header import Header
from nervous.kernel.identity import is_owner
from nervous.kernel.messages import Message, msg, sentences
from nervous.store import call_queries
from nervous.store.clock import to_datetime

# `allowed` and `prompted` are calls of which the program has reported nothing since. `approved` and `withdrawn` are
# questions that ended without the call being made again.
Outcome = Literal["ran", "failed", "allowed", "prompted", "waiting", "approved", "withdrawn", "denied"]
# Whose yes a call needed: the owner's in the inbox, a standing permission, or a person's at the program's own prompt.
AllowedBy = Literal["owner", "standing", "prompt"]

_ORDINARY = '"handling":"allowed"'
_ALLOWED_BY: dict[str, AllowedBy] = {"approved": "owner", "standing": "standing", "prompted": "prompt"}
_BY_STATE_OF_QUESTION: dict[str, Outcome] = {
    "asked": "waiting",
    "approved": "approved",
    "used": "approved",
    "rejected": "denied",
}
_WHY_ALLOWED: dict[AllowedBy, Message] = {
    "owner": msg("You approved it."),
    "standing": msg("Your “Always allow” covered it."),
    "prompt": msg("The person at the program’s own prompt said yes."),
}
_WHY_DENIED: dict[str, Message] = {
    Code.STOPPED: msg("Stop was in force."),
    Code.SUSPENDED: msg("The assistant was suspended."),
    Code.NOT_APPROVED: msg("You said no."),
    Code.NO_GRANT: msg("The assistant is not allowed to ask you."),
    Code.TOO_MANY_QUESTIONS: msg("Too many of its questions were unanswered."),
    Code.REQUEST_TOO_LARGE: msg("It was too long to check."),
    Reason.OWNER_DENIES: msg("One of your patterns forbids it."),
    Reason.GUARDS_THE_GATE: msg("It touched nervous’s own files."),
    Reason.PASSPHRASE_EXPOSED: msg("The assistant could read your passphrase."),
}


@dataclass(frozen=True)
class CallView:
    """`code` is the gate's reason for a denial, and `why` explains a denial or whose yes was needed.

    `files` is empty unless the caller is the owner or the assistant itself.
    """

    seq: int
    at: datetime
    tool: str
    program: str | None
    subcommand: str | None
    classes: list[str]
    files: list[str]
    outcome: Outcome
    allowed_by: AllowedBy | None
    code: str | None
    why: str | None
    question: str | None

    @property
    def command(self) -> str:
        return " ".join(filter(None, [self.program, self.subcommand]))


def calls_of(view: QueryContext, assistant: str, *, with_ordinary: bool = True) -> Iterator[CallView]:
    """The assistant's calls, newest first. Only a call's latest event counts, so each call appears once."""
    seen: set[str] = set()
    for subject in reversed(call_queries.subjects_of(view.store, assistant)):
        for event, fields in call_queries.newest_first(view.store, subject, None if with_ordinary else _ORDINARY):
            call, question = event.data["call"], fields.get("question")
            # A call that was repeated after its question has another id, but names the same question.
            if call not in seen and not (fields["handling"] == "asked" and question in seen):
                yield call_view(view, event, fields)
            seen.update(filter(None, [call, question]))


def may_read_files(view: QueryContext, assistant: str) -> bool:
    return view.context.actor == assistant or is_owner(view.state, view.context.actor)


def call_view(view: QueryContext, event: Header, fields: Mapping[str, Any]) -> CallView:
    outcome, handling = _outcome(view, fields), fields["handling"]
    allowed_by = None if outcome == "prompted" else _ALLOWED_BY.get(handling)
    why, code = allowed_by and _WHY_ALLOWED[allowed_by], None
    if outcome == "denied":
        code = event.data["code"] if handling == "denied" else Code.NOT_APPROVED
        why = _why_denied(code)
    elif "result" in fields and handling in ("asked", "denied"):
        why = sentences(
            msg("The program went ahead although nervous had not allowed it."), msg("Run `nervous doctor`.")
        )
    return CallView(
        seq=event.seq,
        at=to_datetime(event.at),
        tool=event.data["tool"],
        program=fields.get("program"),
        subcommand=fields.get("subcommand"),
        classes=fields.get("classes", []),
        files=fields.get("files", []) if may_read_files(view, event.actor) else [],
        outcome=outcome,
        allowed_by=allowed_by,
        code=code,
        why=why,
        question=fields.get("question"),
    )


def _outcome(view: QueryContext, fields: Mapping[str, Any]) -> Outcome:
    if "result" in fields:
        return "ran" if fields["result"] == "succeeded" else "failed"
    match fields["handling"]:
        case "asked":
            question = view.state.get(Action, fields["question"])
            return _BY_STATE_OF_QUESTION.get(question.state if question else "", "withdrawn")
        case "denied":
            return "denied"
        case "prompted":
            return "prompted"
    return "allowed"


def _why_denied(code: str) -> Message:
    return _WHY_DENIED.get(code) or msg("The reason was “{code}”.", code=code)
