"""The job: prove what is due, then send what still matters and has not been sent.

There is no queue. News that was held or that failed goes later only if it is still among the notices.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from nervous.plugins.notify import health, sending
from nervous.plugins.notify.journal import Destination, Journal, digest, journal_of
from nervous.plugins.notify.notification import DESTINATION_FAULTS
from nervous.sdk.host import Host, Notice
from nervous.sdk.refusal import Refusal

_LOOK_EVERY = timedelta(minutes=1)
# Only after a failure that proves that nothing arrived.
_RETRY_WAITS = (timedelta(minutes=5), timedelta(minutes=30), timedelta(hours=3), timedelta(hours=12))
_NOTICES_IN_A_MESSAGE = 50
_BURST, _BURST_SPAN = 10, timedelta(minutes=10)


@dataclass
class _LastLook:
    revision: int = 0
    at: datetime | None = None


def run(host: Host) -> None:
    last, revision, now = host.kept(_LastLook), host.revision(), host.now()
    if last.revision == revision and last.at and timedelta() <= now - last.at < _LOOK_EVERY:
        return
    last.revision, last.at = revision, now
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
    """By the first destination that takes them."""
    if not notices:
        return
    for destination in sorted(destinations, key=lambda each: health.is_doubtful(host, each)):
        journal = journal_of(host)
        due = [notice for notice in notices if _is_due(host, journal, destination, notice)]
        # After an import the permission is on hold, since the original may still be sending.
        if not due or _is_flooding(host, journal) or not host.caller_may(sending.SEND, destination.id):
            continue
        try:
            sending.send_notices(host, destination, due[:_NOTICES_IN_A_MESSAGE], journal.choices.show_content)
            return
        except Refusal as fault:
            if fault.code not in DESTINATION_FAULTS:
                raise
            health.count_against(host, destination, fault)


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


def _is_flooding(host: Host, journal: Journal) -> bool:
    """What an eager assistant asks beyond this waits, and then goes in one message."""
    if len(journal.messages) < _BURST:
        return False
    return timedelta() <= host.now() - journal.messages[-_BURST].at < _BURST_SPAN
