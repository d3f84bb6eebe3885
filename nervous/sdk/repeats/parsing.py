"""Reads a repeat from a field, or finds one in a longer line."""

import re
from dataclasses import dataclass, field, replace
from datetime import datetime, time, timedelta

from nervous.sdk.dates import moments, phrases
from nervous.sdk.dates.arithmetic import END_OF_DAY, START_OF_DAY
from nervous.sdk.dates.grammar import Certainty, Part
from nervous.sdk.dates.phrases import Phrase, skip
from nervous.sdk.dates.spelling import fold
from nervous.sdk.messages import msg
from nervous.sdk.refusal import Code, Refusal
from nervous.sdk.repeats.grammar import DETAILS, OPENINGS, Fields
from nervous.sdk.repeats.repeat import Repeat
from nervous.sdk.repeats.rule import LONGEST_INTERVAL

_MOST_DETAILS = 6
_GAP = re.compile(",? ?")
_BEFORE_TIME = re.compile("(?:at|by) |@ ?|的")
_BEFORE_START = re.compile("(?:starting|starts|beginning|from)(?: on| from)? |从")
_AFTER_START = re.compile("开始|起")
_AN_END = re.compile(
    r",? ?(?:(?:until|till|ending|ends|through)\b|for (?:the next )?\w{1,9} (?:day|week|month|year|time)s?\b"
    r"|\d{1,4} times\b|直到|[到至截].{1,12}(?:为止|止|结束)|[到至]\d|共.{1,3}次|持续)"
)
_AN_EXCEPTION = re.compile(r",? ?(?:except|excluding|but not|除了|.{1,6}除外)")
_TOO_OFTEN = re.compile(
    r"every!? (?:\w{1,9} ?|half an? )?(?:hours?|hrs?|minutes?|mins?)\b|every \d{1,3}h\b|hourly$"
    r"|(?:twice|\w{1,5} times) (?:an? |per |(?=daily|weekly))(?:day|week|month|year|daily|weekly)\b"
    r"|每隔?.{0,3}(?:小时|分钟)|每个?(?:[天日周月年]|星期)(?:[两二三四五六七八九2-9])次"
)
_ANOTHER_TIME = re.compile(
    r"(?:,| and| ?&|和|、) ?(?:at )?(?:\d\d?(?::\d\d| ?[ap]m|点)|[早晚上下中].{0,4}点|evening|night)"
)
_SECOND_WEEKDAY = re.compile(r"every (?:second|2nd) (?:mon|tue|wed|thu|fri|sat|sun)(?:[a-z]{0,3}day)?\b(?! (?:of|in) )")


@dataclass
class RepeatPhrase:
    start: int
    end: int
    parts: list[Part[Fields]] = field(default_factory=list)
    time: Phrase | None = None
    first_day: Phrase | None = None

    @property
    def certainty(self) -> Certainty:
        """“weekly” may describe a report, but “weekly on Monday” is a repeat."""
        alone = self.parts[0].rule.certainty
        return Certainty.SURE if alone and self.end > self.parts[0].end else alone


def parse_repeat(text: str, now: datetime) -> Repeat:
    """Parses English, Chinese, Todoist's “every!” and the values of todo.txt's `rec:`."""
    typed = " ".join(text.split())
    folded = fold(typed).rstrip(".。")
    phrase = scan(folded, 0)
    check_is_supported(typed, folded, 0, phrase)
    if phrase is None or phrase.end < len(folded):
        raise _unreadable(typed)
    return resolve(phrase, typed, now)


def scan(text: str, start: int, least: Certainty = Certainty.NEVER) -> RepeatPhrase | None:
    """The longest repeat that begins at `start` of folded text."""
    opening = OPENINGS.longest(text, start, least)
    if opening is None:
        return None
    phrase = RepeatPhrase(start, opening.end, [opening])
    for _ in range(_MOST_DETAILS):
        if not _extend(phrase, text, least):
            break
    return phrase


def check_is_supported(typed: str, text: str, start: int, phrase: RepeatPhrase | None) -> None:
    """Refuses a repeat at `start` that says more than a rule can hold. `text` is `typed`, folded."""
    if _TOO_OFTEN.match(text, start) or (phrase and phrase.time and _ANOTHER_TIME.match(text, phrase.end)):
        cause = msg("A repeat names its days, and comes at most once on each.")
        remedy = msg("Write it as “every day at 9am” or “every mon and thu”, with one repeat for each time of day.")
    elif match := _SECOND_WEEKDAY.match(text, start):
        cause = msg("“{text}” could mean every other week or once a month.", text=typed[start : match.end()])
        remedy = msg("Write it as “every other monday” or “second monday of every month”.")
    elif phrase and _AN_END.match(text, phrase.end):
        cause = msg("A repeat can't have an end.")
        remedy = msg("Leave the end out, and cancel the repeat when it is over.")
    elif phrase and _AN_EXCEPTION.match(text, phrase.end):
        cause = msg("A repeat can't have exceptions.")
        remedy = msg("Name the days that it has, such as “every mon, tue and thu”.")
    else:
        return
    raise Refusal(Code.BAD_TIME, cause, remedy)


def resolve(phrase: RepeatPhrase, line: str, now: datetime) -> Repeat:
    """`line` is the text that was scanned, as it was typed."""
    typed = line[phrase.start : phrase.end]
    try:
        fields = phrase.parts[0].meaning()
        for part in phrase.parts[1:]:
            detail = part.meaning()
            if any(fields.get(name) not in (None, False, value) for name, value in detail.items()):
                raise ValueError(detail)
            fields |= detail
        if fields.get("interval", 1) > LONGEST_INTERVAL:
            cause = msg("A repeat's interval can be at most {most}.", most=LONGEST_INTERVAL)
            raise Refusal(Code.BAD_TIME, cause, msg("Use a larger unit, such as months or years."))
        if (fields["unit"], fields.get("interval")) == ("day", 1) and "weekdays" in fields:
            fields["unit"] = "week"  # “daily on weekdays”
        if day := phrase.first_day:
            fields["start"] = moments.resolve(day, line[day.start : day.end], now, START_OF_DAY).date()
        repeat = Repeat(**fields)
        timed = phrase.time or phrase.first_day
        return with_time(repeat, timed, line, now) if timed else repeat
    except (ValueError, OverflowError):
        raise _unreadable(typed) from None


def with_time(repeat: Repeat, phrase: Phrase, line: str, now: datetime) -> Repeat:
    """The repeat at the phrase's time of day."""
    readings = moments.times_of_day(phrase)
    clock = phrase.parts["clock"].meaning() if "clock" in phrase.parts else None
    # Something that runs by itself may well be meant for 2:30 at night.
    if clock and clock.style == "digits" and clock.hour <= 5 and "period" not in phrase.parts:
        readings = [readings[0] - timedelta(hours=12), *readings]
    if any(each >= timedelta(days=1) for each in readings) and repeat.picks_days:
        raise ValueError(readings)  # “Monday night at 1” is on a Tuesday
    times = [(datetime.combine(now.date(), time()) + each).time() for each in readings] or [END_OF_DAY]
    repeats = [replace(repeat, time=None if each == END_OF_DAY else each) for each in times]
    if len(repeats) > 1:
        raise moments.ambiguous(line[phrase.start : phrase.end], sorted(each.first(now) for each in repeats))
    return repeats[0]


def _extend(phrase: RepeatPhrase, text: str, least: Certainty) -> bool:
    """Adds the detail, the time of day or the start that comes next, if one does."""
    position = skip(_GAP, text, phrase.end)
    if detail := DETAILS.longest(text, position):
        phrase.parts.append(detail)
        phrase.end = detail.end
        return True
    after_cue = skip(_BEFORE_START, text, position)
    day = phrases.scan(text, after_cue, least) if after_cue > position and not phrase.first_day else None
    if day and day.has_day:
        phrase.first_day, phrase.end = day, skip(_AFTER_START, text, day.end)
        return True
    clock = None if phrase.time else phrases.scan(text, skip(_BEFORE_TIME, text, position), least, days=False)
    if clock:
        phrase.time, phrase.end = clock, clock.end
    return clock is not None


def _unreadable(typed: str) -> Refusal:
    return Refusal(
        Code.BAD_TIME,
        msg("“{text}” can't be read as a repeat.", text=typed[:60]),
        msg("Write it as “every tuesday”, “every 2 weeks”, “every month on the 1st” or “3 days after completion”."),
    )
