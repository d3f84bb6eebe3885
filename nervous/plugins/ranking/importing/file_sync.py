"""Imports a list once, or keeps the tasks in step with a followed file.

A followed file is a channel, so each read passes the gate and updates the channel's health.
"""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

from nervous.plugins.ranking.importing.importer import Imported, Importer
from nervous.plugins.ranking.journal import FollowedFile, Journal
from nervous.plugins.ranking.lists.listing import Listing
from nervous.plugins.ranking.lists.reading import list_bytes, read_list
from nervous.plugins.ranking.ranker import current_state
from nervous.sdk.dates import Order
from nervous.sdk.host import ChannelPlan, Host, Note, Reading
from nervous.sdk.messages import msg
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


class _SyncState:
    """What is kept in memory about the followed files. The digests and faults are by the file's id."""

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
    source = FollowedFile(host.new_id("lst"), str(path), dates)
    note = Note("list_followed", source.id, content={"name": path.name, "path": source.path, "dates": dates})
    plan = ChannelPlan(source.id, "tasks.read", _FRESH_FOR, "last_import")
    reading = host.open_channel(plan, lambda: _probe(host, source), lambda value: [note])
    return _import_followed(host, source, reading.value)


def followed(host: Host) -> list[FollowedFile]:
    """Lists the followed files. It has a journal of its own, because the tick must not wait for an import's lock."""
    with host.exclusive("followed"):
        journal = host.kept(_SyncState).journal
        journal.catch_up(host, only="list_followed")
        return list(journal.followed.values())


def sync_file(host: Host, source: FollowedFile) -> None:
    with host.exclusive(source.id):
        try:
            reading = host.read(source.id, lambda: _probe(host, source))
        except Refusal as refusal:
            last = host.kept(_SyncState)
            last.faults[source.id] = [refusal.cause]
            last.digests.pop(source.id, None)
            return
        if reading.changed:
            _import_followed(host, source, reading.value)


def sync_due_files(host: Host) -> None:
    for source in followed(host):
        tried_at = host.health(source.id).tried_at
        # A time in the future means that the clock was set back.
        if tried_at and not tried_at <= host.now() < tried_at + _READ_EVERY:
            with suppress(Refusal):
                sync_file(host, source)


def read_warnings(host: Host, journal: Journal) -> Iterator[str]:
    """Warns of each followed file that was not read lately, or that has rows which can't be read."""
    for source in journal.followed.values():
        health = host.health(source.id)
        name = Path(source.path).name
        if health.state != "fresh" and health.proved_at:
            age = ago((host.now() - health.proved_at).total_seconds())
            yield msg("{name} was last read {ago}, so this may be out of date.", name=name, ago=age)
        for fault in host.kept(_SyncState).faults.get(source.id, ())[:_FAULTS_SHOWN]:
            yield msg("{where}: {problem}", where=name, problem=fault)


def _probe(host: Host, source: FollowedFile) -> Reading[_Contents]:
    contents = host.compute(_PARSE_SECONDS, _read, Path(source.path), _now(host), source.dates)
    has_changed = contents.digest != host.kept(_SyncState).digests.get(source.id)
    return Reading(contents, changed=has_changed, bytes=contents.size)


def _read(path: Path, now: datetime, dates: Order | None) -> _Contents:
    data = list_bytes(path)
    return _Contents(hashlib.sha256(data).hexdigest(), len(data), read_list(path.name, data, now, dates))


def _import_followed(host: Host, source: FollowedFile, contents: _Contents) -> Imported:
    imported = _import(host, source.path, contents.listing)
    last = host.kept(_SyncState)
    last.digests[source.id] = contents.digest
    last.faults[source.id] = [problem.text for problem in imported.problems]
    return imported


def _import(host: Host, name: str, listing: Listing) -> Imported:
    with current_state(host) as state:
        imported = Importer(host, state.mirror, state.journal.let_go, name, listing).run()
    with current_state(host):  # records the new order at once
        return imported


def _now(host: Host) -> datetime:
    return host.now().astimezone(ZoneInfo(host.zone))
