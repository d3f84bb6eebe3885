"""Combines the parts of a phrase into one time, or asks which of several is meant."""

from dataclasses import replace
from datetime import date, datetime, time, timedelta

from nervous.sdk.dates.ambiguity import AmbiguousTime, Either
from nervous.sdk.dates.arithmetic import Order, in_week, on_or_after, on_the_clock
from nervous.sdk.dates.clocks import Clock, Period
from nervous.sdk.dates.phrases import Phrase
from nervous.sdk.dates.vocabulary import WEEKDAY_NAMES
from nervous.sdk.messages import msg, time_message


def resolve(phrase: Phrase, typed: str, now: datetime, at: time, order: Order | None = None) -> datetime:
    """`typed` is the phrase as the person wrote it. Raises ValueError or OverflowError if it names no time."""
    if delay := phrase.parts.get("delay"):
        return datetime.fromtimestamp(now.timestamp() + round(delay.meaning()) * 60, now.tzinfo)
    meant = _days(phrase, now.date(), order)
    choices = sorted({when for day in meant.days for when in _times_on(day, phrase, now, at)})
    if len(choices) == 1:
        return choices[0]
    raise ambiguous(typed, choices, meant)


def ambiguous(typed: str, choices: list[datetime], meant: Either | None = None) -> AmbiguousTime:
    earlier, later = choices[0], choices[-1]
    on_other_days = meant is not None and len(set(meant.days)) > 1
    cause = msg(
        "“{text}” could be {earlier} or {later}.",
        text=typed[:40],
        earlier=earlier.date() if on_other_days else time_message(earlier),
        later=later.date() if on_other_days else time_message(later),
    )
    remedy = (
        msg("Write the one that you mean.") if on_other_days else msg("Add am or pm, or write it as 07:00 or 19:00.")
    )
    return AmbiguousTime(typed, tuple(choices), (meant and meant.cause) or cause, (meant and meant.remedy) or remedy)


def times_of_day(phrase: Phrase) -> list[timedelta]:
    """The times since midnight that the phrase may mean. The list is empty if it means the day as a whole."""
    clock, period = _clock(phrase), _period(phrase)
    if clock:
        return clock.readings(period)
    if period is Period.SMALL_HOURS:
        raise ValueError(period)
    return [timedelta(hours=period.usual)] if period and period.usual else []


def _clock(phrase: Phrase) -> Clock | None:
    if "clock" not in phrase.parts:
        return None
    clock: Clock = phrase.parts["clock"].meaning()
    day = phrase.parts.get("calendar")
    # Programs write a date with its year, and 3:30 after it is on the 24-hour clock.
    if clock.style == "digits" and day and "period" not in phrase.parts and _has_year(day.match.groupdict()):
        return replace(clock, style="exact")
    return clock


def _has_year(groups: dict[str, str | None]) -> bool:
    return bool(groups.get("year")) or len(groups.get("text") or "") > len("12/25")


def _period(phrase: Phrase) -> Period | None:
    return phrase.parts["period"].meaning() if "period" in phrase.parts else None


def _days(phrase: Phrase, today: date, order: Order | None) -> Either:
    weekday = phrase.parts["weekday"].meaning() if "weekday" in phrase.parts else None
    if "relative" in phrase.parts:
        meant = phrase.parts["relative"].meaning(today)
    elif "calendar" in phrase.parts:
        meant = phrase.parts["calendar"].meaning(today, order)
    else:
        meant = today if weekday is None else on_or_after(today, weekday)
    if isinstance(meant, Either):
        return meant
    if weekday in (None, meant.weekday()):
        return Either((meant,))
    cause = msg(
        "{date} is a {actual}, not a {written}.",
        date=meant,
        actual=WEEKDAY_NAMES[meant.weekday()],
        written=WEEKDAY_NAMES[weekday],
    )
    return Either((meant, in_week(meant, weekday)), cause, msg("Correct one of the two."))


def _times_on(day: date, phrase: Phrase, now: datetime, at: time) -> list[datetime]:
    def moment(since_midnight: timedelta, days_later: int = 0) -> datetime:
        local = datetime.combine(day, time()) + since_midnight + timedelta(days=days_later)
        return on_the_clock(local.date(), local.time(), now.tzinfo)

    def has_passed(since_midnight: timedelta) -> bool:
        return moment(since_midnight) < now.replace(second=0, microsecond=0)

    readings, clock = times_of_day(phrase), _clock(phrase)
    if not readings:
        return [on_the_clock(day, at, now.tzinfo)]
    if day != now.date() or not has_passed(readings[0]):
        return [moment(each) for each in readings]

    # The day is today, and the time, or its first reading, is over.
    period = phrase.parts.get("period")
    says_today = bool(phrase.parts.keys() & {"relative", "calendar"} or (period and period.match[0].startswith("t")))
    if clock is None and says_today:
        return [on_the_clock(day, at, now.tzinfo)]
    if not says_today and "weekday" in phrase.parts:  # On Friday evening, “friday 9:00” is next week's.
        return [moment(each, 7) for each in readings]
    may_be_evening = clock and clock.is_open and not period and (clock.style == "spoken" or len(readings) > 1)
    evening = [clock.at_hour(clock.hour + 12)] if clock and may_be_evening and clock.hour < 12 else []
    still_to_come = [moment(each) for each in evening if not has_passed(each)]
    if says_today:
        return still_to_come or [moment(readings[-1])]
    return [*still_to_come, *(moment(each, 1) for each in readings if has_passed(each))]
