"""Days and ages as a locale writes them."""

from datetime import date, timedelta

from babel import dates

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
