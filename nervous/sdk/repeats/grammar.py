"""The grammar of repeats. A phrase is an opening, such as “every 2 weeks”, and details, such as “on Monday”.

Each function gives fields of a `Rule`.
"""

import re
from typing import Any

from nervous.sdk.dates.grammar import Certainty, Grammar
from nervous.sdk.dates.numbers import CHINESE, ORDINAL, value_of
from nervous.sdk.dates.vocabulary import CHINESE_WEEK, CHINESE_WEEKDAY, WEEKDAY, Span, Term, one_of, weekday_number
from nervous.sdk.repeats.rule import LAST_DAY, WEEKEND, WORKDAYS

NEVER, WEAK, LIKELY, SURE = Certainty

Fields = dict[str, Any]

_AND = "(?:,? and |, ?| ?[&/+] ?)"
_RANGE = r" ?- ?| to | through | thru |[到至~]"
_LAST_DAY = "last day|last(?! [mtwfs])|最后一[天日]|月?[底末]"
# A numeral before 点 is the hour: 每周一三点.
_CHINESE_LISTED = rf"(?:[、,和与及到至~-]?{CHINESE_WEEK}?{CHINESE_WEEKDAY}(?![点时]))"
_CHINESE_DAY = rf"(?:\d\d?|{CHINESE})"


def _weekdays(text: str) -> tuple[int, ...]:
    days: set[int] = set()
    previous = None
    for dash, name in re.findall(rf"({_RANGE})?{CHINESE_WEEK}?({WEEKDAY}|[一二三四五六日天1-7])", text):
        day = weekday_number(name)
        first = previous if dash and previous is not None else day
        days.update((first + step) % 7 for step in range((day - first) % 7 + 1))
        previous = day
    return tuple(sorted(days))


def _days(text: str) -> tuple[int, ...]:
    found = re.findall(rf"({_LAST_DAY})|({ORDINAL}|{_CHINESE_DAY})", text)
    return tuple(sorted({LAST_DAY if last else value_of(number) for last, number in found}))


_ADVERBS: dict[str, Span] = {
    "daily|everyday|nightly": (1, "day"),
    "weekly": (1, "week"),
    "fortnightly|bi-?weekly|隔周|每?双周": (2, "week"),
    "monthly": (1, "month"),
    "quarterly": (3, "month"),
    "half-yearly|semi-?annually|every half(?: a)? year|每半年": (6, "month"),
    "yearly|annually": (1, "year"),
    "隔[天日]": (2, "day"),
}
_TERMS = {
    "every": one_of({"every ?!": True, "every|each|ev": False}),
    "adverb": one_of(_ADVERBS),
    "weekdays": Term(rf"{WEEKDAY}s?(?:(?:{_AND}|{_RANGE}| ){WEEKDAY}s?\b){{0,6}}", _weekdays),
    "zh_weekdays": Term(rf"{CHINESE_WEEKDAY}{_CHINESE_LISTED}{{0,6}}", _weekdays),
    "group": one_of({"week ?days?|工作日": WORKDAYS, "weekends?|周末": WEEKEND}),
    "days": Term(rf"(?:{ORDINAL}|{_LAST_DAY})(?:{_AND}(?:the )?(?:{ORDINAL}|{_LAST_DAY})){{0,30}}", _days),
    "zh_days": Term(rf"(?:{_CHINESE_DAY} ?[号日]?[、,和与及]){{0,30}}(?:{_CHINESE_DAY} ?[号日]|{_LAST_DAY})", _days),
    "plus": Term(r"\+?", bool),
}
OPENINGS: Grammar[Fields] = Grammar(**_TERMS)
DETAILS: Grammar[Fields] = Grammar(**_TERMS)
opening, detail = OPENINGS.rule, DETAILS.rule

_OF_THE_MONTH = " (?:of|in) (?:the|every|each) month"
_AFTER_COMPLETION = (
    "(?:counted )?(?:after|from) (?:completion|completing|finishing|(?:it's |it is )?(?:done|completed))"
)


@opening(
    SURE,
    "<every>(?: |(?<=!))(?:<count> ?)?<unit>",
    "<every> (?!first|1st)<count:ordinal> (?=day|week|month|year)<unit>",
)
@opening(SURE, "每(?!隔[一1](?!\\d))隔?<count><unit>", "每(?=[天个])<unit>")
@opening(LIKELY, "once (?:a|per|every) <unit>", "<unit:adverb>", "每<unit>")
@opening(NEVER, "<every> <count> ?(?!m)<unit:letter>")
def _interval(unit: Span, count: int = 1, every: bool = False) -> Fields:
    return {"unit": unit[1], "interval": count * unit[0], "from_completion": every}


@opening(SURE, "<every> (?:other|second|alternate) <unit>", "每?隔[一1](?=[天日周]|个[星礼月])<unit>")
def _every_other(unit: Span, every: bool = False) -> Fields:
    return _interval(unit, 2, every)


@opening(LIKELY, "每月")
def _monthly() -> Fields:
    return {"unit": "month"}


@opening(SURE, "<every>(?= (?:morning|afternoon|evening|night)\\b)", "每(?=[早晚])")
def _daily_in_a_period(every: bool = False) -> Fields:
    return _interval((1, "day"), every=every)


@opening(SURE, f"(?:<every> )?<count> <unit> {_AFTER_COMPLETION}", "完成[之以]?后的?每?隔?<count>?<unit>")
@opening(NEVER, "after <count> <unit>")
def _after_completion(unit: Span, count: int = 1, every: bool = True) -> Fields:
    return _interval(unit, count, every=True)


@opening(NEVER, "(?:rec:)?<plus><count>?<unit:letter>")
def _todo_txt(plus: bool, unit: Span, count: int = 1) -> Fields:
    """todo.txt counts from completion unless there is a plus."""
    return _interval(unit, count, every=not plus)


@opening(SURE, "<every> <weekdays>", "<every> <weekdays:group>", "每个?<weekdays:group>")
@opening(SURE, f"每个?逢?{CHINESE_WEEK}<weekdays:zh_weekdays>")
@opening(LIKELY, r"on (?=[a-z]{3,6}days\b)<weekdays>", r"on (?=week ?days|weekends)<weekdays:group>")
@opening(WEAK, r"(?=[a-z]{3,6}days\b)<weekdays>", r"(?=week ?days|weekends|工作日)<weekdays:group>")
@opening(NEVER, "<weekdays:group>", f"(?={WEEKDAY}(?:{_AND}|{_RANGE}))<weekdays>")
def _on_weekdays(weekdays: tuple[int, ...], every: bool = False) -> Fields:
    return {"unit": "week", "weekdays": weekdays, "from_completion": every}


@opening(SURE, "(?:<every> other|alternate) <weekdays>", "<every> other <weekdays:group>")
def _on_alternate_weekdays(weekdays: tuple[int, ...], every: bool = False) -> Fields:
    return _on_weekdays(weekdays, every) | {"interval": 2}


@opening(SURE, f"<every> <days>(?: day)?{_OF_THE_MONTH}", "(?:on )?(?:the )?<days>(?: day)? of (?:every|each) month")
@opening(LIKELY, r"<every> (?=\d|last day)<days>")
@opening(NEVER, f"(?:on )?(?:the )?<days>(?: day)?{_OF_THE_MONTH}")
def _on_days(days: tuple[int, ...], every: bool = False) -> Fields:
    return {"unit": "month", "days": days, "from_completion": every}


@opening(SURE, "(?:at )?(?:the )?end of (?:every|each) month", "every (?:month[- ]end|end of (?:the )?month)")
def _at_month_end() -> Fields:
    return _on_days((LAST_DAY,))


# “every second Monday” is left out: it is every other Monday to some people, and once a month to others.
@opening(SURE, f"<every> <nth> <weekday>{_OF_THE_MONTH}", "<every> (?!second|2nd)<nth> <weekday>")
@opening(SURE, "(?:on )?(?:the )?<nth> <weekday> (?:of |in )?(?:every|each) month")
@opening(NEVER, f"(?:on )?(?:the )?<nth> <weekday>{_OF_THE_MONTH}")
def _on_a_weekday_of_the_month(nth: int, weekday: int, every: bool = False) -> Fields:
    return {"unit": "month", "nth": nth, "weekdays": (weekday,), "from_completion": every}


@opening(SURE, "<every> <day> (?:of )?<month>", "<every> <month> <day>")
@opening(SURE, "(?:on )?<day> (?:of )?<month> (?:every|each) year", "(?:on )?<month> <day> (?:every|each) year")
def _on_a_date(day: int, month: int, every: bool = False) -> Fields:
    return {"unit": "year", "month": month, "days": (day,), "from_completion": every}


@opening(SURE, "<every> <nth> <weekday> (?:of|in) <month>")
def _on_a_weekday_of_a_named_month(nth: int, weekday: int, month: int, every: bool) -> Fields:
    return _on_a_weekday_of_the_month(nth, weekday, every) | {"unit": "year", "month": month}


@detail(SURE, "(?:on )?<weekdays>", "on <weekdays:group>", f"的?{CHINESE_WEEK}<weekdays:zh_weekdays>")
@detail(SURE, "(?:(?<=周)|(?<=星期)|(?<=礼拜))<weekdays:zh_weekdays>(?![点时])")
def _weekdays_detail(weekdays: tuple[int, ...]) -> Fields:
    return {"weekdays": weekdays}


@detail(SURE, "(?:on )?the <days>(?: day)?(?: of the month)?", r"(?:on )?(?=\d|last day)<days>", "的?<days:zh_days>")
def _days_detail(days: tuple[int, ...]) -> Fields:
    return {"days": days}


@detail(SURE, "(?:on )?(?:the )?<day> (?:of )?<month>", "(?:on )?<month> (?:the )?<day>", "的?<month>月<day>[日号]?")
def _date_detail(day: int, month: int) -> Fields:
    return {"month": month, "days": (day,)}


@detail(SURE, "(?:on )?(?:the )?<nth> <weekday>(?: (?:of|in) <month>)?")
@detail(SURE, f"的?(?:<month>月的?)?<nth>个{CHINESE_WEEK}<weekday>")
def _position_detail(nth: int, weekday: int, month: int | None = None) -> Fields:
    return {"nth": nth, "weekdays": (weekday,), "month": month}


@detail(SURE, _AFTER_COMPLETION, "when done", "从?完成[之以]?后?(?:算起|起算|开始算)")
def _completion_detail() -> Fields:
    return {"from_completion": True}


@detail(SURE, "重复一次|一次|重复")
def _once() -> Fields:
    return {}
