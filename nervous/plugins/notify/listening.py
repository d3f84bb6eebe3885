"""Reads the reply topics for taps on buttons, and hands the tokens to the daemon, which decides what they do.

While a tap is expected, one connection stays open. After that the topic is read twice a minute until the last button
has expired, for a late Stop. Otherwise nothing runs. Reading a token twice does no harm, so no cursor is stored.
"""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial

from nervous.plugins.notify import health, ntfy_replies, sending
from nervous.plugins.notify.journal import Destination, journal_of
from nervous.plugins.notify.ntfy_replies import Replies
from nervous.sdk.host import ProgramHost
from nervous.sdk.refusal import Refusal

_WAIT_SECONDS = 150
_READ_SECONDS = 300
# A little less than an idle person's tick.
_POLL_INTERVAL = timedelta(seconds=25)
# ntfy allows an address one request every five seconds in the long run, and a read makes two.
_MAX_PAUSE_SECONDS = 10


@dataclass
class _Reader:
    cursor: str = Replies.cursor
    read_at: datetime | None = None
    # How many reads in a row ended early with no genuine tap. Junk or an outage must not make reading spin.
    wasted_reads: int = 0


@dataclass
class _Readers:
    by_destination: dict[str, _Reader] = field(default_factory=dict)


def run(host: ProgramHost) -> None:
    destinations = journal_of(host).ready_for_buttons
    if not destinations or not host.button_status().may_be_tapped or host.vault_fault():
        return
    for destination in destinations:
        if host.caller_may(health.PROVE, destination.id):
            host.in_background(f"replies {destination.id}", partial(_listen, destination))


def _listen(destination: Destination, host: ProgramHost) -> None:
    reader = host.kept(_Readers).by_destination.setdefault(destination.id, _Reader())
    while (status := host.button_status()).may_be_tapped:
        was_just_read = reader.read_at and timedelta() <= host.now() - reader.read_at < _POLL_INTERVAL
        if was_just_read and not status.is_tap_expected:
            return
        reader.read_at = host.now()
        try:
            _read(host, destination, reader, _WAIT_SECONDS if status.is_tap_expected else 0)
        except Refusal:  # the next tick tries again, and the probes report an outage
            reader.wasted_reads += 1
            return


def _read(host: ProgramHost, destination: Destination, reader: _Reader, wait_seconds: float) -> None:
    pause = min(max(reader.wasted_reads - 1, 0), _MAX_PAUSE_SECONDS)
    address = host.secret(destination.id)
    began = host.now()
    replies = host.compute(_READ_SECONDS, ntfy_replies.read, address, reader.cursor, pause, wait_seconds)
    # Removing a destination is how a person shuts out somebody who has learnt its topic.
    if destination not in journal_of(host).ready_for_buttons:
        return
    taps = host.press_buttons(replies.tokens, partial(sending.send_receipt, host, destination))
    reader.cursor = replies.cursor
    has_ended_early = wait_seconds > 0 and host.now() - began < _POLL_INTERVAL
    reader.wasted_reads = reader.wasted_reads + 1 if has_ended_early and not taps else 0
