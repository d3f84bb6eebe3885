"""The least priority-weighted completion time that any schedule could have had, knowing everything beforehand."""

from functools import cache

from nervous.plugins.ranking.order import graph
from nervous.plugins.ranking.replay.histories import SimulatedTask

EXACT_UP_TO = 10


def cost(history: list[SimulatedTask], ends: dict[str, int]) -> int:
    """The priority-weighted completion time, counted from each arrival so that a long history hides no difference."""
    return sum(task.weight * (ends[task.id] - task.arrives) for task in history)


def best_cost(history: list[SimulatedTask]) -> float:
    """Exact for a small history. For a larger one it is a lower bound, so that a ratio to it is an upper bound."""
    least = _exact(history) if len(history) <= EXACT_UP_TO else _lower_bound(history)
    return least - sum(task.weight * task.arrives for task in history)


def _exact(history: list[SimulatedTask]) -> float:
    numbers = {task.id: number for number, task in enumerate(history)}

    # Interrupting a task gains nothing except when another is released, so only those times are tried.
    @cache
    def best(now: int, left: tuple[int, ...]) -> float:
        next_release = min((task.release for task in history if task.release > now), default=None)
        options = []
        for number, task in enumerate(history):
            if left[number] and task.release <= now and not any(left[numbers[id]] for id in task.needs):
                spent = left[number] if next_release is None else min(left[number], next_release - now)
                after = (*left[:number], left[number] - spent, *left[number + 1 :])
                own_cost = 0 if after[number] else task.weight * (now + spent)
                options.append(own_cost + best(now + spent, after))
        if options:
            return min(options)
        return 0 if next_release is None else best(next_release, left)

    return best(0, tuple(task.length for task in history))


def _lower_bound(history: list[SimulatedTask]) -> float:
    """Without dependencies, the densest work first gives the least weighted mean busy time (Goemans)."""
    tasks = {task.id: task for task in history}
    releases: dict[str, int] = {}
    for id in reversed(graph.dependents_first(tasks, lambda id: tasks[id].needs)):
        releases[id] = max([tasks[id].release, *(releases[each] + tasks[each].length for each in tasks[id].needs)])
    left = {id: task.length for id, task in tasks.items()}
    now = 0
    total = 0.0
    while left:
        now = max(now, min(releases[id] for id in left))
        task = max((tasks[id] for id in left if releases[id] <= now), key=lambda task: task.weight / task.length)
        total += task.weight * (now + 0.5) / task.length
        now += 1
        left[task.id] -= 1
        if not left[task.id]:
            del left[task.id]
    return total + sum(task.weight * task.length / 2 for task in history)
