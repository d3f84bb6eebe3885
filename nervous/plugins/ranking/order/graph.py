"""Algorithms on the dependency graph. They avoid networkx where they can, because they run on every change."""

from collections.abc import Callable, Collection, Iterable

Edges = Callable[[str], Iterable[str]]


def upstream(ids: Iterable[str], needs: Edges) -> dict[str, str]:
    """Maps these tasks and all their transitive prerequisites to the first of `ids` that leads to each."""
    found: dict[str, str] = {}
    for first in ids:
        waiting = [first]
        while waiting:
            id = waiting.pop()
            if id not in found:
                found[id] = first
                waiting += needs(id)
    return found


def dependents_first(ids: Collection[str], needs: Edges) -> list[str]:
    """Sorts topologically. `ids` must include all prerequisites. Cycles, and whatever they need, are left out."""
    waiting = dict.fromkeys(ids, 0)
    for id in ids:
        for needed in needs(id):
            waiting[needed] += 1
    order = [id for id, count in waiting.items() if not count]
    for id in order:  # it grows as we go
        for needed in needs(id):
            waiting[needed] -= 1
            if not waiting[needed]:
                order.append(needed)
    return order


def cycles(ids: Collection[str], needs: Edges) -> dict[str, str]:
    """Maps each task that is in a cycle to the next task in that cycle."""
    suspects = set(ids).difference(dependents_first(ids, needs))
    if not suspects:
        return {}
    import networkx  # slow to load, and most lists have no cycle

    graph = networkx.DiGraph((id, needed) for id in suspects for needed in needs(id))
    groups = networkx.strongly_connected_components(graph)
    return {id: needed for group in groups for id in group for needed in needs(id) if needed in group}
