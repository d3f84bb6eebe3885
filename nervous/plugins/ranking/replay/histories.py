"""Task histories to simulate, generated or past. Time is counted in checkpoints, which are 15 minutes apart."""

import math
import random
from dataclasses import dataclass, replace

from nervous.plugins.ranking.order import graph
from nervous.plugins.ranking.order.hours import Hours
from nervous.plugins.ranking.order.item import Item

CHECKPOINT_MINUTES = 15
CHECKPOINTS_A_DAY = 32
WEIGHTS = {"H": 6, "M": 4, "L": 2, None: 1}
_MAX_PAST_TASKS = 150
_MAX_LENGTH = 2 * CHECKPOINTS_A_DAY


@dataclass(frozen=True)
class SimulatedTask:
    id: str
    arrives: int
    release: int
    length: int
    priority: str | None = None
    due: int | None = None
    hard: bool = False
    needs: tuple[str, ...] = ()
    # Suspected prerequisites, which stay unconfirmed for a day. Only those that are also in `needs` are real.
    unconfirmed: tuple[str, ...] = ()

    @property
    def weight(self) -> int:
        return WEIGHTS[self.priority]


def generated(rng: random.Random, size: int) -> list[SimulatedTask]:
    """Generates a history in which about as much work arrives as there is time for."""
    history: list[SimulatedTask] = []
    for number, arrives in enumerate(sorted(rng.randrange(size * 3) for _ in range(size))):
        earlier = [each.id for each in history[-6:]]
        needs = tuple(rng.sample(earlier, min(rng.choice((0, 0, 1, 1, 2)), len(earlier))))
        due = arrives + rng.randint(12, 5 * CHECKPOINTS_A_DAY) if rng.random() < 0.5 else None
        release = arrives + (rng.randint(1, 16) if rng.random() < 0.15 else 0)
        unconfirmed = (rng.choice(earlier),) if earlier and rng.random() < 0.08 else ()
        priority = rng.choice(list(WEIGHTS))
        hard = due is not None and rng.random() < 0.3
        length = rng.choice((1, 2, 2, 4, 8))
        history.append(SimulatedTask(str(number), arrives, release, length, priority, due, hard, needs, unconfirmed))
    return history


def from_past(items: list[Item], hours: Hours) -> list[SimulatedTask]:
    """Makes a history of the latest real tasks, with their real arrival times and without their titles."""
    latest = {item.id: item for item in sorted(items, key=lambda item: item.entered)[-_MAX_PAST_TASKS:]}
    needs = {id: [needed for needed in item.needs if needed in latest] for id, item in latest.items()}
    in_cycle = graph.cycles(needs, needs.__getitem__)
    start = min((hours.worked(item.entered) for item in latest.values()), default=0)

    def checkpoint(when: float) -> float:
        return (hours.worked(when) - start) / CHECKPOINT_MINUTES

    def as_work(item: Item) -> SimulatedTask:
        arrives = math.ceil(checkpoint(item.entered))
        due = item.deadline or item.due
        return SimulatedTask(
            id=item.id,
            arrives=arrives,
            release=max(arrives, math.ceil(checkpoint(item.starts))) if item.starts else arrives,
            length=min(math.ceil(item.minutes / CHECKPOINT_MINUTES), _MAX_LENGTH),
            priority=item.priority,
            due=math.floor(checkpoint(due)) if due else None,
            hard=item.deadline is not None,
            needs=() if item.id in in_cycle else tuple(needs[item.id]),
        )

    return [as_work(item) for item in latest.values()]


def with_urgent_arrivals(history: list[SimulatedTask], rng: random.Random) -> list[SimulatedTask]:
    """Adds an urgent task for every six others. Each has a hard deadline within hours, and some need a step first."""
    added: list[SimulatedTask] = []
    for number in range(max(len(history) // 6, 1)):
        arrives = rng.choice(history).arrives + rng.randrange(8)
        step = SimulatedTask(f"step {number}", arrives, release=arrives, length=rng.randint(1, 2))
        priority = rng.choice(list(WEIGHTS))
        due = arrives + rng.randint(3, 14)
        urgent = replace(step, id=f"urgent {number}", priority=priority, due=due, hard=True)
        if rng.random() < 0.4:
            added += [step, replace(urgent, needs=(step.id,))]
        else:
            added.append(urgent)
    return history + added
