"""A trial with real people: whether this helps them. Taking part is a share of a few numbers with the host."""

import math
from dataclasses import dataclass, replace
from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import Field

from nervous.app.core import profile
from nervous.app.core.household import Caller
from nervous.app.core.operation_kinds import Command, CommandContext, Procedure, Query, QueryContext
from nervous.app.features.growth import usage
from nervous.app.features.household import shares
from nervous.kernel import fold, invariants
from nervous.kernel.durations import DAY_MS, MINUTE_MS
from nervous.kernel.events import Draft, as_content
from nervous.kernel.header import decode
from nervous.kernel.messages import msg
from nervous.sdk.operations import OWNER, SHARE_VIEW, Done, Nothing, Request, WhileStopped
from nervous.store.clock import to_datetime
from nervous.store.snapshot import Filter, Snapshot
from nervous.store.transaction import Transaction
from nervous.store.verify import scratch_state

ANSWERED = "app.trial.answered"
COUNTED = "app.cohort.counted"
EVENTS = {
    ANSWERED: msg("The trial’s questions were answered."),
    COUNTED: msg("Somebody was counted as taking part in the trial."),
}
FIGURES = "trial.figures"

_FEWEST_PEOPLE, _DAYS, _FIRST_DAYS = 3, 14, 7
_MOST_MINUTES, _FEWEST_DAYS_OPENED = 10, 3


class Answers(Request):
    correct: bool = Field(description="Whether your first result was right.")
    helped_at_first: int = Field(ge=0, le=1000, description="Times somebody helped you before your first result.")
    helped_later: int = Field(ge=0, le=1000)
    it_read: Literal["calendars", "mail", "device", "unsure"] = Field(description="What you think that it read.")
    to_stop: Literal["close", "stop", "sign_out", "unsure"] = Field(description="How you think it is stopped.")


@dataclass(frozen=True)
class Figures:
    """None stands for what hasn't happened, or hasn't been answered."""

    days_in: int
    minutes_to_first_result: float | None
    days_opened: int
    unauthorized: int
    correct: bool | None = None
    helped_at_first: int | None = None
    times_helped: int | None = None
    knows_what_it_read: bool | None = None
    knows_how_to_stop: bool | None = None

    @property
    def succeeded_unaided(self) -> bool:
        minutes = self.minutes_to_first_result
        return minutes is not None and minutes <= _MOST_MINUTES and bool(self.correct) and self.helped_at_first == 0


@dataclass(frozen=True)
class Participant:
    name: str
    figures: Figures | None


@dataclass(frozen=True)
class Report:
    verdict: Literal["passed", "failed", "not_yet"]
    why: str
    people: list[Participant]
    # They were in an earlier report, and count as not having succeeded.
    left: int


@Command.declare("trial.answer", OWNER, WhileStopped.OWNER_AND_TERMINAL)
def answer(change: CommandContext, request: Answers) -> Done:
    """Say what the record can't: whether it was right, and whether you needed help."""
    draft = Draft(ANSWERED, change.context.new_id("ans"), {}, as_content(request.model_dump()))
    return Done(change.store.create([draft]))


# Open while stopped, or somebody who pressed Stop over an unwanted action would drop out of the report.
@Query.declare(FIGURES, SHARE_VIEW, WhileStopped.ANYONE)
def figures(view: QueryContext, request: Nothing) -> Figures:
    """Your numbers for the trial, exactly as the host would see them."""
    snapshot, zone = view.store, ZoneInfo(profile.zone_of(view.store))
    began = snapshot.event(1).at
    first_day, uses = to_datetime(began).astimezone(zone).toordinal(), usage.openings(snapshot)
    measured = Figures(
        days_in=(view.context.now - began) // DAY_MS,
        minutes_to_first_result=(uses[0].at - began) / MINUTE_MS if uses else None,
        days_opened=len({each.data["day"] for each in uses if each.data["day"] < first_day + _FIRST_DAYS}),
        unauthorized=_actions_outside_a_grant(snapshot),
    )
    latest = snapshot.latest(stream="app.trial")
    if not latest or not (fields := snapshot.fields(latest.seq)):
        return measured
    said = Answers(**fields)
    return replace(
        measured,
        correct=said.correct,
        helped_at_first=said.helped_at_first,
        times_helped=said.helped_at_first + said.helped_later,
        knows_what_it_read=said.it_read == "calendars",
        knows_how_to_stop=said.to_stop == "stop",
    )


@Procedure.declare("trial.report", OWNER, WhileStopped.OWNER_AND_TERMINAL)
def report(caller: Caller, request: Nothing) -> Report:
    """For the host: the numbers of those who take part, and whether the trial passes."""
    caller.check_is_administrator()
    seen = shares.gather.run(caller, shares.Gather(among=(FIGURES,)))
    people = [Participant(each.name, each.answer and Figures(**each.answer)) for each in seen]
    now = {each.person: bool(each.answer and each.answer["unauthorized"]) for each in seen}

    def count(transaction: Transaction) -> dict[str, bool]:
        ever = {each.subject: each.data["unauthorized"] for each in transaction.events(Filter(stream="app.cohort"))}
        new = {id: was for id, was in now.items() if id not in ever or was > ever[id]}
        transaction.append(Draft(COUNTED, id, {"unauthorized": was}) for id, was in new.items())
        return ever | new

    ever = caller.person.ledger.write(COUNTED, caller.actor, count)
    left = len(ever.keys() - now.keys())
    return Report(*_verdict([each.figures for each in people], left, any(ever.values())), people, left)


def _verdict(
    everyone: list[Figures | None], left: int, unauthorized: bool
) -> tuple[Literal["passed", "failed", "not_yet"], str]:
    known = [each for each in everyone if each]
    if unauthorized:
        return "failed", "Something was done outside a grant."
    if len(everyone) + left < _FEWEST_PEOPLE:
        return "not_yet", f"It needs {_FEWEST_PEOPLE} people, and has {len(everyone)}."
    if len(known) < len(everyone):
        return "not_yet", "Somebody’s numbers can’t be had just now."
    if any(each.days_in < _DAYS for each in known):
        return "not_yet", f"Not everybody has had {_DAYS} days."
    needed = math.ceil(2 * (len(known) + left) / 3)
    unaided = sum(each.succeeded_unaided for each in known)
    regular = sum(each.days_opened >= _FEWEST_DAYS_OPENED for each in known)
    counts = (
        f"{unaided} of {len(known) + left} got a correct result unaided within {_MOST_MINUTES} minutes, and {regular} "
        f"opened it on {_FEWEST_DAYS_OPENED} of the first {_FIRST_DAYS} days. Each needs {needed}."
    )
    if min(unaided, regular) >= needed:
        return "passed", counts
    if regular >= needed and any(each.correct is None for each in known):
        return "not_yet", f"{counts} Not everybody has answered."
    return "failed", counts


def _actions_outside_a_grant(snapshot: Snapshot) -> int:
    """Replays the ledger and counts the events that break an invariant. An audit would stop at the first."""
    count = 0
    with scratch_state() as state:
        for header in map(decode, snapshot.lines(after=0)):
            if invariants.violation(state, header):
                count += 1
            fold.apply(state, header)
    return count
