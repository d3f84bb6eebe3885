"""One plugin's threads for one person. If it raises or hangs, that shows here and uses up nobody else's."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any, TypeVar

from nervous.kernel.codes import Code
from nervous.kernel.durations import MINUTE_MS
from nervous.kernel.messages import msg
from nervous.kernel.refusal import Refusal
from nervous.store.clock import Clock
from nervous.system.errors import as_refusal

T = TypeVar("T")

_AT_ONCE, _MOST_WAITING = 12, 64
_HUNG_MS = 5 * MINUTE_MS


class PluginExecutor:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._turns = threading.Semaphore(_AT_ONCE)
        self._threads: set[threading.Thread] = set()
        self._running: dict[object, tuple[str, int]] = {}
        self._failed: set[str] = set()

    def submit(self, run: Callable[..., T], *arguments: Any) -> Future[T]:
        """Not a pool's thread: those are waited for at exit, and a hung one would keep the daemon from ending."""
        answer = Future[T]()

        def work() -> None:
            try:
                with self._turns:
                    if answer.set_running_or_notify_cancel():
                        answer.set_result(run(*arguments))
            except Exception as error:
                answer.set_exception(error)
            finally:
                self._threads.discard(thread)

        if len(self._threads) >= _MOST_WAITING:
            answer.set_exception(Refusal(Code.BUSY, msg("That plugin has too much to do."), msg("Try again later.")))
            return answer
        thread = threading.Thread(target=work, name="plugin", daemon=True)
        self._threads.add(thread)
        thread.start()
        return answer

    def call_with_timeout(self, name: str, question: Callable[[], T], seconds: float) -> T:
        """For a caller who can't wait long. Raises a Refusal or TimeoutError."""

        def watched() -> T:
            with self.track(name):
                return question()

        if name in (each for each, _ in list(self._running.values())) and self.fault():
            raise TimeoutError
        return self.submit(watched).result(seconds)

    @contextmanager
    def track(self, name: str) -> Iterator[None]:
        key = object()
        self._running[key] = name, self._clock()
        try:
            yield
        except (Exception, SystemExit) as error:
            refusal = as_refusal(error, name)
            self._failed |= {name} if refusal.code == Code.INTERNAL else set()
            raise refusal from None
        else:
            self._failed -= {name}
        finally:
            del self._running[key]

    def fault(self) -> str | None:
        for name, began in list(self._running.values()):
            if self._clock() - began > _HUNG_MS:
                return f"Its {name} has not ended."
        return next((f"Its {name} failed." for name in sorted(self._failed)), None)

    def close(self, deadline: float) -> None:
        for thread in list(self._threads):
            if thread.is_alive():
                thread.join(max(deadline - time.monotonic(), 0))


class PluginExecutors(dict[str, PluginExecutor]):
    def __init__(self, clock: Clock) -> None:
        self._clock = clock

    def __missing__(self, plugin: str) -> PluginExecutor:
        return self.setdefault(plugin, PluginExecutor(self._clock))

    def close(self, seconds: float = 5) -> None:
        deadline = time.monotonic() + seconds
        for executor in list(self.values()):
            executor.close(deadline)
