"""Days, ages and durations as a locale writes them."""

from datetime import date, datetime, time, timedelta

from babel import dates
from babel.units import format_unit

from nervous.kernel.messages import Message, join, msg
from nervous.sdk.dates import END_OF_DAY
from nervous.sdk.messages import time_message
from nervous.sdk.text import roughly


def long_day(day: date, locale: str) -> str:
    return dates.format_date(day, "full", locale)


def ago(seconds: float, locale: str) -> str | None:
    """An age such as “3 hours ago”, rounded down as in the terminal. None for less than a minute."""
    if (span := roughly(seconds)) is None:
        return None
    count, unit = span
    past = -timedelta(**{f"{unit}s": count})
    return dates.format_timedelta(past, unit, float("inf"), add_direction=True, locale=locale)  # type: ignore[arg-type]


def duration(minutes: int, locale: str) -> str:
    counts = zip(divmod(minutes, 60), ("hour", "minute"), strict=True)
    return " ".join(format_unit(count, f"duration-{unit}", "short", "0", locale) for count, unit in counts if count)


def near_time(at: datetime, now: datetime, whole_day: time = END_OF_DAY) -> Message:
    """“Tomorrow 17:00” or “Fri 8 Jan”. The time of day that stands for the `whole_day` isn't shown."""
    if at.time() == whole_day:
        at = datetime.combine(at, END_OF_DAY, at.tzinfo)
    day = {-1: msg("Yesterday"), 0: msg("Today"), 1: msg("Tomorrow")}.get((at.date() - now.date()).days)
    if day is None:
        return time_message(at, now=now)
    return day if at.time() == END_OF_DAY else join(" ", [day, f"{at:%H:%M}"])
