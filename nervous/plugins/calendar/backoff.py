"""The action that every read is gated by, and how long a channel waits between reads."""

from datetime import timedelta

from nervous.sdk.host import Host

READ_ACTION = "calendar.read"
_FIRST_RETRY = timedelta(minutes=1)
_LONGEST_RETRY = timedelta(hours=1)


def is_due(host: Host, channel: str, usual: timedelta) -> bool:
    health, wait = host.health(channel), usual
    if health.failures:
        wait = min(_FIRST_RETRY * 2 ** min(health.failures - 1, 10), _LONGEST_RETRY)
        if health.cause == "sign_in_again":  # a burst of wrong passwords can lock an account
            wait = _LONGEST_RETRY
    # A last try in the future means that the clock was set back.
    return health.tried_at is None or not timedelta() <= host.now() - health.tried_at < wait
