"""Requests that the gate stores: questions for the owner, their approvals, and effects that the daemon performs.

`gate.py` explains how they fit together, and contracts/gate.md has the rules.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from nervous.kernel import budgets, gate, grants
from nervous.kernel.codes import Code
from nervous.kernel.durations import HOUR_MS, MINUTE_MS, WEEK_MS
from nervous.kernel.events import Context, Draft, Event
from nervous.kernel.gate import Attempt
from nervous.kernel.header import Count, Header, Id, Millis, Token
from nervous.kernel.identity import check_owner, is_owner
from nervous.kernel.lifecycle import Lifecycle
from nervous.kernel.messages import msg
from nervous.kernel.permissions import ASK_OWNER, EFFECT_COMMAND, GATE_ASK
from nervous.kernel.refusal import Refusal
from nervous.kernel.state import Record, State, get_or_refuse, not_found, require

ActionState = Literal["asked", "approved", "rejected", "withdrawn", "used", "started", "succeeded", "failed", "unknown"]
Move = Literal["approve", "reject", "revise", "withdraw", "lapse", "remind", "use", "start", "succeed", "fail", "lose"]

ACTION = Lifecycle[ActionState](
    "request",
    {
        ("asked", "approve"): "approved",
        ("asked", "reject"): "rejected",
        ("asked", "revise"): "rejected",
        ("asked", "remind"): "asked",
        ("asked", "withdraw"): "withdrawn",
        ("asked", "lose"): "unknown",
        ("approved", "reject"): "rejected",
        ("approved", "withdraw"): "withdrawn",
        ("approved", "lapse"): "asked",
        ("approved", "use"): "used",
        ("approved", "start"): "started",
        ("started", "succeed"): "succeeded",
        ("started", "fail"): "failed",
        ("started", "lose"): "unknown",
        ("unknown", "succeed"): "succeeded",
        ("unknown", "fail"): "failed",
    },
)

APPROVAL_MS = HOUR_MS
# For this long, repeating an `ask.owner` question returns the earlier answer. After that the owner is asked again.
ANSWER_MS = 12 * HOUR_MS
DUPLICATE_WINDOW_MS = 10 * MINUTE_MS
FIRST_REMINDER_MS = HOUR_MS
LONGEST_REMINDER_MS = WEEK_MS
OPEN_QUESTIONS = 50


@dataclass(frozen=True, slots=True)
class Action(Record):
    table = "actions"
    seq: int
    principal: str
    action: str
    resource: str
    amount: int
    task: str | None
    fence: int | None
    is_effect: bool
    fingerprint: str
    remind_ms: int
    state: ActionState
    changed_at: int
    expires_at: int | None  # when the approval lapses, or when the next reminder is due
    reminders: int = 0

    @property
    def attempt(self) -> Attempt:
        return Attempt(self.action, self.resource, self.amount, self.task, self.fence)

    @property
    def is_for_an_answer(self) -> bool:
        """Whether this only asks the owner something. An answer allows nothing, so it never expires."""
        return self.action == ASK_OWNER and not self.is_effect

    @property
    def checks_task(self) -> str | None:
        """The id of the task, if this effect is one of a task's command checks."""
        is_check = self.is_effect and self.action == EFFECT_COMMAND and self.resource.startswith("tsk_")
        return self.resource if is_check else None


class Asked(NamedTuple):
    """What `ask` decided. `id` names the approval that is used, the permit, or the question that waits."""

    outcome: Literal["approved", "permitted", "waiting"]
    id: str
    drafts: list[Draft]


class ActionRequested(Event):
    """Something was asked for."""

    type = "action.requested"
    action: Token
    resource: Token
    amount: Count
    task: Id | None
    fence: Count | None
    is_effect: bool
    fingerprint: Token
    remind_ms: Millis
    # True for an effect that needed no question: the gate has passed it, under `grant`.
    started: bool = False
    grant: Id | None = None

    @classmethod
    def of(
        cls, attempt: Attempt, fingerprint: str, *, is_effect: bool, remind_ms: int = FIRST_REMINDER_MS
    ) -> "ActionRequested":
        return cls(**attempt._asdict(), is_effect=is_effect, fingerprint=fingerprint, remind_ms=remind_ms)

    @property
    def attempt(self) -> Attempt:
        return Attempt(self.action, self.resource, self.amount, self.task, self.fence)

    def apply(self, state: State, header: Header) -> None:
        budgets.charge(state, self.grant, self.amount, header.at)
        action = Action(
            id=header.subject,
            seq=header.seq,
            principal=header.actor,
            action=self.action,
            resource=self.resource,
            amount=self.amount,
            task=self.task,
            fence=self.fence,
            is_effect=self.is_effect,
            fingerprint=self.fingerprint,
            remind_ms=self.remind_ms,
            state="asked",
            changed_at=header.at,
            expires_at=header.at + self.remind_ms,
        )
        state.put(replace(action, state="started", expires_at=None) if self.started else action)


class ActionMoved(Event):
    """A request moved on."""

    type = "action.moved"
    move: Move
    valid_ms: Millis | None = None

    def apply(self, state: State, header: Header) -> None:
        action = require(state, Action, header.subject)
        target = ACTION.after(action.state, self.move)
        reminders = action.reminders + 1 if self.move == "remind" else action.reminders
        wait = self.valid_ms
        if target == "asked":  # each reminder waits twice as long as the one before
            wait = min(action.remind_ms * 2 ** min(reminders, 32), LONGEST_REMINDER_MS)
        expires_at = None if wait is None else header.at + wait
        state.put(replace(action, state=target, changed_at=header.at, expires_at=expires_at, reminders=reminders))


def visible(state: State, context: Context, id: str) -> Action:
    action = get_or_refuse(state, Action, id)
    if action.principal != context.actor and not is_owner(state, context.actor):
        raise not_found(Action, id)
    return action


def same_question(state: State, context: Context, wanted: ActionRequested) -> Action | None:
    """The actor's identical request that is still unanswered, or approved and still valid."""
    for each in _alike(state, context, wanted):
        is_an_old_answer = each.is_for_an_answer and each.changed_at <= context.now - ANSWER_MS
        if each.state == "asked" or (each.state == "approved" and not is_an_old_answer):
            return each
    return None


def just_rejected(state: State, context: Context, wanted: ActionRequested) -> Action | None:
    """The actor's identical request that the owner rejected within the last hour."""
    rejected = (each for each in _alike(state, context, wanted) if each.state == "rejected")
    return next((each for each in rejected if each.changed_at > context.now - APPROVAL_MS), None)


def needs_approval(state: State, context: Context, wanted: ActionRequested, must_ask: bool = False) -> bool:
    if is_owner(state, context.actor):
        return False
    if must_ask or wanted.action in (EFFECT_COMMAND, ASK_OWNER):
        return True
    return not gate.is_covered(state, context, wanted.attempt) or gate.is_over_budget(state, context, wanted.attempt)


def ask(
    state: State,
    context: Context,
    wanted: ActionRequested,
    content: Mapping[str, object],
    *,
    approval: str | None = None,
    must_ask: bool = False,
) -> Asked:
    """Decides a request that the caller will carry out itself, and repeats until it is allowed.

    The first call gives a permit or stores a question. A repeat finds that question still waiting, uses its approval,
    or is refused because the owner rejected it. With `must_ask`, no grant can stand in for the owner.
    """
    earlier = same_question(state, context, wanted)
    if approval is None and earlier and earlier.state == "approved":
        approval = earlier.id
    if approval:
        return Asked("approved", approval, use(state, context, approval, wanted))
    if must_ask:  # no grant could help, so the owner's no is the most useful refusal
        _check_not_just_rejected(state, context, wanted)
    if earlier and needs_approval(state, context, wanted, must_ask):
        return Asked("waiting", earlier.id, [])
    drafts = request(state, context, wanted, content, must_ask)
    is_question = drafts[0].type == ActionRequested.type
    return Asked("waiting" if is_question else "permitted", drafts[0].subject, drafts)


def request(
    state: State, context: Context, wanted: ActionRequested, content: Mapping[str, object], must_ask: bool = False
) -> list[Draft]:
    """Gives a permit or starts an effect if a grant allows it. Otherwise it stores a question for the owner."""
    attempt = wanted.attempt
    gate.check_preconditions(state, context, attempt)
    if wanted.is_effect:
        _check_not_duplicate(state, context, wanted.fingerprint)
    if needs_approval(state, context, wanted, must_ask):
        return _new_question(state, context, wanted, content)
    if not wanted.is_effect:
        # An earlier question about this is withdrawn. If the owner approved it later, the action would happen twice.
        waiting = filter(None, [same_question(state, context, wanted)])
        return [*gate.permit(state, context, attempt), *move_all(waiting, "withdraw")]
    started = wanted.model_copy(update={"started": True, "grant": gate.check(state, context, attempt)})
    return [started.to_draft(context.new_id("act"), content)]


def _new_question(
    state: State, context: Context, wanted: ActionRequested, content: Mapping[str, object]
) -> list[Draft]:
    if gate.is_over_budget(state, context, wanted.attempt):
        if not grants.is_granted(state, context, GATE_ASK, wanted.action):
            gate.check(state, context, wanted.attempt)  # refuses as over_budget, which doesn't count towards suspension
        content = {**content, "is_over_budget": True}
    grants.check_granted(state, context, GATE_ASK, wanted.action)
    _check_not_just_rejected(state, context, wanted)
    if len(state.where(Action, state="asked", principal=context.actor)) >= OPEN_QUESTIONS:
        cause = msg("You already have the limit of {limit} unanswered questions.", limit=OPEN_QUESTIONS)
        raise Refusal(Code.TOO_MANY_QUESTIONS, cause, msg("Wait for answers, or withdraw some."))
    return [wanted.to_draft(context.new_id("act"), content)]


def approve(state: State, context: Context, id: str, valid_ms: int, note: str) -> list[Draft]:
    """Records the owner's yes. An effect starts in the same commit, so its asker's preconditions are checked now."""
    check_owner(state, context.actor)
    action = get_or_refuse(state, Action, id)
    ACTION.check(id, action.state, "approve")
    gate.check_preconditions(state, context._replace(actor=action.principal), action.attempt)
    lasts_ms = None if action.is_for_an_answer else min(valid_ms, APPROVAL_MS)
    approved = ActionMoved(move="approve", valid_ms=lasts_ms).to_draft(id, {"note": note} if note else None)
    return [approved, ActionMoved(move="start").to_draft(id)] if action.is_effect else [approved]


def use(state: State, context: Context, id: str, wanted: ActionRequested) -> list[Draft]:
    """Uses up an approval. The request must be exactly the one that the owner approved."""
    action = visible(state, context, id)
    gate.check_preconditions(state, context, wanted.attempt)
    if (action.principal, action.attempt, action.fingerprint) != (context.actor, wanted.attempt, wanted.fingerprint):
        raise Refusal(
            Code.REQUEST_CHANGED, msg("This is not the request that was put to the owner."), msg("Ask again."), id
        )
    if action.state != "approved":
        cause = msg("The request is {state}, so there is no approval to use.", state=action.state)
        raise Refusal(Code.NOT_APPROVED, cause, msg("Wait for the owner's answer, or ask again."), id)
    return [] if action.is_for_an_answer else [ActionMoved(move="use").to_draft(id)]


def answer(state: State, context: Context, id: str, move: Move, note: str) -> list[Draft]:
    """Records that the owner rejects a question, asks for changes, or says how an unknown effect ended."""
    check_owner(state, context.actor)
    action = get_or_refuse(state, Action, id)
    if action.state == "started":
        raise Refusal(Code.ILLEGAL_MOVE, msg("{id} is still under way.", id=id), msg("Wait for its outcome."), id)
    ACTION.check(id, action.state, move)
    return [ActionMoved(move=move).to_draft(id, {"note": note})]


def withdraw(state: State, context: Context, id: str) -> list[Draft]:
    ACTION.check(id, visible(state, context, id).state, "withdraw")
    return [ActionMoved(move="withdraw").to_draft(id)]


def unused_approvals(state: State, **equal: object) -> list[Action]:
    return [each for each in state.where(Action, state="approved", **equal) if not each.is_for_an_answer]


def move_all(actions: Iterable[Action], move: Move) -> list[Draft]:
    """Moves each request whose state allows the move, and skips the others."""
    return [ActionMoved(move=move).to_draft(each.id) for each in actions if (each.state, move) in ACTION.moves]


def _check_not_just_rejected(state: State, context: Context, wanted: ActionRequested) -> None:
    if rejected := just_rejected(state, context, wanted):
        remedy = msg("Don't do it. Ask again only with something changed.")
        raise Refusal(Code.NOT_APPROVED, msg("The owner has just said no to this."), remedy, rejected.id)


def _check_not_duplicate(state: State, context: Context, fingerprint: str) -> None:
    for other in state.where(Action, fingerprint=fingerprint):
        is_recent = other.state == "succeeded" and other.changed_at > context.now - DUPLICATE_WINDOW_MS
        if is_recent or other.state in ("asked", "started", "unknown"):
            cause = msg(
                "The same effect was already requested as {id}, and its state is “{state}”.",
                id=other.id,
                state=other.state,
            )
            remedy = msg("Don't repeat it. `nervous gate show {id}` tells what came of it.", id=other.id)
            raise Refusal(Code.DUPLICATE, cause, remedy, other.id)


def _alike(state: State, context: Context, wanted: ActionRequested) -> Iterator[Action]:
    alike = state.where(Action, fingerprint=wanted.fingerprint)
    return (each for each in alike if each.principal == context.actor and each.attempt == wanted.attempt)
