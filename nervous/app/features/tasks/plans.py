"""A task's plan: when it is due, how long it takes and how much it matters. The kernel never looks at it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, time, timedelta
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import Field, StringConstraints

from nervous.app.core import profile
from nervous.app.core.models import JsonObject, Name
from nervous.kernel.codes import Code
from nervous.kernel.messages import msg
from nervous.kernel.refusal import Refusal
from nervous.kernel.tasks import Task
from nervous.sdk.dates import END_OF_DAY, START_OF_DAY, parse_minutes, parse_time
from nervous.sdk.operations import Request
from nervous.sdk.repeats import Repeat, parse_repeat
from nervous.store.clock import millis, to_datetime
from nervous.store.snapshot import Snapshot

When = Annotated[str, StringConstraints(min_length=1, max_length=100)]
Priority = Literal["H", "M", "L"]
PlanField = Literal["not_before", "due", "hard", "at", "estimate", "priority", "project", "tags", "repeat", "origin"]

_TIMES = {"due": END_OF_DAY, "at": START_OF_DAY}


class Planning(Request):
    not_before: When | None = Field(None, description="An ISO 8601 time, or words such as “friday 17:00”.")
    due: When | None = Field(None, description="A time, written like `not_before`. A day alone means its end.")
    hard: bool | None = Field(None, description="Whether the due time must be kept.")
    at: When | None = Field(None, description="A fixed time at which it happens.")
    estimate: Annotated[int, Field(ge=1, le=100_000)] | When | None = Field(None, description="Minutes, or “1h30”.")
    priority: Priority | None = None
    project: Name | None = None
    tags: list[Name] | None = Field(None, max_length=100)
    repeat: When | None = Field(None, description="Such as “every tuesday”, or “3 days after completion”.")
    origin: JsonObject | None = Field(None, description="For an importer: what it needs to know the task again.")


@dataclass(frozen=True)
class Plan:
    """`fields` is stored as the task's content. `start` is in the event's header, since the kernel enforces it."""

    fields: Mapping[str, Any] = field(default_factory=dict)
    start: datetime | None = None

    @classmethod
    def of(cls, store: Snapshot, task: Task) -> Self:
        start = None if task.not_before is None else local(store, task.not_before)
        return cls(store.fields(task.described).get("plan", {}), start)

    @property
    def not_before(self) -> int | None:
        return None if self.start is None else millis(self.start)

    @property
    def repeat(self) -> Repeat | None:
        return Repeat.load(self.fields["repeat"]) if "repeat" in self.fields else None

    @property
    def main_time(self) -> str:
        """The name of the time that a repeat follows."""
        return "at" if "at" in self.fields and "due" not in self.fields else "due"

    def time(self, name: str, now: datetime) -> datetime | None:
        """The due or fixed time, in the zone of `now`."""
        if name not in self.fields:
            return None
        stored = datetime.fromisoformat(self.fields[name])
        # A day without a time of day stays that day when the person changes zone.
        return stored.replace(tzinfo=now.tzinfo) if stored.time() == _TIMES[name] else stored.astimezone(now.tzinfo)

    def with_time(self, name: str, when: datetime) -> Self:
        return replace(self, fields={**self.fields, name: when.isoformat(timespec="seconds")})

    def without(self, *names: str) -> Self:
        kept = {name: value for name, value in self.fields.items() if name not in names}
        return replace(self, fields=kept, start=None if "not_before" in names else self.start)

    def shifted(self, days: timedelta, now: datetime) -> Self:
        """Every time moved by whole days, to the same time on the clock."""
        plan = replace(self, start=self.start and self.start + days)
        for name in _TIMES:
            if when := self.time(name, now):
                plan = plan.with_time(name, when + days)
        return plan

    def moved_to(self, when: datetime, now: datetime) -> Self:
        """The plan of a repeat's instance that falls on `when`. It starts that day, or as long before as this one."""
        current = self.time(self.main_time, now) or when
        moved = self.shifted(when.date() - current.date(), now).with_time(self.main_time, when)
        return replace(moved, start=min(filter(None, [moved.start, _start_of_day(when)])))


def local(store: Snapshot, at: int) -> datetime:
    """A time in the person's zone."""
    return to_datetime(at).astimezone(ZoneInfo(profile.zone_of(store)))


def updated(earlier: Plan, request: Planning, now: datetime) -> Plan:
    """The earlier plan, with the fields that the request gives. Words are read as of `now`, and in its zone."""
    given = request.model_dump(include={"hard", "estimate", "priority", "project", "tags", "origin"}, exclude_none=True)
    if isinstance(request.estimate, str):
        given["estimate"] = parse_minutes(request.estimate)
    plan = replace(earlier, fields={**earlier.fields, **given})
    for name, default_time in _TIMES.items():
        if text := getattr(request, name):
            plan = plan.with_time(name, parse_time(text, now, default_time))
    if request.repeat or plan.repeat:
        plan = _with_repeat(plan, earlier, request, now)
    if request.not_before:
        plan = replace(plan, start=parse_time(request.not_before, now, START_OF_DAY))
    elif plan.start and (when := plan.time(plan.main_time, now)) and when < plan.start and (request.due or request.at):
        plan = replace(plan, start=_start_of_day(when))  # or a postponed task would stay hidden past its new time
    if request.hard and "due" not in plan.fields:
        raise Refusal(Code.BAD_REQUEST, msg("A hard deadline needs a due time."), msg("Give one too."))
    return plan if "due" in plan.fields else plan.without("hard")


def _with_repeat(plan: Plan, earlier: Plan, request: Planning, now: datetime) -> Plan:
    """Stores the repeat's rule, and gives the task a time if it has none, or has one that a new rule doesn't fit."""
    rule = parse_repeat(request.repeat, now) if request.repeat else Repeat.load(plan.fields["repeat"])
    when, was = plan.time(plan.main_time, now), earlier.time(plan.main_time, now)
    if rule == earlier.repeat and when and when == was:
        return plan
    if when is None:
        when = rule.first(now)
    elif when == was:
        that_day = rule.anchored(when).first(_start_of_day(when))
        when = that_day if that_day.date() == when.date() else rule.first(now)
    if was:
        plan = plan.with_time(plan.main_time, was)
    plan = plan.moved_to(when, now)
    return replace(plan, fields={**plan.fields, "repeat": (rule.anchored(when) if request.repeat else rule).stored()})


def postponed(plan: Plan, until: datetime, now: datetime) -> Plan:
    """The task waits until then, and a time that would have passed moves along. A day alone keeps the time of day."""
    if until <= now:
        raise Refusal(Code.BAD_TIME, msg("That time has passed."), msg("Choose a later one."))
    for name in _TIMES:
        when = plan.time(name, now)
        if when is None or when >= until:
            continue
        if name == "due" and plan.fields.get("hard"):
            cause = msg("That is after its hard deadline.")
            raise Refusal(Code.BAD_TIME, cause, msg("If the deadline has moved, change the due time instead."))
        is_a_day = until.time() == START_OF_DAY or (name == "due" and when.time() == END_OF_DAY)
        plan = plan.with_time(name, datetime.combine(until, when.timetz()) if is_a_day else until)
    return replace(plan, start=until)


def _start_of_day(when: datetime) -> datetime:
    return datetime.combine(when, time(), when.tzinfo)
