"""Works out which guest of an invitation is the person, when they have given no email address.

A calendar often shows who owns it. But the owner may be a partner, and the person may attend what the partner declined.
So the owner is assumed to be the person only where that can't hide a conflict. Otherwise the brief asks.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice

from nervous.plugins.calendar import limits
from nervous.plugins.calendar.brief.merging import Appointment, Sources, calendar_of
from nervous.plugins.calendar.ics.lines import Properties, parse_properties
from nervous.plugins.calendar.ics.people import guests, organizer, plain_address
from nervous.plugins.calendar.ics.scan import CalendarFile

# Google also gives addresses to shared calendars, rooms and lists of holidays.
_PERSONAL_ADDRESS = re.compile(r"[\w.+'-]{1,64}@(?![\w.]*calendar\.google\.com)[\w-]{1,63}(?:\.[\w-]{1,63}){1,5}")
_ORGANIZER_LINE = re.compile(rb"\nORGANIZER[;:]", re.IGNORECASE)
_TIMED_START = re.compile(rb"\nDTSTART[^\n]*\dT\d", re.IGNORECASE)
_FEWEST_ORGANIZERS = 2
_MOST_CANDIDATES = 5


class Identity:
    def __init__(self, given: Collection[str], signed_in_as: Iterable[str], sources: Sources) -> None:
        """`signed_in_as` holds the accounts' user names. Each is the person's address, but they may have others."""
        self._has_given_addresses = bool(given)
        self._certain = {plain_address(address) for address in (*given, *signed_in_as)}
        self._sources = sources

    def addresses_for(self, appointment: Appointment) -> Collection[str]:
        """The addresses that count as the person's in this appointment."""
        if self._is_identified(appointment) or not self._is_owner_the_person(appointment):
            return self._certain
        return self._known_owners

    def candidates(self, busy: Iterable[Appointment]) -> list[str]:
        """Addresses to ask the person about: guests who declined a busy appointment, then the calendars' owners."""
        unsure = [each for each in busy if not self._is_identified(each) and not self._is_owner_the_person(each)]
        declined = dict.fromkeys(address for each in unsure for address in _declined_by(each))
        if not declined:
            return []
        likeliest_first = sorted(declined, key=lambda address: address not in self._known_owners)
        return list(dict.fromkeys([*likeliest_first, *sorted(self._known_owners)]))[:_MOST_CANDIDATES]

    def _is_identified(self, appointment: Appointment) -> bool:
        """Whether no guess is needed: the person gave an address, there are no guests, or one is known to be them."""
        if self._has_given_addresses or not any(copy.lines["ATTENDEE"] for copy in appointment.copies):
            return True
        return any(self._certain & _people(copy.lines) for copy in appointment.copies)

    def _is_owner_the_person(self, appointment: Appointment) -> bool:
        return len(self._known_owners) == 1 and (self._all_owners_are_known or self._is_only_the_owners(appointment))

    @cached_property
    def _owners(self) -> dict[CalendarFile, str | None]:
        """Each file's owner, or None if unknown. Calendars that can't be personal, such as holidays, are left out."""
        calendars = defaultdict(list)
        for file in self._sources:
            calendars[calendar_of(file, self._sources)].append(file)
        owners: dict[CalendarFile, str | None] = {}
        for files in calendars.values():
            owner = _named_owner(files[0]) or _guest_of_every_invitation(files)
            if owner or any(map(_has_timed_events, files)):
                owners |= dict.fromkeys(files, owner)
        return owners

    @cached_property
    def _known_owners(self) -> set[str]:
        return set(filter(None, self._owners.values()))

    @cached_property
    def _all_owners_are_known(self) -> bool:
        """Whether every calendar that could be the person's own has a known owner."""
        return all(self._owners.values())

    def _is_only_the_owners(self, appointment: Appointment) -> bool:
        """Whether the owner is the appointment's only guest, and no calendar of unknown owner holds it."""
        return all(
            self._owners.get(copy.context.file) and _people(copy.lines) - {organizer(copy.lines)} <= self._known_owners
            for copy in appointment.copies
        )


def _named_owner(file: CalendarFile) -> str | None:
    """The owner that the file itself names. Google uses the address as the calendar's name; Outlook has X-OWNER."""
    header = parse_properties(file.scopes[0].header.decode("latin-1"))
    names = map(plain_address, (file.owner, file.title, header.text("X-OWNER")))
    return next(filter(_PERSONAL_ADDRESS.fullmatch, names), None)


def _guest_of_every_invitation(files: Sequence[CalendarFile]) -> str | None:
    """The one person who is on every invitation, if those come from at least two other organizers."""
    organizers: set[str] = set()
    on_all: set[str] | None = None
    for lines in islice(_invitations(files), limits.INVITATIONS_COMPARED):
        organizers.add(organizer(lines))
        people = _people(lines)
        on_all = people if on_all is None else on_all & people
        if not on_all:
            return None
    if on_all is None or len(on_all) > 1 or len(organizers - on_all) < _FEWEST_ORGANIZERS:
        return None
    return next(filter(_PERSONAL_ADDRESS.fullmatch, on_all), None)


def _invitations(files: Sequence[CalendarFile]) -> Iterator[Properties]:
    for file in files:
        for entry in file.entries if _ORGANIZER_LINE.search(file.data) else ():
            if b"\nATTENDEE" in (block := file.block(entry)).upper():
                lines = parse_properties(block.decode("latin-1"))
                if lines["ATTENDEE"] and organizer(lines):
                    yield lines


def _people(lines: Properties) -> set[str]:
    return {organizer(lines), *(guest.address for guest in guests(lines) if not guest.is_room)}


def _has_timed_events(file: CalendarFile) -> bool:
    return any(_TIMED_START.search(file.block(entry)) for entry in file.entries)


def _declined_by(appointment: Appointment) -> Iterator[str]:
    for copy in appointment.copies:
        for guest in guests(copy.lines):
            has_declined = guest.status in ("DECLINED", "DELEGATED")
            if has_declined and not guest.is_room and _PERSONAL_ADDRESS.fullmatch(guest.address):
                yield guest.address
