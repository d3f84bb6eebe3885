"""Finds a request in an event's title or location, as in "Swimming (bring goggles)"."""

import re

from nervous.plugins.calendar.brief.features import classes_in
from nervous.plugins.calendar.brief.patterns import lazy_compile
from nervous.plugins.calendar.brief.sentences import LONGEST_QUOTE, PERHAPS_A_TOPIC, RUNNING_TEXT, TITLE, shortened

_ASIDE = lazy_compile(r"[(（\[【)）\]】]| [-–—|/]++ |[—，；：！。]|[,;:!.] ")
# Where a title with no punctuation turns into a reminder: "Dentist bring forms".
_REMINDER = lazy_compile(r"\b(?:bring|wear|remember|don['’]?t forget)\b|记得|記得|别忘|別忘", re.IGNORECASE)
_STRAY_BRACKET = lazy_compile(r"^([^(（\[【)）\]】]*+)[)）\]】]")
# Word classes that alone make a subject, not a request: "Sync (Q3 slides)".
_SUBJECT = {"work", "event", "article", "for", "and", "day"}


def request_in_title(title: str) -> str:
    """The title from the start of its request to its end, or "" if it holds no request."""
    start = _start_of_request(title)
    return "" if start is None else shortened(_STRAY_BRACKET.sub(r"\1", title[start:]).strip(), LONGEST_QUOTE)


def _start_of_request(title: str) -> int | None:
    """The index at which a request begins.

    A title's first part names the event, as "Pay rent" does, so only an explicit reminder counts there.
    """
    start = 0
    threshold = TITLE
    for part in _ASIDE.split(title):
        start = title.index(part, start)
        if threshold.is_met_by(part) and classes_in(part) - _SUBJECT:
            return start
        start += len(part)
        threshold = PERHAPS_A_TOPIC if title.startswith((":", "："), start) else RUNNING_TEXT
    reminder = _REMINDER.search(title, 1)
    return reminder.start() if reminder and TITLE.is_met_by(title[reminder.start() :]) else None
