"""Merges the copies of an appointment in several calendars into one.

Copies are found in two ways. Copies with the same UID are versions of one event, and the agenda has already taken the
times and cancellation from the newest. Copies with different UIDs were entered separately, and are matched here by
title, times and place.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from nervous.plugins.calendar import limits
from nervous.plugins.calendar.brief.links import CALL_PROPERTIES
from nervous.plugins.calendar.brief.model import Response
from nervous.plugins.calendar.brief.notes import decode_entities, plain_text
from nervous.plugins.calendar.brief.places import is_same_place, place_of
from nervous.plugins.calendar.brief.title_matching import is_generic, is_placeholder, title_key
from nervous.plugins.calendar.ics.component import Component
from nervous.plugins.calendar.ics.lines import Properties, Property
from nervous.plugins.calendar.ics.people import guests, organizer
from nervous.plugins.calendar.ics.scan import CalendarFile
from nervous.plugins.calendar.ics.series import Occurrence

Sources = Mapping[CalendarFile, str]

_RESPONSES: dict[str, Response] = {
    "ACCEPTED": "accepted",
    "TENTATIVE": "tentative",
    "DECLINED": "declined",
    "DELEGATED": "declined",
    "NEEDS-ACTION": "unanswered",
}
# Somebody who is invited twice and declines the duplicate is still going.
_STRONGEST_FIRST: tuple[Response, ...] = ("accepted", "tentative", "declined", "unanswered")


def calendar_of(file: CalendarFile, sources: Sources) -> tuple[str, str, str]:
    """A key for the calendar that a file belongs to. A folder holds one for each subfolder and calendar name."""
    return sources[file], file.name.rpartition("/")[0], file.title


class Versions:
    """The versions of one occurrence under one UID: the newest from each calendar, with the newest of all first.

    An older version in the same calendar was replaced by an edit, so nothing is taken from it.
    """

    def __init__(self, occurrence: Occurrence, sources: Sources) -> None:
        self.occurrence = occurrence
        self.copies = [occurrence.component]
        if occurrence.older:
            newest: dict[object, Component] = {}
            for copy in (occurrence.component, *occurrence.older):
                newest.setdefault(calendar_of(copy.context.file, sources), copy)
            self.copies = list(newest.values())

    @cached_property
    def title(self) -> str:
        titles = [each.title for each in (*self.copies, self.occurrence.master) if each.title]
        if len(set(titles)) > 1 and len(self.copies) > 1:
            titles.sort(key=is_placeholder)
        return decode_entities(titles[0]) if titles else ""

    @cached_property
    def location(self) -> str:
        text = _first(copy.texts.text("LOCATION") for copy in self.copies)
        return ", ".join(decode_entities(text[: limits.TITLE_CHARACTERS]).splitlines())

    @property
    def notes(self) -> list[str]:
        """The notes of each copy, except those that the organiser has since rewritten, as a higher SEQUENCE shows."""
        written = [(copy, notes) for copy in self.copies if (notes := _notes(copy))]
        return [notes for copy, notes in written if copy.sequence >= written[0][0].sequence]

    @cached_property
    def calls(self) -> list[Property]:
        for copy in self.copies:
            if lines := [line for name in CALL_PROPERTIES for line in copy.texts[name] if line.text]:
                return lines
        return []

    @cached_property
    def call_links(self) -> set[str]:
        texts = [line.text for line in self.calls] + ([] if place_of(self.location) else self.location.split())
        return {text.partition("?")[0] for text in texts if "://" in text}

    @cached_property
    def inviter(self) -> str:
        return _first(organizer(copy.lines) for copy in self.copies if copy.lines["ATTENDEE"])

    @property
    def takes_time(self) -> bool:
        """Whether the event is marked busy. An all-day event must say so, since birthdays and holidays often don't."""
        transparency = status = ""
        for copy in self.copies:
            transparency = copy.lines.text("TRANSP")
            status = copy.lines.text("X-MICROSOFT-CDO-BUSYSTATUS")
            if transparency or status:
                break
        shown_as = (transparency or status).upper()
        if self.occurrence.dates and (not shown_as or status.upper() in ("FREE", "WORKINGELSEWHERE")):
            return False
        return shown_as not in ("TRANSPARENT", "FREE")

    def response(self, me: Collection[str]) -> Response | None:
        """The person's latest answer, unless the organiser has since asked again or moved the event."""
        found = [(copy, response) for copy in self.copies if (response := _response(copy.lines, me))]
        if found and found[0][1] == "declined" and self._has_moved_since(found[0][0]):
            return None
        current = [response for copy, response in found if copy.sequence >= found[0][0].sequence]
        answers = [response for response in current if response != "unanswered"]
        return next(iter(answers or current), None)

    def _has_moved_since(self, copy: Component) -> bool:
        newest = self.copies[0]
        if copy.sequence >= newest.sequence or copy.is_override != newest.is_override:
            return False
        return copy.start.wall_in(newest.zone) != newest.start.wall


@dataclass
class Appointment:
    entries: list[Versions]  # one for each UID

    @property
    def occurrence(self) -> Occurrence:
        return self.entries[0].occurrence

    @property
    def copies(self) -> list[Component]:
        return [copy for entry in self.entries for copy in entry.copies]

    @property
    def title(self) -> str:
        return self.entries[0].title

    @property
    def location(self) -> str:
        """The fullest name of the place, or else of the call."""
        return max((entry.location for entry in self.entries), key=lambda text: (bool(place_of(text)), len(text)))

    @property
    def notes(self) -> str:
        every = dict.fromkeys(notes for entry in self.entries for notes in entry.notes)
        distinct = [notes for notes in every if not any(notes in other for other in every if other != notes)]
        return "\n\n".join(distinct)[: limits.NOTES_CHARACTERS]

    @property
    def texts(self) -> Properties:
        """Each property from the first copy that has it, but the attachments of all."""
        if len(self.copies) == 1:
            return self.copies[0].texts
        lines = Properties(list)
        for copy in reversed(self.copies):
            lines |= {name: found for name, found in copy.texts.items() if found and name not in CALL_PROPERTIES}
        attachments = [line for copy in self.copies for line in copy.texts["ATTACH"]]
        lines["ATTACH"] = list({line.value.strip(): line for line in attachments}.values())
        declared = [line for entry in self.entries for line in entry.calls]
        # A link that was one copy's location would be lost where another copy names the room.
        as_locations = [Property("", each.location) for each in self.entries if each.call_links and not each.calls]
        lines["CONFERENCE"] = declared or as_locations
        return lines

    @property
    def takes_time(self) -> bool:
        return any(entry.takes_time for entry in self.entries)

    def response(self, me: Collection[str]) -> Response | None:
        given = {entry.response(me) for entry in self.entries} if me else set()
        return next((response for response in _STRONGEST_FIRST if response in given), None)


def appointments(occurrences: Iterable[Occurrence], sources: Sources) -> list[Appointment]:
    """Groups the occurrences that are the same appointment, and keeps their order."""
    found: list[Appointment] = []
    alike: dict[object, list[Appointment]] = defaultdict(list)
    for occurrence in occurrences:
        entry = Versions(occurrence, sources)
        namesakes = alike[occurrence.start, occurrence.end, occurrence.dates, title_key(entry.title)]
        for appointment in namesakes[: limits.NAMESAKES_COMPARED]:
            if all(_is_same_appointment(entry, other) for other in appointment.entries):
                appointment.entries.append(entry)
                break
        else:
            found.append(Appointment([entry]))
            namesakes.append(found[-1])
    return found


def _is_same_appointment(one: Versions, other: Versions) -> bool:
    """Whether two events with the same title and times are one. In doubt they aren't: merging can hide a conflict."""
    # Two events in one file are deliberate: a lesson for each child, or a double booking.
    if {copy.context.file for copy in one.copies} & {copy.context.file for copy in other.copies}:
        return False
    if is_placeholder(one.title) or (one.inviter and other.inviter and one.inviter != other.inviter):
        return False
    if one.call_links and other.call_links and one.call_links.isdisjoint(other.call_links):
        return False
    places = place_of(one.location), place_of(other.location)
    if all(places):
        return is_same_place(*places)
    return not is_generic(one.title) or bool(one.call_links & other.call_links)


def _response(lines: Properties, me: Collection[str]) -> Response | None:
    for guest in guests(lines):
        if guest.address in me:
            response = _RESPONSES.get(guest.status)
            return None if response == "unanswered" and organizer(lines) in me else response
    return None


def _notes(copy: Component) -> str:
    return plain_text(copy.texts.text("DESCRIPTION") or copy.texts.text("X-ALT-DESC"))


def _first(texts: Iterable[str]) -> str:
    return next(filter(None, texts), "")
