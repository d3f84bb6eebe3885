"""Adds the caller's tasks to a brief: those with a fixed time as events, which can conflict, and the deadlines."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from nervous.plugins.calendar.brief.conflicts import Slot, find_conflicts
from nervous.plugins.calendar.brief.model import Brief, Deadline, Event
from nervous.plugins.calendar.brief.wording import headline
from nervous.plugins.calendar.days import times_of
from nervous.sdk.day import DatedTask, bounds_of
from nervous.sdk.host import Host


def with_tasks(host: Host, briefs: Sequence[Brief], *, next_days_deadlines: bool = False) -> list[Brief]:
    """`briefs` are of consecutive days."""
    zone = ZoneInfo(briefs[0].tz)
    days = [date.fromisoformat(brief.day) for brief in briefs]
    ahead = timedelta(days=1 if next_days_deadlines else 0)
    tasks = host.dated_tasks(bounds_of(days[0], zone)[0], bounds_of(days[-1] + ahead, zone)[1])
    found = []
    for day, brief in zip(days, briefs, strict=True):
        brief = _with_events(brief, _events(tasks, day, zone), zone)
        found.append(replace(brief, deadlines=_deadlines(tasks, day, day + ahead, zone), headline=headline(brief)))
    return found


def _deadlines(tasks: list[DatedTask], first: date, last: date, zone: ZoneInfo) -> list[Deadline]:
    dues = [(task.due.astimezone(zone), task) for task in tasks if task.due]
    return [
        Deadline(task.id, task.title, due.isoformat(), task.is_hard)
        for due, task in sorted(dues, key=lambda pair: (pair[0].timestamp(), not pair[1].is_hard, pair[1].title))
        if first <= due.date() <= last
    ]


def _events(tasks: list[DatedTask], day: date, zone: ZoneInfo) -> list[Event]:
    begins, ends = bounds_of(day, zone)
    return [
        Event(
            uid=task.id,
            title=task.title,
            start=task.start.astimezone(zone).isoformat(),
            end=task.end.astimezone(zone).isoformat(),
            all_day=False,
            busy=True,
            location="",
            notes="",
            response=None,
            source="",
            private=task.is_private,
            task=task.id,
            can_tick=task.can_tick,
        )
        for task in tasks
        if task.start and task.end and task.start < ends and task.end > begins
    ]


def _with_events(brief: Brief, added: list[Event], zone: ZoneInfo) -> Brief:
    """Sorts the events in, renumbers whatever refers to an event, and finds the conflicts again."""
    if not added:
        return brief

    def start(event: Event) -> tuple[bool, datetime]:
        return not event.all_day, times_of(event, zone)[0]

    numbered = sorted(enumerate([*brief.events, *added]), key=lambda pair: start(pair[1]))
    moved = {old: new for new, (old, _) in enumerate(numbered)}
    events = [event for _, event in numbered]
    slots = [Slot(number, *times_of(event, zone), event.location) for number, event in enumerate(events) if event.busy]
    return replace(
        brief,
        events=events,
        conflicts=find_conflicts(slots),
        tight_changes=[
            replace(each, events=(moved[each.events[0]], moved[each.events[1]])) for each in brief.tight_changes
        ],
        prepare=[replace(line, event=moved[line.event]) for line in brief.prepare],
    )
