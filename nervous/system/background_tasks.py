"""A thread pool for work that follows a commit, such as effects, checks and probes."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait

from nervous.system.errors import as_refusal

_THREADS = 8


class BackgroundTasks:
    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(_THREADS, thread_name_prefix="background")
        self._lock = threading.Lock()
        self._running: dict[str, Future[None]] = {}
        self._again: set[str] = set()
        self._is_closed = False

    def start(self, key: str, run: Callable[[], object], *, again: bool = True) -> None:
        """Runs one task at a time for each key. If one is running, `again` makes it run once more afterwards."""
        with self._lock:
            if key in self._running:
                if again:
                    self._again.add(key)
            elif not self._is_closed:
                self._running[key] = self._pool.submit(self._run, key, run)

    def finish(self) -> bool:
        """Waits for all tasks, and for any that they start. Returns whether there were any."""
        had_any = bool(self._running)
        while running := list(self._running.values()):
            wait(running)
        return had_any

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
        self._pool.shutdown()

    def _run(self, key: str, run: Callable[[], object]) -> None:
        while True:
            try:
                run()
            except Exception as error:  # what is left undone is still in the ledger, for the next tick or start
                as_refusal(error, "a background task")
            with self._lock:
                if key not in self._again:
                    del self._running[key]
                    return
                self._again.remove(key)
