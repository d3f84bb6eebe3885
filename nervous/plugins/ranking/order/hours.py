"""Working hours, and the conversion of a time to working minutes."""

from dataclasses import dataclass
from datetime import UTC, datetime, time, tzinfo

from nervous.sdk.dates import WEEKDAYS
from nervous.sdk.messages import msg
from nervous.sdk.refusal import Code, Refusal

DEFAULT_HOURS = "mon-fri 09:00-17:00"
_SHORT_NAMES = [name[:3] for name in WEEKDAYS]


@dataclass(frozen=True)
class Hours:
    days: frozenset[int]
    starts: int  # in minutes after midnight
    length: int
    zone: tzinfo = UTC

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

    def worked(self, when: float) -> float:
        """Working minutes from a fixed origin up to this time. Only differences between results have a meaning."""
        local = datetime.fromtimestamp(when, self.zone)
        weeks, weekday = divmod(local.toordinal() - 1, 7)
        whole_days = weeks * len(self.days) + sum(day < weekday for day in self.days)
        minutes = whole_days * self.length
        if weekday not in self.days:
            return minutes
        minute_of_day = local.hour * 60 + local.minute + local.second / 60
        return minutes + min(max(minute_of_day - self.starts, 0), self.length)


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
