"""The months of each calendar that a rule can name with RSCALE (RFC 7529).

A year is known here by the Gregorian year in which it begins. The libraries are imported on first use, since
few files need them.
"""

from calendar import monthrange
from collections.abc import Callable, Iterable
from datetime import date, timedelta
from functools import cache
from typing import NamedTuple

from nervous.sdk.messages import msg


class MonthName(NamedTuple):
    """A month as BYMONTH names it, where 5L is the leap month that follows month 5."""

    number: int
    is_leap: bool = False


class Month(NamedTuple):
    name: MonthName
    first: date
    days: int

    @property
    def last(self) -> date:
        return self.first + timedelta(days=self.days - 1)


Year = tuple[Month, ...]

_CHINESE_YEARS = range(1900, 2101)
_HEBREW_YEARS_AHEAD = 3761
_ETHIOPIC_YEARS_BEHIND = 7
_ETHIOPIC_EPOCH = date(8, 8, 27)


@cache
def _gregorian(year: int) -> Year:
    return _consecutive_months(
        date(year, 1, 1), [(MonthName(month), monthrange(year, month)[1]) for month in range(1, 13)]
    )


@cache
def _chinese(year: int) -> Year:
    from borax.calendars import LCalendars, LunarDate  # slow to load

    if year not in _CHINESE_YEARS:
        first, last = _CHINESE_YEARS[0], _CHINESE_YEARS[-1]
        raise ValueError(msg("the Chinese calendar is known only from {first} to {last}", first=first, last=last))
    lengths = [(MonthName(number, bool(leap)), days) for number, days, leap in LCalendars.iter_year_month(year)]
    return _consecutive_months(LunarDate(year, 1, 1).to_solar_date(), lengths)


@cache
def _hebrew(year: int) -> Year:
    from pyluach import hebrewcal  # slow to load

    months = list(hebrewcal.Year(year + _HEBREW_YEARS_AHEAD).itermonths())
    # The RFC counts from Tishrei, and calls Adar I the leap month.
    names = [MonthName(number) for number in range(1, 13)]
    if len(months) > len(names):
        names.insert(5, MonthName(5, is_leap=True))
    return _consecutive_months(next(months[0].iterdates()).to_pydate(), zip(names, map(len, months), strict=True))


@cache
def _ethiopic(year: int) -> Year:
    """Twelve months of 30 days, then five days, or six in every fourth year."""
    number = year - _ETHIOPIC_YEARS_BEHIND
    new_year = _ETHIOPIC_EPOCH + timedelta(days=365 * (number - 1) + number // 4)
    lengths = [30] * 12 + [6 if number % 4 == 3 else 5]
    return _consecutive_months(new_year, [(MonthName(month), days) for month, days in enumerate(lengths, 1)])


def _consecutive_months(first: date, lengths: Iterable[tuple[MonthName, int]]) -> Year:
    months = []
    for name, days in lengths:
        months.append(Month(name, first, days))
        first += timedelta(days=days)
    return tuple(months)


class CalendarSystem(NamedTuple):
    months: Callable[[int], Year]
    last_month: int = 12

    def year_of(self, day: date) -> int:
        return day.year if self.months(day.year)[0].first <= day else day.year - 1

    def month_of(self, day: date) -> Month:
        return next(month for month in self.months(self.year_of(day)) if day <= month.last)


SYSTEMS = {
    "GREGORIAN": CalendarSystem(_gregorian),
    "CHINESE": CalendarSystem(_chinese),
    "HEBREW": CalendarSystem(_hebrew),
    "ETHIOPIC": CalendarSystem(_ethiopic, last_month=13),
    "COPTIC": CalendarSystem(_ethiopic, last_month=13),  # it differs only in how years are numbered
}
