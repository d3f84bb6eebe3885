"""Parses one VEVENT: its times, its version, and warnings about what could not be read."""

import math
import re
from collections.abc import Iterator
from datetime import timedelta, tzinfo
from functools import cached_property

from nervous.plugins.calendar import limits
from nervous.plugins.calendar.ics.cancellation import could_be_cancelled_meeting, has_cancelled_prefix
from nervous.plugins.calendar.ics.lines import Properties, Property, parse_properties
from nervous.plugins.calendar.ics.scan import CalendarFile, Scope
from nervous.plugins.calendar.ics.times import Length, Stamp, instant, midnight, parse_length, parse_stamp
from nervous.plugins.calendar.ics.zones import Zones
from nervous.sdk.decoding import decode
from nervous.sdk.messages import Message, msg

# TZID=(UTC+01:00) Amsterdam:20260610T090000, whose first colon should have been inside quotes.
_REST_OF_TZID = re.compile(r"(\d\d(?:\)[^:]*+)?):(\d{8}T.*)", re.DOTALL)


class CalendarContext:
    """The settings that an event takes from its VCALENDAR, and the reader's time zone."""

    def __init__(self, file: CalendarFile, scope: Scope, reader_zone: tzinfo) -> None:
        header = parse_properties(scope.header.decode("latin-1"))
        self.file = file
        self.zones = Zones(scope.zone_blocks)
        self.reader_zone = reader_zone
        self.is_cancellation = header.text("METHOD").upper() == "CANCEL"
        self.is_proposal = header.text("METHOD").upper() == "COUNTER"
        self.own_zone_name = header.text("X-WR-TIMEZONE")

    @property
    def has_unknown_zone(self) -> bool:
        return bool(self.own_zone_name) and self.zones.find(self.own_zone_name) is None

    @cached_property
    def floating_zone(self) -> tzinfo:
        return (self.own_zone_name and self.zones.find(self.own_zone_name)) or self.reader_zone


class Component:
    """One VEVENT, parsed on demand. Reading a damaged property adds a warning to `doubts` or raises `ValueError`."""

    def __init__(self, uid: bytes, block: bytes, context: CalendarContext) -> None:
        self._uid = uid
        self.context = context
        self.doubts: list[Message] = []
        self.has_unread_repeats = False
        self._block = block
        # Times and rules are ASCII, so they are read without finding the text's encoding.
        self.lines = parse_properties(block.decode("latin-1"))
        if len({line.value for line in self.lines["DTSTART"]}) > 1:
            self.doubts.append(msg("it has several starts, so the file may have run two events together"))

    @cached_property
    def texts(self) -> Properties:
        return parse_properties(decode(self._block))

    @property
    def uid(self) -> str:
        return self.texts.text("UID") or self._uid.decode("latin-1")

    @property
    def title(self) -> str:
        return " ".join(self.texts.text("SUMMARY")[: limits.TITLE_CHARACTERS].split())

    def is_newer_than(self, other: "Component") -> bool:
        """Compares LAST-MODIFIED before SEQUENCE, because a series and its overrides count SEQUENCE separately."""
        mine, theirs = self.lines.text("LAST-MODIFIED"), other.lines.text("LAST-MODIFIED")
        if mine and theirs and mine != theirs:
            return mine > theirs
        return self.sequence > other.sequence

    @cached_property
    def is_cancelled(self) -> bool:
        if self.context.is_cancellation or self.lines.text("STATUS").upper() in ("CANCELLED", "CANCELED"):
            return True
        return could_be_cancelled_meeting(self.lines) and has_cancelled_prefix(self._title_alone)

    @property
    def _title_alone(self) -> str:
        """The title. If it is ASCII, the rest of the event is not decoded."""
        title = self.lines.text("SUMMARY")
        return title if title.isascii() else self.title

    @property
    def is_private(self) -> bool:
        """Whether CLASS is anything but PUBLIC. RFC 5545 says to treat an unknown class as private."""
        return any(line.value.strip().upper() not in ("", "PUBLIC") for line in self.lines["CLASS"])

    @property
    def repeats(self) -> bool:
        return bool(self.lines.one("RRULE") or self.lines.one("RDATE"))

    @property
    def is_override(self) -> bool:
        return self.lines.one("RECURRENCE-ID") is not None

    @property
    def changes_later_ones(self) -> bool:
        return self.lines["RECURRENCE-ID"][0].parameters.get("RANGE", "").upper() == "THISANDFUTURE"

    @cached_property
    def sequence(self) -> int:
        text = self.lines.text("SEQUENCE")[:18]
        return int(text) if text.isdecimal() else 0

    @cached_property
    def version(self) -> tuple[int, str, str]:
        stamped = self.lines.text("DTSTAMP")
        return self.sequence, self.lines.text("LAST-MODIFIED") or stamped, stamped

    @cached_property
    def recurrence_id(self) -> Stamp:
        return self._required("RECURRENCE-ID", msg("the occurrence that it changes"))

    @cached_property
    def start(self) -> Stamp:
        if self.is_override and not self.lines.one("DTSTART"):
            return self.recurrence_id
        start = self._required("DTSTART", msg("its start"))
        if self.lines.text("X-MICROSOFT-CDO-ALLDAYEVENT").upper() == "TRUE" and start.could_be_midnight:
            return self._as_date(start)
        if start.zone is None and not start.is_date and self.context.has_unknown_zone:
            self._doubt_zone(self.context.own_zone_name)
        return start

    @property
    def zone(self) -> tzinfo:
        if self.start.is_date:
            return self.context.reader_zone
        return self.start.zone or self.context.floating_zone

    @cached_property
    def length(self) -> Length:
        usual = Length(days=1) if self.start.is_date else Length()
        try:
            length = self._stated_length()
        except (ValueError, OverflowError):
            self.doubts.append(msg("its end can't be read, so only its start is shown"))
            return usual
        if length.roughly < timedelta():
            self.doubts.append(msg("it ends before it starts, so only its start is shown"))
        return length if length.roughly > timedelta() else usual

    def listed(self, name: str) -> Iterator[tuple[Stamp, Length | None]]:
        """The dates of EXDATE or RDATE lines, each with its own length if it is a period."""
        for line in self.lines[name]:
            zone, values = self._zone_and_value(line)
            for value in filter(str.strip, values.replace("\\,", ",").split(",")):
                begins, _, ends = value.partition("/")
                try:
                    stamp = self._as_declared(line, parse_stamp(begins, zone))
                    yield stamp, self._period(stamp, ends, zone) if ends else None
                except (ValueError, OverflowError):
                    self.doubts.append(
                        msg("one of its {field} dates can't be read ({value})", field=name, value=value[:40])
                    )

    def _period(self, start: Stamp, end: str, zone: tzinfo | None) -> Length:
        return parse_length(end) if "P" in end.upper() else self._between(start, parse_stamp(end, zone))

    def _stated_length(self) -> Length:
        if line := self.lines.one("DTEND"):
            end = self._stamp(line)
            if not self.start.is_date:
                return self._between(self.start, end)
            if end.could_be_midnight:
                day_after = end.as_date(self.context.floating_zone)
            else:  # an all-day event that ends at 23:59 includes that day
                day_after = end.wall.date() + timedelta(days=1)
            return Length(days=(day_after - self.start.wall.date()).days)
        length = parse_length(self.lines.text("DURATION") or "PT0S")
        return Length(days=math.ceil(length.roughly / timedelta(days=1))) if self.start.is_date else length

    def _between(self, start: Stamp, end: Stamp) -> Length:
        zone = start.zone or self.zone
        wall = end.wall
        if end.is_date and wall.date() == start.wall.date():
            wall = midnight(wall.date() + timedelta(days=1))
        return Length(exact=instant(wall, end.zone or zone) - instant(start.wall, zone))

    def _required(self, name: str, description: Message) -> Stamp:
        line = self.lines.one(name)
        if line is None:
            raise ValueError(msg("{field} is missing", field=description))
        try:
            return self._stamp(line)
        except ValueError:
            raise ValueError(
                msg("{field} is not a valid date ({value})", field=description, value=line.value[:40])
            ) from None

    def _stamp(self, line: Property) -> Stamp:
        zone, value = self._zone_and_value(line)
        return self._as_declared(line, parse_stamp(value, zone))

    def _zone_and_value(self, line: Property) -> tuple[tzinfo | None, str]:
        tzid = line.parameters.get("TZID")
        value = line.value.strip()
        if not tzid or "T" not in value.upper():
            return None, value
        if rest := _REST_OF_TZID.fullmatch(value):
            tzid = f"{tzid}:{rest[1]}"
            value = rest[2]
        zone = self.context.zones.find(tzid)
        if zone is None and not value.endswith("Z"):
            self._doubt_zone(tzid)
        return zone, value

    def _doubt_zone(self, tzid: str) -> None:
        name = decode(tzid.encode("latin-1"))[:80]
        self.doubts.append(
            msg(
                "its time zone “{name}” is unknown, so it is read as {zone}", name=name, zone=self.context.floating_zone
            )
        )

    def _as_declared(self, line: Property, stamp: Stamp) -> Stamp:
        """Turns a midnight into a date if the line says VALUE=DATE, since some exporters add a time anyway."""
        if stamp.is_date or line.parameters.get("VALUE", "").upper() != "DATE" or not stamp.could_be_midnight:
            return stamp
        return self._as_date(stamp)

    def _as_date(self, stamp: Stamp) -> Stamp:
        return Stamp(midnight(stamp.as_date(self.context.floating_zone)), None, is_date=True)
