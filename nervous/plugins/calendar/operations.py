"""What can be asked of the calendar plugin. Nothing here can write to a calendar."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path, PureWindowsPath
from typing import Annotated, ClassVar
from zoneinfo import ZoneInfo

from pydantic import Field, StringConstraints

from nervous.plugins.calendar import briefs, feed, limits, reading, sample, sources
from nervous.plugins.calendar.accounts import keeping
from nervous.plugins.calendar.brief.model import Brief, Source
from nervous.plugins.calendar.days import parse_day
from nervous.plugins.calendar.examining import Feed, Uploaded
from nervous.plugins.calendar.ics.scan import check_size
from nervous.sdk.host import Host
from nervous.sdk.operations import DAILY_CHANGE, DAILY_VIEW, OWNER, Done, Nothing, Operation, Request, WhileStopped
from nervous.sdk.refusal import Refusal
from nervous.sdk.zones import checked_zone

LONGEST_NAME = 200
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=LONGEST_NAME)]

EMAIL = r"[^\s,;<>:@]++@[^\s,;<>@]++"
_READS_SHOWN = 100


class Addresses(Request):
    me: str = Field("", max_length=2000, description="Your email addresses, so that your invitations are recognised.")


class Add(Addresses):
    source: str = Field(max_length=4000, repr=False, description="An https or webcal address, or a full path.")
    name: Name | None = None


class Upload(Addresses):
    file: bytes = Field(repr=False)
    file_name: Name = "upload.ics"
    name: Name | None = None
    replaces: Name | None = Field(
        None, description="An earlier upload to erase. A newer copy of one is recognised without this."
    )


class Which(Request):
    id: Name = Field(description="A calendar's id or name.")


class Refresh(Request):
    id: Name | None = None


class Ask(Addresses):
    day: str = "tomorrow"
    tz: str | None = None
    read_first: bool = Field(False, description="Read local files, and any feed that is due, before answering.")


@dataclass(frozen=True)
class Day:
    """The brief, and what a page needs around it."""

    brief: Brief
    today: date

    @property
    def is_result(self) -> bool:
        return any(source.kind != "sample" for source in self.brief.sources)


@dataclass(frozen=True)
class Overview:
    calendars: list[Source]
    paths: dict[str, str]
    me: list[str]
    accounts: dict[str, sources.Account]  # by the id of each calendar that belongs to one
    is_result: ClassVar[bool] = False


@dataclass(frozen=True)
class Read:
    seq: int
    at: datetime
    source: str
    name: str
    outcome: str
    cause: str | None
    bytes: int


@Operation.declare("calendar.add", OWNER)
def add(host: Host, request: Add) -> Source:
    """Add a feed, a file or a folder. Adding the first one approves the card."""
    addresses, text = _parse_addresses(request.me), request.source.strip().strip("<>\"'“”")
    added = _add_feed(host, text, request.name) if feed.is_address(text) else _add_path(host, text, request.name)
    return finish_adding(host, added, addresses)


@Operation.declare("calendar.upload", OWNER, max_bytes=limits.UPLOAD_BYTES * 4 // 3 + limits.MEGABYTE)
def upload(host: Host, request: Upload) -> Source:
    """Add a calendar file's contents. It doesn't follow later changes, so the brief shows its age."""
    addresses, file_name = _parse_addresses(request.me), PureWindowsPath(request.file_name).name or "upload.ics"
    check_size(file_name, len(request.file), limits.UPLOAD_BYTES)
    old = sources.find(host, request.replaces) if request.replaces else None
    added = reading.add(host, "upload", Uploaded(file_name, request.file), request.name, replacing=old)
    return finish_adding(host, added, addresses)


@Operation.declare("calendar.sample", OWNER)
def add_sample(host: Host, request: Nothing) -> Source:
    """Add a made-up calendar. It goes away when a real one is added."""
    old = next((each for each in sources.added_calendars(host) if each.kind == "sample"), None)
    origin = Uploaded("sample.ics", sample.sample_calendar(reading.today(host)))
    return briefs.describe(host, reading.add(host, "sample", origin, sample.NAME, replacing=old))


@Operation.declare("calendar.list", DAILY_VIEW, WhileStopped.OWNER_AND_TERMINAL)
def overview(host: Host, request: Nothing) -> Overview:
    """The added calendars and their health. A feed's address is never shown."""
    added = sources.added_calendars(host)
    paths = {each.id: each.path for each in added if each.path}
    accounts = {each.id: account for each in added if each.account and (account := keeping.account_of(host, each))}
    return Overview([briefs.describe(host, each) for each in added], paths, list(sources.my_addresses(host)), accounts)


@Operation.declare("calendar.refresh", DAILY_CHANGE)
def refresh(host: Host, request: Refresh) -> list[Source]:
    """Read one calendar, or all of them, now."""
    chosen = [sources.find(host, request.id)] if request.id else sources.added_calendars(host)
    briefs.refresh(host, chosen)
    return [briefs.describe(host, each) for each in chosen]


@Operation.declare("calendar.accept", OWNER)
def accept(host: Host, request: Which) -> Source:
    """Read a calendar again and use it, even though most of its upcoming events are gone."""
    source = sources.find(host, request.id)
    if reading.refresh(host, source, accept_loss=True):
        briefs.make_after_change(host)
    return briefs.describe(host, source)


@Operation.declare("calendar.remove", OWNER, WhileStopped.OWNER_AND_TERMINAL)
def remove(host: Host, request: Which) -> Done:
    """Stop reading a calendar, and erase its address, its name and our copy. An account goes with its last one."""
    source = sources.find(host, request.id)
    host.forget(source.id)
    if (account := keeping.account_of(host, source)) and not keeping.calendars_of(host, account):
        keeping.sign_out(host, account)
    return Done(source.id)


@Operation.declare("calendar.me", OWNER)
def set_addresses(host: Host, request: Addresses) -> list[str]:
    """Say which email addresses are yours, so that declined and unanswered invitations are recognised."""
    addresses = _parse_addresses(request.me)
    sources.set_my_addresses(host, addresses)
    return addresses


@Operation.declare("calendar.brief", DAILY_VIEW, WhileStopped.OWNER_AND_TERMINAL)
def brief(host: Host, request: Ask) -> Day:
    """One day's events, conflicts and preparations, from the added calendars.

    To anybody but the owner, a private event only says "busy".
    """
    tz = checked_zone(request.tz or host.zone)
    today = reading.today(host, tz)
    day = parse_day(request.day, today)
    if request.read_first and not host.is_stopped():
        wanted = [each for each in sources.added_calendars(host) if each.path or reading.is_due(host, each)]
        with suppress(Refusal):  # the last good copies are still worth showing, with their ages
            briefs.refresh(host, wanted)
    return Day(briefs.brief_for(host, day, tz, _parse_addresses(request.me)), today)


@Operation.declare("calendar.reads", DAILY_VIEW, WhileStopped.OWNER_AND_TERMINAL)
def reads(host: Host, request: Nothing) -> list[Read]:
    """The latest reads of the added calendars, newest first."""
    zone = ZoneInfo(host.zone)
    names = {each.id: each.name for each in sources.added_calendars(host)}
    names |= {each.id: f"The list of calendars of {each.user}" for each in sources.accounts(host)}
    found = []
    for id, name in names.items():
        for event in host.reads(id, _READS_SHOWN):
            at, data = event.at.astimezone(zone), event.data
            found.append(Read(event.seq, at, id, name, data["outcome"], data["cause"], data["bytes"]))
    return sorted(found, key=lambda read: -read.seq)[:_READS_SHOWN]


def finish_adding(host: Host, added: sources.Added, addresses: list[str]) -> Source:
    for each in sources.added_calendars(host):
        if each.kind == "sample":  # its made-up events would clash with real ones
            host.forget(each.id)
    if addresses:
        sources.set_my_addresses(host, list(dict.fromkeys([*sources.my_addresses(host), *addresses])))
    briefs.make_after_change(host)
    return briefs.describe(host, added)


def _add_feed(host: Host, text: str, name: str | None) -> sources.Added:
    address = feed.checked_address(text)
    lost = []  # an export leaves addresses behind
    for each in sources.added_calendars(host):
        if each.kind == "feed" and not each.account:  # an account's calendar has no address of its own
            known = _address_of(host, each)
            if known == address:
                return each
            if known is None and not host.vault_fault():
                lost.append(each)
    return reading.add(host, "feed", Feed(address), name, lost=lost)


def _add_path(host: Host, text: str, name: str | None) -> sources.Added:
    path = Path(text).expanduser() if text.startswith("~/") else Path(text)
    if not path.is_absolute() or "\0" in text:
        cause = "That is neither a calendar's address nor the full path of a file or folder."
        raise Refusal("bad_address", cause, "Paste the whole address, beginning with https:// or webcal://.")
    host.check_may_read_files()
    for each in sources.added_calendars(host):
        if each.path == str(path):
            return each
    return reading.add(host, "folder" if path.is_dir() else "file", path, name)


def _parse_addresses(text: str) -> list[str]:
    addresses = re.findall(EMAIL, text)
    if text.strip() and not addresses:
        raise Refusal("bad_request", f"“{text[:80]}” is not an email address.", "Give one such as you@example.com.")
    return addresses


def _address_of(host: Host, source: sources.Added) -> str | None:
    try:
        return host.secret(source.id)
    except Refusal:
        return None
