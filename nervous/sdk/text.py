"""Small pieces of plain wording, shared by the pages and the terminal."""

import json
import re

from nervous.sdk.messages import Message, msg, plural

# Control characters, and the overrides that make text read in another order than it is stored.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# A unit, its seconds, and the fewest of it that are worth saying.
_UNITS = (("day", 86_400, 2), ("hour", 3_600, 1), ("minute", 60, 1))

FORGOTTEN = msg("(forgotten)")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("\ufffd", text)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def roughly(seconds: float) -> tuple[int, str] | None:
    """As a count of the largest unit that suits, rounded down. None is less than a minute."""
    for unit, length, fewest in _UNITS:
        if seconds >= length * fewest:
            return int(seconds // length), unit
    return None


def ago(seconds: float) -> Message:
    match roughly(seconds):
        case (count, "day"):
            return plural("{n:,} day ago", "{n:,} days ago", count)
        case (count, "hour"):
            return plural("{n} hour ago", "{n} hours ago", count)
        case (count, _):
            return plural("{n} minute ago", "{n} minutes ago", count)
    return msg("just now")


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, indent=1)
