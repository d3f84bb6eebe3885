"""Writes Google's events as iCalendar, so that one reader and one brief serve every source."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime
from typing import Any
from zoneinfo import ZoneInfo

Event = dict[str, Any]

_TEXTS = {"summary": "SUMMARY", "location": "LOCATION", "description": "DESCRIPTION"}
_ANSWERS = {"accepted": "ACCEPTED", "declined": "DECLINED", "tentative": "TENTATIVE"}
_ESCAPES = str.maketrans({"\\": "\\\\", ";": "\\;", ",": "\\,", "\n": "\\n", "\r": None})
_NOT_MEETINGS = ("focusTime", "outOfOffice")
_RECURRENCE = re.compile(r"(RRULE|EXRULE|RDATE|EXDATE)[;:]", re.IGNORECASE)


def as_icalendar(events: Sequence[Event], zone: str | None, access_role: str | None = None) -> bytes:
    # Google's own order can change while the calendar doesn't.
    in_order = sorted(events, key=lambda event: event["id"])
    # A cancelled instance may hold nothing but its series' id and its original start.
    cancelled = defaultdict(list)
    for event in in_order:
        if event.get("status") == "cancelled" and "recurringEventId" in event:
            cancelled[event["recurringEventId"]].append(event.get("originalStartTime", {}))
    lines = ["BEGIN:VCALENDAR", "VERSION:2.0"]
    if zone:
        lines.append(f"X-WR-TIMEZONE:{zone}")
    for event in in_order:
        # A working location says where one is that day, and is no appointment.
        if event.get("status") != "cancelled" and event.get("eventType") != "workingLocation":
            lines += ["BEGIN:VEVENT", *_identity(event), *_times(event, cancelled[event["id"]], zone)]
            lines += [*_texts(event, access_role), *_people(event), *_links(event), "END:VEVENT"]
    lines.append("END:VCALENDAR")
    return "".join(re.sub(r"[\r\n]", " ", line) + "\r\n" for line in lines).encode(errors="replace")


def _identity(event: Event) -> Iterator[str]:
    yield f"UID:{(event.get('iCalUID') or event['id']).translate(_ESCAPES)}"
    yield f"SEQUENCE:{event.get('sequence', 0)}"
    if "updated" in event:
        yield from _time("LAST-MODIFIED", {"dateTime": event["updated"]})


def _times(event: Event, cancelled: list[dict[str, str]], calendar_zone: str | None) -> Iterator[str]:
    start = event.get("start", {})
    rules = event.get("recurrence", [])
    # A series keeps its local time when the clocks change, so it needs its zone and not an offset.
    yield from _time("DTSTART", start, start.get("timeZone", calendar_zone) if rules else None)
    yield from _time("DTEND", event.get("end", {}))
    yield from _time("RECURRENCE-ID", event.get("originalStartTime", {}))
    yield from filter(_RECURRENCE.match, rules)
    for original in cancelled:
        yield from _time("EXDATE", original)
    is_a_meeting = event.get("eventType") not in _NOT_MEETINGS
    yield "TRANSP:OPAQUE" if is_a_meeting and event.get("transparency") != "transparent" else "TRANSP:TRANSPARENT"
    if not is_a_meeting:
        yield "X-NERVOUS-NOT-A-MEETING:TRUE"
    if event.get("eventType") == "outOfOffice":
        yield "X-NERVOUS-OUT-OF-OFFICE:TRUE"


def _time(name: str, when: dict[str, str], zone: str | None = None) -> Iterator[str]:
    """A date or time property. A value that can't be converted is marked unreadable, so that the brief warns of it."""
    if not when:
        return
    try:
        written = _written_time(when, zone)
    except (KeyError, ValueError, OverflowError):
        written = f":unreadable {when.get('dateTime') or when.get('date')}"
    yield name + written


def _written_time(when: dict[str, str], zone: str | None) -> str:
    """The parameters and value of a date or time property."""
    if "date" in when:
        return f";VALUE=DATE:{date.fromisoformat(when['date']).isoformat().replace('-', '')}"
    moment = datetime.fromisoformat(when["dateTime"])
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=ZoneInfo(when["timeZone"]))
    if zone:
        return f";TZID={zone}:{moment.astimezone(ZoneInfo(zone)):%Y%m%dT%H%M%S}"
    return f":{moment.astimezone(UTC):%Y%m%dT%H%M%S}Z"


def _texts(event: Event, access_role: str | None) -> Iterator[str]:
    # Google leaves the title out of what the account may see only as a busy time.
    if access_role == "freeBusyReader" or event.get("visibility") == "private":
        event = {"summary": "Busy"} | event
    yield from (f"{name}:{event[key].translate(_ESCAPES)}" for key, name in _TEXTS.items() if event.get(key))
    if event.get("visibility") in ("private", "confidential"):
        yield "CLASS:PRIVATE"


def _people(event: Event) -> Iterator[str]:
    """The organizer and the attendees, by email address.

    Google's `self` flag is ignored. It marks the calendar's owner, who on a shared calendar is somebody else.
    """
    if organizer := event.get("organizer", {}).get("email"):
        yield f"ORGANIZER:mailto:{organizer}"
    for attendee in event.get("attendees", []):
        if "email" in attendee:
            answer = _ANSWERS.get(attendee.get("responseStatus"), "NEEDS-ACTION")
            yield f"ATTENDEE;PARTSTAT={answer}:mailto:{attendee['email']}"


def _links(event: Event) -> Iterator[str]:
    entries = event.get("conferenceData", {}).get("entryPoints", [])
    calls = [entry.get("uri") for entry in entries if entry.get("entryPointType") == "video"]
    for call in filter(None, calls or [event.get("hangoutLink")]):
        yield f"X-GOOGLE-CONFERENCE:{call.translate(_ESCAPES)}"
    for attachment in event.get("attachments", []):
        title = attachment.get("title", "").replace('"', "'")
        yield f'ATTACH;FILENAME="{title}":{attachment.get("fileUrl", "")}'
