"""Finds the repeat in a line, and its first due time."""

from dataclasses import replace
from datetime import datetime

from nervous.app.features.tasks.quick_add import times, words
from nervous.app.features.tasks.quick_add.line import Line
from nervous.sdk.dates import END_OF_DAY, moments
from nervous.sdk.dates.grammar import Certainty
from nervous.sdk.dates.phrases import Phrase
from nervous.sdk.dates.spelling import is_chinese
from nervous.sdk.repeats import Repeat, parsing
from nervous.sdk.repeats.parsing import RepeatPhrase


def take(line: Line) -> RepeatPhrase | None:
    """Takes the first repeat. One that can't be kept, such as “every hour”, is refused rather than passed over."""
    read_up_to = 0
    for start in line.starts():
        if start < read_up_to:
            continue
        phrase = parsing.scan(line.text, start, Certainty.WEAK)
        is_meant = phrase is not None and _is_meant(line, phrase)
        parsing.check_is_supported(line.typed, line.text, start, phrase if is_meant else None)
        if phrase and is_meant:
            line.take((phrase.start, phrase.end))
            return phrase
        read_up_to = phrase.end if phrase else 0
    return None


def resolve(
    line: Line, phrase: RepeatPhrase, due: Phrase | None, not_before: datetime | None, now: datetime
) -> tuple[Repeat, datetime]:
    """A time elsewhere in the line is the repeat's time of day, and a day there is its first."""
    repeat = parsing.resolve(phrase, line.typed, now)
    if due and due.has_day:
        first = moments.resolve(due, line.typed[due.start : due.end], now, repeat.time or END_OF_DAY)
        return repeat.anchored(first), first
    if due:
        repeat = parsing.with_time(repeat, due, line.typed, now)
    if not_before and repeat.start is None:
        repeat = replace(repeat, start=not_before.date())
    first = repeat.first(now)
    return repeat.anchored(first), first


def _is_meant(line: Line, phrase: RepeatPhrase) -> bool:
    if line.text.startswith(("'", "-", "的"), phrase.end):
        return False
    if is_chinese(line.text[phrase.start : phrase.end]):
        has_verb = words.CHINESE_VERBS.match(line.text, phrase.end) or line.text.startswith(" ", phrase.end)
        return phrase.certainty == Certainty.SURE or line.ends_clause(phrase.end) or bool(has_verb)
    if line.word_before(phrase.start) in words.BEFORE_A_REPEAT:
        return False
    if phrase.certainty == Certainty.SURE:
        return True
    ends = line.ends_clause(phrase.end) or line.word_after(phrase.end) in words.AFTER_A_REPEAT
    return ends and not times.is_capitalised_like_a_name(line, phrase.start)
