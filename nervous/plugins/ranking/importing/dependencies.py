"""Makes the dependencies between imported tasks match those between their rows."""

from collections.abc import Iterator, Mapping, Sequence

from nervous.plugins.ranking.importing.batches import Command, Step, command
from nervous.plugins.ranking.importing.origins import Entry
from nervous.plugins.ranking.importing.tracking import Tracked
from nervous.plugins.ranking.mirror import FINISHED
from nervous.plugins.ranking.order import graph
from nervous.sdk import core_api
from nervous.sdk.core_api import Link, TaskRecord


def dependency_steps(
    entries: Sequence[Entry], tasks: Mapping[str, TaskRecord], before: Mapping[str, Tracked]
) -> Iterator[Step]:
    """`tasks` are as they are now, and `before` as they were before this import. Both are by row id."""
    with_tasks = [entry for entry in entries if entry.id in tasks]
    rows = {entry.id: entry for entry in with_tasks if entry.row.status == "open"}
    # A dependency on one of these is neither added nor withdrawn.
    left_alone = {entry.id for entry in with_tasks if entry.row.status in ("done", "unreadable")}
    left_alone |= {id for id in rows if tasks[id]["state"] in FINISHED}
    needs = {
        id: [needed for needed in entry.row.item.needs if needed in rows and needed not in left_alone]
        for id, entry in rows.items()
    }
    returned = {tasks[id]["id"] for id, was in before.items() if id in tasks and was.last.status != "open"}
    in_cycle = graph.cycles(needs, needs.__getitem__)
    adding: list[Step] = []
    # With prerequisites first, the kernel has nothing to search when it looks for a cycle.
    for id in graph.dependents_first(needs, lambda id: [] if id in in_cycle else needs[id])[::-1]:
        entry, task = rows[id], tasks[id]
        if task["state"] in FINISHED:
            continue
        # For each prerequisite, whether the dependency is confirmed. One within a cycle is not.
        wanted = {tasks[needed]["id"]: id not in in_cycle or needed not in in_cycle for needed in needs[id]}
        tolerated = {tasks[needed]["id"] for needed in entry.row.item.needs if needed in left_alone}
        links = {link["needs"]: link for link in task["dependencies"] if link["is_mine"]}
        for needed, link in links.items():
            if link["state"] != "withdrawn" and needed not in wanted and needed not in tolerated:
                yield Step(entry.row, [command(core_api.dependency_withdraw, id=link["id"])])
        # A dependency that the owner withdrew stays withdrawn, until the list changes the row's dependencies.
        has_changed = id in before and before[id].origin.get("needs") != entry.origin["needs"]
        for needed, confirmed in wanted.items():
            may_renew = has_changed or not returned.isdisjoint((task["id"], needed))
            adding.append(Step(entry.row, _addition(task["id"], needed, confirmed, links.get(needed), may_renew)))
    # Additions come after all withdrawals, so that reversing a dependency makes no cycle.
    yield from adding


def _addition(task: str, needed: str, confirmed: bool, link: Link | None, may_renew: bool) -> list[Command]:
    if link is None or (link["state"] == "withdrawn" and may_renew):
        source = "your own list" if confirmed else "your own list, where it is part of a cycle"
        return [command(core_api.dependency_add, task=task, needs=needed, source=source, confirmed=confirmed)]
    if link["state"] == "unconfirmed" and confirmed:
        return [command(core_api.dependency_confirm, id=link["id"])]
    return []
