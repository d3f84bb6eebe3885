"""The grammars of times of day: “17:00”, “half past three”, “三点半”, and of periods such as “evening” and “下午”."""

from dataclasses import dataclass, replace
from datetime import timedelta
from enum import Enum
from typing import Literal

from nervous.sdk.dates.grammar import Certainty, Grammar
from nervous.sdk.dates.numbers import CARDINAL, CHINESE, value_of
from nervous.sdk.dates.vocabulary import Term, one_of

NEVER, WEAK, LIKELY, SURE = Certainty


class Period(Enum):
    """A part of the day: its first and last hour, and the hour that it means alone. Hour 25 is 01:00 the next day."""

    SMALL_HOURS = 0, 6, None
    MORNING = 0, 12, 9
    NOON = 11, 14, 12
    AFTERNOON = 12, 19, 15
    EVENING = 16, 24, 19
    NIGHT = 17, 28, None

    def __init__(self, first: int, last: int, usual: int | None) -> None:
        self.hours = range(first, last + 1)
        self.usual = usual


@dataclass(frozen=True)
class Clock:
    """A time of day as it was written. Unless it is exact, the hour may be before or after noon."""

    hour: int
    minute: int = 0  # negative in “ten to five”
    second: int = 0
    style: Literal["exact", "digits", "spoken"] = "spoken"
    length: int = 0  # the minutes of a range, such as “3-4pm”

    def __post_init__(self) -> None:
        if self.hour > 24 or abs(self.minute) > 59 or self.second > 59 or (self.hour == 24 and self.minute > 0):
            raise ValueError(self)

    @property
    def is_open(self) -> bool:
        return self.style != "exact" and 1 <= self.hour <= 12

    @property
    def may_be_after_noon(self) -> bool:
        """“at 9” may be in the evening, but 9:00 isn't."""
        return self.is_open and self.hour < (8 if self.style == "digits" else 12)

    def readings(self, period: Period | None) -> list[timedelta]:
        """The times since midnight that it may mean. Raises ValueError for one such as “9pm in the morning”."""
        hours = self._hours_in(period) if period else self._usual_hours()
        return [self.at_hour(hour) for hour in hours]

    def at_hour(self, hour: int) -> timedelta:
        since_midnight = timedelta(hours=hour, minutes=self.minute, seconds=self.second)
        # Midnight is the end of the day that was named, rather than the start of the next.
        return since_midnight - timedelta(seconds=since_midnight == timedelta(days=1))

    def _hours_in(self, period: Period) -> list[int]:
        possible = [self.hour, self.hour + 12, self.hour - 12] if self.is_open else [self.hour]
        for hour in (*possible, self.hour + 24):
            if hour in period.hours:
                return [hour]
        raise ValueError(self)

    def _usual_hours(self) -> list[int]:
        """Nobody plans for 3 at night without saying so, but 7 is as often in the evening as in the morning."""
        if not self.is_open or self.hour >= (8 if self.style == "digits" else 9):
            return [self.hour]
        return [self.hour + 12] if self.hour <= 5 else [self.hour, self.hour + 12]


def _minutes(text: str) -> int:
    named = {"half": 30, "quarter": 15, "a quarter": 15, "半": 30, "一刻": 15, "三刻": 45, "整": 0}
    return named[text] if text in named else value_of(text.removeprefix("oh ").removesuffix("分").strip())


CLOCKS: Grammar[Clock] = Grammar(
    half=Term(r"[ap]\.m\.?|[ap]m?", lambda text: text[0]),
    minutes=Term(rf"half|(?:a )?quarter|\d\d?|{CARDINAL}", _minutes),
    said_minutes=Term(rf"oh five|(?=ten|fifteen|twenty|thirty|forty|fifty){CARDINAL}", _minutes),
    # Without 分, one numeral is the start of the next word: 三点一起吃饭.
    fen=Term(rf"半|整|[一三]刻|(?:\d\d?|{CHINESE}) ?分(?!钟)|\d\d|(?=[零〇]|.?十){CHINESE}", _minutes),
    one_digit=Term(r"\d", int),
    padded=Term(r"\d\d", int),
)
rule = CLOCKS.rule

_OCLOCK = " o'? ?clock"
_FROM, _TO = "(?:from )?<hour:digits>", "(?: ?- ?| to | until | till )<end:digits>"


@rule(SURE, r"<hour>(?:[:.h]<minute>(?::<second:minute>)?)? ?(?=[ap]\.?m)<half>")
@rule(SURE, r"<hour> <minute:said_minutes> (?=[ap]\.?m)<half>")
@rule(SURE, r"<hour:padded><minute> ?(?=[ap]m)<half>", r"(?=\d{3} ?[ap]m)<hour:one_digit><minute> ?<half>")
@rule(NEVER, "<hour:digits>(?::<minute>)?<half>")
def _with_am_or_pm(hour: int, half: str, minute: int = 0, second: int = 0) -> Clock:
    if not 1 <= hour <= 12:
        raise ValueError(hour)
    return Clock(hour % 12 + (12 if half == "p" else 0), minute, second, "exact")


@rule(LIKELY, r"(?=0|1[3-9]|2)<hour:padded>:(?=\d[05])<minute>")
@rule(WEAK, "(?=0)<hour:padded>:<minute>", "<hour:digits>:<minute>:<second:minute>")
@rule(WEAK, r"(?<=at )<hour:padded>[.h]?<minute>(?<!at 1[0-2]\.\d\d)(?<=[05])")
@rule(NEVER, "<hour:digits>h<minute>")
def _on_the_24_hour_clock(hour: int, minute: int, second: int = 0) -> Clock:
    return Clock(hour, minute, second, "exact")


@rule(WEAK, "(?!0)<hour:digits>:<minute>", r"(?<=at )(?!0)<hour:digits>\.<minute>")
# 9.30 alone is 30 September.
@rule(WEAK, r"(?:(?<=[a-z] )|(?=1[3-9]|2))(?!0)<hour:digits>\.(?=00|15|[2-5][05])<minute>")
def _in_digits(hour: int, minute: int) -> Clock:
    return Clock(hour, minute, style="digits")


@rule(LIKELY, f"<hour>{_OCLOCK}", "<minute:minutes>(?: min(?:ute)?s?)? (?:past|after) <hour>")
@rule(LIKELY, r"(?=\d|十|[一二两三四五六七八九]点[半钟])(?!0)<hour>点(?![点都也儿])钟?<minute:fen>?")
@rule(WEAK, "(?<=at )<hour>(?: <minute:said_minutes>)?", "(?=half)<minute:minutes> <hour>")
@rule(WEAK, "<hour>(?= (?:in the|this|tomorrow) (?:morning|afternoon|evening)| tonight| (?:at|tomorrow) night)")
@rule(WEAK, "<hour>(?:点(?![点都也儿])钟?|时(?![间候代]))<minute:fen>?")
@rule(NEVER, "(?:(?<=by )|(?<=around )|(?<=@)|(?<=tonight )|(?<=day )|(?<=tomorrow ))<hour>(?!\\.)")
@rule(NEVER, "<hour> <minute:said_minutes>")
def _spoken(hour: int, minute: int = 0) -> Clock:
    return Clock(hour, minute)


@rule(WEAK, r"(?!\d\d? to)<minute:minutes>(?: min(?:ute)?s?)? to <hour>")
@rule(WEAK, "差<minute:fen><hour>点", "<hour>点差<minute:fen>")
def _before_the_hour(hour: int, minute: int) -> Clock:
    return Clock(hour, -minute)


@rule(SURE, r"<minute:minutes> past <hour> ?(?=[ap]\.?m)<half>")
def _past_with_am_or_pm(hour: int, minute: int, half: str) -> Clock:
    return _with_am_or_pm(hour, half, minute)


@rule(SURE, r"(?!\d\d? to)<minute:minutes> to <hour> ?(?=[ap]\.?m)<half>")
def _to_with_am_or_pm(hour: int, minute: int, half: str) -> Clock:
    return replace(_with_am_or_pm(hour, half), minute=-minute)


@rule(SURE, rf"{_FROM}(?:[:.]<minute>)?(?: ?<half>)?{_TO}(?:[:.]<end_minute:minute>)? ?(?=[ap]\.?m)<end_half:half>")
def _range_with_am_or_pm(
    hour: int, end: int, end_half: str, minute: int = 0, end_minute: int = 0, half: str | None = None
) -> Clock:
    finish = _with_am_or_pm(end, end_half, end_minute)
    length = _length(_with_am_or_pm(hour, half, minute) if half else Clock(hour, minute), finish)
    return Clock(*divmod((finish.hour * 60 + finish.minute - length) % (24 * 60), 60), style="exact", length=length)


@rule(LIKELY, rf"(?!(?:from )?0){_FROM}:(?=\d[05])<minute>{_TO}:<end_minute:minute>")
def _range_in_digits(hour: int, minute: int, end: int, end_minute: int) -> Clock:
    start = Clock(hour, minute, style="digits")
    return replace(start, length=_length(start, Clock(end, end_minute)))


@rule(LIKELY, rf"(?=(?:from )?0){_FROM}:<minute>{_TO}:<end_minute:minute>")
def _range_on_the_24_hour_clock(hour: int, minute: int, end: int, end_minute: int) -> Clock:
    return replace(_range_in_digits(hour, minute, end, end_minute), style="exact")


@rule(LIKELY, "<hour>(?:点<minute:fen>?)?[到至~-](?:中午|下午|晚上)?<end:hour>点<end_minute:fen>?")
def _spoken_range(hour: int, end: int, minute: int = 0, end_minute: int = 0) -> Clock:
    return Clock(hour, minute, length=_length(Clock(hour, minute), Clock(end, end_minute)))


def _length(start: Clock, end: Clock) -> int:
    """The fewest minutes that the two can be apart."""
    hours = 12 if start.is_open or end.is_open else 24
    return ((end.hour - start.hour) * 60 + end.minute - start.minute - 1) % (hours * 60) + 1


@rule(LIKELY, "(?:12 ?)?(?:noon|midday)", "正午")
def _noon() -> Clock:
    return Clock(12, style="exact")


@rule(LIKELY, "(?:12 )?midnight", "eod|(?:the )?end of (?:the )?day", "午夜(?:12点|十二点)?")
def _midnight() -> Clock:
    return Clock(24, style="exact")


@rule(LIKELY, "cob|close of business|(?:the )?end of (?:the )?work(?:ing)? ?day", "下班(?=[之以]?前)")
def _end_of_work() -> Clock:
    return Clock(17, style="exact")


_PERIODS = {
    "凌晨": Period.SMALL_HOURS,
    "morning|first thing|am|早上|早晨|上午|清晨|一早|早": Period.MORNING,
    "lunch ?time|中午": Period.NOON,
    "afternoon|pm|下午|午后": Period.AFTERNOON,
    "evening|傍晚": Period.EVENING,
    "tonight|tonite|night|晚上|晚间|夜里|夜间|深夜|半夜|晚|夜": Period.NIGHT,
}
PERIODS: Grammar[Period] = Grammar(period=one_of(_PERIODS))


@PERIODS.rule(SURE, "(?:this |(?=toni))<period>")
# 早 and 晚 alone are periods in 明早 and 晚8点, but not in 明天早点睡 or 明天晚饭.
@PERIODS.rule(
    WEAK, "(?:in the )?(?![早晚夜](?![上晨间里])|下午茶|[ap]m)<period>", "(?<=[今明昨每])(?=[早晚夜])<period>"
)
@PERIODS.rule(WEAK, r"(?=[早晚](?:\d|[五六七八九十].?点))<period>")
@PERIODS.rule(NEVER, "(?<=[a-z] )(?=[ap]m)<period>")
def _period(period: Period) -> Period:
    return period
