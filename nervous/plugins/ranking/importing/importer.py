"""Updates the kernel's tasks to match a person's own list. The list itself is never written to.

Each imported task has an `origin` in its plan, which records what the list last said. An import matches rows with tasks
(`matching.py`), compares each row with its task's origin, and sends only the differences, in batches.
"""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from nervous.plugins.ranking.codes import RankingCode
from nervous.plugins.ranking.importing.matching import identity_of, match, origin_of
from nervous.plugins.ranking.lists.listing import Listing, Row, RowProblem
from nervous.plugins.ranking.mirror import FINISHED, TaskMirror
from nervous.plugins.ranking.order import graph
from nervous.plugins.ranking.order.item import CANDIDATE, DEFAULT_MINUTES
from nervous.plugins.ranking.queues import SHELVED
from nervous.sdk import core_api
from nervous.sdk.core_api import Link, TaskRecord
from nervous.sdk.endpoint import Endpoint, P, R
from nervous.sdk.host import Host, Note
from nervous.sdk.messages import Message, msg, sentences
from nervous.sdk.queues import MAIN, SUGGESTED
from nervous.sdk.refusal import Code, Refusal

# Small enough that other commands, and Stop, get their turn between batches.
_BATCH_SIZE = 100
_MAX_TITLE_LENGTH = 1_000
_MAX_NOTES_LENGTH = 20_000
_PROBLEMS_SHOWN = 10
# These refusals are no row's fault, so they end the whole import.
_FATAL_CODES = (Code.STOPPED, Code.BUSY, Code.STORAGE_FAILED)
# A task that was moved to any other queue is left there.
_MANAGED_QUEUES = (MAIN, SUGGESTED, SHELVED)
# Maps each time field of a task to the attribute of `Item` that holds it.
_TIMES = {"due": "due", "not_before": "not_before", "at": "fixed_at"}


@dataclass
class Imported:
    format: str
    added: int = 0
    changed: int = 0
    finished: int = 0
    shelved: int = 0
    unchanged: int = 0
    problems: list[RowProblem] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def message(self) -> Refusal | str:
        """What the page shows after an upload."""
        counts = msg(
            "{added:,} added, {changed:,} changed, {finished:,} finished.",
            added=self.added,
            changed=self.changed,
            finished=self.finished,
        )
        warnings = self.warnings[:_PROBLEMS_SHOWN]
        if not self.problems:
            return sentences(counts, *warnings)
        left_out = msg("{count:,} left out.", count=len(self.problems))
        problems = [problem.text for problem in self.problems[:_PROBLEMS_SHOWN]]
        return Refusal(RankingCode.BAD_ROW, sentences(counts, left_out), sentences(*problems, *warnings))


class Step(NamedTuple):
    """One command of a batch, with the row to blame if it is refused."""

    row: Row | None
    operation: str
    request: Mapping[str, object]


def _step(row: Row | None, operation: Endpoint[P, R], /, *args: P.args, **fields: P.kwargs) -> Step:
    """Makes a step whose fields are type-checked against the operation's."""
    return Step(row, operation, fields)


class Importer:
    def __init__(self, host: Host, mirror: TaskMirror, let_go: set[str], name: str, listing: Listing) -> None:
        self._host = host
        self._mirror = mirror
        self._listing = listing
        self._list_id = _digest(name)
        self._imported = [task for task in mirror.records.values() if origin_of(task) and task["id"] not in let_go]
        # Both are keyed by row id. `_matched` holds the tasks as they were before this import.
        self._matched = match(listing, self._imported, self._list_id)
        self._task_ids = {id: task["id"] for id, task in self._matched.items()}
        self._returned = {task["id"] for task in self._matched.values() if origin_of(task)["status"] == "absent"}
        self._result = Imported(listing.format, problems=list(listing.problems), warnings=listing.warnings)

    def run(self) -> Imported:
        """Every stage is idempotent, so the next import finishes one that was interrupted."""
        result = self._result
        rows = self._listing.rows
        described = self._execute([step for row in rows for step in self._add_or_amend_steps(row)])
        for step, answer in described:
            if step.row and step.row.status == "open":
                self._task_ids[step.row.item.id] = answer["id"]
                if step.operation == core_api.task_add:
                    result.added += 1
                else:
                    result.changed += 1
        result.shelved = len(self._execute(list(self._shelve_steps())))
        self._mirror.catch_up(self._host)
        self._execute(list(self._dependency_steps()))
        result.finished = len(self._execute([step for row in rows for step in self._finish_steps(row)]))
        self._release_finished()
        result.unchanged = sum(row.status == "open" and row.item.id in self._matched for row in rows) - result.changed
        return result

    def _add_or_amend_steps(self, row: Row) -> Iterator[Step]:
        task = self._matched.get(row.item.id)
        if task is None and row.status == "open":
            fields = _fields(row, self._listing.now)
            yield _step(row, core_api.task_add, origin=self._origin(row, fields), **_without_none(fields))
        elif task and row.status != "unreadable" and task["state"] not in ("submitted", *FINISHED):
            yield from self._amend_steps(row, task)

    def _amend_steps(self, row: Row, task: TaskRecord) -> Iterator[Step]:
        """Amends only the fields that changed in the list, so that an edit made in nervous to another field stays."""
        fields = _fields(row, self._listing.now)
        origin = self._origin(row, fields)
        before = origin_of(task)
        if "entered" not in row.times:
            origin["entered"] = before["entered"]
        if origin == before:
            return
        changed = {name: value for name, value in fields.items() if origin["said"][name] != before["said"].get(name)}
        request = _without_none(changed)
        if task["queue"] not in _MANAGED_QUEUES or task["state"] == "claimed":
            request.pop("queue", None)
        elif before["status"] == "absent":
            request["queue"] = fields["queue"]
        cleared = [name for name, value in changed.items() if value is None]
        yield _step(row, core_api.task_amend, id=task["id"], origin=origin, clear=cleared, **request)

    def _origin(self, row: Row, fields: dict[str, Any]) -> dict[str, Any]:
        """Records what the list says of a task, so that the next import can tell what has changed."""
        item = row.item
        as_written = {name: row.times.get(attribute) for name, attribute in _TIMES.items()}
        return {
            "list": self._list_id,
            "format": self._listing.format,
            **identity_of(row),
            "ended": row.ended,
            "status": row.status,
            "said": {name: _digest(value) for name, value in (fields | as_written).items()},
            "needs": _digest(sorted(item.needs)),
            **{name: getattr(item, name) for name in ("entered", "scheduled", "annotations", "started", "held")},
        }

    def _removed_from_list(self) -> list[TaskRecord]:
        named = {row.item.id for row in self._listing.rows if row.item.title}
        if any(problem.id not in named for problem in self._listing.problems):  # an unreadable row could be any task
            return []
        present = {task["id"] for task in self._matched.values()}
        of_this_list = (task for task in self._imported if origin_of(task)["list"] == self._list_id)
        return [task for task in of_this_list if task["id"] not in present]

    def _shelve_steps(self) -> Iterator[Step]:
        """Shelves the tasks that have left the list. They are not deleted, because they may only be filtered out."""
        for task in self._removed_from_list():
            if task["state"] in FINISHED or origin_of(task)["status"] == "absent":
                continue
            is_free = task["state"] in ("open", "blocked") and not self._mirror.parts.get(task["id"])
            if is_free and task["queue"] in _MANAGED_QUEUES:
                origin = {**origin_of(task), "status": "absent"}
                yield _step(None, core_api.task_amend, id=task["id"], queue=SHELVED, origin=origin)
            else:
                warning = msg("{id} has left the list. It was started or moved here, so it is kept.", id=task["id"])
                self._result.warnings.append(warning)

    def _release_finished(self) -> None:
        """Stops matching a task that was finished in nervous, once the list has closed or dropped it too.

        A similar row is then imported as a new task.
        """
        closed = [self._matched.get(row.item.id) for row in self._listing.rows if row.is_finished]
        for task in filter(None, [*closed, *self._removed_from_list()]):
            if task["state"] in FINISHED and origin_of(task)["status"] == "open":
                self._host.record(Note("let_go", self._host.new_id("end"), {"task": task["id"]}))

    def _dependency_steps(self) -> Iterator[Step]:
        with_tasks = [row for row in self._listing.rows if row.item.id in self._task_ids]
        rows = {row.item.id: row for row in with_tasks if row.status == "open"}
        needs = {id: [needed for needed in row.item.needs if needed in rows] for id, row in rows.items()}
        in_cycle = graph.cycles(needs, needs.__getitem__)
        # With prerequisites first, the kernel has nothing to search when it looks for a cycle.
        order = graph.dependents_first(needs, lambda id: [] if id in in_cycle else needs[id])[::-1]
        # A dependency on one of these is neither added nor withdrawn.
        left_alone = {row.item.id for row in with_tasks if row.status in ("done", "unreadable")}
        adding: list[Step] = []
        for id in order:
            row = rows[id]
            task = self._mirror.records[self._task_ids[id]]
            # For each prerequisite, whether the dependency is confirmed. One within a cycle is not.
            wanted = {self._task_ids[needed]: id not in in_cycle or needed not in in_cycle for needed in needs[id]}
            tolerated = {self._task_ids[needed] for needed in row.item.needs if needed in left_alone}
            links = {link["needs"]: link for link in task["dependencies"] if link["is_mine"]}
            for needed, link in links.items():
                if link["state"] != "withdrawn" and needed not in wanted and needed not in tolerated:
                    yield _step(row, core_api.dependency_withdraw, id=link["id"])
            if task["state"] not in FINISHED:
                adding += self._add_dependency_steps(row, task, wanted, links)
        # Additions come after all withdrawals, so that reversing a dependency makes no cycle.
        yield from adding

    def _add_dependency_steps(
        self, row: Row, task: TaskRecord, wanted: dict[str, bool], links: dict[str, Link]
    ) -> Iterator[Step]:
        # A dependency that the owner withdrew stays withdrawn, until the list changes the row's dependencies.
        before = origin_of(self._matched.get(row.item.id, task))
        has_changed = before["needs"] != _digest(sorted(row.item.needs)) or before["status"] == "absent"
        for needed, confirmed in wanted.items():
            link = links.get(needed)
            if link is None or (link["state"] == "withdrawn" and (has_changed or needed in self._returned)):
                source = "your own list" if confirmed else "your own list, where it is part of a cycle"
                yield _step(
                    row, core_api.dependency_add, task=task["id"], needs=needed, source=source, confirmed=confirmed
                )
            elif link["state"] == "unconfirmed" and confirmed:
                yield _step(row, core_api.dependency_confirm, id=link["id"])

    def _finish_steps(self, row: Row) -> Iterator[Step]:
        task = self._matched.get(row.item.id)
        if task and row.is_finished and task["state"] not in FINISHED:
            # Only a chore can be ticked. An assistant's task is cancelled, since it is no longer wanted.
            can_tick = row.status == "done" and task["is_chore"] and task["state"] != "blocked"
            if can_tick:
                yield _step(row, core_api.task_tick, id=task["id"])
            else:
                yield _step(row, core_api.task_cancel, id=task["id"])

    def _execute(self, steps: Sequence[Step]) -> list[tuple[Step, Any]]:
        chunks = (steps[start : start + _BATCH_SIZE] for start in range(0, len(steps), _BATCH_SIZE))
        return [done for chunk in chunks for done in self._execute_batch(chunk)]

    def _execute_batch(self, steps: Sequence[Step]) -> list[tuple[Step, Any]]:
        """Gives each step that succeeded, with its answer. A refused batch is halved until the bad step is found."""
        try:
            batch = [{"operation": step.operation, "request": step.request} for step in steps]
            return list(zip(steps, self._host.call(core_api.batch_run, steps=batch), strict=True))
        except Refusal as refusal:
            if refusal.code in _FATAL_CODES:
                raise
            if len(steps) > 1:
                half = len(steps) // 2
                return self._execute_batch(steps[:half]) + self._execute_batch(steps[half:])
            if row := steps[0].row:
                why = sentences(_cause_of_the_step(refusal), refusal.remedy)
                self._result.problems.append(RowProblem(row.item.id, row.where.text, why))
            return []


def _cause_of_the_step(refusal: Refusal) -> str:
    """A batch's refusal quotes that of the step, which is the only part that concerns the row."""
    cause = refusal.cause
    quoted = cause.parameters.get("cause") if isinstance(cause, Message) else None
    return quoted if isinstance(quoted, str) else cause


def _fields(row: Row, now: datetime) -> dict[str, Any]:
    item = row.item
    times = {name: getattr(item, attribute) for name, attribute in _TIMES.items()}
    is_title_cut = len(item.title) > _MAX_TITLE_LENGTH
    notes = f"{item.title}\n{row.notes}" if is_title_cut else row.notes
    return {
        "title": item.title[:_MAX_TITLE_LENGTH],
        "notes": notes[:_MAX_NOTES_LENGTH],
        "queue": SUGGESTED if CANDIDATE in item.tags else MAIN,
        "hard": True if item.hard and item.due is not None else None,
        "estimate": None if item.minutes == DEFAULT_MINUTES else item.minutes,
        "priority": item.priority,
        "project": item.project and item.project[:100],
        "tags": [tag[:100] for tag in item.tags[:100]] or None,
        **{name: when and datetime.fromtimestamp(when, now.tzinfo).isoformat() for name, when in times.items()},
    }


def _without_none(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:8]
