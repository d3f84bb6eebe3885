"""Working hours, and the conversion of a time to working minutes."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import NamedTuple

from nervous.sdk.dates import WEEKDAYS
from nervous.sdk.messages import msg
from nervous.sdk.refusal import Code, Refusal

DEFAULT_HOURS = "mon-fri 09:00-17:00"
_SHORT_NAMES = [name[:3] for name in WEEKDAYS]

Span = tuple[float, float]


class _Taken(NamedTuple):
    """A stretch of the regular working minutes that is busy."""

    start: float
    length: float
    before: float  # the length of all earlier stretches


@dataclass(frozen=True)
class Hours:
    days: frozenset[int]
    starts: int  # in minutes after midnight
    length: int
    zone: tzinfo = UTC
    taken: tuple[_Taken, ...] = ()

    @classmethod
    def parse(cls, text: str, zone: tzinfo) -> "Hours":
        *days, span = text.lower().replace("–", "-").replace(",", " ").split() or [""]
        try:
            starts, ends = map(_minute_of_day, span.split("-"))
            chosen = frozenset(day for each in days or ["mon-sun"] for day in _days(each))
            if ends <= starts:
                raise ValueError(span)
        except ValueError:
            cause = msg("“{text}” can't be read as working hours within one day.", text=text[:60])
            raise Refusal(
                Code.BAD_REQUEST, cause, msg("Write them as “{example}” or “sat sun 10-14”.", example=DEFAULT_HOURS)
            ) from None
        return cls(chosen, starts, ends - starts, zone)

    def on(self, day: date) -> Span | None:
        """When work begins and ends on this day, by the wall clock. None if it is not a working day."""
        if day.weekday() not in self.days:
            return None
        start = datetime.combine(day, time(), self.zone) + timedelta(minutes=self.starts)
        return start.timestamp(), (start + timedelta(minutes=self.length)).timestamp()

    def without(self, busy: Iterable[Span]) -> "Hours":
        """The same hours, in which these times don't count as worked."""
        taken = []
        before = 0.0
        for start, end in _merged((self._regular(start), self._regular(end)) for start, end in busy):
            taken.append(_Taken(start, end - start, before))
            before += end - start
        return replace(self, taken=tuple(taken))

    def worked(self, when: float) -> float:
        """Working minutes from a fixed origin up to this time. Only differences between results have a meaning."""
        minutes = self._regular(when)
        begun = bisect_right(self.taken, minutes, key=lambda stretch: stretch.start)
        if not begun:
            return minutes
        last = self.taken[begun - 1]
        return max(minutes - last.length, last.start) - last.before

    def _regular(self, when: float) -> float:
        local = datetime.fromtimestamp(when, self.zone)
        weeks, weekday = divmod(local.toordinal() - 1, 7)
        whole_days = weeks * len(self.days) + sum(day < weekday for day in self.days)
        minutes = whole_days * self.length
        if weekday not in self.days:
            return minutes
        minute_of_day = local.hour * 60 + local.minute + local.second / 60
        return minutes + min(max(minute_of_day - self.starts, 0), self.length)


def subtract(spans: Iterable[Span], taken: Iterable[Span]) -> list[Span]:
    """What is left of the spans, in order, without the taken ones, which may overlap."""
    holes = _merged(taken)
    left = []
    for start, end in spans:
        for hole_start, hole_end in holes:
            if hole_start < end and hole_end > start:
                left.append((start, hole_start))
                start = hole_end
        left.append((start, end))
    return [(start, end) for start, end in left if start < end]


def _merged(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], end)
        elif start < end:
            merged.append((start, end))
    return merged


def _minute_of_day(text: str) -> int:
    if text in ("24", "24:00"):
        return 24 * 60
    parsed = time.fromisoformat(text.zfill(5 if ":" in text else 2))
    return parsed.hour * 60 + parsed.minute


def _days(text: str) -> list[int]:
    """One day, or a range such as “fri-mon”."""
    names = text.split("-")
    first = _SHORT_NAMES.index(names[0][:3])
    last = _SHORT_NAMES.index(names[-1][:3])
    return [(first + step) % 7 for step in range((last - first) % 7 + 1)]
