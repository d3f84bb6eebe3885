"""Repeating tasks.

A series is a chain of ordinary tasks, of which one at most is unfinished. The transaction that finishes an instance
adds the next, with its due time and a start time, both stored. From then on it is like any task that waits for its
start. So nothing has to fire on time, and no sleep, crash or change of the clock can add a second instance.

The first instance's id names the series, and each later one has it as `plan.series`. The series' latest
`app.repeat.moved` event names the current instance.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

from nervous.app.features.tasks import plans
from nervous.app.features.tasks.plans import Plan
from nervous.kernel import tasks
from nervous.kernel.events import Draft
from nervous.kernel.identity import Principal
from nervous.kernel.messages import msg
from nervous.kernel.refusal import Refusal
from nervous.kernel.state import require
from nervous.kernel.tasks import Task, TaskAdded, TaskAmended
from nervous.store.snapshot import Filter, Snapshot
from nervous.store.transaction import Transaction

_STREAM = "app.repeat"
_MOVED, _ENDED = "app.repeat.moved", "app.repeat.ended"
EVENTS = {
    _MOVED: msg("A repeating task moved to another of its days."),
    _ENDED: msg("A task stopped repeating, because whoever added it may no longer add tasks."),
}


class _Position(NamedTuple):
    """A series' current instance, and the one whose finishing added it."""

    task: str
    after: str | None


def next_plan(plan: Plan, now: datetime) -> Plan | None:
    """The plan of the instance that follows, if this one ends now. None if the task doesn't repeat."""
    rule, when = plan.repeat, plan.time(plan.main_time, now)
    return plan.moved_to(rule.following(when, now), now) if rule and when else None


def append_moves(transaction: Transaction, drafts: list[Draft]) -> dict[str, str]:
    """Appends events that may finish a task or bring it back, and then keeps one instance of each series open.

    Returns the id of each instance that was added, by the id of the task before it.
    """
    before = [transaction.state.get(Task, id) for id in dict.fromkeys(draft.subject for draft in drafts)]
    transaction.append(drafts)
    added = {}
    for was in filter(None, before):
        task = require(transaction.state, Task, was.id)
        if was.state in tasks.FINISHED and task.state not in tasks.FINISHED:
            _make_current(transaction, task)
        elif task.state == "done" != was.state and (following := _add_next(transaction, task)):
            added[task.id] = following
    return added


def _add_next(transaction: Transaction, task: Task) -> str | None:
    id, plan = task.id, Plan.of(transaction, task)
    if "repeat" not in plan.fields:
        return None
    series = plan.fields.get("series", id)
    now = plans.local(transaction, transaction.context.now)
    following = next_plan(plan, now)
    if following is None or _position(transaction, series).task != id:
        return None
    following = replace(following, fields={**following.fields, "series": series})
    added = _add_copy(transaction, task, task.parent, following)
    if added is None:
        transaction.append([Draft(_ENDED, series, _Position(id, after=None)._asdict())])
        return None
    _copy_subtasks(transaction, task, added, _days_between(plan, following, now), now)
    _move(transaction, series, _Position(added, after=id))
    return added


def _make_current(transaction: Transaction, task: Task) -> None:
    """Lets a task that is unfinished again take its series back, by cancelling the instance that it added.

    If the series has gone further, or somebody has claimed that instance, this task stops repeating instead.
    """
    id, plan = task.id, Plan.of(transaction, task)
    series = plan.fields.get("series", id)
    position = _position(transaction, series)
    if position.task == id or "repeat" not in plan.fields:
        return
    current = require(transaction.state, Task, position.task)
    if position.after == id and current.state == "open" and not current.workers:
        unfinished = tasks.with_unfinished_subtasks(transaction.state, current)
        transaction.append([tasks.TaskCancelled().to_draft(each.id) for each in unfinished])
    elif current.state not in tasks.FINISHED:
        content = transaction.fields(task.described) | {"plan": plan.without("repeat").fields}
        described = {name: content[name] for name in ("title", "notes", "plan")}
        transaction.append([TaskAmended(queue=task.queue, not_before=task.not_before).to_draft(id, described)])
        return
    _move(transaction, series, _Position(id, after=None))


def with_copies(snapshot: Snapshot, id: str) -> list[str]:
    """Every task that has this one's text because one of them repeats."""
    task = snapshot.state.get(Task, id)
    if task is None:
        return []
    series = snapshot.fields(task.described).get("plan", {}).get("series", id)
    events = snapshot.events(Filter(subject=series, stream=_STREAM))
    return [series, *(event.data["task"] for event in events)]


def _position(snapshot: Snapshot, series: str) -> _Position:
    latest = snapshot.latest(series, _STREAM)
    if latest is None:
        return _Position(series, after=None)
    return _Position(latest.data["task"], latest.data["after"])


def _move(transaction: Transaction, series: str, position: _Position) -> None:
    transaction.append([Draft(_MOVED, series, position._asdict())])


def _days_between(earlier: Plan, later: Plan, now: datetime) -> timedelta:
    first, second = (each.time(earlier.main_time, now) or now for each in (earlier, later))
    return second.date() - first.date()


def _copy_subtasks(transaction: Transaction, task: Task, parent: str, days: timedelta, now: datetime) -> None:
    for subtask in transaction.state.where(Task, parent=task.id):
        plan = Plan.of(transaction, subtask)
        if subtask.state != "done" or "repeat" in plan.fields:
            continue
        series = plan.fields.get("series", subtask.id)
        plan = replace(plan, fields={**plan.fields, "series": series}).shifted(days, now)
        if added := _add_copy(transaction, subtask, parent, plan):
            _move(transaction, series, _Position(added, after=subtask.id))
            _copy_subtasks(transaction, subtask, added, days, now)


def _add_copy(transaction: Transaction, task: Task, parent: str | None, plan: Plan) -> str | None:
    """Adds a task like this one, in the name of somebody who may add it now. Returns None if nobody may."""
    original, latest = transaction.fields(task.seq), transaction.fields(task.described)
    if not original:  # forgotten
        return None
    content = original | {"title": latest["title"], "notes": latest["notes"], "plan": plan.fields}
    wanted = TaskAdded(
        queue=task.queue,
        parent=parent,
        not_before=plan.not_before,
        max_reworks=task.max_reworks,
        checks=task.checks,
        has_criteria=bool(original["criteria"]),
        travels=task.travels,
    )
    levels = len(list(tasks.with_ancestors(transaction.state, task)))
    for adder in _possible_adders(transaction, task):
        with transaction.acting_as(adder), suppress(Refusal):
            return transaction.create(tasks.add(transaction.state, transaction.context, wanted, content, levels))
    return None


def _possible_adders(transaction: Transaction, task: Task) -> Iterator[str]:
    if require(transaction.state, Principal, task.creator).state == "active":
        yield task.creator
    # Checks run with their creator's permissions, so a task that has some never passes to somebody else.
    if not task.checks and require(transaction.state, Principal, transaction.context.actor).is_a_person:
        yield transaction.context.actor
