"""The tick's job: probes the destinations that are due, then sends the notices that have not been sent.

There is no queue. A notice that was held or that failed is sent later only if the host still lists it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from nervous.plugins.notify import health, sending
from nervous.plugins.notify.journal import Destination, Journal, digest, journal_of
from nervous.plugins.notify.notification import DESTINATION_FAULTS
from nervous.sdk.host import Host, Notice
from nervous.sdk.refusal import Refusal

_IDLE_INTERVAL = timedelta(minutes=1)
# The wait before each retry. A message is retried only if it surely did not arrive.
_RETRY_WAITS = (timedelta(minutes=5), timedelta(minutes=30), timedelta(hours=3), timedelta(hours=12))
_MAX_NOTICES_PER_MESSAGE = 50
# At most this many messages are sent within the span.
_BURST = 10
_BURST_SPAN = timedelta(minutes=10)


@dataclass
class _LastRun:
    revision: int = 0
    at: datetime | None = None


def run(host: Host) -> None:
    last = host.kept(_LastRun)
    revision = host.revision()
    now = host.now()
    if last.revision == revision and last.at and timedelta() <= now - last.at < _IDLE_INTERVAL:
        return
    last.revision = revision
    last.at = now
    destinations = journal_of(host).destinations
    if not destinations or host.vault_fault():
        return
    for destination in destinations:
        if health.is_probe_due(host, destination) and host.caller_may(health.PROVE, destination.id):
            health.probe(host, destination)
    _deliver(host, host.notices(), destinations)
    for destination in destinations:
        if alarm := health.alarm(host, destination):
            _deliver(host, [alarm], [each for each in destinations if each != destination])


def _deliver(host: Host, notices: Sequence[Notice], destinations: Sequence[Destination]) -> None:
    """Sends the notices to the first destination that accepts them."""
    if not notices:
        return
    for destination in sorted(destinations, key=lambda each: health.is_unreliable(host, each)):
        journal = journal_of(host)
        due = [notice for notice in notices if _is_due(host, journal, destination, notice)]
        # After an import the permission is on hold, since the original may still be sending.
        if not due or _is_rate_limited(host, journal) or not host.caller_may(sending.SEND, destination.id):
            continue
        try:
            sending.send_notices(host, destination, due[:_MAX_NOTICES_PER_MESSAGE], journal.choices.show_content)
            return
        except Refusal as fault:
            if fault.code not in DESTINATION_FAULTS:
                raise
            health.record_failure(host, destination, fault)


def _is_due(host: Host, journal: Journal, destination: Destination, notice: Notice) -> bool:
    if journal.choices.holds(notice, host.now(), host.zone):
        return False
    earlier = journal.by_notice.get(digest(notice.key), [])
    outcomes = (host.outcome(each.effect) for each in reversed(earlier))
    if any(outcome.state != "failed" or outcome.is_settled for outcome in outcomes):  # it may have arrived
        return False
    failed_at = [each.at for each in earlier if each.destination == destination.id]
    if not failed_at:
        return True
    if len(failed_at) > len(_RETRY_WAITS):
        return False
    proved_at = host.health(destination.id).proved_at
    has_recovered = proved_at is not None and proved_at > failed_at[-1]
    return has_recovered or host.now() - failed_at[-1] >= _RETRY_WAITS[len(failed_at) - 1]


def _is_rate_limited(host: Host, journal: Journal) -> bool:
    """Whether too many messages were sent lately. Further notices wait, and then go out in one message."""
    if len(journal.messages) < _BURST:
        return False
    return timedelta() <= host.now() - journal.messages[-_BURST].at < _BURST_SPAN
