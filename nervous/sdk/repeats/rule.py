"""The data of a repeat."""

import datetime as dt
from dataclasses import dataclass
from typing import get_args

from nervous.sdk.dates.vocabulary import LAST, Unit

LONGEST_INTERVAL = 999
# A month that lacks a day has its last day instead, so the 31st is the last day of every month.
LAST_DAY = 31
WORKDAYS, WEEKEND = (0, 1, 2, 3, 4), (5, 6)


@dataclass(frozen=True)
class Rule:
    """Every `interval` units, on the days that the other fields pick. Raises ValueError if they don't fit together."""

    unit: Unit
    interval: int = 1
    weekdays: tuple[int, ...] = ()  # Monday is 0
    nth: int | None = None  # with one weekday: its position in the month, 1 to 4 or LAST
    days: tuple[int, ...] = ()  # of the month
    month: int | None = None
    time: dt.time | None = None  # None is the end of the day
    start: dt.date | None = None  # intervals are counted from the first picked day on or after it
    from_completion: bool = False

    def __post_init__(self) -> None:
        in_range = (
            self.unit in get_args(Unit)
            and 1 <= self.interval <= LONGEST_INTERVAL
            and all(0 <= each <= 6 for each in self.weekdays)
            and all(1 <= each <= LAST_DAY for each in self.days)
            and self.nth in (None, 1, 2, 3, 4, LAST)
        )
        if not in_range or not self._fits_its_unit():
            raise ValueError(self)
        if self.month is not None:
            dt.date(2000, self.month, min(self.days, default=1))  # 2000 has a 29 February

    @property
    def picks_days(self) -> bool:
        return bool(self.weekdays or self.days)

    def _fits_its_unit(self) -> bool:
        if self.unit in ("day", "workday", "week"):
            return not (self.nth or self.days or self.month) and (self.unit == "week" or not self.weekdays)
        if len(self.weekdays) != (1 if self.nth else 0) or (self.nth and self.days):
            return False
        if self.unit == "month":
            return self.month is None
        return len(self.days) <= 1 and self.picks_days == (self.month is not None)
