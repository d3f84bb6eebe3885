"""The part of the SDK's Host that needs only the ledger, for one plugin and one person."""

import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from nervous.app.core import forgetting, redaction
from nervous.app.core.reads import Read, gated_read
from nervous.app.core.runtime import PersonRuntime
from nervous.kernel import channels, gate, grants, identity, stop
from nervous.kernel.codes import Code
from nervous.kernel.events import Draft, as_content
from nervous.kernel.header import Header
from nervous.kernel.ledger import Forgotten, system
from nervous.kernel.messages import msg
from nervous.kernel.refusal import Refusal
from nervous.kernel.state import require
from nervous.sdk.host import ChannelPlan, Health, Note, Reading, Recorded
from nervous.sdk.manifest import Manifest
from nervous.store.clock import optional_datetime, to_datetime
from nervous.store.ledger import Ledger
from nervous.store.snapshot import Filter
from nervous.store.transaction import Transaction, new_id
from nervous.system.processes import run_supervised

T = TypeVar("T")
P = ParamSpec("P")

_RECENT_EVENTS = 200


@dataclass
class LedgerHost:
    runtime: PersonRuntime
    manifest: Manifest
    settings: Mapping[str, Any]
    zone: str
    # Reads are made as `principal`, under the card's grant. Notes are recorded as `caller`.
    principal: str
    caller: str

    def __post_init__(self) -> None:
        self._began_stopped = self._ledger.latch.is_set()

    @property
    def _ledger(self) -> Ledger:
        return self.runtime.ledger

    @property
    def _stream(self) -> str:
        return f"plugin.{self.manifest.name}"

    def now(self) -> datetime:
        return to_datetime(self._ledger.clock())

    def new_id(self, prefix: str) -> str:
        return new_id(prefix)

    def is_stopped(self) -> bool:
        return self._ledger.is_stopped()

    def resumed_at(self) -> datetime | None:
        with self._ledger.snapshot() as snapshot:
            recent = snapshot.events(Filter(subject=system(snapshot.state).ledger, limit=_RECENT_EVENTS, newest=True))
        return max((to_datetime(each.at) for each in recent if each.type == stop.SystemResumed.type), default=None)

    def revision(self) -> int:
        with self._ledger.snapshot() as snapshot:
            return snapshot.head().seq

    @property
    def is_administrator(self) -> bool:
        return self.runtime.sandbox() is None

    @property
    def serves_a_person(self) -> bool:
        with self._ledger.snapshot() as snapshot:
            return identity.known_principal(snapshot.state, self.caller).is_a_person

    def caller_may(self, action: str, resource: str) -> bool:
        with self._ledger.snapshot() as snapshot:
            return grants.is_granted(snapshot.state, self._ledger.context(self.caller), action, resource)

    def check_may_read_files(self) -> None:
        self.runtime.check_may_use_files()

    def check_may_start_processes(self) -> None:
        self.runtime.check_may_start_processes()

    def kept(self, make: Callable[[], T]) -> T:
        value: T = self.runtime.cache.get(make) or self.runtime.cache.setdefault(make, make())
        return value

    def record(self, *notes: Note) -> None:
        def append(transaction: Transaction) -> None:
            identity.live_principal(transaction.state, self.principal)
            stop.check_running(transaction.state, transaction.context)
            transaction.append(map(self._draft, notes))

        self._ledger.write(self._stream, self.caller, append)

    def events(
        self, after: int = 0, subject: str | None = None, newest: int | None = None, oldest: int | None = None
    ) -> list[Recorded]:
        wanted = Filter(
            after=after, subject=subject, stream=self._stream, limit=newest or oldest, newest=newest is not None
        )
        with self._ledger.snapshot() as snapshot:
            return [self._recorded(header) for header in snapshot.events(wanted)]

    def content(self, seq: int) -> bytes | None:
        with self._ledger.snapshot() as snapshot:
            is_mine = snapshot.events(Filter(after=seq - 1, before=seq + 1, stream=self._stream))
            return snapshot.content(seq) if is_mine else None

    def forget(self, subject: str, *made: str) -> None:
        if not self.events(subject=subject, newest=1):
            raise Refusal(
                Code.NOT_FOUND,
                msg("{subject} doesn't belong to {name}.", subject=subject, name=self.manifest.name),
                msg("Check the id."),
            )
        with self._ledger.snapshot() as snapshot:
            firsts = [snapshot.first(id) for id in made]
            parts = forgetting.parts_of(snapshot, self.manifest, subject)
        own = [event.subject for event in firsts if event and event.actor == self.principal]
        forgetting.forget(self.runtime, self._stream, self.caller, list(dict.fromkeys([subject, *parts, *own])))

    def cache(self, subject: str | None = None) -> Path:
        with self._ledger.snapshot() as snapshot:
            if subject and snapshot.state.get(Forgotten, subject):
                raise Refusal(
                    Code.NOT_FOUND, msg("{subject} was forgotten.", subject=subject), msg("Nothing needs doing.")
                )
        folder = self._ledger.caches / self.manifest.name / (subject or forgetting.SHARED_CACHE)
        folder.mkdir(0o700, parents=True, exist_ok=True)
        return folder

    def exclusive(self, name: str) -> AbstractContextManager[object]:
        return self.runtime.locks.setdefault(f"{self._stream}.{name}", threading.RLock())

    def compute(self, seconds: float, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        # After Stop the owner may still look at what is stored. All other work answers to the latch.
        latch = None if self._began_stopped else self._ledger.latch
        call = partial(function, *args, **kwargs)
        return run_supervised(call, seconds, latch, self.runtime.closing, self.runtime.sandbox())

    def open_channel(
        self, plan: ChannelPlan, probe: Callable[[], Reading[T]], notes: Callable[[T], Sequence[Note]]
    ) -> Reading[T]:
        open_it = self._opener(plan)
        reading = self._gated_read(
            plan.probe, plan.id, probe, lambda transaction, value: open_it(transaction, notes(value))
        )
        self._redact(plan)
        return reading

    def open_unproved_channel(self, plan: ChannelPlan, *notes: Note) -> None:
        open_it = self._opener(plan)

        def check_and_open(transaction: Transaction) -> None:
            gate.check(transaction.state, transaction.context, gate.Attempt(plan.probe, plan.id))
            open_it(transaction, notes)

        self._ledger.write(plan.probe, self.principal, check_and_open)
        self._redact(plan)

    def read(self, channel: str, probe: Callable[[], Reading[T]]) -> Reading[T]:
        record = self._channel(channel)
        if record.state == "closed" or record.probe is None:
            raise Refusal(
                Code.NOT_FOUND, msg("The channel {channel} is closed.", channel=channel), msg("Add it again.")
            )
        return self._gated_read(record.probe, channel, probe, lambda transaction, value: None)

    def reads(self, channel: str, newest: int) -> list[Recorded]:
        with self._ledger.snapshot() as snapshot:
            headers = snapshot.events(Filter(subject=channel, limit=2 * newest, newest=True))
        return [self._recorded(header) for header in headers if header.type == gate.GateRead.type][-newest:]

    def health(self, channel: str) -> Health:
        record = self._channel(channel)
        proved_at, tried_at = optional_datetime(record.proved_at), optional_datetime(record.tried_at)
        return Health(channels.health(record, self._ledger.clock()), proved_at, tried_at, record.failures, record.cause)

    def secret(self, channel: str) -> str:
        with self._ledger.snapshot() as snapshot:
            sealed = snapshot.sealed_secret(channel)
        if sealed is None or not self.events(subject=channel, newest=1):
            raise Refusal(
                Code.SECRET_UNREADABLE,
                msg("Its secret is not in the vault."),
                msg("Add it again. If this one is still listed then, remove it."),
            )
        return self.runtime.unseal(channel, sealed)

    def vault_fault(self) -> Refusal | None:
        return self.runtime.vault.fault()

    def _redact(self, plan: ChannelPlan) -> None:
        if plan.secret is not None:
            redaction.redact(self.runtime, [plan.secret])

    def _opener(self, plan: ChannelPlan) -> Callable[[Transaction, Sequence[Note]], None]:
        fresh_ms = plan.fresh_for // timedelta(milliseconds=1)
        wanted = channels.ChannelOpened(probe=plan.probe, fresh_ms=fresh_ms, fallback=plan.fallback, critical=True)
        opening = channels.open_channel(plan.id, wanted)
        # Sealed out here, because the vault may have to wait and the writer must not.
        sealed = None if plan.secret is None else self.runtime.seal(plan.id, plan.secret)

        def open_it(transaction: Transaction, notes: Sequence[Note]) -> None:
            transaction.append([*opening, *map(self._draft, notes)])
            if sealed is not None:
                transaction.keep_secret(plan.id, sealed)

        return open_it

    def _gated_read(
        self, action: str, channel: str, probe: Callable[[], Reading[T]], on_success: Callable[[Transaction, T], None]
    ) -> Reading[T]:
        self._began_stopped = False
        return gated_read(self._ledger, Read(self.principal, gate.Attempt(action, channel), channel), probe, on_success)

    def _channel(self, id: str) -> channels.Channel:
        with self._ledger.snapshot() as snapshot:
            return require(snapshot.state, channels.Channel, id)

    def _draft(self, note: Note) -> Draft:
        if note.type not in self.manifest.events:
            raise ValueError(f"{note.type} is not in the manifest's [events]")
        content = note.content if note.content is None or isinstance(note.content, bytes) else as_content(note.content)
        return Draft(f"{self._stream}.{note.type}", note.subject, dict(note.data), content)

    def _recorded(self, header: Header) -> Recorded:
        own_type = header.type.removeprefix(f"{self._stream}.")
        return Recorded(header.seq, to_datetime(header.at), own_type, header.subject, header.data)
