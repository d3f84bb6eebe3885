"""Finds the parts of a phrase for a time, in any order: a day, a weekday, a period of the day and a time of day."""

import re
from dataclasses import dataclass, field
from typing import Any, Literal

from nervous.sdk.dates.calendar_days import CALENDAR_DAYS
from nervous.sdk.dates.clocks import CLOCKS, PERIODS
from nervous.sdk.dates.durations import DURATIONS
from nervous.sdk.dates.grammar import Certainty, Grammar, Part
from nervous.sdk.dates.relative_days import RELATIVE_DAYS
from nervous.sdk.dates.vocabulary import WEEKDAYS, Term, weekday_number

NEVER, WEAK, LIKELY, SURE = Certainty

Kind = Literal["relative", "calendar", "weekday", "period", "clock", "delay"]

WEEKDAYS_ALONE: Grammar[int] = Grammar(
    cut_short=Term("|".join(name[:length] for name in WEEKDAYS for length in range(4, len(name))), weekday_number)
)


@WEEKDAYS_ALONE.rule(LIKELY, r"(?!(?:sat|sun|wed)\b)<weekday>", "(?:周|星期|礼拜)<weekday>")
@WEEKDAYS_ALONE.rule(WEAK, "<weekday>")
@WEEKDAYS_ALONE.rule(NEVER, "<weekday:cut_short>", r"<weekday>\.", r"\(<weekday>\)", r"\((?:周|星期|礼拜)<weekday>\)")
def _weekday(weekday: int) -> int:
    return weekday


_GRAMMARS: dict[Kind, Grammar[Any]] = {
    "relative": RELATIVE_DAYS,
    "calendar": CALENDAR_DAYS,
    "weekday": WEEKDAYS_ALONE,
    "period": PERIODS,
    "clock": CLOCKS,
}
_DATE_KINDS: set[Kind] = {"relative", "calendar"}
_DAY_KINDS: set[Kind] = {*_DATE_KINDS, "weekday"}
_BETWEEN_PARTS = re.compile(r"(?: ?,)? ?(?:(?:at|on|by|before|around) |@ ?|的)?")
_BEFORE_DELAY = re.compile(r"(?:in|within) |\+|再?过")
_AFTER_DELAY = re.compile(r" from now\b| later\b|[之以]?[后内]")
_TIME = re.compile(r"(?:'s|')? time\b")


@dataclass(frozen=True)
class Phrase:
    start: int
    end: int
    parts: dict[Kind, Part[Any]] = field(default_factory=dict)

    def as_typed(self, line: str) -> str:
        """The phrase in `line`, with the “at” of “at 7”, so that a question can quote it."""
        has_at = line[max(0, self.start - 4) : self.start].lower() in (" at ", "at ")
        return line[self.start - len("at ") * has_at : self.end]

    @property
    def has_day(self) -> bool:
        return bool(self.parts.keys() & {*_DAY_KINDS, "delay"})

    @property
    def is_only_a_day(self) -> bool:
        return self.parts.keys() <= _DAY_KINDS

    @property
    def length(self) -> int:
        """The minutes of a range such as “3-4pm”, or else 0."""
        return self.parts["clock"].meaning().length if "clock" in self.parts else 0

    @property
    def certainty(self) -> Certainty:
        """Parts confirm each other: “sat” and “at 5” are weak, but “sat at 5” is sure."""
        each = [part.rule.certainty for part in self.parts.values()]
        if NEVER in each:
            return NEVER
        confirmed = len(each) > 1 and ("clock" in self.parts or "calendar" in self.parts)
        return SURE if confirmed else max(*each, LIKELY if len(each) > 1 else WEAK)


def scan(text: str, start: int, least: Certainty = NEVER, *, days: bool = True) -> Phrase | None:
    """The longest phrase that begins at `start` of folded text, made of parts that are at least that certain."""
    if days and (delay := _delay(text, start, least)):
        return delay
    wanted = _GRAMMARS.keys() - (set() if days else _DAY_KINDS)
    parts: dict[Kind, Part[Any]] = {}
    end = position = start
    while found := _next_part(text, position, wanted, least):
        kind, part = found
        parts[kind], end = part, part.end
        wanted -= _DATE_KINDS if kind in _DATE_KINDS else {kind}
        position = skip(_BETWEEN_PARTS, text, end)
    return Phrase(start, end, parts) if parts else None


def skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    """The position after `pattern`, if it is there."""
    match = pattern.match(text, position)
    return match.end() if match else position


def _next_part(text: str, position: int, wanted: set[Kind], least: Certainty) -> tuple[Kind, Part[Any]] | None:
    found = [
        (kind, part)
        for kind, grammar in _GRAMMARS.items()
        if kind in wanted and (part := grammar.longest(text, position, least))
    ]
    return max(found, key=lambda each: (each[1].end, each[1].rule.certainty), default=None)


def _delay(text: str, start: int, least: Certainty) -> Phrase | None:
    """A length of time from now, such as “in half an hour” or 两小时后."""
    position = skip(_BEFORE_DELAY, text, start)
    part = DURATIONS.longest(text, position, max(least, WEAK))
    if part is None:
        return None
    end = skip(_AFTER_DELAY, text, part.end)
    if position == start and end == part.end:
        return None
    return Phrase(start, skip(_TIME, text, end), {"delay": part})
