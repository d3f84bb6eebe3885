"""Downloads a calendar feed, using only GET. The address is a secret, so no message here may quote it."""

import re
from http import HTTPStatus
from typing import TYPE_CHECKING
from urllib.parse import quote, urljoin, urlsplit

from nervous.plugins.calendar import limits
from nervous.plugins.calendar.cache import CopyState
from nervous.plugins.calendar.codes import CalendarCode
from nervous.plugins.calendar.network import LOOPBACK, Download, body_of, connection, is_secure, server_error
from nervous.sdk.messages import msg
from nervous.sdk.refusal import Code, Refusal

if TYPE_CHECKING:
    import httpx

_PROVIDERS = {
    "google.com": "Google Calendar",
    "icloud.com": "iCloud",
    "office365.com": "Outlook",
    "live.com": "Outlook",
}
# Microsoft 365 sends any client that doesn't look like a browser to an error page.
_USER_AGENT = "Mozilla/5.0 (Linux) Chrome/139"
_LOOKS_RANDOM = re.compile(r"(?=.*\d)[\w-]{12,}")
_COPY_AGAIN = msg("Copy the calendar's iCal address again, and add that. If the old one is listed, remove it.")


def is_address(text: str) -> bool:
    return bool(re.match(r"[a-z][a-z0-9+.-]+://", text, re.IGNORECASE))


def checked_address(text: str) -> str:
    address = re.sub(r"^webcals?://", "https://", text, flags=re.IGNORECASE)
    if is_secure(address):
        return address
    raise Refusal(
        Code.BAD_ADDRESS,
        msg(
            "A calendar's address must begin with https:// or webcal://. Plain http "
            "would show your events to the network."
        ),
        msg("Copy the whole address again; if it begins with http://, try https://."),
    )


def provider(address: str) -> str:
    host = f".{urlsplit(address).hostname}"
    return next((name for domain, name in _PROVIDERS.items() if host.endswith(f".{domain}")), "Online calendar")


def without_address(data: bytes, address: str) -> bytes:
    """Removes the feed's secret address from its content, so that it reaches neither the cache nor a page."""
    parts = urlsplit(address)
    rest = parts.path + (f"?{parts.query}" if parts.query else "")
    whole = [f"{parts.netloc.rpartition('@')[2]}{rest}"] if rest[1:] else []
    # Only random-looking parts are removed singly. Google's addresses also hold an email address, which is needed.
    steps = [step.removesuffix(".ics") for step in re.split(r"[/?&=]", rest)]
    keys = [step for step in steps if _LOOKS_RANDOM.fullmatch(step)]
    for secret in [*whole, *(quote(each, safe="") for each in whole), *keys]:
        data = data.replace(secret.encode(), b"(hidden)")
    return data


def fetch(address: str, known: CopyState) -> Download:
    conditions = {"If-None-Match": known.version, "If-Modified-Since": known.last_modified}
    headers = {name: value for name, value in conditions.items() if value and value.isascii()}
    with connection(headers | {"Accept": "text/calendar, */*;q=0.5", "User-Agent": _USER_AGENT}) as client:
        for _ in range(limits.FEED_REDIRECTS + 1):
            with client.stream("GET", address) as response:
                if not response.has_redirect_location:
                    return _download_from(response, known)
                address = _redirected(address, response.headers["location"])
    raise Refusal(CalendarCode.BAD_REDIRECT, msg("The address keeps sending us on to other addresses."), _COPY_AGAIN)


def _download_from(response: "httpx.Response", known: CopyState) -> Download:
    status = response.status_code
    if status == HTTPStatus.NOT_MODIFIED and (known.version or known.last_modified):
        return Download(None, known.version, known.last_modified)
    if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        raise Refusal(
            CalendarCode.ACCESS_DENIED,
            msg("The calendar's server wants a sign-in (HTTP {status}).", status=status),
            _COPY_AGAIN,
        )
    if status in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
        cause = msg(
            "There is no calendar at this address (HTTP {status}); it may have been reset or unpublished.",
            status=status,
        )
        raise Refusal(CalendarCode.FEED_GONE, cause, _COPY_AGAIN)
    if status != HTTPStatus.OK:
        raise server_error(status)
    return Download(body_of(response), response.headers.get("etag"), response.headers.get("last-modified"))


def _redirected(address: str, location: str) -> str:
    target = urljoin(address, re.sub(r"^webcals?://", "https://", location))
    old, new = urlsplit(address), urlsplit(target)
    leads_inside = new.hostname in LOOPBACK and old.hostname not in LOOPBACK
    stays_on_loopback = new.scheme == old.scheme and new.hostname in LOOPBACK
    if leads_inside or not (new.scheme == "https" or stays_on_loopback):
        raise Refusal(
            CalendarCode.BAD_REDIRECT, msg("The address sends us on to one that is not safe to follow."), _COPY_AGAIN
        )
    return target
