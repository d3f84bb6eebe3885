"""Whether a destination works: a silent message read back from ntfy, and elsewhere a confirmed code."""

import secrets
from contextlib import suppress
from datetime import timedelta

from nervous.plugins.notify import ntfy
from nervous.plugins.notify.codes import NotifyCode
from nervous.plugins.notify.journal import Attempt, Destination, digest, journal_of
from nervous.sdk.host import ChannelPlan, Host, Notice, Reading
from nervous.sdk.messages import msg
from nervous.sdk.refusal import Refusal

PROVE = "notify.prove"
PAGE = "/notify/destinations"

# Each probe is an event that is kept for ever. Two may be missed before the proof lapses.
_PROBE_EVERY = timedelta(hours=4)
_READ_BACK_LASTS = timedelta(hours=9)
_FIRST_RETRY = timedelta(minutes=5)
_PROBE_SECONDS = 45
_CONFIRMATION_LASTS = timedelta(days=30)
_CODE_LASTS = timedelta(days=7)


def plan(destination: Destination, address: str) -> ChannelPlan:
    return ChannelPlan(destination.id, PROVE, _lasts(destination), "the_next_destination_or_this_page", address)


def read_back(host: Host, address: str) -> Reading[None]:
    return Reading(None, changed=True, bytes=host.compute(_PROBE_SECONDS, ntfy.round_trip, address))


def probe(host: Host, destination: Destination) -> None:
    """The destination's own failure is not raised: it is on record, and shows in its health."""
    failures = host.health(destination.id).failures
    try:
        host.read(destination.id, lambda: read_back(host, host.secret(destination.id)))
    except Refusal:
        if host.health(destination.id).failures == failures:
            raise


def is_probe_due(host: Host, destination: Destination) -> bool:
    if not destination.is_read_back:
        return False
    health, wait = host.health(destination.id), _PROBE_EVERY
    if health.failures:
        wait = min(_FIRST_RETRY * 2 ** min(health.failures - 1, 10), _PROBE_EVERY)
    # A last try in the future means that the clock was set back.
    return health.tried_at is None or not timedelta() <= host.now() - health.tried_at < wait


def count_against(host: Host, destination: Destination, fault: Refusal) -> None:
    """A message that didn't get out is a round trip that failed on its first leg."""

    def fail() -> Reading[None]:
        raise fault

    with suppress(Refusal):
        host.read(destination.id, fail)


def has_lapsed(host: Host, destination: Destination) -> bool:
    proved_at = host.health(destination.id).proved_at
    return proved_at is None or host.now() - proved_at >= _lasts(destination)


def is_doubtful(host: Host, destination: Destination) -> bool:
    """Only a message can clear one that needs confirming, so a failure alone doesn't put that one last."""
    return has_lapsed(host, destination) or (destination.is_read_back and host.health(destination.id).failures > 0)


def alarm(host: Host, destination: Destination) -> Notice | None:
    """One for each proof that lapses."""
    proved_at = host.health(destination.id).proved_at
    if proved_at is None or not has_lapsed(host, destination):
        return None
    summary = (
        "One of your destinations for notifications has stopped working."
        if destination.is_read_back
        else "One of your destinations for notifications has not been confirmed for a month. Please send it a test."
    )
    return Notice(f"{destination.id}.{proved_at.timestamp()}", "alarm", summary, lambda: destination.name, PAGE)


def needs_confirming(host: Host, destination: Destination) -> bool:
    """The request rides on a message that is going anyway, so that it makes no phone ring."""
    if destination.is_read_back:
        return False
    health = host.health(destination.id)
    if health.failures or health.proved_at is None:
        return True
    return host.now() - health.proved_at > _CONFIRMATION_LASTS / 2


def new_code() -> str:
    return f"{secrets.randbelow(1_000_000):06}"


def awaits_a_code(host: Host, destination: Destination) -> bool:
    proved_at = host.health(destination.id).proved_at
    unconfirmed = [each for each in _with_live_codes(host, destination) if proved_at is None or each.at > proved_at]
    return any(host.outcome(each.effect).state != "failed" for each in unconfirmed)


def confirm(host: Host, code: str) -> Destination:
    wanted = digest("".join(code.split()))
    for destination in journal_of(host).destinations:
        if any(each.code == wanted for each in _with_live_codes(host, destination)):
            host.read(destination.id, lambda: Reading(None, changed=True, bytes=0))
            return destination
    raise Refusal(
        NotifyCode.WRONG_CODE, msg("No message of the last week had that code."), msg("Check it, or send a new test.")
    )


def _with_live_codes(host: Host, destination: Destination) -> list[Attempt]:
    since = host.now() - _CODE_LASTS
    messages = journal_of(host).messages
    return [each for each in messages if each.code and each.destination == destination.id and each.at > since]


def _lasts(destination: Destination) -> timedelta:
    return _READ_BACK_LASTS if destination.is_read_back else _CONFIRMATION_LASTS
