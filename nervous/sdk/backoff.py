"""When a channel is tried again."""

from datetime import datetime, timedelta

from nervous.sdk.host import Health

_MOST_DOUBLINGS = 10


def is_due(
    health: Health, now: datetime, *, usual: timedelta, first_retry: timedelta, longest_retry: timedelta
) -> bool:
    """A working channel waits `usual`. A failing one waits `first_retry`, doubled for each further failure."""
    wait = usual
    if health.failures:
        wait = min(first_retry * 2 ** min(health.failures - 1, _MOST_DOUBLINGS), longest_retry)
    # A last try in the future means that the clock was set back.
    return health.tried_at is None or not timedelta() <= now - health.tried_at < wait
