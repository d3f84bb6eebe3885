"""Monthly and yearly rules in another calendar, or with SKIP (RFC 7529). dateutil knows neither.

Each year or month of the rule gives a set of days. A month that the year lacks is skipped first, and then a
day that the month lacks: left out, or moved to the nearest one before or after it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from itertools import islice, product
from typing import Any

from nervous.plugins.calendar.ics.calendar_systems import CalendarSystem, Month, MonthName

SKIPS = ("OMIT", "BACKWARD", "FORWARD")

_DAY = timedelta(days=1)
_DAY_FILTERS = {"bymonthday", "byyearday", "byweekday"}


@dataclass(frozen=True)
class ScaledRule:
    system: CalendarSystem
    skip: str
    start: datetime
    is_yearly: bool
    interval: int
    month_names: list[MonthName]
    filters: dict[str, Any]  # the other BY parts, named as in dateutil

    def walls(self, low: datetime, high: datetime) -> Iterator[datetime]:
        """The local start times from `low` to `high`, in order and each once. A few on either side may be included."""
        previous = datetime.min
        # SKIP can move a day into the year before or after its own.
        years = range(self.system.year_of(self.start.date()), self.system.year_of(high.date() + _DAY) + 1)
        for year, months in self._periods(years):
            if year < low.year - 2:
                continue
            for wall in self._times_on(self._days(year, months)):
                if wall >= self.start and wall > previous:
                    previous = wall
                    yield wall

    def _periods(self, years: range) -> Iterator[tuple[int, list[Month]]]:
        """The months that are chosen in each year or month of the rule."""
        if self.is_yearly:
            yield from ((year, list(self._months_in(year))) for year in years[:: self.interval])
            return
        months = ((year, month) for year in years for month in self.system.months(year))
        since_start = ((year, month) for year, month in months if month.last >= self.start.date())
        for year, month in islice(since_start, 0, None, self.interval):
            if not self.month_names or month.name in self.month_names:
                yield year, [month]

    def _months_in(self, year: int) -> Iterator[Month]:
        months = {month.name: month for month in self.system.months(year)}
        if not self.month_names and self.filters.keys() & _DAY_FILTERS:
            yield from months.values()
            return
        for name in self.month_names or [self.system.month_of(self.start.date()).name]:
            if name in months:
                yield months[name]
            elif self.skip == "BACKWARD":
                yield months[MonthName(name.number)]
            elif self.skip == "FORWARD":
                yield self.system.month_of(months[MonthName(name.number)].last + _DAY)

    def _days(self, year: int, months: list[Month]) -> list[date]:
        whole_year = self.system.months(year)
        year_span = whole_year[0].first, whole_year[-1].last
        counts_in_year = self.is_yearly and not self.month_names
        days = set()
        for month in months:
            weekday_span = year_span if counts_in_year else (month.first, month.last)
            for day in self._days_in(month):
                if self._fits_year_day(day, *year_span) and self._fits_weekday(day, *weekday_span):
                    days.add(day)
        return sorted(days)

    def _days_in(self, month: Month) -> Iterator[date]:
        for number in self._day_numbers(month):
            offset = number - 1 if number > 0 else month.days + number
            if 0 <= offset < month.days:
                yield month.first + offset * _DAY
            elif self.skip == "BACKWARD":
                yield month.last if number > 0 else month.first - _DAY
            elif self.skip == "FORWARD":
                yield month.last + _DAY if number > 0 else month.first

    def _day_numbers(self, month: Month) -> Sequence[int]:
        if self.filters.keys() & _DAY_FILTERS:
            return self.filters.get("bymonthday") or range(1, month.days + 1)
        day = self.start.date()
        return [(day - self.system.month_of(day).first).days + 1]

    def _fits_year_day(self, day: date, first: date, last: date) -> bool:
        wanted = self.filters.get("byyearday")
        return not wanted or (day - first).days + 1 in wanted or (day - last).days - 1 in wanted

    def _fits_weekday(self, day: date, first: date, last: date) -> bool:
        wanted = self.filters.get("byweekday")
        positions = (None, (day - first).days // 7 + 1, -((last - day).days // 7) - 1)
        return not wanted or any(each.weekday == day.weekday() and each.n in positions for each in wanted)

    def _times_on(self, days: list[date]) -> list[datetime]:
        hours = self.filters.get("byhour", [self.start.hour])
        minutes = self.filters.get("byminute", [self.start.minute])
        seconds = self.filters.get("bysecond", [self.start.second])
        clocks = [time(*clock) for clock in product(hours, minutes, seconds)]
        total = len(days) * len(clocks)
        chosen: Sequence[int] = range(total)
        if positions := self.filters.get("bysetpos"):
            chosen = sorted({n - 1 if n > 0 else total + n for n in positions if abs(n) <= total})
        return [datetime.combine(days[n // len(clocks)], clocks[n % len(clocks)]) for n in chosen]


def parse_month_names(text: str, system: CalendarSystem) -> list[MonthName]:
    names = {MonthName(int(each.removesuffix("L")), each.endswith("L")) for each in text.split(",") if each}
    if any(not 1 <= name.number <= system.last_month for name in names):
        raise ValueError(text)
    return sorted(names)
