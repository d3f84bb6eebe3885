"""One plugin's threads for one person. A plugin that raises or hangs is reported here, and holds up nobody else."""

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

_MAX_RUNNING = 12
_MAX_THREADS = 64  # running and waiting
_HUNG_MS = 5 * MINUTE_MS


class PluginExecutor:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._slots = threading.Semaphore(_MAX_RUNNING)
        self._threads: set[threading.Thread] = set()
        self._running: dict[object, tuple[str, int]] = {}
        self._failed: set[str] = set()

    def submit(self, run: Callable[..., T], *arguments: Any) -> Future[T]:
        """Starts a daemon thread. A pool's threads are joined at exit, so a hung one would keep the process alive."""
        answer = Future[T]()

        def work() -> None:
            try:
                with self._slots:
                    if answer.set_running_or_notify_cancel():
                        answer.set_result(run(*arguments))
            except Exception as error:
                answer.set_exception(error)
            finally:
                self._threads.discard(thread)

        if len(self._threads) >= _MAX_THREADS:
            answer.set_exception(Refusal(Code.BUSY, msg("That plugin has too much to do."), msg("Try again later.")))
            return answer
        thread = threading.Thread(target=work, name="plugin", daemon=True)
        self._threads.add(thread)
        thread.start()
        return answer

    def call_with_timeout(self, name: str, function: Callable[[], T], seconds: float) -> T:
        """Returns the function's answer, or raises a Refusal or TimeoutError. A timed-out function keeps running."""

        def tracked() -> T:
            with self.track(name):
                return function()

        is_running = any(each == name for each, _ in list(self._running.values()))
        if is_running and self.fault():  # another call would probably hang too
            raise TimeoutError
        return self.submit(tracked).result(seconds)

    @contextmanager
    def track(self, name: str) -> Iterator[None]:
        """Notes that plugin code is running, for `fault`, and turns any exception from it into a Refusal."""
        key = object()
        self._running[key] = name, self._clock()
        try:
            yield
        except (Exception, SystemExit) as error:
            refusal = as_refusal(error, name)
            if refusal.code == Code.INTERNAL:
                self._failed.add(name)
            raise refusal from None
        else:
            self._failed.discard(name)
        finally:
            del self._running[key]

    def fault(self) -> str | None:
        """Says what has hung or failed with a bug, or returns None if the plugin is healthy."""
        for name, began in list(self._running.values()):
            if self._clock() - began > _HUNG_MS:
                return msg("The plugin is stuck in {name}.", name=name)
        failed = sorted(self._failed)
        return msg("The plugin failed in {name}.", name=failed[0]) if failed else None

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
