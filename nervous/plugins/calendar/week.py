"""The briefs of seven days together, which show where the conflicts are."""

from dataclasses import dataclass
from datetime import date, timedelta

from nervous.plugins.calendar.brief.model import Brief, Conflict
from nervous.plugins.calendar.brief.wording import headline
from nervous.plugins.calendar.codes import CalendarCode
from nervous.sdk.messages import msg
from nervous.sdk.refusal import Refusal

_DAYS = 7


@dataclass(frozen=True)
class Week:
    headline: str
    days: list[Brief]
    today: date

    @property
    def is_result(self) -> bool:
        return any(source.kind != "sample" for source in self.days[0].sources)


def days_from(first: date) -> list[date]:
    try:
        return [first + timedelta(days=number) for number in range(_DAYS)]
    except OverflowError:
        raise Refusal(
            CalendarCode.BAD_DAY, msg("{day} is out of range.", day=first), msg("Choose a nearer day.")
        ) from None


def is_carried_over(conflict: Conflict, day: Brief) -> bool:
    """Whether the conflict began before this day."""
    return all(day.events[number].start < day.day for number in conflict.events)


def week_of(days: list[Brief], today: date) -> Week:
    """Adds a headline by the same rules as a day's. A conflict that runs past midnight counts once."""
    whole = Brief(days[0].day, days[0].tz, sources=days[0].sources)
    for day in days:
        whole.events += day.events
        whole.warnings += day.warnings
        whole.conflicts += [each for each in day.conflicts if day is days[0] or not is_carried_over(each, day)]
    return Week(headline(whole), days, today)
