"""A limit on how often one principal may call, so that a runaway loop can't fill the disk or the queue."""

import threading
import time

from nervous.kernel.codes import Code
from nervous.kernel.messages import msg
from nervous.kernel.refusal import Refusal

BURST_SECONDS = 5


class Throttle:
    def __init__(self) -> None:
        self._busy_until: dict[str, float] = {}
        self._lock = threading.Lock()

    def admit(self, principal: str, per_second: int) -> None:
        now = time.monotonic()
        with self._lock:
            busy_until = max(self._busy_until.get(principal, now), now) + 1 / per_second
            if busy_until > now + BURST_SECONDS:
                cause = msg(
                    "You are calling more often than the limit of {per_second} times a second.", per_second=per_second
                )
                raise Refusal(Code.TOO_FREQUENT, cause, msg("Wait a second, and send several commands as one batch."))
            self._busy_until[principal] = busy_until
