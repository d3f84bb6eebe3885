"""A budget is never overspent, and never locked beyond its period."""

from dataclasses import dataclass, field

from tests.simulation.features.clock import JUMP_LASTS, sleep_for
from tests.simulation.features.people import Names
from tests.simulation.model import DAY
from tests.simulation.registry import Skip, expect, on, step

_ACTION = "spend.shop"
_LIMIT = 100
_MOST_BUDGETS = 3


@dataclass
class Budget:
    grant: str
    holder: str
    resource: str
    period: int
    used: int = 0
    # The same moment, unless something was spent while the clock was wrong. Between them, either answer is right.
    counts_until: int = 0
    free_from: int = 0
    # The periods that a clock named while it was ahead. What was spent then may count in them too (GT-5).
    named_wrongly: list[range] = field(default_factory=list)

    def renew_if_due(self, now):
        if now >= self.free_from:
            self.used = 0

    def is_in_doubt(self, now):
        is_named = any(now in period for period in self.named_wrongly)
        return is_named or self.counts_until <= now < self.free_from

    def charge(self, amount, now):
        if not self.used:
            self.counts_until = self.free_from = now + self.period
        self.used += amount


@dataclass
class Budgets:
    all: list[Budget] = field(default_factory=list)
    named_ahead: list[int] = field(default_factory=list)  # the times that a wrong clock showed


@step(2)
def grant(world):
    person = world.running()
    if len(person.of(Budgets).all) >= _MOST_BUDGETS:
        raise Skip
    assistant, resource, period = world.pick(person.assistants), world.of(Names).new("shop"), world.pick([DAY, 7 * DAY])
    terms = {"actions": [_ACTION], "resources": [resource], "max_amount": _LIMIT, "period_seconds": period}
    issued = world.call(person.owner, "grant.issue", principal=assistant.id, **terms)
    person.of(Budgets).all.append(Budget(issued["id"], assistant.name, resource, period))


@step(10, reaches=["a budget ran out"])
def spend(world):
    person, budget = _pick(world)
    budget.renew_if_due(world.now)
    if not _spend(world, person, budget, world.random.randint(1, 40)):
        world.reached("a budget ran out")


@step(0.05, reaches=["a budget was renewed after a real sleep"])
def sleep_until_it_renews(world):
    person, budget = world.pick(pair for pair in _usable(world) if pair[1].used and pair[1].free_from > world.now)
    sleep_for(world, budget.free_from - world.now)
    budget.renew_if_due(world.now)
    _spend(world, person, budget, _LIMIT)
    world.reached("a budget was renewed after a real sleep")


@step(0.7, reaches=["spending over a budget was put to the owner"])
def ask_for_more(world):
    person, budget = _pick(world)
    assistant = person.assistant(budget.holder)
    request = {"action": _ACTION, "resource": budget.resource, "amount": _LIMIT + 1}
    asked = world.call(assistant, "gate.request", summary=world.of(Names).new("Buy item "), **request)
    expect(asked["decision"] == "ask", "What is over a budget is put to the owner.", asked)
    world.call(assistant, "gate.withdraw", id=asked["id"])
    world.reached("spending over a budget was put to the owner")


@step(0.2)
def revoke(world):
    person = world.anybody()
    budget = world.pick(person.of(Budgets).all)
    world.call(person.owner, "grant.revoke", id=budget.grant)
    person.of(Budgets).all.remove(budget)


@on("during_jump")
def spend_while_the_clock_is_wrong(world):
    """A jump can't be told from a sleep while it lasts, so either answer is right. What is allowed counts later."""
    for person in world.people.values() if world.clock_error > 0 else ():
        person.of(Budgets).named_ahead.append(world.now + world.clock_error)
    for person, budget in _usable(world):
        if world.chance(0.5):
            continue
        budget.renew_if_due(world.now)
        amount = world.random.randint(1, 40)
        if _is_allowed(world, person, budget, amount):
            is_first, named = not budget.used, world.now + world.clock_error
            budget.charge(amount, world.now)
            budget.free_from = world.now + JUMP_LASTS + budget.period
            if world.clock_error > 0:
                budget.named_wrongly.append(range(max(named, budget.counts_until), named + budget.period + 1))
            elif is_first and -world.clock_error < budget.period:
                budget.counts_until += world.clock_error


@on("tick")
def a_sleep_can_look_like_a_clock_put_right(world):
    """If it ends beyond a time that a jump had shown, what was spent since may count for one more period (GT-5)."""
    for person in world.people.values():
        for budget in person.of(Budgets).all:
            if budget.used and any(budget.counts_until <= at <= world.now for at in person.of(Budgets).named_ahead):
                budget.named_wrongly.append(range(world.now, world.now + budget.period + 1))
                budget.renew_if_due(world.now)


@on("jump_undone")
def what_was_spent_still_counts(world):
    for person, budget in _usable(world):
        budget.renew_if_due(world.now)
        _spend(world, person, budget, max(_LIMIT - budget.used + 1, 1))


@on("restore")
def grants_to_spend_are_on_hold(world, person):
    held = {item["id"] for item in world.call(person.owner, "inbox.list") if item["kind"] == "held"}
    for budget in person.of(Budgets).all:
        expect(budget.grant in held, "After a restore, a grant to spend waits for the owner.", budget)


def _spend(world, person, budget, amount):
    is_allowed = _is_allowed(world, person, budget, amount)
    if budget.used + amount > _LIMIT:
        expect(not is_allowed, "A budget is never overspent.", f"{amount} more at {world.now} from {budget}")
    else:
        expect(is_allowed, "A budget is never locked.", f"{amount} more at {world.now} from {budget}")
        budget.charge(amount, world.now)
    return is_allowed


def _is_allowed(world, person, budget, amount):
    assistant = person.assistant(budget.holder)
    answer = world.attempt(assistant, "gate.permit", action=_ACTION, resource=budget.resource, amount=amount)
    expect(answer.code in (None, "over_budget"), "Spending is allowed or over its budget.", answer.raw)
    return answer.code is None


def _usable(world):
    running = [each for each in world.people.values() if not each.is_stopped]
    return [(each, budget) for each in running for budget in each.of(Budgets).all if not budget.is_in_doubt(world.now)]


def _pick(world):
    return world.pick(_usable(world))
