"""The brief from a person's added calendars, with how far each of them can be trusted."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, timedelta
from pathlib import Path

from pydantic import TypeAdapter

from nervous.plugins.calendar import dismissals, limits, sync
from nervous.plugins.calendar.brief.build import BriefRequest
from nervous.plugins.calendar.brief.model import Brief, Caveat, Source
from nervous.plugins.calendar.brief.redaction import redacted
from nervous.plugins.calendar.brief.wording import headline
from nervous.plugins.calendar.cache import replace_file
from nervous.plugins.calendar.from_cache import CachedCalendar, briefs_from_cache
from nervous.plugins.calendar.sources import AddedCalendar, accounts, added_calendars, copy_of, my_addresses
from nervous.sdk.host import Health, Host, Note
from nervous.sdk.messages import msg
from nervous.sdk.refusal import Refusal
from nervous.sdk.text import ago

_BRIEF = TypeAdapter(Brief)
_BRIEFS_KEPT = 40
_CATCH_UP_TIME = timedelta(hours=1)
# Raised when a brief gains a field without which a cached one would be read wrongly.
_CACHE_VERSION = 3


def brief_for(host: Host, day: date, tz: str | None = None, me: Sequence[str] = ()) -> Brief:
    return briefs_for(host, [day], tz, me)[0]


def briefs_for(host: Host, days: Sequence[date], tz: str | None = None, me: Sequence[str] = ()) -> list[Brief]:
    return [dismissals.split(host, brief)[0] for brief in with_dismissed_lines(host, days, tz, me)]


def with_dismissed_lines(
    host: Host, days: Sequence[date], tz: str | None = None, me: Sequence[str] = ()
) -> list[Brief]:
    """Every brief comes from here, so that only the owner is ever told what a private event is."""
    settings, zone, addresses = host.settings, tz or host.zone, tuple(me) or my_addresses(host)
    users = () if me else tuple(account.user for account in accounts(host))
    requests = [
        BriefRequest(day, zone, addresses, settings["tight_change_minutes"], settings["early_before"], users)
        for day in days
    ]
    added = added_calendars(host)
    for source in added:
        sync.restore_upload(host, source)
    with host.exclusive(sync.BRIEFS_LOCK):
        briefs = _cached_or_built(host, added, requests)
        described = [describe(host, source) for source in added]
    not_fresh = [_caveat(source) for source in described if source.state != "fresh"]
    skipped = [
        Caveat("unreadable_file", f"{source.name}: {cause}", source.id)
        for source in added
        for cause in copy_of(host, source).state().skipped
    ]
    for brief in briefs:
        brief.sources, brief.warnings = described, not_fresh + brief.warnings + skipped
        brief.headline = headline(brief)
    return briefs if host.serves_the_owner else [redacted(brief) for brief in briefs]


def prebuild(host: Host, day: date, reason: str) -> None:
    """Work a brief out ahead of time, and put on record that it was made."""
    brief = brief_for(host, day)
    if brief.sources:
        data = {"day": int(f"{day:%Y%m%d}"), "reason": reason, "events": len(brief.events)}
        counts = {"conflicts": len(brief.conflicts), "warnings": len(brief.warnings)}
        host.record(Note("brief_made", host.new_id("brf"), data | counts))


def prebuild_after_change(host: Host) -> None:
    with suppress(Refusal):  # whoever opens the brief is told why it can't be made
        prebuild(host, sync.today(host) + timedelta(days=1), "change")


def refresh(host: Host, added: Sequence[AddedCalendar], *, only_if_due: bool = False) -> None:
    """Read these calendars again, and make tomorrow's brief anew if one has changed."""
    if sync.refresh_all(host, added, only_if_due=only_if_due):
        prebuild_after_change(host)


def describe(host: Host, added: AddedCalendar) -> Source:
    source = Source(added.id, added.name, added.kind)
    if read_at := _read_at(host, added):
        source.read_at = read_at.isoformat(timespec="seconds")
        source.age_seconds = max(int((host.now() - read_at).total_seconds()), 0)
    health = host.health(added.id)
    if added.is_live and host.is_stopped():
        return replace(source, state="stopped", cause="Everything is stopped.", remedy="Resume to read it again.")
    if added.kind == "feed" and (fault := host.vault_fault()):
        return replace(source, state="failing", code=fault.code, cause=fault.cause, remedy=fault.remedy)
    if health.state == "failing":
        known = copy_of(host, added).state()
        cause = known.cause or f"It can't be read ({health.cause})."
        return replace(source, state="failing", code=health.cause, cause=cause, remedy=known.remedy)
    if added.kind == "upload" and health.state != "fresh":
        return replace(source, state="stale", cause="An upload doesn't follow changes.", remedy="Upload a newer copy.")
    if added.is_live and (health.state != "fresh" or read_at is None):
        cause = msg("It has not been read lately; nervous may have been off or asleep.")
        if _is_behind_after_a_stop(host, health):
            cause = msg("It was not read while everything was stopped.")
        remedy = msg("Choose “Read again now” under Calendars, or run `nervous calendar refresh`.")
        return replace(source, state="stale", cause=cause, remedy=remedy)
    return source


def _is_behind_after_a_stop(host: Host, health: Health) -> bool:
    """After a resume, what is due is read within seconds. If it wasn't, the Stop is no longer the reason."""
    resumed_at = host.resumed_at()
    if resumed_at is None or (health.tried_at and health.tried_at > resumed_at):
        return False
    return host.now() - resumed_at < _CATCH_UP_TIME


def _read_at(host: Host, added: AddedCalendar) -> datetime | None:
    if not added.is_live:
        return added.added_at
    copy = copy_of(host, added)
    confirmed_at = copy.state().confirmed_at
    return datetime.fromisoformat(confirmed_at) if confirmed_at and copy.exists() else None


def _caveat(source: Source) -> Caveat:
    if source.age_seconds is None:
        shown = "There is no copy of it, so its events are missing here."
    else:
        shown = f"This shows its last good copy, from {ago(source.age_seconds)}."
    message = " ".join(filter(None, [f"{source.name}: {source.cause}", shown, source.remedy]))
    return Caveat(f"source_{source.state}", message, source.id)


def _cached_or_built(host: Host, added: Sequence[AddedCalendar], requests: Sequence[BriefRequest]) -> list[Brief]:
    copies = [
        CachedCalendar(source.id, source.name, source.kind == "folder", copy_of(host, source)) for source in added
    ]
    copies = [stored for stored in copies if stored.copy.exists()]
    # Today is part of the key, so that no brief outlives an upgrade of the program or the zone rules by long.
    states = {stored: stored.copy.state() for stored in copies}
    versions = [(stored.id, stored.name, state.digest, state.owner) for stored, state in states.items()]
    inputs = (_CACHE_VERSION, sync.today(host), versions)
    folder = host.cache()

    def path(request: BriefRequest) -> Path:
        return folder / f"brief-{hashlib.sha256(repr((request, inputs)).encode()).hexdigest()[:32]}.json"

    briefs = {}
    for request in requests:
        with suppress(FileNotFoundError, ValueError):
            briefs[request] = _BRIEF.validate_json(path(request).read_bytes())
    if missing := [request for request in requests if request not in briefs]:
        briefs.update(zip(missing, host.compute(limits.READ_SECONDS, briefs_from_cache, copies, missing), strict=True))
        for request in missing:
            replace_file(path(request), _BRIEF.dump_json(briefs[request]))
        if added_calendars(host) != added:  # one was forgotten meanwhile, and its events must not come back
            for request in missing:
                path(request).unlink(missing_ok=True)
        _prune(folder)
    return [briefs[request] for request in requests]


def _prune(folder: Path) -> None:
    for old in sorted(folder.glob("brief-*"), key=lambda path: path.stat().st_mtime)[:-_BRIEFS_KEPT]:
        old.unlink(missing_ok=True)
