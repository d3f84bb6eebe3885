"""The preparation list. Every line is drawn from an event; nothing is invented."""

from collections.abc import Iterator
from itertools import chain
from pathlib import PurePosixPath
from urllib.parse import unquote

from nervous.plugins.calendar.brief.links import CALL_PROPERTIES, WEB_ADDRESS, join_links
from nervous.plugins.calendar.brief.model import Event, Preparation
from nervous.plugins.calendar.brief.notes import plain_text
from nervous.plugins.calendar.brief.requests import requests_in
from nervous.plugins.calendar.brief.titles import request_in_title
from nervous.plugins.calendar.ics.lines import Properties, Property
from nervous.sdk.messages import msg

_LINES_PER_EVENT = 20
_LONGEST_FILE_NAME = 200


def preparations(number: int, event: Event, texts: Properties) -> Iterator[Preparation]:
    if event.response == "declined" or texts["X-NERVOUS-NOT-A-MEETING"]:
        return
    if event.response == "unanswered":
        yield Preparation("invitation", msg("Answer the invitation"), number)
    for request in requests_of(event.title, event.location, event.notes):
        yield Preparation("note", request, number)
    for attachment in texts["ATTACH"][:_LINES_PER_EVENT]:
        address = WEB_ADDRESS.match(attachment.value.strip())
        name = _file_name(attachment)[:_LONGEST_FILE_NAME]
        text = msg("Look at {file}", file=name) if name else msg("Look at the attachment")
        yield Preparation("attachment", text, number, address[0] if address else None)
    declared = [line.text for name in CALL_PROPERTIES for line in texts[name]]
    for link in join_links(declared, event.location, f"{texts.text('URL')}\n{event.notes}"):
        yield Preparation("link", msg("Join on {service}", service=link.service), number, link.url)


def requests_of(title: str, location: str, notes: str) -> list[str]:
    """The requests in an event's title, location and notes. `notes` must be plain text."""
    found: dict[str, None] = {}
    for request in chain([request_in_title(plain_text(title)), request_in_title(location)], requests_in(notes)):
        if request:
            found[request] = None
        if len(found) == _LINES_PER_EVENT:
            break
    return list(found)


def _file_name(attachment: Property) -> str:
    parameters = attachment.parameters
    for key in ("FILENAME", "X-FILENAME", "X-APPLE-FILENAME", "X-LABEL"):
        if name := parameters.get(key):
            return name
    address = WEB_ADDRESS.match(attachment.value.strip())
    after_host = address[2] if address and address[2] else ""
    path = PurePosixPath(unquote(after_host.partition("?")[0]))
    return path.name if path.suffix else ""
