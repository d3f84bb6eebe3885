"""Refuses a repeat that says more than a rule can hold, so that no part of it is dropped. All text is folded."""

import re

from nervous.sdk.dates.vocabulary import MONTHS, WEEKDAY
from nervous.sdk.messages import msg
from nervous.sdk.refusal import Code, Refusal

_TOO_OFTEN = re.compile(
    r"(?:every!? (?:\w{1,9} ?|half an? )?(?:hours?|hrs?|minutes?|mins?)|every \d{1,3}h|^hourly"
    r"|(?:twice|\w{1,5} times) (?:(?:an?|per) (?:day|week|month|year)|daily|weekly))"
    # “every minute counts” and 每小时产量 are no repeats.
    r"(?![a-z'-]| (?!(?:on|from|at|until|for|between|during|starting)\b)[a-z])"
    r"|每隔?.{0,3}(?:小时|分钟)(?=$|[^一-鿿]|.{0,6}一[次下]|[喝吃检提看喂起休测])"
    r"|每个?(?:[天日周月年]|星期)[两二三四五六七八九2-9]次"
)
_SECOND_WEEKDAY = re.compile(rf"every (?:second|2nd) {WEEKDAY}\b(?! (?:of|in) )")
_ANOTHER_TIME = re.compile(
    r"(?:,| and| ?&|和|、) ?(?:at )?(?:\d\d?(?::\d\d| ?[ap]m|点)|[早晚上下中].{0,4}点|evening|night)"
)
_AN_END = re.compile(
    r",? ?(?:(?:until|till|ending|ends)\b|for (?:the next )?\w{1,9} (?:day|week|month|year|time)s?\b"
    r"|\d{1,4} times\b|直到|[到至截].{1,12}(?:止|结束)|[到至]\d{1,2}月|共.{1,3}次|持续)"
)
_AN_EXCEPTION = re.compile(r",? ?(?:except|excluding|but not|除了|.{1,6}除外)")
_OTHER_DAYS = re.compile(
    rf" (?:in|during) (?:{'|'.join(MONTHS)})\b|(?: on the (?:first|last))? (?:business|work(?:ing)?|week) ?day\b"
    r"|的?(?:农历|阴历|(?:第.|最后一)个工作日)"
)


def check_opening(typed: str, text: str, start: int) -> None:
    """Checks the words from `start`, where a repeat may begin. `typed` is `text` as it was typed."""
    if _TOO_OFTEN.match(text, start):
        raise _too_often()
    if match := _SECOND_WEEKDAY.match(text, start):
        cause = msg("“{text}” could mean every other week or once a month.", text=typed[start : match.end()])
        remedy = msg("Write it as “every other monday” or “second monday of every month”.")
        raise Refusal(Code.AMBIGUOUS_TIME, cause, remedy)


def check_ending(text: str, end: int, *, has_time: bool) -> None:
    """Checks the words after a repeat that was read up to `end`."""
    if has_time and _ANOTHER_TIME.match(text, end):
        raise _too_often()
    if _AN_END.match(text, end):
        cause = msg("A repeat can't have an end.")
        remedy = msg("Leave the end out, and cancel the repeat when it is over.")
    elif _AN_EXCEPTION.match(text, end):
        cause = msg("A repeat can't have exceptions.")
        remedy = msg("Name the days that it has, such as “every mon, tue and thu”.")
    elif _OTHER_DAYS.match(text, end):
        cause = msg("A repeat can't pick its days in this way.")
        remedy = msg("Write it as “every year on 3 March” or “last friday of every month”.")
    else:
        return
    raise Refusal(Code.BAD_TIME, cause, remedy)


def _too_often() -> Refusal:
    return Refusal(
        Code.BAD_TIME,
        msg("A repeat names its days, and comes at most once on each."),
        msg("Write it as “every day at 9am” or “every mon and thu”, with one repeat for each time of day."),
    )
