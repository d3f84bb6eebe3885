"""What waits for what, as boxes and arrows."""

from collections.abc import Callable

from nervous.plugins.ranking.order import graph
from nervous.plugins.ranking.order.board import Board
from nervous.sdk.drawing import Box, Drawing, draw

_MOST_DRAWN = 60


def picture_of(board: Board, may_see: Callable[[str], bool]) -> Drawing:
    """The most urgent tasks that wait, with their prerequisites. An unconfirmed dependency is dashed."""
    waiting = (id for id in board.by_weight() if board.links(id))
    drawn = [id for id in graph.upstream(waiting, board.links) if may_see(id)][:_MOST_DRAWN]
    boxes = [Box(id, board.items[id].title, _tone(board, id), f"/tasks/{id}") for id in drawn]
    arrows = {(needed, id): "must come first" for id in drawn for needed in board.links(id) if needed in drawn}
    dashed = frozenset((needed, id) for needed, id in arrows if needed not in board.needs(id))
    return draw(boxes, arrows, dashed)


def _tone(board: Board, id: str) -> str:
    if board.is_quarantined(id):
        return "bad"
    return "good" if board.is_ready(id) else ""
