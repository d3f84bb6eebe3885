"""The terms that patterns are written with, such as <weekday>: what each matches, and the value that it gives."""

import re
from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

from nervous.sdk.dates.numbers import CARDINAL, CHINESE, ORDINAL, UP_TO_TWELVE, value_of
from nervous.sdk.messages import msg

Unit = Literal["day", "workday", "week", "month", "year"]
Span = tuple[int, Unit]

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
WEEKDAY_NAMES = (
    msg("Monday"),
    msg("Tuesday"),
    msg("Wednesday"),
    msg("Thursday"),
    msg("Friday"),
    msg("Saturday"),
    msg("Sunday"),
)
# The position of the last such weekday in a month, beside 1 to 5.
LAST = -1

WEEKDAY = rf"(?:{'|'.join(WEEKDAYS)}|mon|tues?|weds?|thu(?:rs?)?|fri|sat|sun)"
# In 下周一起 and 每周三次, the numeral belongs to the word after it.
CHINESE_WEEKDAY = r"(?:一(?![起定直共样些]|下(?!午|班))|[二三四五六日天]|[1-7](?![\d:]))(?![次遍个])"
CHINESE_WEEK = "(?:周|星期|礼拜)"

_UNITS: dict[str, Span] = {
    r"(?:business|work(?:ing)?|week) ?days?|个?工作日": (1, "workday"),
    r"days?|天|日": (1, "day"),
    r"weeks?|wks?|个?(?:周|星期|礼拜)": (1, "week"),
    r"fortnights?": (2, "week"),
    r"months?|mos?|个月": (1, "month"),
    r"quarters?|个?季度": (3, "month"),
    r"years?|yrs?|年": (1, "year"),
}
_LETTERS: dict[str, Span] = {
    "d": (1, "day"),
    "b": (1, "workday"),
    "w": (1, "week"),
    "m": (1, "month"),
    "y": (1, "year"),
}
# How many weeks, months or years away a word points.
_SHIFTS = {"last": -1, "this coming": 0, "this": 0, "the": 0, "next": 1}
_CHINESE_SHIFTS = {"上上": -2, "上": -1, "这": 0, "本": 0, "下下": 2, "下一": 1, "下": 1}


class Term(NamedTuple):
    pattern: str
    value: Callable[[str], object]


def one_of(values: Mapping[str, object]) -> Term:
    """A term for a table whose keys are patterns. Where one key begins another, the longer must come first."""
    return Term("|".join(values), lambda text: next(value for key, value in values.items() if re.fullmatch(key, text)))


def weekday_number(text: str) -> int:
    """Monday is 0."""
    if text in "日天":
        return 6
    return [name[:3] for name in WEEKDAYS].index(text[:3]) if len(text) > 1 else value_of(text) - 1


def _month_number(text: str) -> int:
    return [name[:3] for name in MONTHS].index(text[:3]) + 1


def _year(text: str) -> int:
    return value_of(text) + (2000 if len(text) == 2 else 0)


def _position(text: str) -> int:
    return LAST if text in ("last", "最后一") else value_of(text.removeprefix("第"))


_TWO_DIGITS = r"\d\d?(?!\d)"

ENGLISH_TERMS = {
    "count": Term(rf"\d{{1,4}}|{CARDINAL}|(?:a )?couple(?: of)?|an?\b", value_of),
    "unit": one_of(_UNITS),
    "letter": one_of(_LETTERS),
    "shift": one_of(_SHIFTS),
    "weekday": Term(WEEKDAY, weekday_number),
    "nth": Term("first|second|third|fourth|fifth|last|1st|2nd|3rd|4th|5th", _position),
    "ordinal": Term(ORDINAL, value_of),
    "day": Term(rf"{ORDINAL}|{_TWO_DIGITS}(?!:\d| ?[ap]\.?m\b)", value_of),
    "month": Term("|".join([*MONTHS, "sept", *(name[:3] for name in MONTHS)]), _month_number),
    "year": Term(r"\d{4}", _year),
    "short_year": Term(r"\d\d(?![:.h]\d| ?[ap]\.?m\b)", _year),
    "digits": Term(_TWO_DIGITS, int),
    "hour": Term(rf"{_TWO_DIGITS}|{UP_TO_TWELVE}", value_of),
    "minute": Term(r"\d\d", int),
}
CHINESE_TERMS = ENGLISH_TERMS | {
    "count": Term(rf"\d{{1,4}}|{CHINESE}", value_of),
    "shift": one_of(_CHINESE_SHIFTS),
    "week": Term(CHINESE_WEEK, str),
    "weekday": Term(CHINESE_WEEKDAY, weekday_number),
    "nth": Term("第[一二三四五1-5]|最后一", _position),
    "year": Term(r"\d{4}|[二][〇零一二三四五六七八九]{3}", _year),
    **dict.fromkeys(("day", "month", "hour"), Term(rf"{_TWO_DIGITS}|{CHINESE}", value_of)),
}
