"""Task histories to play: generated or past, with urgent arrivals thrown in. Time is counted in checkpoints."""

import math
import random
from dataclasses import dataclass, replace

from nervous.plugins.ranking.order import graph
from nervous.plugins.ranking.order.hours import Hours
from nervous.plugins.ranking.order.item import Item

CHECKPOINT_MINUTES = 15
CHECKPOINTS_A_DAY = 32
WEIGHTS = {"H": 6, "M": 4, "L": 2, None: 1}
_MOST_PAST_TASKS = 150
_LONGEST_WORK = 2 * CHECKPOINTS_A_DAY


@dataclass(frozen=True)
class Work:
    id: str
    arrives: int
    release: int
    length: int
    priority: str | None = None
    due: int | None = None
    hard: bool = False
    needs: tuple[str, ...] = ()
    # Said to be needed, and unconfirmed for a day. Only those that are also in `needs` really are.
    unconfirmed: tuple[str, ...] = ()

    @property
    def weight(self) -> int:
        return WEIGHTS[self.priority]


def generated(chance: random.Random, size: int) -> list[Work]:
    """About as much work arrives as there is time for."""
    history: list[Work] = []
    for number, arrives in enumerate(sorted(chance.randrange(size * 3) for _ in range(size))):
        earlier = [each.id for each in history[-6:]]
        needs = tuple(chance.sample(earlier, min(chance.choice((0, 0, 1, 1, 2)), len(earlier))))
        due = arrives + chance.randint(12, 5 * CHECKPOINTS_A_DAY) if chance.random() < 0.5 else None
        release = arrives + (chance.randint(1, 16) if chance.random() < 0.15 else 0)
        unconfirmed = (chance.choice(earlier),) if earlier and chance.random() < 0.08 else ()
        priority = chance.choice(list(WEIGHTS))
        hard = due is not None and chance.random() < 0.3
        length = chance.choice((1, 2, 2, 4, 8))
        history.append(Work(str(number), arrives, release, length, priority, due, hard, needs, unconfirmed))
    return history


def from_past(items: list[Item], hours: Hours) -> list[Work]:
    """The latest tasks, arriving as they really did. Their titles are left behind."""
    latest = {item.id: item for item in sorted(items, key=lambda item: item.entered)[-_MOST_PAST_TASKS:]}
    needs = {id: [needed for needed in item.needs if needed in latest] for id, item in latest.items()}
    in_cycle = graph.cycles(needs, needs.__getitem__)
    start = min((hours.worked(item.entered) for item in latest.values()), default=0)

    def checkpoint(when: float) -> float:
        return (hours.worked(when) - start) / CHECKPOINT_MINUTES

    def as_work(item: Item) -> Work:
        arrives = math.ceil(checkpoint(item.entered))
        due = item.deadline or item.due
        return Work(
            id=item.id,
            arrives=arrives,
            release=max(arrives, math.ceil(checkpoint(item.starts))) if item.starts else arrives,
            length=min(math.ceil(item.minutes / CHECKPOINT_MINUTES), _LONGEST_WORK),
            priority=item.priority,
            due=math.floor(checkpoint(due)) if due else None,
            hard=item.deadline is not None,
            needs=() if item.id in in_cycle else tuple(needs[item.id]),
        )

    return [as_work(item) for item in latest.values()]


def with_urgent_arrivals(history: list[Work], chance: random.Random) -> list[Work]:
    """One for every six tasks: a hard deadline within hours, of any priority. Some need a step first."""
    added: list[Work] = []
    for number in range(max(len(history) // 6, 1)):
        arrives = chance.choice(history).arrives + chance.randrange(8)
        step = Work(f"step {number}", arrives, release=arrives, length=chance.randint(1, 2))
        priority = chance.choice(list(WEIGHTS))
        due = arrives + chance.randint(3, 14)
        urgent = replace(step, id=f"urgent {number}", priority=priority, due=due, hard=True)
        if chance.random() < 0.4:
            added += [step, replace(urgent, needs=(step.id,))]
        else:
            added.append(urgent)
    return history + added
