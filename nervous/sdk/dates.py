"""Parses times and durations as people type them. Text that could mean two things is refused, never guessed."""

import re
import unicodedata
from calendar import isleap
from datetime import date, datetime, time, timedelta, tzinfo
from typing import Literal

from nervous.sdk.messages import msg
from nervous.sdk.refusal import Code, Refusal

Order = Literal["dmy", "mdy"]

START_OF_DAY, END_OF_DAY = time(), time(23, 59, 59)
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")

_WEEKDAY_NAMES = (
    msg("Monday"),
    msg("Tuesday"),
    msg("Wednesday"),
    msg("Thursday"),
    msg("Friday"),
    msg("Saturday"),
    msg("Sunday"),
)
_DAYS_AHEAD = {"yesterday": -1, "today": 0, "tonight": 0, "tomorrow": 1, "今天": 0, "明天": 1, "后天": 2}
_NAMED_TIMES = {"noon": "12:00", "midday": "12:00", "midnight": "23:59:59"}
_MINUTES = {"m": 1, "h": 60, "d": 24 * 60, "w": 7 * 24 * 60}
_CLOCK = re.compile(
    r"(?<![\d:.])(\d\d?)(?:[:.h](\d\d)(?::(\d\d))?\s*([ap])\.?m\.?|:(\d\d)(?::(\d\d))?|\s*([ap])\.?m\.?)(?![\w:])"
)
_YEAR_FIRST = re.compile(r"(\d{4})[-/.年] ?(\d\d?)[-/.月] ?(\d\d?)[.日]?")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)(?:\2 ?(\d{4}|\d\d)?)?")
_AHEAD = re.compile(r"(?:in |\+)(\d{1,4}|an?) ?(min(?:ute)?|h(?:our|r)?|d(?:ay)?|w(?:eek)?)s?")
_LENGTH = re.compile(
    r"(?:pt)?(?:(\d+(?:[.,]\d\d?)?) ?(?:h|hrs?|hours?|std) ?)?(?:(\d+)(?:[.,]0+)? ?(?:m|mins?|minutes?)?)?"
)


def parse_time(text: str, now: datetime, at: time = START_OF_DAY, order: Order | None = None) -> datetime:
    """Parses a time in the zone of `now`. A day without a time of day gets the time `at`.

    `order` says whether the day or the month comes first in a date such as 03/04/2027.
    """
    text = " ".join(unicodedata.normalize("NFKC", text).split())
    try:
        when = _iso(text, now.tzinfo, at) or _in_words(text.lower(), now, at, order)
    except (ValueError, OverflowError):
        remedy = msg(
            "Write it as {example} 17:00, or in words such as “friday 17:00”, “3 March” or “in 2 days”.",
            example=format(now, "%Y-%m-%d"),
        )
        raise Refusal(Code.BAD_TIME, msg("“{text}” can't be read as a date.", text=text[:40]), remedy) from None
    if not 1971 <= when.year < 9000:
        raise Refusal(
            Code.BAD_TIME,
            msg("“{text}” is not between the years 1971 and 8999.", text=text[:40]),
            msg("Check the year."),
        )
    return when


def order_shown_by(text: str) -> Order | None:
    """Returns the order of day and month if this date proves it, as 25/03/2027 does, to apply to others like it."""
    match = _YEAR_LAST.match(text.strip())
    if match is None or _YEAR_FIRST.match(text.strip()) or (int(match[1]) > 12) == (int(match[3]) > 12):
        return None
    return "dmy" if int(match[1]) > 12 else "mdy"


def parse_minutes(text: str) -> int:
    """Parses a duration such as 45m, 1h30 or 1:30."""
    plain = " ".join(unicodedata.normalize("NFKC", text).lower().split())
    match = re.fullmatch(r"(\d+):(\d\d)(?::00)?", plain) or _LENGTH.fullmatch(plain)
    minutes = round(float((match[1] or "0").replace(",", ".")) * 60 + int(match[2] or 0)) if match else 0
    if not 0 < minutes <= 100_000:
        raise Refusal(
            Code.BAD_TIME, msg("“{text}” is not a length of time.", text=text[:40]), msg("Write it as 45m, 2h or 1h30.")
        )
    return minutes


def _iso(text: str, zone: tzinfo | None, at: time) -> datetime | None:
    try:
        if len(text) <= len("2027-01-31"):
            return datetime.combine(date.fromisoformat(text), at, zone)
        when = datetime.fromisoformat(text.replace(" UTC", "Z"))
    except ValueError:
        return None
    return when if when.tzinfo else when.replace(tzinfo=zone)


def _in_words(text: str, now: datetime, at: time, order: Order | None) -> datetime:
    text = re.sub(r"[a-z]+", lambda word: _NAMED_TIMES.get(word[0], word[0]), text)
    if ahead := _AHEAD.fullmatch(text):
        span = timedelta(minutes=_MINUTES[ahead[2][0]] * (int(ahead[1]) if ahead[1].isdigit() else 1))
        if ahead[2][0] in "mh":
            return datetime.fromtimestamp(now.timestamp() + span.total_seconds(), now.tzinfo)
        return datetime.combine(now.date() + span, at, now.tzinfo)
    clock = _CLOCK.search(text)
    day = " ".join(re.sub(r"\b(?:at|on|by|this)\b|,", " ", _CLOCK.sub(" ", text, 1)).split())
    when = datetime.combine(_day(day, now.date(), order), _clock(clock) if clock else at, now.tzinfo)
    if day == "tonight" and clock and when.hour < 12:
        return when + timedelta(hours=12 if when.hour >= 5 else 24)
    # On Friday evening, “friday 9:00” is next week's.
    return when + timedelta(weeks=1) if clock and when < now and _weekday(day) is not None else when


def _clock(match: re.Match[str]) -> time:
    hour, half = int(match[1]), match[4] or match[7]
    if half and not 1 <= hour <= 12:
        raise ValueError(hour)
    if half:
        hour = hour % 12 + (12 if half == "p" else 0)
    return time(hour, int(match[2] or match[5] or 0), int(match[3] or match[6] or 0))


def _day(text: str, today: date, order: Order | None) -> date:
    if not text or text in _DAYS_AHEAD:
        return today + timedelta(days=_DAYS_AHEAD.get(text, 0))
    if (weekday := _weekday(text.removeprefix("next "))) is not None:
        return _next_weekday(weekday, today, said_next=text.startswith("next "))
    first, _, rest = text.partition(" ")
    if (weekday := _weekday(first.rstrip("."))) is not None:
        if (day := _day(rest, today, order)).weekday() != weekday:
            cause = msg(
                "{date} is a {actual}, not a {written}.",
                date=day,
                actual=_WEEKDAY_NAMES[day.weekday()],
                written=_WEEKDAY_NAMES[weekday],
            )
            raise Refusal(Code.AMBIGUOUS_TIME, cause, msg("Correct one of the two."))
        return day
    if match := _YEAR_FIRST.fullmatch(text):
        return date(*map(int, match.groups()))
    if match := _YEAR_LAST.fullmatch(text):
        return _in_numbers(match, today, order)
    return _with_month_name(text, today)


def _weekday(word: str) -> int | None:
    return next((number for number, name in enumerate(WEEKDAYS) if len(word) >= 3 and name.startswith(word)), None)


def _next_weekday(weekday: int, today: date, said_next: bool) -> date:
    day = today + timedelta(days=(weekday - today.weekday()) % 7)
    if said_next and weekday > today.weekday():
        cause = msg(
            "“next {weekday}” could be {earlier} or {later}.",
            weekday=WEEKDAYS[weekday],
            earlier=day,
            later=day + timedelta(weeks=1),
        )
        raise Refusal(Code.AMBIGUOUS_TIME, cause, msg("Write the one that you mean."))
    return day + timedelta(weeks=1) if said_next and day == today else day


def _in_numbers(match: re.Match[str], today: date, order: Order | None) -> date:
    first, second = int(match[1]), int(match[3])
    order = order or order_shown_by(match[0])
    if order is None and first != second:
        date(2000, first, second)  # raises if it is no date either way
        cause = msg("“{text}” could have the day or the month first.", text=match[0])
        raise Refusal(Code.AMBIGUOUS_TIME, cause, msg("Write it as year-month-day, or with the month's name."))
    day, month = (second, first) if order == "mdy" else (first, second)
    if match[4] is None:
        return _with_inferred_year(match[0], date(2000, month, day), today)
    century = 2000 if len(match[4]) == 2 else 0
    return date(century + int(match[4]), month, day)


def _with_month_name(text: str, today: date) -> date:
    from dateutil import parser  # slow to load

    # Whatever the text leaves out comes from the default, so two defaults show what it gave.
    one, other = (parser.parse(text, default=each) for each in (datetime(2000, 1, 1), datetime(2004, 3, 3)))
    gives_month_and_day = (one.month, one.day) == (other.month, other.day)
    gives_a_time = one.time() != START_OF_DAY or one.tzinfo is not None
    if not re.search("[a-z]{3}", text) or not gives_month_and_day or gives_a_time:
        raise ValueError(text)
    return one.date() if one.year == other.year else _with_inferred_year(text, one.date(), today)


def _with_inferred_year(text: str, day: date, today: date) -> date:
    """Returns the next such day. One that passed in the last 60 days is refused, since it may be meant as overdue."""
    is_leap_day = (day.month, day.day) == (2, 29)
    years = (
        day.replace(year=year) for year in range(today.year - 1, today.year + 9) if isleap(year) or not is_leap_day
    )
    meant = next(each for each in years if each > today - timedelta(days=60))
    if meant < today:
        cause = msg("“{text}” could be in {earlier} or {later}.", text=text, earlier=meant.year, later=meant.year + 1)
        raise Refusal(Code.AMBIGUOUS_TIME, cause, msg("Add the year."))
    return meant
