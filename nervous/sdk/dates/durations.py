"""The grammar of lengths of time: “45m”, “an hour and a half”, “两个半小时”."""

import re

from nervous.sdk.dates.grammar import Certainty, Grammar
from nervous.sdk.dates.numbers import CARDINAL, CHINESE, value_of
from nervous.sdk.dates.spelling import tidy
from nervous.sdk.dates.vocabulary import Term
from nervous.sdk.messages import msg
from nervous.sdk.refusal import Code, Refusal

NEVER, WEAK, LIKELY, SURE = Certainty

MOST_MINUTES = 100_000
_HEDGE = re.compile(r"^(?:about|around|roughly|approx\.?|for|~|大约|大概|约) ?|左右$")


def _amount(text: str) -> float:
    return float(text.replace(",", ".")) if re.match(r"[\d.]", text) else value_of(text)


# Each function gives minutes.
DURATIONS: Grammar[float] = Grammar(
    amount=Term(rf"\d{{1,6}}(?:[.,]\d\d?(?!\d))?|\.\d\d?|{CARDINAL}|(?:a )?couple(?: of)?|an?(?= )|{CHINESE}", _amount)
)
rule = DURATIONS.rule

_HOURS, _MINUTES, _CHINESE_HOURS = "[- ]?(?:hours?|hrs?|h|std)", "[- ]?(?:minutes?|mins?|m)", "(?:小时|钟头)"


@rule(SURE, f"<hours:amount>{_HOURS}(?:,? ?(?:and )?<minutes:amount>{_MINUTES})?", f"<minutes:amount>{_MINUTES}")
@rule(SURE, "<hours:amount>h<minutes:minute>", "<minutes:amount>分钟")
@rule(SURE, f"<hours:amount>个?{_CHINESE_HOURS}(?:[零又]?<minutes:amount>分钟?)?")
@rule(NEVER, f"<hours:amount>{_HOURS} ?<minutes:amount>", "<hours:amount>:<minutes:minute>(?::00)?")
@rule(NEVER, "pt(?:<hours:amount>h)?(?:<minutes:amount>m)?(?:0s)?", "<minutes:amount>分", r"(?=\d)<minutes:amount>")
def _hours_and_minutes(hours: float = 0, minutes: float = 0) -> float:
    return hours * 60 + minutes


@rule(SURE, "(?:a )?half(?: an|-an)?[- ]h(?:ou)?r", "(?:<hours:amount> )?1[/⁄]2 (?:an )?h(?:ou)?rs?")
@rule(SURE, f"<hours:amount> and a half{_HOURS}", f"<hours:amount>{_HOURS} and a half")
@rule(SURE, f"(?:<hours:amount>个)?半个?{_CHINESE_HOURS}", f"<hours:amount>个?{_CHINESE_HOURS}半")
def _and_a_half(hours: float = 0) -> float:
    return hours * 60 + 30


@rule(SURE, f"<hours:amount> and a quarter{_HOURS}", f"<hours:amount>{_HOURS} and a quarter")
def _and_a_quarter(hours: float) -> float:
    return hours * 60 + 15


@rule(SURE, "hour and a half")
def _hour_and_a_half() -> float:
    return 90


@rule(SURE, "(?:<count>[- ])?quarters?(?: of an)?[- ]hour", "<count>刻钟")
def _quarters(count: int = 1) -> float:
    return count * 15


def parse_minutes(text: str) -> int:
    """Parses a duration such as 45m, 1h30, 1:30, “half an hour” or 两个半小时. A number alone is minutes."""
    plain = _HEDGE.sub("", tidy(text.replace("½", " 1/2")))
    part = DURATIONS.longest(plain)
    minutes = round(part.meaning()) if part and part.end == len(plain) else 0
    if not 0 < minutes <= MOST_MINUTES:
        raise Refusal(
            Code.BAD_TIME, msg("“{text}” is not a length of time.", text=text[:40]), msg("Write it as 45m, 2h or 1h30.")
        )
    return minutes
