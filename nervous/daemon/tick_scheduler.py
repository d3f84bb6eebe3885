"""Schedules each person's tick: every 2 s while their ledger is changing, and every 30 s when it is idle."""

import time
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from typing import Any

from nervous.app.core.household import Household
from nervous.app.core.person import Person
from nervous.app.tick import tick

_BUSY_FOR_SECONDS = 20
_IDLE_INTERVAL_SECONDS = 30
_ROUND_SECONDS = 2
_REOPEN_SECONDS = 10
# One person's jobs get this long a start before the next person's, so that a hundred don't begin at once.
_HEAD_START_SECONDS = 1.5


@dataclass
class _Schedule:
    change_marker: object = None
    last_change_at: float = 0
    ticked_at: float = 0
    jobs: list[Future[Any]] = field(default_factory=list)


class TickScheduler:
    def __init__(self, household: Household) -> None:
        self._household = household
        self._schedules: dict[Person, _Schedule] = {}
        self._reopened_at = time.monotonic()

    def tick(self) -> None:
        """Tick those who are due, the longest-waiting first, for at most one round's time."""
        self._reopen_if_due()
        self._schedules = {
            person: self._schedules.get(person) or _Schedule() for person in self._household.people.values()
        }
        began = time.monotonic()
        for person, schedule in sorted(self._schedules.items(), key=lambda pair: pair[1].ticked_at):
            if time.monotonic() - began < _ROUND_SECONDS and self._is_due(person, schedule):
                earlier = schedule.jobs
                schedule.ticked_at = time.time()
                schedule.jobs = tick(self._household, [person])
                wait([job for job in schedule.jobs if job not in earlier], _HEAD_START_SECONDS)

    def _reopen_if_due(self) -> None:
        """Try again to open the ledgers that were set aside as damaged or missing."""
        household = self._household
        is_due = household.set_aside and time.monotonic() - self._reopened_at > _REOPEN_SECONDS
        if is_due and household.membership_lock.acquire(blocking=False):
            try:
                self._reopened_at = time.monotonic()
                household.open_everybody()
            finally:
                household.membership_lock.release()

    def _is_due(self, person: Person, schedule: _Schedule) -> bool:
        """Uses the wall clock, so that everybody is due when the machine wakes from sleep."""
        now = time.time()
        household = self._household
        change_marker = (
            person.ledger.writer.rows_changed,
            person.ledger.latch.is_set(),
            household.settings,
            household.vault.state(),
        )
        if change_marker != schedule.change_marker:
            schedule.change_marker = change_marker
            schedule.last_change_at = now
        is_busy = now - schedule.last_change_at < _BUSY_FOR_SECONDS or household.vault.state() == "locked"
        return is_busy or not 0 <= now - schedule.ticked_at < _IDLE_INTERVAL_SECONDS
