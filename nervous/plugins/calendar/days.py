"""Parses the day that a person asks for, and formats days and times for reading."""

from datetime import date, datetime, timedelta

from nervous.plugins.calendar.codes import CalendarCode
from nervous.sdk.dates import WEEKDAYS
from nervous.sdk.messages import join, msg, time_message
from nervous.sdk.refusal import Refusal

_RELATIVE = {"yesterday": -1, "today": 0, "tomorrow": 1}


def parse_day(text: str, today: date) -> date:
    word = text.strip().lower()
    if word in _RELATIVE:
        return today + timedelta(days=_RELATIVE[word])
    if word in WEEKDAYS:
        return today + timedelta(days=(WEEKDAYS.index(word) - today.weekday()) % 7)
    try:
        return date.fromisoformat(word)
    except ValueError:
        remedy = msg("Write it as year-month-day, such as {today}, or as today, tomorrow or a weekday.", today=today)
        raise Refusal(
            CalendarCode.BAD_DAY,
            msg("“{text}” is not a day that can be read without guessing.", text=text[:40]),
            remedy,
        ) from None


def long_day(day: date) -> str:
    return f"{day:%A} {day.day} {day:%B %Y}"


def clock_span(start: str, end: str, day: str) -> str:
    """An event's start and end. A time that isn't on `day` gets its date. Arguments are in ISO form."""
    if "T" not in start:
        return msg("all day")
    shown_day = date.fromisoformat(day)
    begins, ends = datetime.fromisoformat(start), datetime.fromisoformat(end)

    def clock(moment: datetime) -> str:
        return f"{moment:%H:%M}" if moment.date() == shown_day else time_message(moment, weekday=False)

    if start == end:
        return clock(begins)
    ends_at_midnight = ends.date() == shown_day + timedelta(days=1) and (ends.hour, ends.minute) == (0, 0)
    return join("–", [clock(begins), "24:00" if ends_at_midnight else clock(ends)])
