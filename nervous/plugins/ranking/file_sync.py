"""Importing a list once, and following a file: each read of it passes the gate, and proves its channel."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

from nervous.plugins.ranking.importer import Imported, Importer
from nervous.plugins.ranking.journal import Followed, Journal
from nervous.plugins.ranking.lists.listing import Listing
from nervous.plugins.ranking.lists.reading import list_bytes, read_list
from nervous.plugins.ranking.ranker import current_situation
from nervous.sdk.dates import Order
from nervous.sdk.host import ChannelPlan, Host, Note, Reading
from nervous.sdk.refusal import Refusal
from nervous.sdk.text import ago

_PARSE_SECONDS = 120
_READ_EVERY = timedelta(minutes=30)
_FRESH_FOR = timedelta(hours=3)
_FAULTS_SHOWN = 5


class _Contents(NamedTuple):
    digest: str
    size: int
    listing: Listing


class _LastReads:
    def __init__(self) -> None:
        self.journal = Journal()
        self.digests: dict[str, str] = {}
        self.faults: dict[str, list[str]] = {}


def import_bytes(host: Host, name: str, data: bytes, dates: Order | None) -> Imported:
    listing = host.compute(_PARSE_SECONDS, read_list, Path(name).name, data, _now(host), dates)
    return _import(host, name, listing)


def follow(host: Host, path: Path, dates: Order | None) -> Imported:
    host.check_may_read_files()
    for earlier in followed(host):
        if earlier.path == str(path):
            host.forget(earlier.id)
    source = Followed(host.new_id("lst"), str(path), dates)
    note = Note("list_followed", source.id, content={"name": path.name, "path": source.path, "dates": dates})
    plan = ChannelPlan(source.id, "tasks.read", _FRESH_FOR, "last_import")
    reading = host.open_channel(plan, lambda: _probe(host, source), lambda value: [note])
    return _import_followed(host, source, reading.value)


def followed(host: Host) -> list[Followed]:
    """With a journal of its own, because the tick asks this and must not wait for an import."""
    with host.exclusive("followed"):
        journal = host.kept(_LastReads).journal
        journal.follow(host, only="list_followed")
        return list(journal.followed.values())


def read_again(host: Host, source: Followed) -> None:
    with host.exclusive(source.id):
        try:
            reading = host.read(source.id, lambda: _probe(host, source))
        except Refusal as refusal:
            last = host.kept(_LastReads)
            last.faults[source.id] = [refusal.cause]
            last.digests.pop(source.id, None)
            return
        if reading.changed:
            _import_followed(host, source, reading.value)


def read_what_is_due(host: Host) -> None:
    for source in followed(host):
        tried_at = host.health(source.id).tried_at
        # A time in the future means that the clock was set back.
        if tried_at and not tried_at <= host.now() < tried_at + _READ_EVERY:
            with suppress(Refusal):
                read_again(host, source)


def caveats(host: Host, journal: Journal) -> Iterator[str]:
    for source in journal.followed.values():
        health, name = host.health(source.id), Path(source.path).name
        if health.state != "fresh" and health.proved_at:
            age = ago((host.now() - health.proved_at).total_seconds())
            yield f"{name} was last read {age}, so this may be out of date."
        yield from (f"{name}: {fault}" for fault in host.kept(_LastReads).faults.get(source.id, ())[:_FAULTS_SHOWN])


def _probe(host: Host, source: Followed) -> Reading[_Contents]:
    contents = host.compute(_PARSE_SECONDS, _read, Path(source.path), _now(host), source.dates)
    has_changed = contents.digest != host.kept(_LastReads).digests.get(source.id)
    return Reading(contents, changed=has_changed, bytes=contents.size)


def _read(path: Path, now: datetime, dates: Order | None) -> _Contents:
    data = list_bytes(path)
    return _Contents(hashlib.sha256(data).hexdigest(), len(data), read_list(path.name, data, now, dates))


def _import_followed(host: Host, source: Followed, contents: _Contents) -> Imported:
    imported = _import(host, source.path, contents.listing)
    last = host.kept(_LastReads)
    last.digests[source.id] = contents.digest
    last.faults[source.id] = [str(problem) for problem in imported.problems]
    return imported


def _import(host: Host, name: str, listing: Listing) -> Imported:
    with current_situation(host) as situation:
        imported = Importer(host, situation.mirror, situation.journal.let_go, name, listing).run()
    with current_situation(host):  # so that the new order is on record at once
        return imported


def _now(host: Host) -> datetime:
    return host.now().astimezone(ZoneInfo(host.zone))
