"""The brief from a person's added calendars, with how far each of them can be trusted."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, timedelta
from pathlib import Path

from pydantic import TypeAdapter

from nervous.plugins.calendar import limits, reading
from nervous.plugins.calendar.brief.build import Question
from nervous.plugins.calendar.brief.model import Brief, Caveat, Source
from nervous.plugins.calendar.brief.redacting import redacted
from nervous.plugins.calendar.brief.wording import headline
from nervous.plugins.calendar.copies import replace_file
from nervous.plugins.calendar.from_copies import Stored, brief_from_copies
from nervous.plugins.calendar.sources import Added, added_calendars, copy_of, my_addresses
from nervous.sdk.host import Host, Note
from nervous.sdk.refusal import Refusal
from nervous.sdk.text import ago

_BRIEF = TypeAdapter(Brief)
_BRIEFS_KEPT = 40
# Raised when a brief gains a field without which a cached one would be read wrongly.
_CACHE_VERSION = 3


def brief_for(host: Host, day: date, tz: str | None = None, me: Sequence[str] = ()) -> Brief:
    """Every brief comes from here, so that only the owner is ever told what a private event is."""
    settings = host.settings
    addresses = tuple(me) or my_addresses(host)
    question = Question(day, tz or host.zone, addresses, settings["tight_change_minutes"], settings["early_before"])
    added = added_calendars(host)
    for source in added:
        reading.restore_upload(host, source)
    with host.exclusive(reading.BRIEFS):
        brief = _worked_out(host, added, question)
        brief.sources = [describe(host, source) for source in added]
    not_fresh = [_caveat(source) for source in brief.sources if source.state != "fresh"]
    brief.warnings = not_fresh + brief.warnings
    for source in added:
        skipped = copy_of(host, source).state().skipped
        brief.warnings += [Caveat("unreadable_file", f"{source.name}: {cause}", source.id) for cause in skipped]
    brief.headline = headline(brief)
    return brief if host.serves_the_owner else redacted(brief)


def make(host: Host, day: date, reason: str) -> None:
    """Work a brief out ahead of time, and put on record that it was made."""
    brief = brief_for(host, day)
    if brief.sources:
        data = {"day": int(f"{day:%Y%m%d}"), "reason": reason, "events": len(brief.events)}
        counts = {"conflicts": len(brief.conflicts), "warnings": len(brief.warnings)}
        host.record(Note("brief_made", host.new_id("brf"), data | counts))


def make_after_change(host: Host) -> None:
    with suppress(Refusal):  # whoever opens the brief is told why it can't be made
        make(host, reading.today(host) + timedelta(days=1), "change")


def refresh(host: Host, added: Sequence[Added], *, only_if_due: bool = False) -> None:
    """Read these calendars again, and make tomorrow's brief anew if one has changed."""
    if reading.refresh_together(host, added, only_if_due=only_if_due):
        make_after_change(host)


def describe(host: Host, added: Added) -> Source:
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
        cause = "It has not been read lately; nervous may have been off or asleep."
        remedy = "Choose “Read again now” under Calendars, or run `nervous calendar refresh`."
        return replace(source, state="stale", cause=cause, remedy=remedy)
    return source


def _read_at(host: Host, added: Added) -> datetime | None:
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


def _worked_out(host: Host, added: Sequence[Added], question: Question) -> Brief:
    copies = [Stored(source.id, source.name, source.kind == "folder", copy_of(host, source)) for source in added]
    copies = [stored for stored in copies if stored.copy.exists()]
    # Today is part of the key, so that no brief outlives an upgrade of the program or the zone rules by long.
    states = {stored.id: stored.copy.state() for stored in copies}
    digests = [(id, state.digest, state.owner) for id, state in states.items()]
    inputs = (_CACHE_VERSION, question, reading.today(host), digests)
    path = host.cache() / f"brief-{hashlib.sha256(repr(inputs).encode()).hexdigest()[:32]}.json"
    try:
        return _BRIEF.validate_json(path.read_bytes())
    except (FileNotFoundError, ValueError):
        brief = host.compute(limits.READ_SECONDS, brief_from_copies, copies, question)
    replace_file(path, _BRIEF.dump_json(brief))
    if added_calendars(host) != added:  # one was forgotten meanwhile, and its events must not come back
        path.unlink(missing_ok=True)
    _prune(path.parent)
    return brief


def _prune(folder: Path) -> None:
    for old in sorted(folder.glob("brief-*"), key=lambda path: path.stat().st_mtime)[:-_BRIEFS_KEPT]:
        old.unlink(missing_ok=True)
