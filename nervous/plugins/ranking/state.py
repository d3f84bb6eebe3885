"""A person's tasks, both orders and the journal at one moment."""

from dataclasses import dataclass
from functools import cached_property

from nervous.plugins.ranking.journal import Journal
from nervous.plugins.ranking.mirror import TaskMirror
from nervous.plugins.ranking.order.board import WAITING, Board
from nervous.plugins.ranking.order.hours import Hours
from nervous.plugins.ranking.order.layered import LayeredOrder, layered
from nervous.sdk.core_api import TaskRecord
from nervous.sdk.queues import SUGGESTED


@dataclass
class RankingState:
    mirror: TaskMirror
    journal: Journal
    board: Board
    hours: Hours
    layered: LayeredOrder
    today: int
    instructed: list[str]
    is_promoted: bool
    is_recorded: bool = False

    @property
    def live(self) -> str:
        """The name of the order that the person sees."""
        return "layered" if self.is_promoted else "weighted"

    @cached_property
    def orders(self) -> dict[str, list[str]]:
        """The task ids in each order. Like `task next`, weighted has blocked tasks, but none before its start date."""
        board = self.board
        weighted = [id for id in board.by_weight() if (board.items[id].not_before or 0) <= board.now]
        return {"weighted": weighted, "layered": [place.id for place in self.layered.places]}

    @cached_property
    def candidates(self) -> list[TaskRecord]:
        return [task for task in self.mirror.unfinished_in(SUGGESTED) if task["parent"] is None]

    @cached_property
    def uninstructed_orders(self) -> dict[str, list[str]]:
        """The orders without the person's instructions. With them, layered would agree with every new label."""
        if not self.instructed:
            return self.orders
        return self.orders | {"layered": [place.id for place in layered(self.board, self.hours).places]}

    def terms(self, id: str) -> dict[str, float]:
        """The terms whose weighted sum is the task's layered score."""
        return self.board.terms(self.board.inherited[id].source) | {WAITING: self.board.waited(id)}
