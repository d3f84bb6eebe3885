"""Budgets by count and by money. What a delegate uses counts against every grant above its own.

A period ends when the clock says so, but the clock may be wrong. So each renewal records what was used, and in which
span of time that counts. If the clock comes back into that span, the gate counts it again.

See contracts/gate.md.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import dropwhile
from typing import Literal

from nervous.kernel.events import Draft, Event
from nervous.kernel.grants import Grant, lineage
from nervous.kernel.header import Count, Header, Millis
from nervous.kernel.state import Record, State, require

_RENEWALS_REMEMBERED = 16
_EVENTS_REMEMBERED = 1_000
_MOST_ENDS = 4


@dataclass(frozen=True, slots=True)
class Usage(Record):
    """One grant's use in its current period, which begins with the first use."""

    table = "usage"
    count: int = 0
    amount: int = 0
    expires_at: int | None = None
    state: Literal["unused", "counting"] = "unused"


class BudgetRenewed(Event):
    """A budget's period ended."""

    type = "budget.renewed"
    count: Count = 0
    amount: Count = 0
    # `count` and `amount` still apply during the period before each of these times. There are several only after the
    # clock has been set back.
    ends: tuple[Millis, ...] = ()

    def apply(self, state: State, header: Header) -> None:
        state.put(Usage(header.subject))


def usage_of(state: State, grant: Grant) -> Usage:
    """The use that the state records for the current period. The gate decides by `usage_at`."""
    return state.get(Usage, grant.id) or Usage(grant.id)


def usage_at(now: int, state: State, grant: Grant) -> Usage:
    """The use that counts at `now`: the current period's, plus that of any period which a wrong clock ended early."""
    used = usage_of(state, grant)
    for renewal, end in _renewals_that_count(state, grant, now):
        used = Usage(grant.id, used.count + renewal.count, used.amount + renewal.amount, end, "counting")
    return used


def affords(state: State, grant: Grant, amount: int, usage: Callable[[State, Grant], Usage] = usage_of) -> bool:
    """Whether one more use of this amount fits the budget of the grant and of every grant above it."""
    for each in lineage(state, grant):
        if each.has_budget:
            used = usage(state, each)
            is_past_count = each.max_count is not None and used.count + 1 > each.max_count
            if is_past_count or (each.max_amount is not None and used.amount + amount > each.max_amount):
                return False
    return True


def charge(state: State, grant: str | None, amount: int, at: int) -> None:
    """Counts one use against the grant and every grant above it. The owner acts without a grant."""
    if not grant:
        return
    for each in lineage(state, require(state, Grant, grant)):
        if each.has_budget:
            used = usage_of(state, each)
            period_ends = used.expires_at or (each.period_ms and at + each.period_ms)
            counted = 0 if each.max_amount is None else amount
            state.put(Usage(each.id, used.count + 1, used.amount + counted, period_ends, "counting"))


def renew(state: State, now: int) -> list[Draft]:
    """Ends each budget period that doesn't contain `now`, whether the clock has passed it or was set back before it."""
    drafts = []
    for usage in state.where(Usage, state="counting"):
        grant = require(state, Grant, usage.id)
        if usage.expires_at is None or not grant.period_ms:
            continue
        # What was used while an earlier period still counted belongs to that period.
        began = usage.expires_at - grant.period_ms
        earlier = next(_renewals_that_count(state, grant, began), None)
        ends = earlier[0].ends if earlier else (usage.expires_at,)
        if _end_after(now, ends, grant.period_ms) is not None:
            continue
        # What was used by a clock that was ahead or behind counts in the present too.
        if now < min(ends) or _had_passed(state, max(ends), began, now):
            present = next((end for _, end in _renewals_that_count(state, grant, now)), now + grant.period_ms)
            ends = (*ends[: _MOST_ENDS - 1], present)
        drafts.append(BudgetRenewed(count=usage.count, amount=usage.amount, ends=ends).to_draft(usage.id))
    return drafts


def _had_passed(state: State, end: int, began: int, now: int) -> bool:
    """Whether the clock was behind: an event from before the period began is stamped later than the period's end."""
    before_it = dropwhile(lambda at: at != began, state.latest_times(_EVENTS_REMEMBERED))
    return any(end <= at <= now for at in before_it)


def _renewals_that_count(state: State, grant: Grant, at: int) -> Iterator[tuple[BudgetRenewed, int]]:
    """The renewals whose use still counts at this time, newest first, each with the time until which it counts."""
    if grant.period_ms:
        for header in state.latest_events(grant.id, BudgetRenewed.type, _RENEWALS_REMEMBERED):
            if end := _end_after(at, header.data.get("ends", ()), grant.period_ms):
                yield BudgetRenewed.model_validate(header.data), end


def _end_after(at: int, ends: tuple[int, ...], period_ms: int) -> int | None:
    """The end of the period in which this time lies, if there is one."""
    return next((end for end in ends if end - period_ms <= at < end), None)
