"""One person's ranking as it stands: brought up to date, and recorded, whenever it is looked at."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from zoneinfo import ZoneInfo

from nervous.plugins.ranking import cards, recording
from nervous.plugins.ranking.journal import Journal
from nervous.plugins.ranking.mirror import Mirror
from nervous.plugins.ranking.order.board import Board
from nervous.plugins.ranking.order.hours import Hours
from nervous.plugins.ranking.order.layered import layered
from nervous.plugins.ranking.order.reasons import Reasons
from nervous.plugins.ranking.state import Situation
from nervous.sdk.host import Host

# Time moves every score, so all are worked out again this often. In between, a change repairs only its part.
_FULL_RUN_SECONDS = 300


@dataclass(frozen=True)
class _Conditions:
    """All that the orders depend on, besides the board."""

    today: int
    hours: str
    zone: ZoneInfo
    instructed: list[str]
    is_promoted: bool
    margin: float


class Ranker:
    def __init__(self) -> None:
        self._mirror = Mirror()
        self._journal = Journal()
        self._board = Board([], now=0)
        self._situation: Situation | None = None
        self._conditions: _Conditions | None = None
        self._next_full_run = 0.0

    def update(self, host: Host) -> Situation:
        self._mirror.follow(host)
        self._journal.follow(host)
        now = host.now()
        conditions = self._conditions_at(host, now)
        has_changed = self._update_board(now.timestamp(), cards.weights(host))
        if self._situation and self._situation.is_recorded and not has_changed and conditions == self._conditions:
            return self._situation
        self._situation = self._ordered(conditions)
        self._conditions = conditions
        if not host.is_stopped():
            recording.record(host, self._situation)
        return self._situation

    def _conditions_at(self, host: Host, now: datetime) -> _Conditions:
        zone = ZoneInfo(host.zone)
        today = int(f"{now.astimezone(zone):%Y%m%d}")
        return _Conditions(
            today=today,
            hours=self._journal.hours,
            zone=zone,
            instructed=self._journal.instructions.get(today, []),
            is_promoted=cards.is_promoted(host),
            margin=host.settings["margin_percent"] / 100,
        )

    def _update_board(self, now: float, weights: dict[str, float]) -> bool:
        """Says whether it may have changed."""
        changes = self._mirror.take_changes()
        is_fresh = self._board.now <= now < self._next_full_run and weights == self._board.weights
        if is_fresh:
            if not changes:
                return False
            self._board.change(changes)
            self._run_again_at_the_next_start()
        # What has just arrived may have become free to start since the last full run.
        if not is_fresh or self._next_full_run <= now:
            self._board = Board(self._mirror.items(), now, weights)
            self._next_full_run = now + _FULL_RUN_SECONDS
            self._run_again_at_the_next_start()
        return True

    def _run_again_at_the_next_start(self) -> None:
        starts = (item.starts for item in self._board.items.values() if item.starts > self._board.now)
        self._next_full_run = min([self._next_full_run, *starts])

    def _ordered(self, conditions: _Conditions) -> Situation:
        hours = Hours.parse(conditions.hours, conditions.zone)
        current = self._journal.first_in("layered")
        return Situation(
            mirror=self._mirror,
            journal=self._journal,
            board=self._board,
            hours=hours,
            layered=layered(self._board, hours, conditions.instructed, current, conditions.margin),
            today=conditions.today,
            instructed=conditions.instructed,
            is_promoted=conditions.is_promoted,
        )


@contextmanager
def current_situation(host: Host) -> Iterator[Situation]:
    with host.exclusive("ranker"):
        yield host.kept(Ranker).update(host)


def reasons_for_caller(host: Host, situation: Situation) -> Reasons:
    may_view = cache(lambda queue: host.caller_may("task.view", queue))
    return Reasons(situation.board, situation.hours.zone, lambda id: may_view(situation.mirror.records[id]["queue"]))
