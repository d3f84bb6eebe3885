"""Sends PROPFIND and REPORT to one CalDAV server, and reads the multistatus answers (RFC 4918).

A server behind a proxy often doesn't know its public address. Its redirects and hrefs then name http://, an inner
host or an inner port, or lack the proxy's subfolder. So only their paths are used, on the server that the person
named. The exception is iCloud, which keeps each account on a host of its own.
"""

from dataclasses import dataclass
from http import HTTPStatus
from typing import Literal
from urllib.parse import unquote, urljoin, urlsplit
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import httpx

from nervous.plugins.calendar import limits, network
from nervous.plugins.calendar.accounts.model import DavLogin, sign_in_again
from nervous.plugins.calendar.codes import CalendarCode
from nervous.sdk.messages import msg
from nervous.sdk.refusal import Refusal

Method = Literal["PROPFIND", "REPORT"]

_ICLOUD_DOMAINS = (".icloud.com", ".icloud.com.cn")
# XML forbids these, but servers pass them on from pasted notes.
_CONTROL_CHARACTERS = bytes(code for code in range(32) if code not in b"\t\n\r")


class NotDav(Exception):
    """The server's answer at this address is not WebDAV."""

    def __init__(self, status: int) -> None:
        self.status = status


@dataclass(frozen=True)
class Resource:
    """One response in a multistatus. `properties` has those that the server found, by their qualified names."""

    href: str
    status: int | None
    properties: dict[str, Element]

    def text(self, name: str) -> str:
        return (self.properties[name].text or "").strip() if name in self.properties else ""

    def within(self, name: str, tag: str) -> list[Element]:
        return self.properties[name].findall(tag) if name in self.properties else []

    def hrefs(self, name: str) -> list[str]:
        return [each.text.strip() for each in self.within(name, "{DAV:}href") if each.text]


@dataclass(frozen=True)
class Multistatus:
    url: str  # after any redirects
    resources: list[Resource]


def may_have_password(server: str, url: str) -> bool:
    """Whether the password for `server` may be sent to `url`: the same origin, or another host of iCloud's."""
    named, wanted = httpx.URL(server), httpx.URL(url)
    is_same = (named.scheme, named.host, named.port) == (wanted.scheme, wanted.host, wanted.port)
    return is_same or (_is_icloud(named) and _is_icloud(wanted))


def path_of(url: str) -> str:
    """A URL's path, normalized for comparing. Servers differ in percent-encoding and in the final slash."""
    return unquote(urlsplit(url).path).rstrip("/")


class Session:
    def __init__(self, client: httpx.Client, login: DavLogin) -> None:
        self._client = client
        self._login = login
        self._auth: httpx.Auth = httpx.BasicAuth(login.user, login.password)

    def ask(self, method: Method, url: str, body: str, depth: int) -> Multistatus:
        was_sent_elsewhere = False
        for _ in range(limits.FEED_REDIRECTS + 1):
            response, content = self._send(method, url, body, depth)
            if not response.has_redirect_location:
                if was_sent_elsewhere and response.status_code != HTTPStatus.MULTI_STATUS:
                    raise _sent_elsewhere()
                return Multistatus(url, _resources(response.status_code, content))
            target = urljoin(url, response.headers["location"])
            url = self.resolve(url, target)
            was_sent_elsewhere |= urlsplit(url).hostname != urlsplit(target).hostname
        raise _sent_elsewhere()

    def resolve(self, base: str, href: str, subfolder: str = "") -> str:
        """The URL to request for an href or a redirect. It is always on a host that may be sent the password."""
        target = urlsplit(urljoin(base, href))
        if href.startswith("/") or "://" in href:  # a relative one has the subfolder from `base`
            target = target._replace(path=subfolder + target.path)
        if not may_have_password(self._login.server, target.geturl()):
            named = urlsplit(self._login.server)
            target = target._replace(scheme=named.scheme, netloc=named.netloc)
        return target.geturl()

    def _send(self, method: Method, url: str, body: str, depth: int) -> tuple[httpx.Response, bytes]:
        if not may_have_password(self._login.server, url):
            raise _sent_elsewhere()
        headers = {"Depth": str(depth), "Content-Type": "application/xml; charset=utf-8"}
        with self._client.stream(method, url, content=body, headers=headers, auth=self._auth) as response:
            content = network.body_of(response)
        if response.status_code != HTTPStatus.UNAUTHORIZED:
            return response, content
        challenges = response.headers.get_list("www-authenticate")
        if isinstance(self._auth, httpx.BasicAuth) and any(each.lower().startswith("digest") for each in challenges):
            self._auth = httpx.DigestAuth(self._login.user, self._login.password)
            return self._send(method, url, body, depth)
        raise sign_in_again(msg("The server doesn't accept this user name and password."), "caldav")


def _is_icloud(url: httpx.URL) -> bool:
    return url.scheme == "https" and url.port is None and url.host.endswith(_ICLOUD_DOMAINS)


def _sent_elsewhere() -> Refusal:
    cause = msg("The server sends us on to another address, which is not given your password.")
    return Refusal(
        CalendarCode.BAD_REDIRECT, cause, msg("Sign in with the CalDAV address from your provider's settings.")
    )


def _resources(status: int, content: bytes) -> list[Resource]:
    if status == HTTPStatus.FORBIDDEN:
        remedy = msg("Check that the app password is allowed to read calendars.")
        raise Refusal(
            CalendarCode.ACCESS_DENIED, msg("The server doesn't let this account read there (HTTP 403)."), remedy
        )
    if status == HTTPStatus.TOO_MANY_REQUESTS or status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        raise network.server_error(status)
    try:
        root = ElementTree.fromstring(content.translate(None, _CONTROL_CHARACTERS).strip())
    except (ElementTree.ParseError, LookupError, ValueError):  # the last two are for an unknown encoding
        raise NotDav(status) from None
    if status != HTTPStatus.MULTI_STATUS or root.tag != "{DAV:}multistatus":
        raise NotDav(status)
    return [_resource(each) for each in root.findall("{DAV:}response")]


def _resource(response: Element) -> Resource:
    found = [each for each in response.findall("{DAV:}propstat") if _status(each) in (HTTPStatus.OK, None)]
    properties = {element.tag: element for each in found for element in each.findall("{DAV:}prop/*")}
    return Resource(response.findtext("{DAV:}href", "").strip(), _status(response), properties)


def _status(element: Element) -> int | None:
    """The code in a status line such as "HTTP/1.1 404 Not Found"."""
    words = element.findtext("{DAV:}status", "").split()
    return next((int(word) for word in words if word.isdecimal()), None)
