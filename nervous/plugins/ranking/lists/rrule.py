"""Puts an iCalendar RRULE, as TickTick writes it, into the words that a repeat is typed in."""

import re

from nervous.sdk.dates import WEEKDAYS

_UNITS = {"DAILY": "day", "WEEKLY": "week", "MONTHLY": "month", "YEARLY": "year"}
_WEEKDAYS = {name[:2].upper(): name for name in WEEKDAYS}
_PLACES = {"1": "first", "2": "second", "3": "third", "4": "fourth", "-1": "last"}


def phrase_of(rule: str) -> str | None:
    """Gives None for a rule with a part that words can't carry, such as a count or the lunar calendar."""
    pairs = (part.partition("=") for part in rule.upper().removeprefix("RRULE:").split(";") if part)
    parts = {name.strip(): value.strip() for name, _, value in pairs}
    parts.pop("WKST", None)
    unit, interval = _UNITS.get(parts.pop("FREQ", "")), parts.pop("INTERVAL", "1")
    if unit is None or not interval.isdecimal():
        return None
    every = f"every {unit}" if interval == "1" else f"every {interval} {unit}s"
    if not parts:
        return every
    if unit == "year" and set(parts) <= {"BYMONTH", "BYMONTHDAY"} and all(map(str.isdecimal, parts.values())):
        return every  # the due date gives the month and the day
    days = _weekdays(parts) if unit == "week" else _days_of_month(parts) if unit == "month" else None
    return days and f"{every} on {days}"


def _weekdays(parts: dict[str, str]) -> str | None:
    codes = parts.get("BYDAY", "").split(",")
    if len(parts) == 1 and all(code in _WEEKDAYS for code in codes):
        return ", ".join(_WEEKDAYS[code] for code in codes)
    return None


def _days_of_month(parts: dict[str, str]) -> str | None:
    if set(parts) == {"BYMONTHDAY"}:
        days = parts["BYMONTHDAY"].split(",")
        if days == ["-1"]:
            return "the last day"
        return "the " + ", ".join(map(_ordinal, days)) if all(day.isdecimal() for day in days) else None
    written = parts.get("BYSETPOS", "") + parts.get("BYDAY", "")
    match = re.fullmatch(r"\+?(-?\d)([A-Z]{2})", written)
    if match and set(parts) <= {"BYDAY", "BYSETPOS"} and match[1] in _PLACES and match[2] in _WEEKDAYS:
        return f"the {_PLACES[match[1]]} {_WEEKDAYS[match[2]]}"
    return None


def _ordinal(day: str) -> str:
    return day + ("th" if day in ("11", "12", "13") else {"1": "st", "2": "nd", "3": "rd"}.get(day[-1], "th"))
