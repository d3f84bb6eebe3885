"""Makes calls overlap."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import TypeVar

from conformance.expect import Mismatch
from conformance.outside import Page

Racer = TypeVar("Racer")
Outcome = TypeVar("Outcome")


def race(racers: Sequence[Racer], act: Callable[[Racer], Outcome]) -> list[Outcome]:
    """Runs the calls in parallel, starting them all at the same moment."""
    start = threading.Barrier(len(racers))

    def run(racer: Racer) -> Outcome:
        start.wait()
        return act(racer)

    with ThreadPoolExecutor(len(racers)) as pool:
        return list(pool.map(run, racers))


@contextmanager
def in_flight(page: Page, cause_visit: Callable[[], object]) -> Iterator[None]:
    """The block runs while the daemon's request to the page has arrived and has no answer yet."""
    visits = len(page.visits)
    page.hold()
    with ThreadPoolExecutor(1) as pool:
        # An operation may or may not wait for the request that it causes.
        call = pool.submit(cause_visit)
        try:
            page.await_visits(visits + 1)
            yield
        finally:
            page.release()
        # The block overtakes the call on purpose, so the call may be refused or cut off.
        with suppress(Mismatch):
            call.result()
