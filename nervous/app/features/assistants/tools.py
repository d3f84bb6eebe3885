"""The gate for a connected assistant's own tools. A call's input is examined, but never stored."""

from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from typing import Literal

from pydantic import Field

from nervous.app.core import auth, forgetting
from nervous.app.core.household import Caller
from nervous.app.core.models import Identified, JsonObject, Line, Name
from nervous.app.core.operation_kinds import Command, CommandContext, Procedure, Query, QueryContext
from nervous.app.core.person import Person
from nervous.app.features.assistants import hook_settings, principals
from nervous.app.features.assistants.principals import Enrolled
from nervous.app.features.assistants.tool_calls import Findings, ToolCall, too_long, tool_word
from nervous.app.features.effects import execution
from nervous.app.features.gate.views import PendingToolCalls
from nervous.kernel import actions, cascades, enrolment, gate, grants, permissions
from nervous.kernel.actions import Action, ActionMoved, ActionRequested
from nervous.kernel.codes import Code
from nervous.kernel.events import Draft, as_content
from nervous.kernel.messages import msg, pack
from nervous.kernel.permissions import TOOL_ENABLE, TOOL_MATCH, TOOL_USE
from nervous.kernel.refusal import Refusal
from nervous.sdk.operations import ANYONE, DAILY_VIEW, OWNER, Done, Nothing, Request, WhileStopped
from nervous.sdk.text import as_json
from nervous.store.snapshot import Filter, Snapshot
from nervous.store.transaction import Transaction
from nervous.system.calls import run_supervised

TOOL_REFUSED = "app.tool.refused"
PATTERN_ADDED = "app.pattern.added"
EVENTS = {
    TOOL_REFUSED: msg("A tool call was held back."),
    PATTERN_ADDED: msg("A pattern for tool calls was added."),
}

_TOOLS_PER_GRANT = 100
_MAX_SHOWN_CHARACTERS = 20_000
_EXAMINE_TIMEOUT_SECONDS = 20


class Reason(StrEnum):
    """The codes that only a ruling has. A ruling may also carry the code of any refusal."""

    PASSPHRASE_EXPOSED = "passphrase_exposed"
    GUARDS_THE_GATE = "guards_the_gate"
    OWNER_DENIES = "owner_denies"
    OWNER_ASKS = "owner_asks"
    NEW_TOOL = "new_tool"


class Connect(Request):
    name: Name
    tools: list[Name] = Field(max_length=5_000, description="Its present tools. A name may end in *.")


class Check(Request):
    tool: str = Field(min_length=1, max_length=1_000)
    input: JsonObject = Field({}, repr=False)
    folder: str = Field("/", max_length=4_000, pattern=r"^[^\x00]*$")
    has_passphrase: bool = Field(False, description="Whether NERVOUS_PASSPHRASE is in the assistant's environment.")


class AddPattern(Request):
    pattern: Line
    then: Literal["ask", "deny"]


@dataclass(frozen=True)
class Ruling:
    """Anything but `allow` means that the tool must not run. `allow` is no reason to skip the program's own prompt."""

    decision: Literal["allow", "deny", "ask"]
    code: str | None = None
    id: str | None = None


@dataclass(frozen=True)
class Pattern:
    id: str
    pattern: str
    then: str


@Command.declare("tool.connect", OWNER)
def connect(change: CommandContext, request: Connect) -> Enrolled:
    """Enrol an assistant, or give one of that name a new token, and grant it the tools that it has now."""
    id = principals.find_by_name(change.store, request.name)
    if id is None:
        id = change.store.create(enrolment.enrol(change.context, "assistant", request.name, permissions.ASSISTANT))
    else:
        principals.withdraw_token(change, id)
    as_assistant = change.context._replace(actor=id)
    present = sorted({tool_word(name) for name in request.tools})
    words = [word for word in present if not grants.is_granted(change.state, as_assistant, TOOL_USE, word)]
    chunks = (tuple(words[start : start + _TOOLS_PER_GRANT]) for start in range(0, len(words), _TOOLS_PER_GRANT))
    change.store.append(enrolment.allow(change.context, id, [((TOOL_USE,), chunk) for chunk in chunks]))
    return Enrolled(id, auth.issue_token(change.store, change.caller.person.id, id))


@Command.declare("tool.disconnect", ANYONE, WhileStopped.ANYONE)
def disconnect(change: CommandContext, request: Nothing) -> Done:
    """Give up the caller's own identity, with its grants."""
    change.store.append(cascades.remove_principal(change.state, change.context, change.context.actor))
    return Done(change.context.actor)


@Procedure.declare("tool.check", ANYONE, WhileStopped.ANYONE, max_bytes=20_000_000)
def check(caller: Caller, request: Check) -> Ruling:
    """Ask, just before a tool runs. Denials are part of ordinary work, so they don't count towards suspension."""
    ledger = caller.person.ledger
    call = ToolCall(request.tool, request.input, request.folder)
    word = tool_word(request.tool).replace("*", "-")
    # A model words its `description` anew each time, and an approval must fit the same call when it is repeated.
    stable_input = {name: value for name, value in request.input.items() if name != "description"}
    digest = execution.fingerprint(caller.person, [request.tool, stable_input, request.folder])
    # Examining the call may be slow, so it happens before the write transaction.
    objection = Ruling("deny", Reason.PASSPHRASE_EXPOSED) if request.has_passphrase else _objection(caller, call)

    def decide(transaction: Transaction) -> Ruling:
        try:
            ruling = _rule_on(CommandContext(caller, transaction, transaction.context), call, word, digest, objection)
        except Refusal as refusal:
            ruling = Ruling("deny", refusal.code)
        if ruling.decision != "allow":
            data = {"tool": word, "decision": ruling.decision, "code": ruling.code, "digest": digest}
            transaction.append([Draft(TOOL_REFUSED, caller.actor, data)])
        return ruling

    ruling = ledger.write("tool.check", caller.actor, decide)
    if ruling.decision == "allow" and ledger.latch.is_set():  # Stop was pressed during the commit
        return Ruling("deny", Code.STOPPED)
    return ruling


@Command.declare("pattern.add", OWNER, WhileStopped.OWNER_AND_TERMINAL)
def add_pattern(change: CommandContext, request: AddPattern) -> Done:
    """Have every connected assistant ask first, or be denied, where a tool call fits a pattern such as “git push”."""
    draft = Draft(
        PATTERN_ADDED, change.context.new_id("pat"), {"then": request.then}, as_content({"name": request.pattern})
    )
    return Done(change.store.create([draft]))


@Query.declare("pattern.list", DAILY_VIEW, WhileStopped.OWNER_AND_TERMINAL)
def list_patterns(view: QueryContext, request: Nothing) -> list[Pattern]:
    """The owner's patterns."""
    return _patterns(view.store)


@Procedure.declare("pattern.remove", OWNER)
def remove_pattern(caller: Caller, request: Identified) -> Done:
    """Erase a pattern."""
    with caller.person.ledger.snapshot() as snapshot:
        if request.id not in (pattern.id for pattern in _patterns(snapshot)):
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
    return [each.id for each in asked if f"“{pattern}”" in snapshot.fields(each.seq).get("summary", "")]


def enable_if_asked(change: CommandContext, action: Action) -> None:
    """If the approved request is for a new tool, turns the approval into a lasting grant."""
    if action.action == TOOL_ENABLE:
        granted = enrolment.allow(change.context, action.principal, [((TOOL_USE,), (action.resource,))])
        change.store.append([*granted, ActionMoved(move="use").to_draft(action.id)])


def _objection(caller: Caller, call: ToolCall) -> Ruling | Pattern | None:
    """Returns a denial if the call's input calls for one, or else a pattern that requires the owner's approval."""
    home = caller.household.home
    with caller.person.ledger.snapshot() as snapshot:
        patterns = _patterns(snapshot)
    guarded = [str(home.path.resolve()), *hook_settings.guarded_files(home)]
    try:
        findings = _examined(caller.person, call, guarded, [each.pattern for each in patterns])
    except Refusal as refusal:
        return Ruling("deny", too_long().code if refusal.code == Code.TIMED_OUT else refusal.code)
    if findings.undoes_the_gate:
        return Ruling("deny", Reason.GUARDS_THE_GATE)
    fitting = [each for each in patterns if each.pattern in findings.fitting]
    if denying := [each for each in fitting if each.then == "deny"]:
        return Ruling("deny", Reason.OWNER_DENIES, denying[0].id)
    return next(iter(fitting), None)


def _examined(person: Person, call: ToolCall, guarded: list[str], patterns: list[str]) -> Findings:
    """A large call is examined in a subprocess, so that it slows no other thread and a Stop can end it."""
    examine = partial(call.examine, guarded, patterns)
    if call.is_small:
        return examine()
    return run_supervised(examine, _EXAMINE_TIMEOUT_SECONDS, person.ledger.latch, person.runtime.closing)


def _rule_on(
    change: CommandContext, call: ToolCall, word: str, digest: str, objection: Ruling | Pattern | None
) -> Ruling:
    state, context = change.state, change.context
    attempt = gate.Attempt(TOOL_USE, word)
    gate.check_preconditions(state, context, attempt)
    if isinstance(objection, Ruling):
        return objection
    if not gate.is_covered(state, context, attempt):
        summary = msg("Use the tool {tool}, which is new, from now on", tool=word)
        return _ask_owner(change, TOOL_ENABLE, word, execution.fingerprint(change.caller.person, word), summary)
    is_over_budget = gate.is_over_budget(state, context, attempt)
    if objection or is_over_budget:
        ruling = _ask_owner(change, TOOL_MATCH, word, digest, _summary_of_call(word, objection))
        if ruling.decision != "allow":
            _show_to_owner(change, ruling.id or "", call)
            return ruling
        if is_over_budget:  # a permit would be refused, and an approved call is charged to no grant
            return ruling
    return Ruling("allow", id=change.store.create(gate.permit(state, context, attempt, digest)))


def _summary_of_call(word: str, pattern: Pattern | None) -> str:
    if pattern is None:
        return msg("Use {tool} beyond its budget", tool=word)
    # `questions_quoting` finds the pattern by these quotation marks.
    return msg("Use {tool} in a way that fits “{pattern}”", tool=word, pattern=pattern.pattern)


def _ask_owner(change: CommandContext, action: str, word: str, fingerprint: str, summary: str) -> Ruling:
    wanted = ActionRequested.of(gate.Attempt(action, word), fingerprint, is_effect=False)
    try:
        asked = actions.ask(change.state, change.context, wanted, pack({"summary": summary}), must_ask=True)
    except Refusal as refusal:
        if refusal.code != Code.NOT_APPROVED:
            raise
        return Ruling("deny", refusal.code, refusal.subject)
    change.store.append(asked.drafts)
    if asked.outcome == "approved":
        return Ruling("allow", id=asked.id)
    return Ruling("ask", Reason.NEW_TOOL if action == TOOL_ENABLE else Reason.OWNER_ASKS, asked.id)


def _show_to_owner(change: CommandContext, id: str, call: ToolCall) -> None:
    """Keeps the call's text in memory for the inbox, and drops the text of calls that no longer wait."""
    text = "\n".join(call.lines) or as_json(call.input)
    if len(text) > _MAX_SHOWN_CHARACTERS:
        text = f"{text[:_MAX_SHOWN_CHARACTERS]}\n… and {len(text) - _MAX_SHOWN_CHARACTERS:,} more characters"
    person = change.caller.person
    pending = person.state(PendingToolCalls)
    waiting = {each.id for each in change.state.where(Action, state="asked", action=TOOL_MATCH)}
    pending.lines = {key: lines for key, lines in pending.lines.items() if key in waiting}
    pending.lines[id] = [(msg("The call"), person.runtime.without_secrets(text)), (msg("In the folder"), call.folder)]


def _patterns(snapshot: Snapshot) -> list[Pattern]:
    added = ((event, snapshot.fields(event.seq)) for event in snapshot.events(Filter(stream="app.pattern")))
    return [Pattern(event.subject, fields["name"], event.data["then"]) for event, fields in added if fields]
