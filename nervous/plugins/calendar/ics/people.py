"""Who is invited to an event, and what each has answered."""

from collections.abc import Iterator
from typing import NamedTuple

from nervous.plugins.calendar.ics.lines import Properties, Property


class Guest(NamedTuple):
    address: str
    status: str  # PARTSTAT
    is_room: bool


def plain_address(text: str) -> str:
    return text.strip().lower().removeprefix("mailto:").strip()


def organizer(lines: Properties) -> str:
    line = lines.one("ORGANIZER")
    return _addresses(line)[0] if line else ""


def guests(lines: Properties) -> Iterator[Guest]:
    """The attendees. A guest with two addresses is listed once for each."""
    for line in lines["ATTENDEE"]:
        parameters = line.parameters
        status = parameters.get("PARTSTAT", "NEEDS-ACTION").upper()
        is_room = parameters.get("CUTYPE", "").upper() in ("ROOM", "RESOURCE")
        yield from (Guest(address, status, is_room) for address in _addresses(line))


def _addresses(line: Property) -> list[str]:
    """A person's email addresses. iCloud puts an opaque id into the value, and the address into a parameter."""
    both = [plain_address(line.value), plain_address(line.parameters.get("EMAIL", ""))]
    return [address for address in dict.fromkeys(both) if "@" in address] or both[:1]
