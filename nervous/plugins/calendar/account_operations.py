"""The operations that sign in to an account and choose which of its calendars are read."""

from dataclasses import dataclass
from urllib.parse import urlsplit

from pydantic import Field

from nervous.plugins.calendar import briefs, network, sources, sync
from nervous.plugins.calendar.accounts import google_setup, google_sign_in, store
from nervous.plugins.calendar.accounts.model import Account, DavLogin, Login, Service
from nervous.plugins.calendar.brief.model import Source
from nervous.plugins.calendar.codes import CalendarCode
from nervous.plugins.calendar.fetch import InAccount
from nervous.plugins.calendar.operations import LONGEST_NAME, Name, finish_adding
from nervous.sdk.host import Host, Note
from nervous.sdk.messages import msg
from nervous.sdk.operations import DAILY_CHANGE, DAILY_VIEW, OWNER, Done, Nothing, Operation, Request, WhileStopped
from nervous.sdk.refusal import Code, Refusal

# Nothing is meant to listen here: the browser stops at the address, and the person copies it.
_UNUSED_PORT = 47437
_NEEDS_SIGN_IN = (CalendarCode.SIGN_IN_AGAIN, Code.SECRET_UNREADABLE)


class SetUpGoogle(Request):
    file: bytes = Field(repr=False, description="The JSON file of an OAuth client of type Desktop app.")
    file_name: str = Field("", max_length=1000, description="A form sends it with the file. It is not used.")


class StartGoogle(Request):
    port: int = Field(_UNUSED_PORT, ge=1024, le=65535, description="The port on 127.0.0.1 that the browser ends on.")


class FinishGoogle(Request):
    address: str = Field(max_length=4000, repr=False, description="The address that the browser ended on.")


class CalDav(Request):
    server: str = Field(max_length=2000, repr=False, description="The server's https address.")
    user: Name
    password: str = Field(min_length=1, max_length=1000, repr=False)


class WhichAccount(Request):
    account: Name = Field(description="An account's id or user name.")


class Choose(WhichAccount):
    calendar: str = Field(max_length=2000, description="A key or a name from the account's list.")
    name: Name | None = None


@dataclass(frozen=True)
class Link:
    link: str | None


@dataclass(frozen=True)
class CalendarChoice:
    key: str
    name: str
    source: str | None  # its id, once it has been chosen


@dataclass(frozen=True)
class SignedIn:
    id: str
    service: Service
    server: str
    user: str
    must_sign_in_again: bool
    calendars: list[CalendarChoice]


@Operation.declare("calendar.google_setup", OWNER)
def set_up_google(host: Host, request: SetUpGoogle) -> Done:
    """Let the whole household sign in with Google, through this OAuth client. Only the administrator may."""
    settings = google_setup.settings_in(request.file)
    host.change_settings(settings)
    host.record(Note("google_set_up", host.new_id("cfg")))
    return Done(settings["google_client_id"])


@Operation.declare("calendar.google", OWNER)
def start_google(host: Host, request: StartGoogle) -> Link:
    """Start signing in with Google.

    The person opens the link. Then pass the address that their browser ends on to calendar.google_finish.
    """
    return Link(google_sign_in.start(host, request.port).link)


@Operation.declare("calendar.google_link", OWNER)
def google_link(host: Host, request: Nothing) -> Link:
    """The link of the Google sign-in that is in progress, if there is one."""
    consent = google_sign_in.started(host)
    return Link(consent.link if consent else None)


@Operation.declare("calendar.google_finish", OWNER)
def finish_google(host: Host, request: FinishGoogle) -> SignedIn:
    """Finish signing in with Google. No event is read until a calendar is chosen."""
    return _sign_in(host, google_sign_in.finish(host, request.address))


@Operation.declare("calendar.caldav", OWNER)
def caldav(host: Host, request: CalDav) -> SignedIn:
    """Sign in to a CalDAV server. No event is read until a calendar is chosen."""
    server = request.server.strip()
    if not network.is_secure(server):
        cause = msg("A CalDAV address must begin with https://. Plain http would show your password to the network.")
        raise Refusal(Code.BAD_ADDRESS, cause, msg("Copy the whole address from your provider's settings."))
    if "@" in urlsplit(server).netloc:
        cause = msg("The address holds a user name or a password.")
        raise Refusal(Code.BAD_ADDRESS, cause, msg("Take out everything between // and @, and give those separately."))
    try:
        return _sign_in(host, DavLogin(server, request.user, request.password))
    except Refusal as refusal:
        if refusal.code == CalendarCode.SIGN_IN_AGAIN:  # "sign in again" is no help to somebody who is signing in
            refusal.remedy = msg(
                "Check both. Most providers want an app password, from your account's security settings."
            )
        raise


@Operation.declare("calendar.accounts", DAILY_VIEW, WhileStopped.OWNER_AND_TERMINAL)
def accounts(host: Host, request: Nothing) -> list[SignedIn]:
    """The accounts that are signed in, with their calendars."""
    return [_describe(host, each) for each in store.accounts(host)]


@Operation.declare("calendar.relist", DAILY_CHANGE)
def relist(host: Host, request: WhichAccount) -> SignedIn:
    """Ask an account's server now for its list of calendars."""
    account = _find(host, request.account)
    store.relist(host, account)
    return _describe(host, account)


@Operation.declare("calendar.choose", OWNER)
def choose(host: Host, request: Choose) -> Source:
    """Add one of an account's calendars."""
    account = _find(host, request.account)
    wanted = request.calendar.casefold()
    chosen = sources.only_one(
        [each for each in store.listed(host, account) if wanted in (each.key, each.name.casefold())],
        if_none=msg("The account has no such calendar."),
        if_several=msg("Several of the account's calendars have that name."),
        remedy=msg("Use a key from `nervous calendar accounts`."),
    )
    with host.exclusive("adding"):
        for known in store.calendars_of(host, account):
            if chosen.is_at(known.remote):
                return briefs.describe(host, known)
        origin = InAccount(account.key, store.login_for(host, account), chosen.address)
        added = sync.add(host, "feed", origin, request.name or " ".join(chosen.name.split())[:LONGEST_NAME])
    return finish_adding(host, added, [])


@Operation.declare("calendar.sign_out", OWNER, WhileStopped.OWNER_AND_TERMINAL)
def sign_out(host: Host, request: WhichAccount) -> Done:
    """Erase an account's token or password, and all that was kept of its calendars."""
    account = _find(host, request.account)
    store.sign_out(host, account)
    return Done(account.id)


def _sign_in(host: Host, login: Login) -> SignedIn:
    account = store.sign_in(host, login)
    briefs.refresh(host, store.calendars_of(host, account))
    return _describe(host, account)


def _describe(host: Host, account: Account) -> SignedIn:
    added = store.calendars_of(host, account)
    choices = []
    for remote in store.listed(host, account):
        source_id = next((source.id for source in added if remote.is_at(source.remote)), None)
        choices.append(CalendarChoice(remote.key, remote.name, source_id))
    healths = [host.health(account.id), *(host.health(source.id) for source in added)]
    is_refused = any(each.failures and each.cause in _NEEDS_SIGN_IN for each in healths)
    return SignedIn(account.id, account.service, account.server, account.user, is_refused, choices)


def _find(host: Host, id_or_user: str) -> Account:
    return sources.only_one(
        [each for each in store.accounts(host) if id_or_user.casefold() in (each.id, each.user.casefold())],
        if_none=msg("No account has that id or user name."),
        if_several=msg("Several accounts have that user name."),
        remedy=msg("Use an id from `nervous calendar accounts`."),
    )
