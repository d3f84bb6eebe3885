"""Parses the day that a person asks for, and formats days and times for reading."""

from datetime import UTC, date, datetime, timedelta

from nervous.plugins.calendar.codes import CalendarCode
from nervous.sdk.dates import START_OF_DAY, parse_time
from nervous.sdk.messages import join, msg, time_message
from nervous.sdk.refusal import Refusal


def parse_day(text: str, today: date) -> date:
    try:
        return parse_time(text, datetime.combine(today, START_OF_DAY, UTC)).date()
    except Refusal:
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
