"""Reads Google Calendar. Google's own error texts are never passed on, as they can quote a request."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from http import HTTPStatus
from pathlib import Path
from typing import Any

import httplib2
import httpx
from google.auth.exceptions import RefreshError
from google.oauth2.credentials import Credentials
from google_auth_httplib2 import AuthorizedHttp
from googleapiclient.discovery import build
from googleapiclient.errors import HttpError

from nervous.plugins.calendar import limits, network
from nervous.plugins.calendar.accounts.google_events import as_icalendar
from nervous.plugins.calendar.accounts.google_mirror import Mirror
from nervous.plugins.calendar.accounts.google_setup import client_refused
from nervous.plugins.calendar.accounts.model import GoogleLogin, Listing, RemoteCalendar, calendar_gone, sign_in_again
from nervous.plugins.calendar.codes import CalendarCode
from nervous.plugins.calendar.ics.scan import check_size
from nervous.sdk.messages import msg
from nervous.sdk.refusal import Code, Refusal

_EVENTS_PER_PAGE = 2500
_RATE_LIMIT_REASONS = {"rateLimitExceeded", "userRateLimitExceeded", "quotaExceeded", "dailyLimitExceeded"}


class _Transport:
    """Replaces httplib2 in Google's client. httplib2 connects by host name, which a member's sandbox can't check."""

    def __init__(self, client: httpx.Client) -> None:
        self._client = client
        self._received = 0

    def request(
        self, uri: str, method: str = "GET", body: Any = None, headers: Mapping[str, str] | None = None, **_: object
    ) -> tuple[Any, bytes]:
        with self._client.stream(method, uri, content=body, headers=headers) as response:
            content = network.body_of(response)
        self._received += len(content)
        check_size(network.WHAT_CAME_BACK, self._received)
        return httplib2.Response({**response.headers, "status": response.status_code}), content


def list_calendars(login: GoogleLogin) -> Listing:
    with _service(login) as service:
        pages = _pages(service.calendarList(), minAccessRole="freeBusyReader", showHidden=True)
        entries = [entry for page in pages for entry in page.get("items", [])]
    entries.sort(key=lambda entry: not entry.get("primary"))
    if not entries or not entries[0].get("primary"):
        raise Refusal(
            CalendarCode.NO_CALENDARS,
            msg("This Google account has no calendar of its own."),
            msg("Sign in with another."),
        )
    named = [
        RemoteCalendar(each["id"], each.get("summaryOverride") or each.get("summary") or each["id"]) for each in entries
    ]
    return Listing(user=entries[0]["id"], calendars=named)


def fetch(login: GoogleLogin, calendar: str, version: str | None, cache: Path) -> network.Download:
    """Downloads a calendar's changes, and returns the whole calendar as iCalendar text.

    Repeating events are left unexpanded, as in a feed, so that a brief can be built for any day.
    """
    known = Mirror.load(cache)
    # A sync token can't be combined with a range of dates, and needs the same query as the read that gave it.
    query = {"calendarId": calendar, "maxResults": _EVENTS_PER_PAGE}
    with _service(login) as service:
        events = service.events()
        mirror = _with_changes(known, events, query) or Mirror().updated(list(_pages(events, **query)))
    if mirror != known:
        mirror.save(cache)
    # The mirror is ahead of the caller's version if the last read was not accepted.
    caller_has_known = version is not None and version == known.sync_token
    if caller_has_known and mirror == replace(known, sync_token=mirror.sync_token):
        return network.Download(None, mirror.sync_token)
    body = as_icalendar(list(mirror.events.values()), mirror.zone, mirror.access_role)
    return network.Download(body, mirror.sync_token)


def _with_changes(known: Mirror, events: Any, query: Mapping[str, object]) -> Mirror | None:
    """The mirror with Google's latest changes applied, or None if the whole calendar has to be downloaded."""
    if known.sync_token is None:
        return None
    try:
        mirror = known.updated(list(_pages(events, syncToken=known.sync_token, **query)))
    except HttpError as error:
        if error.status_code == HTTPStatus.GONE:  # the token has expired
            return None
        raise
    return None if mirror.is_doubtful_after(known) else mirror


def _pages(collection: Any, **query: object) -> Iterator[dict[str, Any]]:
    """Every page of a list request. Only a missing nextPageToken ends the list; a short or empty page doesn't."""
    request = collection.list(**query)
    while request is not None:
        page = request.execute(num_retries=limits.GOOGLE_RETRIES)
        if not isinstance(page, dict) or "kind" not in page:
            raise Refusal(
                Code.SERVER_ERROR, msg("What came back is not an answer from Google Calendar."), network.RETRY
            )
        yield page
        request = collection.list_next(request, page)


@contextmanager
def _service(login: GoogleLogin) -> Iterator[Any]:
    client = login.client
    credentials = Credentials(  # type: ignore[no-untyped-call]
        None, login.refresh_token, token_uri=client.token_url, client_id=client.id, client_secret=client.secret
    )
    try:
        with network.connection() as connection:
            http = AuthorizedHttp(credentials, _Transport(connection))
            options = {"api_endpoint": client.api_url}
            yield build("calendar", "v3", http=http, static_discovery=True, client_options=options)
    except RefreshError as error:
        raise _token_refused(error) from None
    except HttpError as error:
        raise _request_refused(error) from None


def _token_refused(error: RefreshError) -> Refusal:
    answer = error.args[-1]
    code = answer.get("error") if isinstance(answer, dict) else None
    if error.retryable or code is None:
        return Refusal(Code.SERVER_ERROR, msg("Google's sign-in service answered with an error."), network.RETRY)
    if code in ("invalid_client", "deleted_client"):
        return client_refused()
    return sign_in_again(msg("Google no longer accepts this sign-in."), "google")


def _request_refused(error: HttpError) -> Refusal:
    status = error.status_code
    text = error.content.decode(errors="replace")
    if status == HTTPStatus.TOO_MANY_REQUESTS or any(f'"{reason}"' in text for reason in _RATE_LIMIT_REASONS):
        return Refusal(
            CalendarCode.RATE_LIMITED, msg("Google is being asked too often, and wants a pause."), network.RETRY
        )
    if '"accessNotConfigured"' in text:
        cause = msg("The Google Calendar API is switched off in this server's Google Cloud project.")
        return Refusal(
            CalendarCode.GOOGLE_NOT_SET_UP, cause, msg("The administrator can enable it in the Google Cloud console.")
        )
    if status == HTTPStatus.UNAUTHORIZED or '"insufficientPermissions"' in text:
        return sign_in_again(msg("This sign-in no longer allows reading your calendars."), "google")
    if status == HTTPStatus.FORBIDDEN:
        return Refusal(
            CalendarCode.ACCESS_DENIED,
            msg("Google doesn't let this account read the calendar."),
            msg("Ask whoever owns it."),
        )
    return calendar_gone() if status == HTTPStatus.NOT_FOUND else network.server_error(status)
