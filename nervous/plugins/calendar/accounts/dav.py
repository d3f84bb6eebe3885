"""Finds a CalDAV account's calendars (RFC 6764, RFC 4791) and reads their events."""

import re
from http import HTTPStatus
from urllib.parse import quote, urljoin, urlsplit

from nervous.plugins.calendar import network
from nervous.plugins.calendar.accounts.dav_session import Multistatus, NotDav, Resource, Session, path_of
from nervous.plugins.calendar.accounts.model import DavLogin, Listing, RemoteCalendar, calendar_gone
from nervous.plugins.calendar.codes import CalendarCode
from nervous.sdk.messages import msg
from nervous.sdk.refusal import Code, Refusal

_CALDAV = "{urn:ietf:params:xml:ns:caldav}"
_PRINCIPAL = "{DAV:}current-user-principal"
_HOME = _CALDAV + "calendar-home-set"
_KIND = "{DAV:}resourcetype"
_NAME = "{DAV:}displayname"
_COMPONENTS = _CALDAV + "supported-calendar-component-set"
_VERSION = "{http://calendarserver.org/ns/}getctag"
_DATA = _CALDAV + "calendar-data"
_ASK_EVENTS = """<calendar-query xmlns="urn:ietf:params:xml:ns:caldav" xmlns:D="DAV:">
  <D:prop><D:getetag/><calendar-data/></D:prop>
  <filter><comp-filter name="VCALENDAR"><comp-filter name="VEVENT"/></comp-filter></filter>
</calendar-query>"""
_EMPTY_CALENDAR = "BEGIN:VCALENDAR\r\nVERSION:2.0\r\nEND:VCALENDAR"
_WELL_KNOWN = "/.well-known/caldav"
_NEXTCLOUD_DAV = "/remote.php/dav/"
# What follows Nextcloud's own folder in an address that was copied from a browser.
_NEXTCLOUD_PAGE = re.compile(r"/(index\.php|remote\.php|apps|login|settings)(/.*)?$")


def list_calendars(login: DavLogin) -> Listing:
    refusals = []
    with network.connection() as connection:
        session = Session(connection, login)
        for url in _starting_points(login.server):
            try:
                if found := _calendars(session, url):
                    return Listing(login.user, found)
            except NotDav:
                continue
            except Refusal as refusal:
                # More tries with a wrong password could lock the account.
                if refusal.code == CalendarCode.SIGN_IN_AGAIN:
                    raise
                if url == login.server or not url.endswith(_NEXTCLOUD_DAV):  # a failed guess is not worth reporting
                    refusals.append(refusal)
    if refusals:
        raise refusals[-1]
    remedy = msg("Check the CalDAV address in your provider's settings, and that the account has a calendar.")
    raise Refusal(CalendarCode.NO_CALENDARS, msg("No calendar was found at that address."), remedy)


def fetch(login: DavLogin, calendar: str, version: str | None) -> network.Download:
    with network.connection() as connection:
        session = Session(connection, login)
        try:
            # The version is fetched before the events, so that the next read notices a change made during this one.
            described = _propfind(session, calendar, _VERSION).resources
            current = described[0].text(_VERSION) if described else ""
            if current and current == version:
                return network.Download(None, version)
            found = session.ask("REPORT", calendar, _ASK_EVENTS, depth=1).resources
        except NotDav as answer:
            if answer.status in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
                raise calendar_gone() from None
            raise Refusal(Code.SERVER_ERROR, msg("The server's answer is not a calendar's."), network.RETRY) from None
    # iCloud lists the collection itself too.
    own_paths = {path_of(calendar), *(path_of(each.href) for each in described[:1])}
    events = [each for each in found if path_of(each.href) not in own_paths]
    is_truncated = any(each.status == HTTPStatus.INSUFFICIENT_STORAGE for each in found)
    # Status 404 marks an event that was deleted while the server answered.
    lacks_an_event = any(not each.text(_DATA) and each.status != HTTPStatus.NOT_FOUND for each in events)
    if is_truncated or lacks_an_event:
        raise Refusal(
            CalendarCode.CUT_OFF, msg("The calendar's server left some events out of its answer."), network.RETRY
        )
    texts = sorted(filter(None, (each.text(_DATA) for each in events)))
    return network.Download("\r\n".join([_EMPTY_CALENDAR, *texts, ""]).encode(), current or None)


def _starting_points(server: str) -> list[str]:
    """The addresses at which to look for the account, in order: the one that was typed, then the usual ones."""
    folder = _NEXTCLOUD_PAGE.sub("", urlsplit(server).path).rstrip("/")
    well_known = urljoin(server, _WELL_KNOWN)
    nextcloud = urljoin(server, folder + _NEXTCLOUD_DAV)
    # If the server is in a subfolder, the host's well-known path may belong to another program.
    guesses = [nextcloud, well_known] if folder else [well_known, nextcloud]
    return list(dict.fromkeys([server, *guesses]))


def _calendars(session: Session, url: str) -> list[RemoteCalendar]:
    """Follows `url` to the user's principal, the principal to its calendar homes, and lists their calendars."""
    start = _propfind(session, url, _PRINCIPAL)
    subfolder = _hidden_subfolder(start)

    def links(answer: Multistatus, name: str) -> list[str]:
        hrefs = [href for each in answer.resources for href in each.hrefs(name)]
        return [session.resolve(answer.url, href, subfolder) for href in hrefs] or [answer.url]

    principal = _propfind(session, links(start, _PRINCIPAL)[0], _HOME)
    found = []
    for home in links(principal, _HOME):
        listing = _propfind(session, home, _KIND, _NAME, _COMPONENTS, depth=1)
        for each in filter(_holds_events, listing.resources):
            name = each.text(_NAME) or path_of(each.href).rpartition("/")[2] or "Calendar"
            found.append(RemoteCalendar(session.resolve(listing.url, each.href, subfolder), name))
    return sorted(found, key=lambda each: each.name.casefold())


def _hidden_subfolder(answer: Multistatus) -> str:
    """The prefix that a proxy strips from request paths, or "".

    It is detected when the server reports a shorter path for a resource than the one that was requested.
    """
    ours = path_of(answer.url)
    theirs = path_of(urljoin(answer.url, answer.resources[0].href)) if answer.resources else ours
    return quote(ours.removesuffix(theirs)) if ours.endswith(theirs) and ours != _WELL_KNOWN else ""


def _holds_events(resource: Resource) -> bool:
    """Whether a resource is a calendar of events, and not a list of reminders.

    A calendar that names no component types accepts all of them.
    """
    components = [each.get("name") for each in resource.within(_COMPONENTS, _CALDAV + "comp")]
    return bool(resource.within(_KIND, _CALDAV + "calendar")) and (not components or "VEVENT" in components)


def _propfind(session: Session, url: str, *names: str, depth: int = 0) -> Multistatus:
    qualified = (name.removeprefix("{").split("}") for name in names)
    wanted = "".join(f'<{tag} xmlns="{namespace}"/>' for namespace, tag in qualified)
    return session.ask("PROPFIND", url, f'<propfind xmlns="DAV:"><prop>{wanted}</prop></propfind>', depth)
