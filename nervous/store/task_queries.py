"""Searches among tasks that would be slow a record at a time."""

import sqlite3
from collections.abc import Iterator
from typing import Any, NamedTuple

from pydantic_core import from_json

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
_DESCRIBED = """
SELECT id, tasks.seq, moved_at, queue, body FROM tasks JOIN content ON content.seq = described WHERE state = ?
"""


class Described(NamedTuple):
    """What is searched and sorted of a task. It is much quicker to read than the whole record."""

    id: str
    seq: int
    moved_at: int
    queue: str
    title: str
    notes: str
    plan: dict[str, Any]


def described(connection: sqlite3.Connection, state: str) -> Iterator[Described]:
    """The tasks in this state, less those that were forgotten."""
    for id, seq, moved_at, queue, body in connection.execute(_DESCRIBED, (state,)):
        content = from_json(body)
        yield Described(id, seq, moved_at, queue, content["title"], content["notes"] or "", content["plan"])


def likely_ready(state: SqlState, queue: str, now: int) -> Iterator[Task]:
    """Open tasks, oldest first, without those that obviously must wait. The kernel decides which is really ready."""
    return state.stream(Task, _LIKELY_READY, queue, now)


def stranded(state: SqlState) -> Iterator[Dependency]:
    """Dependencies that can never be met, because the prerequisite was cancelled."""
    return state.stream(Dependency, _STRANDED)


def run_queues(state: SqlState) -> list[str]:
    return list(dict.fromkeys(task.queue for task in state.select(Task, "state = 'open' AND queue GLOB 'run.*'")))
