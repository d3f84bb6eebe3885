"""The layered order: hard constraints, the owner's word, inherited priority, the score, and time waited."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from nervous.plugins.ranking.order import deadlines, graph
from nervous.plugins.ranking.order.board import Board
from nervous.plugins.ranking.order.deadlines import Outlook
from nervous.plugins.ranking.order.hours import Hours

Layer = Literal["deadline", "late", "instruction", "current", "inherited", "score"]

CLEAR_MARGIN = 0.10
# Estimates run over, so work for a deadline moves up while a working day is still to spare.
# Against the owner's own instruction it waits until only this is.
_LAST_SPARE_MINUTES = 30


class Place(NamedTuple):
    id: str
    layer: Layer
    source: str  # the task for whose sake it stands here


class Layered(NamedTuple):
    places: list[Place]
    unfit: list[str]
    slack: float | None  # working minutes until something must be begun for a hard constraint
    pressing: str | None  # that constraint's task

    @property
    def top(self) -> str | None:
        return self.places[0].id if self.places else None


def layered(
    board: Board, hours: Hours, instructed: Sequence[str] = (), current: str | None = None, margin: float = CLEAR_MARGIN
) -> Layered:
    """`current` is the task that was first until now."""
    outlook = deadlines.outlook(board, hours)
    wished = list(_wished(board, outlook.unfit, instructed, current, margin))
    places = list(_making_room(board, hours, outlook, wished))
    if not outlook.jobs:
        return Layered(places, outlook.unfit, slack=None, pressing=None)
    slack = outlook.latest_starts[0] - hours.worked(board.now)
    return Layered(places, outlook.unfit, slack, pressing=outlook.jobs[0].goal)


def _wished(
    board: Board, unfit: list[str], instructed: Sequence[str], current: str | None, margin: float
) -> Iterator[Place]:
    """The ready tasks in order, if no deadline needed the time."""
    scores = {id: board.layered_score(id) for id in board.items if board.is_ready(id)}
    order = sorted(scores, key=lambda id: (-round(scores[id], 6), board.items[id].entered, id))
    # What no longer fits is best done soon, though the owner may decide to let it go.
    ahead: list[tuple[Layer, list[str]]] = [
        ("instruction", [id for id in instructed if id in board.items]),
        ("late", sorted(unfit, key=lambda id: (board.items[id].deadline, id))),
    ]
    for layer, goals in ahead:
        goal_of = graph.upstream(goals, board.flow)
        turn = {goal: number for number, goal in enumerate(goals)}
        serving = [id for id in order if id in goal_of]
        for id in sorted(serving, key=lambda id: turn[goal_of[id]]):
            yield Place(id, layer, goal_of[id])
        order = [id for id in order if id not in goal_of]
    if current and current in order[1:]:
        score_to_beat = scores[current] + margin * abs(scores[current])
        if scores[order[0]] < score_to_beat:
            order.remove(current)
            yield Place(current, "current", current)
    for id in order:
        source = board.inherited[id].source
        yield Place(id, "score" if source == id else "inherited", source)


def _making_room(board: Board, hours: Hours, outlook: Outlook, wished: list[Place]) -> Iterator[Place]:
    """Go down the list as the time would pass, and put work for a deadline in just before it would be too late."""
    now = hours.worked(board.now)
    placed: set[str] = set()
    next_job = 0
    for place in wished:
        spare = _LAST_SPARE_MINUTES if place.layer == "instruction" else hours.length
        while next_job < len(outlook.jobs) and place.id not in placed:
            job = outlook.jobs[next_job]
            if outlook.latest_starts[next_job] >= now + board.items[place.id].minutes + spare:
                break
            next_job += 1
            if job.id not in placed:
                placed.add(job.id)
                now += job.work
                if board.is_ready(job.id):
                    yield Place(job.id, "deadline", job.goal)
        if place.id not in placed:
            placed.add(place.id)
            now += board.items[place.id].minutes
            yield place
