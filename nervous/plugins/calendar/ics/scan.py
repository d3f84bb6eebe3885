"""One quick pass over a file, which finds each event and the days that it could touch.

A brief needs a few dozen events out of perhaps 100,000, so nothing is parsed here. Whatever
isn't plainly a single event on known days is marked for a closer look on every day.
"""

import hashlib
import re
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property, lru_cache
from typing import NamedTuple

from nervous.plugins.calendar import limits
from nervous.plugins.calendar.codes import CalendarCode
from nervous.plugins.calendar.ics.lines import NESTED_COMPONENT, parse_properties, unfold
from nervous.plugins.calendar.ics.times import parse_length
from nervous.sdk.decoding import decode
from nervous.sdk.messages import Message, msg
from nervous.sdk.refusal import Refusal

# Nearly every event is single and written by the book. One match takes such an event whole, at a
# third of the cost of the general way, which gives the same entry.
_PLAIN_EVENT = rb"""
    BEGIN:VEVENT(?P<body>(?>(?:\n(?:
        (?![BDERUa-z])[^\n]*+ | (?:DESCRIPTION|DTSTAMP|URL|RECURRENCE-ID(?![^\n]*?(?i:RANGE)))[^\n]*+
        | UID:(?P<uid>[^\n]++)
        | DTSTART[^:\n]*+:(?P<start>\d{8})(?:T\d{6}Z?)?
        | DTEND[^:\n]*+:(?P<end>\d{8})(?:T\d{6}Z?)?
        | BEGIN:VALARM(?>(?:\n(?!(?i:BEGIN:|END:))[^\n]*+)*)\nEND:VALARM
    )(?=\n))*))\nEND:VEVENT(?=\n)
"""
_BOUNDARY = rb"""
    (?i:(?P<edge>BEGIN|END):[ \t]*+(?P<kind>VEVENT|VCALENDAR|VTIMEZONE|VTODO|VJOURNAL|VFREEBUSY))
    [ \t]*+(?![^\n<\x00\x1a])
"""
_TOKEN = re.compile(rb"\n(?:" + _PLAIN_EVENT + rb"|" + _BOUNDARY + rb")", re.VERBOSE)
_KEY_LINE = re.compile(
    NESTED_COMPONENT.encode() + rb"|\n(UID|DTSTART|DTEND|DURATION|RRULE|RDATE|RECURRENCE-ID)[ \t]*+([;:][^\n]*+)",
    re.IGNORECASE,
)
# Exporters stamp every event with the time of the download.
STAMP_LINE = re.compile(rb"\nDTSTAMP[^\n]*")
_PLAIN_DATE = re.compile(rb":(\d{8})(?:T\d{6}Z?)?$")
_WEB_PAGE = re.compile(rb"<(?:!doctype html|html|head|body|form|script)\b", re.IGNORECASE)

# The same instant can fall two dates apart in two zones.
_ZONE_SLACK_DAYS = 2
_LAST_DAY = date.max.toordinal()


@dataclass(eq=False)
class Scope:
    """One VCALENDAR: the zones and defaults that hold for the events in it."""

    own_lines: list[bytes] = field(default_factory=list)
    zone_blocks: list[bytes] = field(default_factory=list)

    @property
    def header(self) -> bytes:
        return b"".join(self.own_lines)


class Entry(NamedTuple):
    uid: bytes
    first_day: int
    last_day: int
    begins_at: int
    ends_at: int
    scope: Scope

    @property
    def may_be_on_any_day(self) -> bool:
        return self.last_day == _LAST_DAY


@dataclass(eq=False)
class CalendarFile:
    name: str
    data: bytes
    entries: list[Entry]
    scopes: list[Scope]
    owner: str = ""  # an email address, where the address of its feed holds one

    @cached_property
    def title(self) -> str:
        header = self.scopes[0].header
        return parse_properties(decode(header)).text("X-WR-CALNAME") if b"CALNAME" in header.upper() else ""

    def block(self, entry: Entry) -> bytes:
        return self.data[entry.begins_at : entry.ends_at]

    def uids_near(self, first: date, last: date) -> set[bytes]:
        low, high = first.toordinal() - _ZONE_SLACK_DAYS, last.toordinal() + _ZONE_SLACK_DAYS
        return {entry.uid for entry in self.entries if entry.first_day <= high and entry.last_day >= low}


def scan(name: str, data: bytes) -> CalendarFile:
    """Index a file, or refuse one that is no calendar, is cut off or is past a limit."""
    check_size(name, len(data))
    data = unfold(data)
    file = CalendarFile(name, data, [], [])
    inside, position, closed = b"", 0, False
    for found in _TOKEN.finditer(data):
        edge, (begins_at, ends_at) = found["edge"], found.span()
        begins = edge is None or edge.upper() == b"BEGIN"
        # Any landmark ends what came before it, so a lost BEGIN or END line loses no event.
        if begins_at > position and file.scopes:
            _add_block(file, inside or (b"" if begins else found["kind"].upper()), position, begins_at)
        was_inside_an_event = inside == b"VEVENT"
        inside, position, closed = b"", ends_at, False
        if edge is None:
            _add_plain_event(file, found)
        elif found["kind"].upper() != b"VCALENDAR":
            inside = found["kind"].upper() if begins else b""
        elif begins:
            if was_inside_an_event:
                raise _cut_off(name)
            file.scopes.append(Scope())
        else:
            closed = True
        if len(file.entries) > limits.EVENTS_PER_FILE:
            raise _too_many(
                msg("{name} holds more than the limit of {limit:,} events.", name=name, limit=limits.EVENTS_PER_FILE)
            )
    if not file.scopes:
        raise _not_a_calendar(name, data)
    if not closed:
        raise _cut_off(name)
    if [entry.last_day for entry in file.entries].count(_LAST_DAY) > limits.SERIES_PER_FILE:
        raise _too_many(
            msg(
                "{name} holds more than the limit of {limit:,} repeating or irregular events.",
                name=name,
                limit=limits.SERIES_PER_FILE,
            )
        )
    return file


def check_size(name: str, size: int, limit: int = limits.CALENDAR_BYTES) -> None:
    if size > limit:
        raise too_large(name, limit)


def too_large(name: str, limit: int) -> Refusal:
    cause = msg("{name} is larger than the limit of {limit} MB.", name=name, limit=limit // limits.MEGABYTE)
    remedy = msg("Export a shorter range of dates, or one calendar at a time.")
    return Refusal(CalendarCode.CALENDAR_TOO_LARGE, cause, remedy)


def _add_plain_event(file: CalendarFile, found: re.Match[bytes]) -> None:
    if not file.scopes:
        return
    uid, start, end = found.group("uid", "start", "end")
    begins_at, ends_at = found.span("body")
    first, last = _day_number(start), _day_number(end or start)
    if uid and first and last >= first and (uid := uid.strip()):
        file.entries.append(Entry(uid, first, last, begins_at, ends_at, file.scopes[-1]))
    else:
        _add_block(file, b"VEVENT", begins_at, ends_at)


def _add_block(file: CalendarFile, kind: bytes, begins_at: int, ends_at: int) -> None:
    scope = file.scopes[-1]
    if kind == b"VEVENT":
        lines = {name.upper(): rest for name, rest in _KEY_LINE.findall(file.data, begins_at, ends_at)}
        uid = lines.get(b"UID", b"").partition(b":")[2].strip() or _generated_uid(file.data[begins_at:ends_at])
        file.entries.append(Entry(uid, *_days_touched(lines), begins_at, ends_at, scope))
    elif kind == b"VTIMEZONE":
        scope.zone_blocks.append(file.data[begins_at:ends_at])
    elif kind in (b"", b"VCALENDAR"):
        scope.own_lines.append(file.data[begins_at:ends_at])


def _generated_uid(block: bytes) -> bytes:
    digest = hashlib.sha256(STAMP_LINE.sub(b"", block)).hexdigest()
    return f"no-uid-{digest[:16]}".encode()


def _days_touched(lines: dict[bytes, bytes]) -> tuple[int, int]:
    if b"RRULE" in lines or b"RDATE" in lines or b"RANGE" in lines.get(b"RECURRENCE-ID", b"").upper():
        return 0, _LAST_DAY
    try:
        first = last = _day_of(lines[b"DTSTART"])
        if b"DTEND" in lines:
            last = _day_of(lines[b"DTEND"])
        elif b"DURATION" in lines:
            length = parse_length(lines[b"DURATION"].rpartition(b":")[2].decode("latin-1"))
            last = first + length.roughly.days + 1
    except (KeyError, ValueError, OverflowError):
        return 0, _LAST_DAY
    return first, max(first, last)


def _day_of(line: bytes) -> int:
    match = _PLAIN_DATE.search(line)
    if not (day := _day_number(match[1] if match else None)):
        raise ValueError("not a plain date")
    return day


@lru_cache(maxsize=20_000)
def _day_number(digits: bytes | None) -> int:
    """0 for a date that is missing or not in the calendar."""
    try:
        return date.fromisoformat((digits or b"").decode()).toordinal()
    except ValueError:
        return 0


def _cut_off(name: str) -> Refusal:
    cause = msg("{name} is cut off: a calendar in it ends without END:VCALENDAR, so events may be missing.", name=name)
    return Refusal(CalendarCode.CUT_OFF, cause, msg("Download or export it again."))


def _too_many(cause: Message) -> Refusal:
    return Refusal(CalendarCode.TOO_MANY_EVENTS, cause, msg("Export a shorter range of dates."))


def _not_a_calendar(name: str, data: bytes) -> Refusal:
    head = data[:4096].strip()
    if _WEB_PAGE.search(head):
        return Refusal(
            CalendarCode.WEB_PAGE,
            msg("{name} is a web page, probably a sign-in page, and not a calendar.", name=name),
            msg("Use the calendar's iCal (.ics) address or export, which needs no sign-in."),
        )
    if head.startswith(b"PK\x03\x04"):
        return Refusal(
            CalendarCode.NOT_A_CALENDAR,
            msg("{name} is a zip archive.", name=name),
            msg("Unzip it and use the .ics files inside."),
        )
    if head:
        cause = msg("{name} is not a calendar: it has no BEGIN:VCALENDAR line.", name=name)
    else:
        cause = msg("{name} is empty.", name=name)
    return Refusal(CalendarCode.NOT_A_CALENDAR, cause, msg("Export the calendar in iCalendar (.ics) format."))
