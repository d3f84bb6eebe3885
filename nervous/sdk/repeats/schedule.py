"""Finds the days of a rule, with APScheduler's cron triggers.

The triggers run in UTC and give only the day. In a real zone they would fire twice at 01:30 when the clocks go back,
so the caller adds the time of day. Intervals are counted here, since cron has none and `CalendarIntervalTrigger`
skips the months that lack the day.
"""

from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from nervous.sdk.dates.vocabulary import LAST, WEEKDAYS, Unit
from nervous.sdk.repeats.rule import LAST_DAY, WORKDAYS, Rule

_POSITIONS = {1: "1st", 2: "2nd", 3: "3rd", 4: "4th", LAST: "last"}
_FEBRUARY = 2


def days_from(rule: Rule, earliest: date) -> Iterator[date]:
    """The rule's days from `earliest` on. Without a start, the interval is counted from the first of them."""
    trigger, start = _trigger(rule), rule.start or earliest
    origin = _period_number(next(_fire_days(trigger, start), start), rule.unit)
    for day in _fire_days(trigger, max(start, earliest)):
        if (_period_number(day, rule.unit) - origin) % rule.interval == 0:
            yield day


def _fire_days(trigger: Any, earliest: date) -> Iterator[date]:
    moment = datetime.combine(earliest, time(), UTC)
    while fired := trigger.get_next_fire_time(None, moment):
        yield fired.date()
        moment = fired + timedelta(days=1)


def _trigger(rule: Rule) -> Any:
    from apscheduler.triggers.combining import OrTrigger  # slow to load
    from apscheduler.triggers.cron import CronTrigger

    return OrTrigger([CronTrigger(**fields, hour=0, timezone=UTC) for fields in _cron_fields(rule)])


def _cron_fields(rule: Rule) -> list[dict[str, object]]:
    # Weekdays go by name, because cron programs disagree on their numbers.
    weekdays = ",".join(WEEKDAYS[each][:3] for each in (WORKDAYS if rule.unit == "workday" else rule.weekdays))
    if rule.nth:
        return [{"month": rule.month, "day": f"{_POSITIONS[rule.nth]} {weekdays}"}]
    if not rule.days:
        return [{"day_of_week": weekdays or "*"}]
    fields: list[dict[str, object]] = [
        {"month": rule.month, "day": "last" if day == LAST_DAY or (rule.month == _FEBRUARY and day > 28) else day}
        for day in rule.days
    ]
    if rule.month is None and max(rule.days) > 28:
        fields.append({"month": _FEBRUARY, "day": "last"})
    return fields


def _period_number(day: date, unit: Unit) -> int:
    """Numbers the days, working days, weeks, months or years in a row."""
    week = (day.toordinal() - 1) // 7  # day 1 was a Monday
    numbers = {
        "day": day.toordinal(),
        "workday": week * 5 + day.weekday(),
        "week": week,
        "month": day.year * 12 + day.month,
        "year": day.year,
    }
    return numbers[unit]
