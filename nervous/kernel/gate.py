"""Contract 5: the check at the moment of acting, for reads and permits."""

from functools import partial
from typing import Literal, NamedTuple

from nervous.kernel import budgets, channels, grants, leases
from nervous.kernel.codes import Code
from nervous.kernel.events import Context, Draft, Event
from nervous.kernel.header import Count, Header, Id, Token
from nervous.kernel.identity import is_owner, live_principal
from nervous.kernel.messages import msg
from nervous.kernel.permissions import SPEND
from nervous.kernel.refusal import Refusal
from nervous.kernel.state import State
from nervous.kernel.stop import check_running


class Attempt(NamedTuple):
    action: str
    resource: str
    amount: int = 0
    task: str | None = None
    fence: int | None = None


class GateRead(Event):
    """Something outside was read."""

    type = "gate.read"
    action: Token
    grant: Id | None
    outcome: Literal["read", "unchanged", "failed", "discarded"]
    cause: Token | None = None
    bytes: Count = 0

    def apply(self, state: State, header: Header) -> None:
        if self.outcome != "discarded":
            budgets.charge(state, self.grant, 0, header.at)
            channels.note_probe(state, header.subject, self.action, header.at, self.cause)


class GatePermitted(Event):
    """An action was allowed."""

    type = "gate.permitted"
    action: Token
    resource: Token
    grant: Id | None
    amount: Count = 0
    task: Id | None = None
    digest: Token | None = None  # of what exactly was done, where that is not kept

    def apply(self, state: State, header: Header) -> None:
        budgets.charge(state, self.grant, self.amount, header.at)


def check_preconditions(state: State, context: Context, attempt: Attempt) -> None:
    """What holds even for an action that the owner has approved: Stop, the principal and the fence."""
    check_running(state, context)
    live_principal(state, context.actor)
    if attempt.task is not None:
        leases.held(state, context, attempt.task, attempt.fence or 0)
    if attempt.action.partition(".")[0] == SPEND and not attempt.amount:
        raise Refusal(
            Code.BAD_REQUEST, msg("Spending needs an amount."), msg("Give it in the smallest unit, such as cents.")
        )


def is_covered(state: State, context: Context, attempt: Attempt) -> bool:
    return is_owner(state, context.actor) or any(grants.covering(state, context, attempt.action, attempt.resource))


def check(state: State, context: Context, attempt: Attempt) -> str | None:
    """Refuse, or name the grant under which the action may go ahead. The owner needs none."""
    check_preconditions(state, context, attempt)
    if is_owner(state, context.actor):
        return None
    spent = None
    for grant in grants.covering(state, context, attempt.action, attempt.resource):
        if budgets.affords(state, grant, attempt.amount, partial(budgets.usage_at, context.now)):
            return grant.id
        spent = grant.id
    if spent is not None:
        cause = msg("The budget for {action} doesn't stretch to this.", action=attempt.action)
        raise Refusal(Code.OVER_BUDGET, cause, msg("Wait for its next period, or ask the owner for more."), spent)
    raise grants.denial(state, context, attempt.action, attempt.resource)


def is_over_budget(state: State, context: Context, attempt: Attempt) -> bool:
    try:
        check(state, context, attempt)
    except Refusal as refusal:
        return refusal.code == Code.OVER_BUDGET
    return False


def permit(state: State, context: Context, attempt: Attempt, digest: str | None = None) -> list[Draft]:
    grant = check(state, context, attempt)
    action, resource, amount, task, _ = attempt
    permitted = GatePermitted(action=action, resource=resource, grant=grant, amount=amount, task=task, digest=digest)
    return [permitted.to_draft(context.new_id("pmt"))]


def finish_read(state: State, context: Context, attempt: Attempt, read: GateRead) -> GateRead:
    """A read that Stop or a revocation overtook still leaves its event, but its result is not used."""
    try:
        return read.model_copy(update={"grant": check(state, context, attempt)})
    except Refusal as refusal:
        return read.model_copy(update={"outcome": "discarded", "cause": refusal.code})
