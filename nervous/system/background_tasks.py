"""Work that follows a commit, on threads of its own: effects, checks and probes."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait

from nervous.system.errors import as_refusal

_THREADS = 8


class BackgroundTasks:
    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(_THREADS, thread_name_prefix="errand")
        self._lock = threading.Lock()
        self._running: dict[str, Future[None]] = {}
        self._again: set[str] = set()
        self._is_closed = False

    def start(self, key: str, run: Callable[[], object], *, again: bool = True) -> None:
        """One at a time for a key. With `again`, asking meanwhile has it run once more afterwards."""
        with self._lock:
            if key in self._running:
                self._again |= {key} if again else set()
            elif not self._is_closed:
                self._running[key] = self._pool.submit(self._run, key, run)

    def finish(self) -> bool:
        """Wait for all of them, and for any that they start. Says whether there were any."""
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
                as_refusal(error, "work that follows a commit")
            with self._lock:
                if key not in self._again:
                    del self._running[key]
                    return
                self._again.remove(key)
