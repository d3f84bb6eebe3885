"""When a calendar or an account is read again."""

from datetime import timedelta

from nervous.plugins.calendar.codes import CalendarCode
from nervous.sdk import backoff
from nervous.sdk.host import Host

_FIRST_RETRY = timedelta(minutes=1)
_LONGEST_RETRY = timedelta(hours=1)


def is_due(host: Host, channel: str, usual: timedelta) -> bool:
    health = host.health(channel)
    # A refused sign-in is retried slowly from the start, because a burst of wrong passwords can lock an account.
    first_retry = _LONGEST_RETRY if health.cause == CalendarCode.SIGN_IN_AGAIN else _FIRST_RETRY
    return backoff.is_due(health, host.now(), usual=usual, first_retry=first_retry, longest_retry=_LONGEST_RETRY)
