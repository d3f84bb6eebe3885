"""The preparation list. Every line is drawn from an event; nothing is invented."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from urllib.parse import unquote

from nervous.plugins.calendar.brief.model import Event, Preparation
from nervous.plugins.calendar.brief.notes import requests_in
from nervous.plugins.calendar.ics.lines import Properties, Property

# The host may hold no "@" or backslash, which would make a link go elsewhere than it seems to.
_WEB_ADDRESS = re.compile(r"""https?://([\w.-]++)(?::\d++)?(?![@\\:])([/?][^\s<>"'\\]*+)?""", re.IGNORECASE | re.ASCII)
_WRAPPED_LINK = re.compile(r"https://\w++\.safelinks\.protection\.outlook\.com/[^\s?]*+\?url=([^\s&]++)")
_MEETING_SERVICES = {
    "meet.google.com": ("Google Meet", r"/\w"),
    "zoom.us": ("Zoom", r"/(?:j|my|s|w)/"),
    "zoom.com": ("Zoom", r"/(?:j|my|s|w)/"),
    "teams.microsoft.com": ("Teams", r"/(?:l/meetup-join|meet)/"),
    "teams.microsoft.us": ("Teams", r"/(?:l/meetup-join|meet)/"),
    "teams.live.com": ("Teams", r"/meet/"),
    "webex.com": ("Webex", r"/(?:meet/|join/|.*j\.php)"),
    "meet.jit.si": ("Jitsi", r"/\w"),
    "whereby.com": ("Whereby", r"/\w"),
    "facetime.apple.com": ("FaceTime", r"/join"),
    "meet.goto.com": ("GoTo Meeting", r"/\w"),
    "meeting.tencent.com": ("Tencent Meeting", r"/\w"),
    "vc.feishu.cn": ("Feishu", r"/j/"),
}
_MEETING_PROPERTIES = ("CONFERENCE", "X-GOOGLE-CONFERENCE", "X-MICROSOFT-SKYPETEAMSMEETINGURL")
_LINES_PER_EVENT = 20
_LONGEST_FILE_NAME = 200


def preparations(number: int, event: Event, texts: Properties) -> Iterator[Preparation]:
    if event.response == "declined" or texts["X-NERVOUS-NOT-A-MEETING"]:
        return
    if event.response == "unanswered":
        yield Preparation("invitation", "Answer the invitation", number)
    for request in requests_in(event.notes)[:_LINES_PER_EVENT]:
        yield Preparation("note", request, number)
    for attachment in texts["ATTACH"][:_LINES_PER_EVENT]:
        address = _WEB_ADDRESS.match(attachment.value.strip())
        name = _file_name(attachment)[:_LONGEST_FILE_NAME]
        yield Preparation("attachment", f"Look at {name}", number, address[0] if address else None)
    if meeting := next(_meeting_links(event, texts), None):
        service, link = meeting
        yield Preparation("link", f"Join on {service}", number, link.rstrip(".,;)]"))


def _file_name(attachment: Property) -> str:
    parameters = attachment.parameters
    for key in ("FILENAME", "X-FILENAME", "X-APPLE-FILENAME", "X-LABEL"):
        if name := parameters.get(key):
            return name
    address = _WEB_ADDRESS.match(attachment.value.strip())
    after_host = address[2] if address and address[2] else ""
    path = PurePosixPath(unquote(after_host.partition("?")[0]))
    return path.name if path.suffix else "the attachment"


def _meeting_links(event: Event, texts: Properties) -> Iterator[tuple[str, str]]:
    """The service's name and the address, best first."""
    declared = [line.text for name in _MEETING_PROPERTIES for line in texts[name]]
    everything = " ".join([*declared, event.location, texts.text("URL"), event.notes])
    for address in _WEB_ADDRESS.finditer(_WRAPPED_LINK.sub(lambda link: f"{unquote(link[1])} ", everything)):
        host = address[1].lower()
        for domain, (service, path) in _MEETING_SERVICES.items():
            if f".{host}".endswith(f".{domain}") and re.match(path, address[2] or ""):
                yield service, address[0]
    for text in [*declared, event.location]:
        if whole := _WEB_ADDRESS.fullmatch(text):
            yield whole[1], text
