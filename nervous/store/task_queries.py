"""Searches among tasks that would be slow a record at a time."""

from collections.abc import Iterator

from nervous.kernel.dependencies import Dependency
from nervous.kernel.tasks import Task
from nervous.store.projections import SqlState

_LIKELY_READY = """
state = 'open' AND queue = ? AND coalesce(not_before, 0) <= ? AND NOT EXISTS (
    SELECT 1 FROM dependencies AS link JOIN tasks AS needed ON needed.id = link.needs
    WHERE link.task = tasks.id AND link.state = 'confirmed' AND needed.state != 'done'
) ORDER BY rowid
"""
_STRANDED = """
state = 'confirmed' AND needs IN (SELECT id FROM tasks WHERE state = 'cancelled')
AND (SELECT state FROM tasks WHERE tasks.id = task) NOT IN ('done', 'cancelled')
"""


def likely_ready(state: SqlState, queue: str, now: int) -> Iterator[Task]:
    """Open tasks, oldest first, without those that obviously must wait. The kernel decides which is really ready."""
    return state.stream(Task, _LIKELY_READY, queue, now)


def stranded(state: SqlState) -> Iterator[Dependency]:
    """Dependencies that can never be met, because the prerequisite was cancelled."""
    return state.stream(Dependency, _STRANDED)


def run_queues(state: SqlState) -> list[str]:
    return list(dict.fromkeys(task.queue for task in state.select(Task, "state = 'open' AND queue GLOB 'run.*'")))
