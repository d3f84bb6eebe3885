"""The tasks, both orders and the journal at one moment."""

from dataclasses import dataclass
from functools import cached_property

from nervous.plugins.ranking.journal import Journal
from nervous.plugins.ranking.mirror import CANDIDATES, Mirror, Record
from nervous.plugins.ranking.order.board import WAITING, Board
from nervous.plugins.ranking.order.hours import Hours
from nervous.plugins.ranking.order.layered import Layered, layered


@dataclass
class Situation:
    mirror: Mirror
    journal: Journal
    board: Board
    hours: Hours
    layered: Layered
    today: int
    instructed: list[str]
    is_promoted: bool
    is_recorded: bool = False

    @property
    def live(self) -> str:
        return "layered" if self.is_promoted else "weighted"

    @cached_property
    def orders(self) -> dict[str, list[str]]:
        """Weighted is as `task next` lists it: with blocked tasks, but without those whose time has not come."""
        board = self.board
        weighted = [id for id in board.by_weight() if (board.items[id].not_before or 0) <= board.now]
        return {"weighted": weighted, "layered": [place.id for place in self.layered.places]}

    @cached_property
    def candidates(self) -> list[Record]:
        return [task for task in self.mirror.unfinished_in(CANDIDATES) if task["parent"] is None]

    @cached_property
    def unprompted(self) -> dict[str, list[str]]:
        """The orders without the owner's word. Judged with it, layered would agree with whatever they had just said."""
        if not self.instructed:
            return self.orders
        return self.orders | {"layered": [place.id for place in layered(self.board, self.hours).places]}

    def terms(self, id: str) -> dict[str, float]:
        """What the layered score is a weighted sum of."""
        return self.board.terms(self.board.inherited[id].source) | {WAITING: self.board.waited(id)}
