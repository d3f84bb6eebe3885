"""Sends a request to Google or to a CalDAV server, whichever the login is for.

These functions run in a subprocess, so the daemon never loads the client libraries.
"""

from pathlib import Path

from nervous.plugins.calendar.accounts.model import GoogleLogin, Listing, Login
from nervous.plugins.calendar.network import Download


def list_calendars(login: Login) -> Listing:
    if isinstance(login, GoogleLogin):
        from nervous.plugins.calendar.accounts import google_api  # slow to load

        return google_api.list_calendars(login)
    from nervous.plugins.calendar.accounts import dav  # slow to load

    return dav.list_calendars(login)


def fetch(login: Login, calendar: str, version: str | None, cache: Path) -> Download:
    """Downloads one calendar. `cache` is that calendar's own folder, which is erased with it."""
    if isinstance(login, GoogleLogin):
        from nervous.plugins.calendar.accounts import google_api  # slow to load

        return google_api.fetch(login, calendar, version, cache)
    from nervous.plugins.calendar.accounts import dav  # slow to load

    return dav.fetch(login, calendar, version)
