"""Channels, the connections to the outside. One is healthy only after a recent successful probe.

See contracts/evidence.md.
"""

from dataclasses import dataclass, replace
from typing import Literal

from nervous.kernel.codes import Code
from nervous.kernel.durations import MINUTE_MS
from nervous.kernel.events import Draft, Event
from nervous.kernel.header import Header, Millis, Token
from nervous.kernel.messages import join, msg
from nervous.kernel.refusal import Refusal
from nervous.kernel.state import Record, State, require

Health = Literal["fresh", "failing", "stale", "closed"]

# A probe that is stamped further in the future than this was recorded by a wrong clock, and doesn't count.
CLOCK_TOLERANCE_MS = 5 * MINUTE_MS


@dataclass(frozen=True, slots=True)
class Channel(Record):
    table = "channels"
    probe: str | None
    fresh_ms: int | None
    fallback: str | None
    critical: bool
    state: Literal["proved", "stale", "closed"] = "stale"
    proved_at: int | None = None
    expires_at: int | None = None
    tried_at: int | None = None
    failures: int = 0
    cause: str | None = None
    heartbeat_at: int | None = None


class ChannelOpened(Event):
    """A connection to the outside was added."""

    type = "channel.opened"
    probe: Token | None
    fresh_ms: Millis | None
    fallback: Token | None
    critical: bool

    def apply(self, state: State, header: Header) -> None:
        state.put(Channel(header.subject, self.probe, self.fresh_ms, self.fallback, self.critical))


class ChannelHeartbeat(Event):
    """A connection reported that it is running. Only a test shows that it works."""

    type = "channel.heartbeat"

    def apply(self, state: State, header: Header) -> None:
        state.put(replace(require(state, Channel, header.subject), heartbeat_at=header.at))


class ChannelStaled(Event):
    """A connection has not been tested successfully for too long."""

    type = "channel.staled"

    def apply(self, state: State, header: Header) -> None:
        state.put(replace(require(state, Channel, header.subject), state="stale"))


class ChannelClosed(Event):
    """A connection to the outside was removed."""

    type = "channel.closed"

    def apply(self, state: State, header: Header) -> None:
        state.put(replace(require(state, Channel, header.subject), state="closed"))


def open_channel(id: str, wanted: ChannelOpened) -> list[Draft]:
    if wanted.critical and not (wanted.probe and wanted.fresh_ms and wanted.fallback):
        needed = {
            msg("an end-to-end probe"): wanted.probe,
            msg("a freshness limit"): wanted.fresh_ms,
            msg("a fallback"): wanted.fallback,
        }
        missing = join(msg(" and "), (name for name, value in needed.items() if not value))
        cause = msg("A critical channel needs {missing}.", missing=missing)
        raise Refusal(Code.CHANNEL_INCOMPLETE, cause, msg("Declare them, or don't mark the channel critical."))
    return [wanted.to_draft(id)]


def close_channel(state: State, id: str) -> list[Draft]:
    channel = state.get(Channel, id)
    return [] if channel is None or channel.state == "closed" else [ChannelClosed().to_draft(id)]


def expire_probes(state: State, now: int) -> list[Draft]:
    return [ChannelStaled().to_draft(channel.id) for channel in state.expiring(Channel, "proved", now)]


def note_probe(state: State, id: str, action: str, at: int, failure: str | None) -> None:
    """Folds a read into its channel's health. Only a read with the channel's own probe action counts."""
    channel = state.get(Channel, id)
    if channel is None or channel.state == "closed" or channel.probe != action:
        return
    if failure is not None:
        state.put(replace(channel, tried_at=at, failures=channel.failures + 1, cause=failure))
        return
    expires_at = None if channel.fresh_ms is None else at + channel.fresh_ms
    state.put(
        replace(channel, state="proved", proved_at=at, expires_at=expires_at, tried_at=at, failures=0, cause=None)
    )


def health(channel: Channel, now: int) -> Health:
    if channel.state == "closed":
        return "closed"
    if channel.failures:
        return "failing"
    if channel.state == "stale" or channel.proved_at is None or channel.proved_at > now + CLOCK_TOLERANCE_MS:
        return "stale"
    return "stale" if channel.expires_at is not None and channel.expires_at <= now else "fresh"
