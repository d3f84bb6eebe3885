"""The layered order: hard constraints, the person's instructions, inherited priority, the score, and time waited."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from nervous.plugins.ranking.order import deadlines, graph
from nervous.plugins.ranking.order.board import Board
from nervous.plugins.ranking.order.deadlines import DeadlineSchedule
from nervous.plugins.ranking.order.hours import Hours

Layer = Literal["deadline", "late", "instruction", "current", "inherited", "score"]

DEFAULT_MARGIN = 0.10
# Estimates run over, so work for a deadline moves up while a working day is still to spare.
# It overrules the person's instruction only when just this many minutes are to spare.
_LAST_SPARE_MINUTES = 30


class Place(NamedTuple):
    id: str
    layer: Layer
    source: str  # the task that earned it this place: itself, or one that it holds up


class LayeredOrder(NamedTuple):
    places: list[Place]
    unfit: list[str]
    slack: float | None  # working minutes until something must be begun for a hard constraint
    pressing: str | None  # that constraint's task

    @property
    def top(self) -> str | None:
        return self.places[0].id if self.places else None


def layered(
    board: Board,
    hours: Hours,
    instructed: Sequence[str] = (),
    current: str | None = None,
    margin: float = DEFAULT_MARGIN,
) -> LayeredOrder:
    """`instructed` are the tasks put first by hand. `current` was first until now, and yields only by `margin`."""
    schedule = deadlines.schedule(board, hours)
    preferred = list(_preferred_order(board, schedule.unfit, instructed, current, margin))
    places = list(_with_deadline_work(board, hours, schedule, preferred))
    if not schedule.jobs:
        return LayeredOrder(places, schedule.unfit, slack=None, pressing=None)
    slack = schedule.latest_starts[0] - hours.worked(board.now)
    return LayeredOrder(places, schedule.unfit, slack, pressing=schedule.jobs[0].goal)


def _preferred_order(
    board: Board, unfit: list[str], instructed: Sequence[str], current: str | None, margin: float
) -> Iterator[Place]:
    """The ready tasks in order, before any work is moved up for a deadline."""
    scores = {id: board.layered_score(id) for id in board.items if board.is_ready(id)}
    order = sorted(scores, key=lambda id: (-round(scores[id], 6), board.items[id].entered, id))
    # A task whose deadline no longer fits is best done soon, unless the person says otherwise.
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


def _with_deadline_work(
    board: Board, hours: Hours, schedule: DeadlineSchedule, preferred: list[Place]
) -> Iterator[Place]:
    """Walks the order as time would pass, and inserts work for a deadline just before it would be too late."""
    now = hours.worked(board.now)
    placed: set[str] = set()
    next_job = 0
    for place in preferred:
        spare = _LAST_SPARE_MINUTES if place.layer == "instruction" else hours.length
        while next_job < len(schedule.jobs) and place.id not in placed:
            job = schedule.jobs[next_job]
            if schedule.latest_starts[next_job] >= now + board.items[place.id].minutes + spare:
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
