"""Finds the repeat in a line, and its first due time."""

from dataclasses import replace
from datetime import datetime

from nervous.app.features.tasks.quick_add import words
from nervous.app.features.tasks.quick_add.line import Line
from nervous.sdk.dates import END_OF_DAY, moments
from nervous.sdk.dates.grammar import Certainty
from nervous.sdk.dates.phrases import Phrase
from nervous.sdk.dates.spelling import is_chinese
from nervous.sdk.messages import msg, sentences
from nervous.sdk.refusal import Refusal
from nervous.sdk.repeats import Repeat, parsing, unsupported
from nervous.sdk.repeats.parsing import RepeatPhrase


def take(line: Line) -> RepeatPhrase | None:
    """Takes the first repeat. One that can't be kept, such as “every hour”, is refused rather than passed over."""
    try:
        phrase = _find(line)
    except Refusal as refusal:
        remedy = sentences(refusal.remedy, msg("To keep the words in the title, put them in quotes."))
        raise Refusal(refusal.code, refusal.cause, remedy) from None
    if phrase:
        line.take((phrase.start, phrase.end))
    return phrase


def resolve(
    line: Line, phrase: RepeatPhrase, elsewhere: Phrase | None, not_before: datetime | None, now: datetime
) -> tuple[Repeat, datetime]:
    """A time `elsewhere` in the line is the repeat's time of day, and a day there is its first."""
    if elsewhere and elsewhere.has_day:
        repeat = parsing.resolve(phrase, line.typed, now)
        first = moments.resolve(elsewhere, elsewhere.as_typed(line.typed), now, repeat.time or END_OF_DAY)
        return repeat.anchored(first), first
    if elsewhere:
        parts = (phrase.time.parts if phrase.time else {}) | elsewhere.parts  # “every morning run at 7”
        phrase = replace(phrase, time=replace(elsewhere, parts=parts))
    repeat = parsing.resolve(phrase, line.typed, now)
    if not_before and repeat.start is None:
        repeat = replace(repeat, start=not_before.date())
    first = repeat.first(now)
    return repeat.anchored(first), first


def _find(line: Line) -> RepeatPhrase | None:
    read_up_to = 0
    for start in line.starts():
        if start < read_up_to:
            continue
        unsupported.check_opening(line.typed, line.text, start)
        phrase = parsing.scan(line.text, start, Certainty.WEAK)
        if phrase and _is_meant(line, phrase):
            unsupported.check_ending(line.text, phrase.end, has_time=phrase.time is not None)
            return phrase
        read_up_to = phrase.end if phrase else 0
    return None


def _is_meant(line: Line, phrase: RepeatPhrase) -> bool:
    if line.text.startswith(("'", "-", "的"), phrase.end) or phrase.certainty == Certainty.WEAK:
        return False
    if is_chinese(line.text[phrase.start : phrase.end]):
        has_verb = words.CHINESE_VERBS.match(line.text, phrase.end) or line.text.startswith(" ", phrase.end)
        return phrase.certainty == Certainty.SURE or line.ends_clause(phrase.end) or bool(has_verb)
    if line.word_before(phrase.start) in words.BEFORE_A_REPEAT:
        return False
    if phrase.certainty == Certainty.SURE:
        return True
    ends = line.ends_clause(phrase.end) or line.word_after(phrase.end) in words.AFTER_A_REPEAT
    return ends and not line.is_capitalised_like_a_name(phrase.start, phrase.end)
