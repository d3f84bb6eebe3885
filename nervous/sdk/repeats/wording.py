"""Puts a rule into words."""

from nervous.sdk.dates.vocabulary import LAST, WEEKDAY_NAMES
from nervous.sdk.messages import Message, join, msg
from nervous.sdk.repeats.rule import LAST_DAY, Rule

_POSITIONS = {
    1: msg("the first"),
    2: msg("the second"),
    3: msg("the third"),
    4: msg("the fourth"),
    LAST: msg("the last"),
}
_MONTH_NAMES = (
    msg("January"),
    msg("February"),
    msg("March"),
    msg("April"),
    msg("May"),
    msg("June"),
    msg("July"),
    msg("August"),
    msg("September"),
    msg("October"),
    msg("November"),
    msg("December"),
)


def describe(rule: Rule) -> Message:
    words = _days(rule)
    if rule.time is not None:
        clock = rule.time.isoformat("seconds" if rule.time.second else "minutes")
        words = msg("{repeat} at {time}", repeat=words, time=clock)
    return msg("{repeat}, counted from completion", repeat=words) if rule.from_completion else words


def phrase(rule: Rule) -> str:
    words = describe(rule)
    return words[0].lower() + words[1:] + (f", starting {rule.start}" if rule.start else "")


def _days(rule: Rule) -> Message:
    every = _interval(rule)
    if not rule.picks_days:
        return every
    month = _MONTH_NAMES[rule.month - 1] if rule.month else None
    if rule.nth:
        day = msg("{nth} {weekday}", nth=_POSITIONS[rule.nth], weekday=WEEKDAY_NAMES[rule.weekdays[0]])
        days = msg("{day} of {month}", day=day, month=month) if month else day
    elif month:
        days = msg("{day} {month}", day=rule.days[0], month=month)
    else:
        days = _listed([WEEKDAY_NAMES[each] for each in rule.weekdays] or [_day_of_month(each) for each in rule.days])
    return msg("{every} on {days}", every=every, days=days)


def _interval(rule: Rule) -> Message:
    n = rule.interval
    if n == 1:
        once = {"day": msg("Every day"), "week": msg("Every week"), "month": msg("Every month")}
        return (once | {"workday": msg("Every weekday"), "year": msg("Every year")})[rule.unit]
    return {
        "day": msg("Every {n} days", n=n),
        "workday": msg("Every {n} working days", n=n),
        "week": msg("Every {n} weeks", n=n),
        "month": msg("Every {n} months", n=n),
        "year": msg("Every {n} years", n=n),
    }[rule.unit]


def _day_of_month(day: int) -> Message:
    if day == LAST_DAY:
        return msg("the last day")
    irregular = {1: msg("the {n}st", n=day), 2: msg("the {n}nd", n=day), 3: msg("the {n}rd", n=day)}
    return irregular.get(day % 20, msg("the {n}th", n=day))


def _listed(items: list[Message]) -> Message:
    return join(msg(" and "), [join(msg(", "), items[:-1]), items[-1]]) if len(items) > 1 else items[0]
