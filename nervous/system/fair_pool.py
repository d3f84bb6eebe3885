"""A thread pool that takes its callers in turn, so that one with many jobs delays another by a job or two at most."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

from nervous.kernel.codes import Code
from nervous.kernel.messages import msg
from nervous.kernel.refusal import Refusal

T = TypeVar("T")
_MAX_WAITING = 200


class FairPool:
    """Jobs with the same key run one at a time. After each job, its key goes to the back of the queue."""

    def __init__(self, threads: int, name: str) -> None:
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix=name)
        self._lock = threading.Lock()
        self._queues: dict[str, deque[tuple[Callable[[], Any], Future[Any]]]] = {}
        self._is_closed = False

    def submit(self, key: str, run: Callable[..., T], *arguments: object) -> Future[T]:
        answer = Future[T]()
        with self._lock:
            if self._is_closed or len(self._queues.get(key, ())) >= _MAX_WAITING:
                raise Refusal(
                    Code.BUSY, msg("The daemon is overloaded or shutting down."), msg("Try again in a moment.")
                )
            if key not in self._queues:
                self._queues[key] = deque()
                self._pool.submit(self._run_next, key)
            self._queues[key].append((partial(run, *arguments), answer))
        return answer

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
        self._pool.shutdown(cancel_futures=True)
        for queue in self._queues.values():
            for _, answer in queue:
                answer.cancel()

    def _run_next(self, key: str) -> None:
        with self._lock:
            run, answer = self._queues[key].popleft()
        if answer.set_running_or_notify_cancel():
            try:
                answer.set_result(run())
            except Exception as error:
                answer.set_exception(error)
        with self._lock:
            if not self._queues[key]:
                del self._queues[key]
            elif not self._is_closed:
                self._pool.submit(self._run_next, key)
