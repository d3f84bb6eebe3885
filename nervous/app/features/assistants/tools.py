"""The gate for a connected assistant's own tools. What a call holds is looked at, and never stored."""

from dataclasses import dataclass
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
from nervous.kernel.messages import msg
from nervous.kernel.permissions import TOOL_ENABLE, TOOL_MATCH, TOOL_USE
from nervous.kernel.refusal import Refusal
from nervous.sdk.operations import ANYONE, DAILY_VIEW, OWNER, Done, Nothing, Request, WhileStopped
from nervous.sdk.text import as_json
from nervous.store.snapshot import Filter, Snapshot
from nervous.store.transaction import Transaction
from nervous.system.calls import run_supervised

TOOL_REFUSED, PATTERN_ADDED = "app.tool.refused", "app.pattern.added"
EVENTS = {
    TOOL_REFUSED: msg("A tool call was held back."),
    PATTERN_ADDED: msg("A pattern for tool calls was added."),
}

_TOOLS_A_GRANT = 100
_LONGEST_SHOWN = 20_000
_LONGEST_READING_SECONDS = 20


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
    id = principals.called(change.store, request.name)
    if id is None:
        id = change.store.create(enrolment.enrol(change.context, "assistant", request.name, permissions.ASSISTANT))
    else:
        principals.withdraw_token(change, id)
    as_it = change.context._replace(actor=id)
    present = sorted({tool_word(name) for name in request.tools})
    words = [word for word in present if not grants.is_granted(change.state, as_it, TOOL_USE, word)]
    chunks = (tuple(words[start : start + _TOOLS_A_GRANT]) for start in range(0, len(words), _TOOLS_A_GRANT))
    change.store.append(enrolment.allow(change.context, id, [((TOOL_USE,), chunk) for chunk in chunks]))
    return Enrolled(id, auth.issue_token(change.store, change.caller.person.id, id))


@Command.declare("tool.disconnect", ANYONE, WhileStopped.ANYONE)
def disconnect(change: CommandContext, request: Nothing) -> Done:
    """Give up the caller's own identity, with its grants."""
    change.store.append(cascades.remove_principal(change.state, change.context, change.context.actor))
    return Done(change.context.actor)


@Procedure.declare("tool.check", ANYONE, WhileStopped.ANYONE, max_bytes=20_000_000)
def check(caller: Caller, request: Check) -> Ruling:
    """Ask, just before a tool runs. A denial is an answer, and no strike: a model meets them in ordinary work."""
    ledger = caller.person.ledger
    call, word = ToolCall(request.tool, request.input, request.folder), tool_word(request.tool).replace("*", "-")
    # A model words its `description` anew each time, and an approval must fit the same call when it is repeated.
    essence = {name: value for name, value in request.input.items() if name != "description"}
    digest = execution.fingerprint(caller.person, [request.tool, essence, request.folder])
    # The call is read here, since the writer must never wait for that.
    objection = Ruling("deny", "passphrase_exposed") if request.has_passphrase else _objection(caller, call)

    def decide(transaction: Transaction) -> Ruling:
        try:
            ruling = _rule(CommandContext(caller, transaction, transaction.context), call, word, digest, objection)
        except Refusal as refusal:
            ruling = Ruling("deny", refusal.code)
        if ruling.decision != "allow":
            data = {"tool": word, "decision": ruling.decision, "code": ruling.code, "digest": digest}
            transaction.append([Draft(TOOL_REFUSED, caller.actor, data)])
        return ruling

    ruling = ledger.write("tool.check", caller.actor, decide)
    return Ruling("deny", "stopped") if ruling.decision == "allow" and ledger.latch.is_set() else ruling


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
    """The owner allows a new tool once, and it stays allowed."""
    if action.action == TOOL_ENABLE:
        granted = enrolment.allow(change.context, action.principal, [((TOOL_USE,), (action.resource,))])
        change.store.append([*granted, ActionMoved(move="use").to_draft(action.id)])


def _objection(caller: Caller, call: ToolCall) -> Ruling | Pattern | None:
    """A denial that follows from what the call says, or else the pattern by which the owner must be asked."""
    home = caller.household.home
    with caller.person.ledger.snapshot() as snapshot:
        patterns = _patterns(snapshot)
    guarded = [str(home.path.resolve()), *hook_settings.guarded_files(home)]
    try:
        findings = _examined(caller.person, call, guarded, [each.pattern for each in patterns])
    except Refusal as refusal:
        return Ruling("deny", too_long().code if refusal.code == Code.TIMED_OUT else refusal.code)
    if findings.undoes_the_gate:
        return Ruling("deny", "guards_the_gate")
    fitting = [each for each in patterns if each.pattern in findings.fitting]
    if denying := [each for each in fitting if each.then == "deny"]:
        return Ruling("deny", "owner_denies", denying[0].id)
    return next(iter(fitting), None)


def _examined(person: Person, call: ToolCall, guarded: list[str], patterns: list[str]) -> Findings:
    """A large call is read in a process of its own, so that it slows nobody else's threads and a Stop ends it."""
    examine = partial(call.examine, guarded, patterns)
    if call.is_small:
        return examine()
    return run_supervised(examine, _LONGEST_READING_SECONDS, person.ledger.latch, person.runtime.closing)


def _rule(change: CommandContext, call: ToolCall, word: str, digest: str, objection: Ruling | Pattern | None) -> Ruling:
    state, context, attempt = change.state, change.context, gate.Attempt(TOOL_USE, word)
    gate.check_preconditions(state, context, attempt)
    if isinstance(objection, Ruling):
        return objection
    if not gate.is_covered(state, context, attempt):
        summary = f"Use the tool {word}, which is new, from now on"
        return _ask(change, TOOL_ENABLE, word, execution.fingerprint(change.caller.person, word), summary)
    is_over_budget = gate.is_over_budget(state, context, attempt)
    if objection or is_over_budget:
        why = f"in a way that fits “{objection.pattern}”" if objection else "beyond its budget"
        ruling = _ask(change, TOOL_MATCH, word, digest, f"Use {word} {why}")
        if ruling.decision != "allow":
            _show_to_owner(change, ruling.id or "", call)
        if ruling.decision != "allow" or is_over_budget:
            return ruling
    return Ruling("allow", id=change.store.create(gate.permit(state, context, attempt, digest)))


def _ask(change: CommandContext, action: str, word: str, fingerprint: str, summary: str) -> Ruling:
    state, context = change.state, change.context
    wanted = ActionRequested.of(gate.Attempt(action, word), fingerprint, is_effect=False)
    if (waiting := actions.same_question(state, context, wanted)) and waiting.state == "approved":
        change.store.append(actions.use(state, context, waiting.id, wanted))
        return Ruling("allow", id=waiting.id)
    if rejected := actions.just_rejected(state, context, wanted):
        return Ruling("deny", "not_approved", rejected.id)
    code = "new_tool" if action == TOOL_ENABLE else "owner_asks"
    if waiting:
        return Ruling("ask", code, waiting.id)
    question = actions.request(state, context, wanted, {"summary": summary}, must_ask=True)
    return Ruling("ask", code, change.store.create(question))


def _show_to_owner(change: CommandContext, id: str, call: ToolCall) -> None:
    text = "\n".join(call.lines) or as_json(call.input)
    if len(text) > _LONGEST_SHOWN:
        text = f"{text[:_LONGEST_SHOWN]}\n… and {len(text) - _LONGEST_SHOWN:,} more characters"
    asked = {each.id for each in change.state.where(Action, state="asked", action=TOOL_MATCH)}
    person = change.caller.person
    person.state(PendingToolCalls).lines = {
        key: lines for key, lines in person.state(PendingToolCalls).lines.items() if key in asked
    }
    person.state(PendingToolCalls).lines[id] = [
        ("The call", person.runtime.without_secrets(text)),
        ("In the folder", call.folder),
    ]


def _patterns(snapshot: Snapshot) -> list[Pattern]:
    added = ((event, snapshot.fields(event.seq)) for event in snapshot.events(Filter(stream="app.pattern")))
    return [Pattern(event.subject, fields["name"], event.data["then"]) for event, fields in added if fields]
