"""The gate: the check that comes just before anything is done outside the daemon (contracts/gate.md).

Theory of operation
-------------------

An `Attempt` says what somebody wants to do: an action, a resource, perhaps an amount of money, and perhaps the task
that it is part of. There are five things that can come of one. This module has the first two, and `actions.py` has the
others.

- A *permit* lets the caller act by itself, at once. It leaves one `gate.permitted` event.
- A *read* is the daemon fetching something, such as a calendar. It changes nothing outside, so it may be retried. It is
  checked before it starts and again when it ends, and if the second check fails its result is discarded.
- A *question* is an attempt that no grant allows, stored until the owner answers. Silence never becomes a yes.
- An *approval* is the owner's yes. It stands in for the grant and the budget, for exactly the request that was stored.
  It is used once, and becomes a question again if it is not used within an hour.
- An *effect* is an HTTP request or a command that the daemon performs for the caller. Its start is committed before it
  begins and its outcome afterwards. A crash in between leaves it `unknown`, and the daemon never repeats it.

The checks come in this order, and the first that fails is the refusal:

1. Stop is not in force.
2. The caller is neither suspended nor revoked.
3. If the attempt names a task, the caller still holds that task's lease, and cites its current fence.
4. Spending names an amount.
5. An effect is no duplicate of one that is waiting, running, unknown or just done.
6. A current grant covers the action and the resource.
7. That grant, and each grant that it was delegated from, has enough budget left.

Steps 1 to 4 are `check_preconditions`. They apply to the owner and to approved requests too. The owner skips steps 6
and 7. For anybody else, failing one of those two refuses a permit or a read, and turns a request into a question.

The gate checks at the moment of acting, because an earlier answer goes stale: between planning and acting, the owner
may press Stop or revoke a grant, a lease may pass to another worker, and somebody else may spend the budget. For the
same reason the check and the event that charges the budget share one transaction, so two callers can't both spend
the last of it.
"""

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
    digest: Token | None = None  # a keyed digest of the tool call, whose text is never stored

    def apply(self, state: State, header: Header) -> None:
        budgets.charge(state, self.grant, self.amount, header.at)


def check_preconditions(state: State, context: Context, attempt: Attempt) -> None:
    """The checks that no grant or approval replaces: Stop, the caller's standing, the fence and the amount."""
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
    """Returns the id of the grant that allows the attempt, or None for the owner. Otherwise it refuses."""
    check_preconditions(state, context, attempt)
    if is_owner(state, context.actor):
        return None
    exhausted = None
    for grant in grants.covering(state, context, attempt.action, attempt.resource):
        if budgets.affords(state, grant, attempt.amount, partial(budgets.usage_at, context.now)):
            return grant.id
        exhausted = grant.id
    if exhausted is not None:
        cause = msg("This would exceed the budget for {action}.", action=attempt.action)
        raise Refusal(Code.OVER_BUDGET, cause, msg("Wait for its next period, or ask the owner for more."), exhausted)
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
    """Checks a read again when it ends. After a Stop or a revocation, it is recorded as `discarded`."""
    try:
        return read.model_copy(update={"grant": check(state, context, attempt)})
    except Refusal as refusal:
        return read.model_copy(update={"outcome": "discarded", "cause": refusal.code})
