"""The grammar of days that are counted from today: “tomorrow”, “in two weeks”, “end of month”, “下周五”."""

from datetime import date, timedelta

from nervous.sdk.dates.ambiguity import Either
from nervous.sdk.dates.arithmetic import FRIDAY, SATURDAY, SUNDAY, add, end_of_month, in_week, on_or_after
from nervous.sdk.dates.grammar import Certainty, Grammar
from nervous.sdk.dates.vocabulary import Span, one_of

NEVER, WEAK, LIKELY, SURE = Certainty

_TOMORROW = "tomorrow|tomorow|tommorr?ow|tmrw?|tmw|2moro"
_AHEAD = {
    f"(?:the )?day after (?:{_TOMORROW})|后天": 2,
    f"{_TOMORROW}|明天|明儿个?": 1,
    "今天|今儿个?": 0,
    "大大后天": 4,
    "大后天": 3,
}
# These are in names too: USA Today, 今日头条.
_NEAR = {"today|今日": 0, "明日": 1, "后日": 2}
_PAST = {"(?:the )?day before yesterday|前天": -2, "yesterday|昨[天日]": -1, "大前天": -3}

# Each function takes today's date first.
RELATIVE_DAYS: Grammar[date | Either] = Grammar(
    ahead=one_of(_AHEAD), near=one_of(_NEAR), past=one_of(_PAST), prefix=one_of({"今": 0, "明": 1, "后": 2})
)
rule = RELATIVE_DAYS.rule


# The 晚 of 明晚 is left for the grammar of periods.
@rule(SURE, "<days:ahead>", "(?!后)<days:prefix>(?=[早晚夜])")
@rule(LIKELY, "<days:near>")
@rule(NEVER, "<days:past>", "tod")
def _named_day(today: date, days: int = 0) -> date:
    return today + timedelta(days=days)


@rule(SURE, "<count> <unit> from (?:now|today)", "<count><unit>[之以]?后", "再?过<count><unit>")
@rule(LIKELY, "(?:in|within) <count> ?<unit>(?:'?s?'? time)?", "<count><unit>[之以]?内")
@rule(WEAK, r"(?:in |\+)<count> ?(?=[dw])<unit:letter>", r"\+<count> ?<unit>", "<count> <unit> today")
@rule(NEVER, "<count> <unit>(?: later)?", "after <count> <unit>", "<count>(?=[dw])<unit:letter>")
def _after(today: date, count: int, unit: Span) -> date:
    return add(today, count * unit[0], unit[1])


@rule(SURE, "<count> <unit> from <days:ahead>", "<count> <unit> (?=tom)<days:ahead>")
def _after_a_named_day(today: date, count: int, unit: Span, days: int) -> date:
    return add(today + timedelta(days=days), count * unit[0], unit[1])


@rule(SURE, "<count> weeks? (?:from|on) <weekday>")
@rule(NEVER, "<weekday> week")
def _weeks_after_a_weekday(today: date, weekday: int, count: int = 1) -> date:
    return add(on_or_after(today, weekday), count, "week")


@rule(LIKELY, "in half a year", "半年[之以]?[后内]")
def _in_half_a_year(today: date) -> date:
    return add(today, 6, "month")


@rule(LIKELY, "半个?月[之以]?[后内]")
def _in_half_a_month(today: date) -> date:
    return add(today, 15, "day")


@rule(NEVER, "<count> <unit> ago", "<count><unit>[之以]?前")
def _ago(today: date, count: int, unit: Span) -> date:
    return add(today, -count * unit[0], unit[1])


@rule(LIKELY, "(?:the )?next (?:business|work(?:ing)?|week) ?day", "下一?个工作日")
def _next_workday(today: date) -> date:
    return add(today, 1, "workday")


@rule(SURE, "(?:this coming|this|(?:the )?coming) <weekday>")
def _coming_weekday(today: date, weekday: int) -> date:
    return on_or_after(today, weekday)


@rule(SURE, "next <weekday>")
def _next_weekday(today: date, weekday: int) -> date | Either:
    """While this week's is still to come, some people mean that one and others the one after."""
    next_week = in_week(today, weekday, 1)
    return Either((in_week(today, weekday), next_week)) if weekday > today.weekday() else next_week


@rule(NEVER, "last <weekday>")
def _last_weekday(today: date, weekday: int) -> date:
    return on_or_after(today - timedelta(weeks=1), weekday)


@rule(
    SURE,
    "<weekday>,? (?:of )?<shift> week",
    "<shift> week,? (?:on )?<weekday>",
    "<shift>个?(?:周|星期|礼拜)的?(?:周|星期|礼拜)?<weekday>",
)
def _weekday_of_a_week(today: date, weekday: int, shift: int) -> date:
    return in_week(today, weekday, shift)


@rule(SURE, "(?:the )?<weekday> after next")
def _weekday_after_next(today: date, weekday: int) -> date:
    return add(on_or_after(today + timedelta(days=1), weekday), 1, "week")


@rule(
    LIKELY,
    "(?:(?:the )?(?:start|beginning) of |early )?(?=next|last)<shift> w(?:ee)?k",
    "(?=[上下])<shift>个?(?:周|星期|礼拜)初?",
)
def _start_of_a_week(today: date, shift: int) -> date:
    return in_week(today, 0, shift)


@rule(LIKELY, "(?:the )?week after next")
def _week_after_next(today: date) -> date:
    return in_week(today, 0, 2)


@rule(LIKELY, "this week", "(?:[这本]|<shift>(?=个?(?:周|星期|礼拜)之?内))个?(?:周|星期|礼拜)(?:之?内)?")
def _within_a_week(today: date, shift: int = 0) -> date:
    return in_week(today, SUNDAY, shift)


@rule(LIKELY, "(?:the )?end of (?:<shift> )?week", "eow")
def _end_of_a_working_week(today: date, shift: int = 0) -> date:
    friday = in_week(today, FRIDAY, shift)
    return in_week(today, SUNDAY) if shift == 0 and friday < today else friday


@rule(LIKELY, "this weekend", "(?:over|at|on) the weekend", "(?:<shift>个?)?周末")
@rule(WEAK, "(?:the )?weekend")
def _weekend(today: date, shift: int = 0) -> date:
    saturday = in_week(today, SATURDAY, shift)
    return max(today, saturday) if shift == 0 else saturday


@rule(LIKELY, "next weekend")
def _next_weekend(today: date) -> date | Either:
    return _next_weekday(today, SATURDAY)


@rule(LIKELY, "(?:the )?(?:end|last day) of (?:<shift> )?month", "eom|month[- ]end|this month")
@rule(LIKELY, "(?:<shift>个?)?月(?:的?月?[底末]|的?最后一[天日])", "<shift>个?月之?内", "[这本]个?月")
def _end_of_a_month(today: date, shift: int = 0) -> date:
    return end_of_month(add(today, shift, "month"))


@rule(LIKELY, "(?:the )?(?:start|beginning|first day) of (?:<shift> )?month", "(?:<shift>个?)?月月?初")
def _start_of_a_month(today: date, shift: int = 0) -> date:
    return add(today, shift or int(today.day > 1), "month").replace(day=1)


@rule(LIKELY, "(?:(?:the )?middle of |mid[- ])(?:<shift> )?month", "(?:<shift>个?)?月月?中旬?")
def _middle_of_a_month(today: date, shift: int | None = None) -> date:
    return add(today, int(today.day > 15) if shift is None else shift, "month").replace(day=15)


@rule(LIKELY, "next month", "下一?个?月")
def _next_month(today: date) -> date | Either:
    """To-do programs disagree on whether this is the 1st or the same day of the month."""
    same_day = add(today, 1, "month")
    return Either((same_day.replace(day=1), same_day))


@rule(LIKELY, "(?:the )?end of (?:<shift> )?quarter", "eoq", "(?:<shift>个?)?季度?[末底]")
def _end_of_a_quarter(today: date, shift: int = 0) -> date:
    return end_of_month(add(today, -today.month % 3 + 3 * shift, "month"))


@rule(LIKELY, "(?:the )?(?:end|last day) of (?:<shift> )?year", "eoy|year[- ]end", "(?:<shift:prefix>年?)?年[底末]")
def _end_of_a_year(today: date, shift: int = 0) -> date:
    return date(today.year + shift, 12, 31)


@rule(LIKELY, "(?:the )?(?:start|beginning) of next year", "明年年?初")
def _start_of_next_year(today: date) -> date:
    return date(today.year + 1, 1, 1)


@rule(WEAK, "next year", "明年")
def _next_year(today: date) -> date | Either:
    return Either((date(today.year + 1, 1, 1), add(today, 1, "year")))
