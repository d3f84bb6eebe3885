"""Whose turn it is to be ticked: often while their record moves, and seldom while it rests."""

import time
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from typing import Any

from nervous.app.core.household import Household
from nervous.app.core.person import Person
from nervous.app.tick import tick

_BUSY_FOR_SECONDS = 20
_RESTING_TURN_SECONDS = 30
_ROUND_SECONDS = 2
_REOPEN_SECONDS = 10
# One person's jobs get this long a start before the next person's, so that a hundred don't begin at once.
_HEAD_START_SECONDS = 1.5


@dataclass
class _Turn:
    change_marker: object = None
    last_change_at: float = 0
    ticked_at: float = 0
    jobs: list[Future[Any]] = field(default_factory=list)


class TickScheduler:
    def __init__(self, household: Household) -> None:
        self._household = household
        self._turns: dict[Person, _Turn] = {}
        self._reopened_at = time.monotonic()

    def tick(self) -> None:
        self._reopen_if_due()
        self._turns = {person: self._turns.get(person) or _Turn() for person in self._household.people.values()}
        began = time.monotonic()
        for person, turn in sorted(self._turns.items(), key=lambda pair: pair[1].ticked_at):
            if time.monotonic() - began < _ROUND_SECONDS and self._is_due(person, turn):
                earlier, turn.ticked_at = turn.jobs, time.time()
                turn.jobs = tick(self._household, [person])
                wait([job for job in turn.jobs if job not in earlier], _HEAD_START_SECONDS)

    def _reopen_if_due(self) -> None:
        """Somebody who was set aside is served again once their file is back."""
        household = self._household
        is_due = household.set_aside and time.monotonic() - self._reopened_at > _REOPEN_SECONDS
        if is_due and household.membership_lock.acquire(blocking=False):
            try:
                self._reopened_at = time.monotonic()
                household.open_everybody()
            finally:
                household.membership_lock.release()

    def _is_due(self, person: Person, turn: _Turn) -> bool:
        """By the wall clock, so that everybody is due on waking from sleep."""
        now, household = time.time(), self._household
        change_marker = (
            person.ledger.writer.rows_changed,
            person.ledger.latch.is_set(),
            household.settings,
            household.vault.state(),
        )
        if change_marker != turn.change_marker:
            turn.change_marker, turn.last_change_at = change_marker, now
        is_busy = now - turn.last_change_at < _BUSY_FOR_SECONDS or household.vault.state() == "locked"
        return is_busy or not 0 <= now - turn.ticked_at < _RESTING_TURN_SECONDS
