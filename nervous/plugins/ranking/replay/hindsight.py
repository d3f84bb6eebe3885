"""The least priority-weighted completion time that any schedule could have had, knowing everything beforehand."""

from functools import cache

from nervous.plugins.ranking.order import graph
from nervous.plugins.ranking.replay.histories import Work

EXACT_UP_TO = 10


def cost(history: list[Work], ends: dict[str, int]) -> int:
    """Counted from each task's arrival, so that a long history doesn't hide the differences."""
    return sum(work.weight * (ends[work.id] - work.arrives) for work in history)


def best_cost(history: list[Work]) -> float:
    """Exact for a small history. For a larger one it is a lower bound, so that a ratio to it is an upper bound."""
    least = _exact(history) if len(history) <= EXACT_UP_TO else _lower_bound(history)
    return least - sum(work.weight * work.arrives for work in history)


def _exact(history: list[Work]) -> float:
    numbers = {work.id: number for number, work in enumerate(history)}

    # Breaking off gains nothing except when something is released, so only those times are tried.
    @cache
    def best(now: int, left: tuple[int, ...]) -> float:
        next_release = min((work.release for work in history if work.release > now), default=None)
        options = []
        for number, work in enumerate(history):
            if left[number] and work.release <= now and not any(left[numbers[id]] for id in work.needs):
                spent = left[number] if next_release is None else min(left[number], next_release - now)
                after = (*left[:number], left[number] - spent, *left[number + 1 :])
                own_cost = 0 if after[number] else work.weight * (now + spent)
                options.append(own_cost + best(now + spent, after))
        if options:
            return min(options)
        return 0 if next_release is None else best(next_release, left)

    return best(0, tuple(work.length for work in history))


def _lower_bound(history: list[Work]) -> float:
    """Without dependencies, the densest work first gives the least weighted mean busy time (Goemans)."""
    works = {work.id: work for work in history}
    releases: dict[str, int] = {}
    for id in reversed(graph.dependents_first(works, lambda id: works[id].needs)):
        releases[id] = max([works[id].release, *(releases[each] + works[each].length for each in works[id].needs)])
    left = {id: work.length for id, work in works.items()}
    now = 0
    total = 0.0
    while left:
        now = max(now, min(releases[id] for id in left))
        work = max((works[id] for id in left if releases[id] <= now), key=lambda work: work.weight / work.length)
        total += work.weight * (now + 0.5) / work.length
        now += 1
        left[work.id] -= 1
        if not left[work.id]:
            del left[work.id]
    return total + sum(work.weight * work.length / 2 for work in history)
