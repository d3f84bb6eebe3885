"""The grammar of days that are named by the calendar: “3 March”, “25/3”, “the 15th”, “下个月5号”."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, timedelta

from nervous.sdk.dates.ambiguity import Either
from nervous.sdk.dates.arithmetic import Order, add, end_of_month, nth_weekday
from nervous.sdk.dates.grammar import Certainty, Grammar
from nervous.sdk.dates.vocabulary import Term, one_of
from nervous.sdk.messages import msg

NEVER, WEAK, LIKELY, SURE = Certainty

# A day without a year that passed this recently may be meant as overdue.
_RECENT = timedelta(days=60)
_HOLIDAYS = {
    "(?:christmas|xmas) eve|平安夜": (12, 24),
    "(?:christmas|xmas)(?: day)?|圣诞节?": (12, 25),
    "new year'?s eve": (12, 31),
    "new year'?s(?: day)?|元旦": (1, 1),
    "valentine'?s day": (2, 14),
    "halloween": (10, 31),
    "劳动节|五一": (5, 1),
    "国庆节?": (10, 1),
}

# Each function takes today's date, and whether the day or the month is known to come first.
CALENDAR_DAYS: Grammar[date | Either] = Grammar(
    years=one_of({"last year|去年": -1, "this year|今年": 0, "next year|明年": 1, "后年": 2}),
    edge=one_of({"start|beginning|first day|初": 1, "middle|mid|中旬?": 15, "end|last day|[底末]|最后一天": 31}),
    holiday=one_of(_HOLIDAYS),
    text=Term(r"\d\d?[-/.] ?\d\d?(?:[-/.] ?(?:\d{4}|\d\d(?![:\d]))|\.)?", str),
)
rule = CALENDAR_DAYS.rule

_YEAR = "(?:,? (?:<year>|<years>))?"
_CHINESE_YEAR = "(?:<year>年|<years>)?"


@rule(SURE, "<year>[-/.] ?<month:digits>[-/.] ?<day:digits>", f"{_CHINESE_YEAR}<month>月份?<day>[日号]")
@rule(LIKELY, r"(?:the )?<day>(?: of |[-/ ]|\. ?)?<month>(?:\.?,?[-/ ]?<year>| <years>)?")
@rule(LIKELY, r"<month>\.?[-/ ]?(?:the )?<day>(?:(?:, ?|[-/ ])<year>| <years>)?", f"{_CHINESE_YEAR}<month>月<day>")
@rule(NEVER, "<day>[-/ ]?<month>[-/ ]?'?<year:short_year>", "<month>[-/ ]<day>,?[-/ ]'?<year:short_year>")
@rule(NEVER, "<year>[-/ ]<month>[-/ ]<day>", r"<year>\. ?<month:digits>\. ?<day:digits>\.")
def _day_of_a_year(
    today: date, _order: Order | None, month: int, day: int, year: int | None = None, years: int | None = None
) -> date | Either:
    return _in_year(lambda each: date(each, month, day), today, year, years)


@rule(LIKELY, f"(?:the )?<edge>(?: of |[- ])<month>{_YEAR}", f"{_CHINESE_YEAR}<month>月份?的?月?<edge>")
def _edge_of_a_month(
    today: date, _order: Order | None, edge: int, month: int, year: int | None = None, years: int | None = None
) -> date | Either:
    def in_year(each: int) -> date:
        return end_of_month(date(each, month, 1)) if edge == 31 else date(each, month, edge)

    return _in_year(in_year, today, year, years)


@rule(SURE, f"(?:the )?<nth> <weekday> (?:in|of) <month>{_YEAR}")
@rule(SURE, f"{_CHINESE_YEAR}<month>月份?的?<nth>个(?:周|星期|礼拜)<weekday>")
def _weekday_of_a_named_month(
    today: date,
    _order: Order | None,
    nth: int,
    weekday: int,
    month: int,
    year: int | None = None,
    years: int | None = None,
) -> date | Either:
    return _in_year(lambda each: nth_weekday(date(each, month, 1), nth, weekday), today, year, years)


@rule(SURE, "(?:the )?<nth> <weekday> (?:(?:in|of) )?(?:the |<shift> )month")
@rule(SURE, "<shift>个?月的?<nth>个(?:周|星期|礼拜)<weekday>")
def _weekday_of_a_month(today: date, _order: Order | None, nth: int, weekday: int, shift: int | None = None) -> date:
    return _in_month(lambda month: nth_weekday(month, nth, weekday), today, shift)


@rule(SURE, "(?:the )?<day:ordinal> (?:of )?(?:the |<shift> )month", "<shift> month on the <day>")
@rule(SURE, "<shift>个?月的?<day>[日号]")
@rule(WEAK, "the <day:ordinal>", r"(?=\d)<day:ordinal>", "<day>[日号]", "<shift>个?月<day>")
def _day_of_a_month(today: date, _order: Order | None, day: int, shift: int | None = None) -> date:
    return _in_month(lambda month: month.replace(day=day), today, shift)


@rule(LIKELY, "(?:the )?last (?:business|work(?:ing)?|week) ?day of (?:<shift> )?month")
@rule(LIKELY, "<shift>个?月的?最后一个工作日")
def _last_workday(today: date, _order: Order | None, shift: int = 0) -> date:
    return add(end_of_month(add(today, shift, "month")) + timedelta(days=1), -1, "workday")


@rule(WEAK, "<holiday>")
def _holiday(today: date, _order: Order | None, holiday: tuple[int, int]) -> date:
    day = date(today.year, *holiday)
    return day if day >= today else add(day, 1, "year")


@rule(LIKELY, r"(?=\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d)<text>")
@rule(WEAK, r"(?=\d\d?/\d)(?!1/[234]\b|24/7)<text>")
@rule(NEVER, r"<text>(?! ?[ap]\.?m)")
def _in_digits(today: date, order: Order | None, text: str) -> date | Either:
    first, second, *rest = (int(each) for each in text.translate(str.maketrans("-/.", "   ")).split())
    year = (rest[0] + 2000 if rest[0] < 100 else rest[0]) if rest else None
    if order is None and first != second and max(first, second) <= 12:
        days = (_next(date(2000, first, second), today, year), _next(date(2000, second, first), today, year))
        cause = msg("“{text}” could have the day or the month first.", text=text)
        return Either(days, cause, msg("Write it as year-month-day, or with the month's name."))
    month_first = order == "mdy" if order else second > 12
    return _day_of_a_year(today, order, *((first, second) if month_first else (second, first)), year)


def _next(day: date, today: date, year: int | None) -> date:
    return day.replace(year=year or today.year + (day.replace(year=today.year) < today))


def _in_year(day_in: Callable[[int], date], today: date, year: int | None, years: int | None) -> date | Either:
    """The day in the year that was given, or `years` from this one. With neither, it is the next such day."""
    if year is not None or years is not None:
        return day_in(today.year + years if years is not None else year or 0)
    days = list(_existing(day_in, range(today.year - 1, today.year + 9)))
    coming = _first_from(today, days)
    recent = [day for day in days if today - _RECENT < day < today]
    return Either((*recent, coming), remedy=msg("Add the year.")) if recent else coming


def _in_month(day_in: Callable[[date], date], today: date, shift: int | None) -> date:
    """The day in the month that is `shift` from this one. Without a shift, it is the next such day."""
    if shift is not None:
        return day_in(add(today, shift, "month"))
    return _first_from(today, list(_existing(lambda months: day_in(add(today, months, "month")), range(6))))


def _existing(day_for: Callable[[int], date], numbers: range) -> Iterator[date]:
    for number in numbers:
        with suppress(ValueError):
            yield day_for(number)


def _first_from(today: date, days: list[date]) -> date:
    return min(day for day in days if day >= today)  # raises ValueError if there is none
