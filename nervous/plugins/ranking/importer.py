"""Makes the kernel's tasks say what a person's own list says. Nothing is ever written to the list."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from nervous.plugins.ranking.codes import RankingCode
from nervous.plugins.ranking.lists.listing import Listing, Problem, Row
from nervous.plugins.ranking.matching import marks_of, match, origin_of
from nervous.plugins.ranking.mirror import CANDIDATES, FINISHED, MAIN, SHELVED, Mirror, Record
from nervous.plugins.ranking.order import graph
from nervous.plugins.ranking.order.item import CANDIDATE, USUAL_MINUTES
from nervous.sdk import core_api
from nervous.sdk.host import Host, Note
from nervous.sdk.messages import msg
from nervous.sdk.refusal import Refusal

# Few enough that other commands, and Stop, get their turn.
_STEPS_AT_ONCE = 100
_LONGEST_TITLE = 1_000
_NOT_THE_ROWS_FAULT = ("stopped", "busy", "storage_failed")
# A task that was moved to any other queue is left there.
_OUR_QUEUES = (MAIN, CANDIDATES, SHELVED)
# By the task's field, the item's attribute.
_TIMES = {"due": "due", "not_before": "not_before", "at": "fixed_at"}


@dataclass
class Imported:
    format: str
    added: int = 0
    changed: int = 0
    finished: int = 0
    shelved: int = 0
    unchanged: int = 0
    problems: list[Problem] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def message(self) -> Refusal | str:
        done = f"{self.added:,} added, {self.changed:,} changed, {self.finished:,} finished."
        faults = " ".join(str(problem) for problem in self.problems[:10])
        notes = " ".join(self.warnings[:10])
        if faults:
            return Refusal(
                RankingCode.BAD_ROW,
                msg("{done} {problems:,} left out.", done=done, problems=len(self.problems)),
                msg("{faults} {notes}", faults=faults, notes=notes),
            )
        return f"{done} {notes}"


class Step(NamedTuple):
    row: Row | None
    operation: str
    request: dict[str, Any]


class Importer:
    def __init__(self, host: Host, mirror: Mirror, let_go: set[str], name: str, listing: Listing) -> None:
        self._host = host
        self._mirror = mirror
        self._listing = listing
        self._list_id = _digest(name)
        self._imported = [task for task in mirror.records.values() if origin_of(task) and task["id"] not in let_go]
        # Both are by row id. The matched tasks stay as they were before this import.
        self._matched = match(listing, self._imported, self._list_id)
        self._task_ids = {id: task["id"] for id, task in self._matched.items()}
        self._returned = {task["id"] for task in self._matched.values() if origin_of(task)["status"] == "absent"}
        self._result = Imported(listing.format, problems=list(listing.problems), warnings=listing.warnings)

    def run(self) -> Imported:
        """Each stage can be repeated, so an import that was cut short is finished by the next."""
        result, rows = self._result, self._listing.rows
        described = self._do([step for row in rows for step in self._describing(row)])
        for step, answer in described:
            if step.row and step.row.status == "open":
                self._task_ids[step.row.item.id] = answer["id"]
                if step.operation == "task.add":
                    result.added += 1
                else:
                    result.changed += 1
        result.shelved = len(self._do(list(self._shelving())))
        self._mirror.follow(self._host)
        self._do(list(self._linking()))
        result.finished = len(self._do([step for row in rows for step in self._finishing(row)]))
        self._let_go()
        result.unchanged = sum(row.status == "open" and row.item.id in self._matched for row in rows) - result.changed
        return result

    def _describing(self, row: Row) -> Iterator[Step]:
        task = self._matched.get(row.item.id)
        if task is None and row.status == "open":
            fields = _fields(row, self._listing.now)
            yield Step(row, "task.add", _given(fields) | {"origin": self._origin(row, fields)})
        elif task and row.status != "unreadable" and task["state"] not in ("submitted", *FINISHED):
            yield from self._amending(row, task)

    def _amending(self, row: Row, task: Record) -> Iterator[Step]:
        """Only what changed in the list is changed here, so an estimate that was added here stays."""
        fields = _fields(row, self._listing.now)
        origin, before = self._origin(row, fields), origin_of(task)
        if "entered" not in row.times:
            origin["entered"] = before["entered"]
        if origin == before:
            return
        changed = {name: value for name, value in fields.items() if origin["said"][name] != before["said"].get(name)}
        request = _given(changed)
        if task["queue"] not in _OUR_QUEUES or task["state"] == "claimed":
            request.pop("queue", None)
        elif before["status"] == "absent":
            request["queue"] = fields["queue"]
        cleared = [name for name, value in changed.items() if value is None]
        yield Step(row, "task.amend", request | {"id": task["id"], "origin": origin, "clear": cleared})

    def _origin(self, row: Row, fields: dict[str, Any]) -> dict[str, Any]:
        """What the list said of a task, by which the next import tells what has changed."""
        item = row.item
        as_written = {name: row.times.get(attribute) for name, attribute in _TIMES.items()}
        return {
            "list": self._list_id,
            "format": self._listing.format,
            **marks_of(row),
            "ended": row.ended,
            "status": row.status,
            "said": {name: _digest(value) for name, value in (fields | as_written).items()},
            "needs": _digest(sorted(item.needs)),
            **{name: getattr(item, name) for name in ("entered", "scheduled", "annotations", "started", "held")},
        }

    def _gone(self) -> list[Record]:
        named = {row.item.id for row in self._listing.rows if row.item.title}
        if any(problem.id not in named for problem in self._listing.problems):  # any task may be in that row
            return []
        present = {task["id"] for task in self._matched.values()}
        of_this_list = (task for task in self._imported if origin_of(task)["list"] == self._list_id)
        return [task for task in of_this_list if task["id"] not in present]

    def _shelving(self) -> Iterator[Step]:
        """What has left the list may be done, dropped or only filtered out, so it is shelved and kept."""
        for task in self._gone():
            if task["state"] in FINISHED or origin_of(task)["status"] == "absent":
                continue
            is_free = task["state"] in ("open", "blocked") and not self._mirror.parts.get(task["id"])
            if is_free and task["queue"] in _OUR_QUEUES:
                origin = {**origin_of(task), "status": "absent"}
                yield Step(None, "task.amend", {"id": task["id"], "queue": SHELVED, "origin": origin})
            else:
                warning = f"{task['id']} has left the list, but was started or moved here, and stays."
                self._result.warnings.append(warning)

    def _let_go(self) -> None:
        """Once the list is done with a task that was finished here first, a line like it is a new task."""
        closed = [self._matched.get(row.item.id) for row in self._listing.rows if row.is_finished]
        for task in filter(None, [*closed, *self._gone()]):
            if task["state"] in FINISHED and origin_of(task)["status"] == "open":
                self._host.record(Note("let_go", self._host.new_id("end"), {"task": task["id"]}))

    def _linking(self) -> Iterator[Step]:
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
            row, task = rows[id], self._mirror.records[self._task_ids[id]]
            # By prerequisite, whether the dependency is confirmed.
            wanted = {self._task_ids[needed]: id not in in_cycle or needed not in in_cycle for needed in needs[id]}
            tolerated = {self._task_ids[needed] for needed in row.item.needs if needed in left_alone}
            links = {link["needs"]: link for link in task["dependencies"] if link["is_mine"]}
            for needed, link in links.items():
                if link["state"] != "withdrawn" and needed not in wanted and needed not in tolerated:
                    yield Step(row, "dependency.withdraw", {"id": link["id"]})
            if task["state"] not in FINISHED:
                adding += self._adding_links(row, task, wanted, links)
        # After all withdrawals, so that a dependency that was turned round makes no cycle.
        yield from adding

    def _adding_links(self, row: Row, task: Record, wanted: dict[str, bool], links: dict[str, Any]) -> Iterator[Step]:
        # One that the owner withdrew here stays withdrawn, until the list says something new.
        before = origin_of(self._matched.get(row.item.id, task))
        is_news = before["needs"] != _digest(sorted(row.item.needs)) or before["status"] == "absent"
        for needed, confirmed in wanted.items():
            link = links.get(needed)
            if link is None or (link["state"] == "withdrawn" and (is_news or needed in self._returned)):
                source = "your own list" if confirmed else "your own list, where it is part of a cycle"
                request = {"task": task["id"], "needs": needed, "source": source, "confirmed": confirmed}
                yield Step(row, "dependency.add", request)
            elif link["state"] == "unconfirmed" and confirmed:
                yield Step(row, "dependency.confirm", {"id": link["id"]})

    def _finishing(self, row: Row) -> Iterator[Step]:
        task = self._matched.get(row.item.id)
        if task and row.is_finished and task["state"] not in FINISHED:
            # An assistant's work can't be ticked. Nobody wants it any more, though.
            can_tick = row.status == "done" and task["is_chore"] and task["state"] != "blocked"
            yield Step(row, "task.tick" if can_tick else "task.cancel", {"id": task["id"]})

    def _do(self, steps: Sequence[Step]) -> list[tuple[Step, Any]]:
        chunks = (steps[start : start + _STEPS_AT_ONCE] for start in range(0, len(steps), _STEPS_AT_ONCE))
        return [done for chunk in chunks for done in self._do_together(chunk)]

    def _do_together(self, steps: Sequence[Step]) -> list[tuple[Step, Any]]:
        """A batch is refused whole, so it is halved until the step at fault stands alone."""
        try:
            batch = [{"operation": step.operation, "request": step.request} for step in steps]
            return list(zip(steps, self._host.call(core_api.batch_run, steps=batch), strict=True))
        except Refusal as refusal:
            if refusal.code in _NOT_THE_ROWS_FAULT:
                raise
            if len(steps) > 1:
                half = len(steps) // 2
                return self._do_together(steps[:half]) + self._do_together(steps[half:])
            if row := steps[0].row:
                _, _, cause = refusal.cause.partition("done. ")  # what comes before is about the batch
                self._result.problems.append(Problem(row.item.id, row.where, f"{cause} {refusal.remedy}"))
            return []


def _fields(row: Row, now: datetime) -> dict[str, Any]:
    item = row.item
    times = {name: getattr(item, attribute) for name, attribute in _TIMES.items()}
    is_title_cut = len(item.title) > _LONGEST_TITLE
    notes = f"{item.title}\n{row.notes}" if is_title_cut else row.notes
    return {
        "title": item.title[:_LONGEST_TITLE],
        "notes": notes[:20_000],
        "queue": CANDIDATES if CANDIDATE in item.tags else MAIN,
        "hard": True if item.hard and item.due is not None else None,
        "estimate": None if item.minutes == USUAL_MINUTES else item.minutes,
        "priority": item.priority,
        "project": item.project and item.project[:100],
        "tags": [tag[:100] for tag in item.tags[:100]] or None,
        **{name: when and datetime.fromtimestamp(when, now.tzinfo).isoformat() for name, when in times.items()},
    }


def _given(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:8]
