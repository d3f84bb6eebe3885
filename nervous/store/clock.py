"""The ledger's time is UTC milliseconds, and is always handed in."""

import sys
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

Clock = Callable[[], int]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
_TOLERANCE_MS = 60_000
_SETTLING_MS = 30_000


def system_clock() -> int:
    return time.time_ns() // 1_000_000


def elapsed() -> int:
    """Milliseconds from some start, on a clock that nobody sets and that runs on while the machine sleeps."""
    if sys.platform == "win32":
        return time.monotonic_ns() // 1_000_000
    counts_sleep = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)
    return time.clock_gettime_ns(counts_sleep) // 1_000_000


class SteadyClock:
    """The wall clock, except that a jump is believed only once it has lasted half a minute. Sleep is no jump."""

    def __init__(self, wall: Clock = system_clock, elapsed: Clock = elapsed) -> None:
        self._wall = wall
        self._elapsed = elapsed
        self._lock = threading.Lock()
        # The accepted difference between the wall clock and the elapsed clock.
        self._offset = wall() - elapsed()
        # A different offset that is not accepted yet, and the elapsed time at which it was first seen.
        self._jump: tuple[int, int] | None = None

    def __call__(self) -> int:
        with self._lock:
            elapsed = self._elapsed()
            offset = self._wall() - elapsed
            if abs(offset - self._offset) > _TOLERANCE_MS:
                if self._jump is None or abs(offset - self._jump[0]) > _TOLERANCE_MS:
                    self._jump = offset, elapsed
                if elapsed - self._jump[1] < _SETTLING_MS:
                    return elapsed + self._offset
            self._offset, self._jump = offset, None
            return elapsed + offset


def to_datetime(milliseconds: int) -> datetime:
    return _EPOCH + milliseconds * _MILLISECOND


def millis(when: datetime) -> int:
    return (when - _EPOCH) // _MILLISECOND


def optional_datetime(milliseconds: int | None) -> datetime | None:
    return None if milliseconds is None else to_datetime(milliseconds)
