"""Taskwarrior's export and Beads' issues.jsonl: JSON objects, in an array or one to a line."""

import json
from collections import defaultdict
from contextlib import suppress
from datetime import datetime
from functools import partial
from itertools import islice
from typing import Any

from nervous.plugins.ranking.codes import RankingCode
from nervous.plugins.ranking.lists.listing import HELD_BY_STATUS, Listing, Position, Row, RowProblem, Status, words
from nervous.plugins.ranking.order import graph
from nervous.sdk.dates import END_OF_DAY, parse_minutes
from nervous.sdk.messages import msg
from nervous.sdk.refusal import Refusal

_TASKWARRIOR_STATUSES: dict[str, Status] = {"completed": "done", "deleted": "dropped"}
_BEADS_STATUSES: dict[str, Status] = {"closed": "done", "tombstone": "dropped", "pinned": "dropped"}
_BEADS_PRIORITIES = {0: "H", 1: "H", 2: "M", 3: "L"}  # 4 is the backlog
_BLOCKING = ("blocks", "waits-for", "conditional-blocks")
# Copying every blocker of a parent to each of its parts would grow with the square of the list.
_MAX_INHERITED = 10


def read_export(text: str, now: datetime) -> Listing:
    values = _values(text)
    objects = {where: each for where, each in values.items() if isinstance(each, dict)}
    is_beads = any("title" in each and "uuid" not in each for each in objects.values())
    listing = Listing("beads" if is_beads else "taskwarrior", now)
    for where in values:
        if where not in objects:
            why = msg("It is not a JSON object. Export the list again.")
            listing.problems.append(RowProblem(where.text, where.text, why))
    if is_beads:
        _add_issues(listing, objects)
    else:
        _add_tasks(listing, objects)
    return listing


def _values(text: str) -> dict[Position, Any]:
    """Parses the file into its JSON values. A line that is not JSON gives None."""
    try:
        whole = json.loads(text)
    except (ValueError, RecursionError) as error:
        if text.lstrip().startswith("["):
            raise Refusal(
                RankingCode.NOT_A_LIST,
                msg("The export is cut off or damaged: {error}.", error=error),
                msg("Export it again."),
            ) from None
        lines = enumerate(text.split("\n"), 1)
        return {Position("line", number): _value_on(line) for number, line in lines if line.strip()}
    values = whole if isinstance(whole, list) else [whole]
    return {Position("task", number): each for number, each in enumerate(values, 1)}


def _value_on(line: str) -> Any:
    try:
        return json.loads(line.rstrip().removesuffix(","))
    except (ValueError, RecursionError):
        return None


def _add_tasks(listing: Listing, tasks: dict[Position, dict[str, Any]]) -> None:
    for where, task in tasks.items():
        if task.get("status") != "recurring":  # a template, whose instances are the tasks
            fill = partial(_from_taskwarrior, listing, task)
            listing.add(str(task.get("uuid") or where.text), task.get("description"), where, fill)


def _add_issues(listing: Listing, issues: dict[Position, dict[str, Any]]) -> None:
    parents: dict[str, list[str]] = defaultdict(list)
    for where, issue in issues.items():
        if issue.get("_type", "issue") == "issue":
            fill = partial(_from_beads, listing, issue, parents)
            listing.add(str(issue.get("id") or where.text), issue.get("title"), where, fill)
    _link_parents_and_children(listing, parents)


def _from_taskwarrior(listing: Listing, task: dict[str, Any], row: Row) -> None:
    item = row.item
    time = partial(listing.time, row)
    row.status = _TASKWARRIOR_STATUSES.get(task.get("status", ""), "open")
    row.ended = time("ended", task.get("end"))
    if not task.get("uuid"):
        raise Refusal(RankingCode.BAD_ROW, msg("It has no uuid."), msg("Use the output of `task export`."))
    if row.status == "open":
        expires = time("until", task.get("until"))
        if expires and expires < listing.now.timestamp():
            row.status = "dropped"
    item.entered = time("entered", task.get("entry")) or item.entered
    item.due = time("due", task.get("due"))
    item.not_before = time("not_before", task.get("wait"))
    item.scheduled = time("scheduled", task.get("scheduled"))
    item.started = bool(task.get("start"))
    item.priority = task.get("priority") if task.get("priority") in ("H", "M", "L") else None
    item.tags = words(task.get("tags"))
    item.needs = words(task.get("depends"))
    item.project = str(task["project"]) if task.get("project") else None
    item.hard = item.has_hard_tag
    notes = [each.get("description") or "" for each in task.get("annotations") or ()]
    row.notes = "\n".join(notes)
    item.annotations = len(notes)
    with suppress(Refusal):  # a user-defined attribute, which may not be a duration
        if isinstance(task.get("estimate"), str):
            item.minutes = parse_minutes(task["estimate"])


def _from_beads(listing: Listing, issue: dict[str, Any], parents: dict[str, list[str]], row: Row) -> None:
    item = row.item
    time = partial(listing.time, row)
    status = issue.get("status") or "open"
    row.status = _BEADS_STATUSES.get(status, "open")
    row.ended = time("ended", issue.get("closed_at"))
    if not issue.get("id"):
        raise Refusal(RankingCode.BAD_ROW, msg("It has no id."), msg("Use the file that Beads writes."))
    item.entered = time("entered", issue.get("created_at")) or item.entered
    item.due = time("due", issue.get("due_at"), END_OF_DAY)
    item.not_before = time("not_before", issue.get("defer_until"))
    if issue.get("priority") is not None:
        item.priority = _BEADS_PRIORITIES.get(int(issue["priority"]))
    if issue.get("estimated_minutes"):
        item.minutes = parse_minutes(str(issue["estimated_minutes"]))
    item.tags = words(issue.get("labels"))
    item.started = status in ("in_progress", "hooked")
    item.hard = item.has_hard_tag
    row.notes = "\n\n".join(filter(None, [issue.get("description"), issue.get("acceptance_criteria")]))
    links = [(each.get("type") or "blocks", each["depends_on_id"]) for each in issue.get("dependencies") or ()]
    item.needs = words([id for kind, id in links if kind in _BLOCKING])
    parents[item.id] += words([id for kind, id in links if kind == "parent-child"])
    if (status == "blocked" and not item.needs) or (status == "deferred" and not item.not_before):
        item.held = HELD_BY_STATUS[status]


def _link_parents_and_children(listing: Listing, parents: dict[str, list[str]]) -> None:
    """Makes each child wait for its parent's prerequisites, and each parent for its children."""
    items = {row.item.id: row.item for row in listing.rows if row.status == "open"}
    open_parents = {id: [parent for parent in parents.get(id, ()) if parent in items] for id in items}
    for id in reversed(graph.dependents_first(open_parents, open_parents.__getitem__)):
        inherited = (needed for parent in open_parents[id] for needed in items[parent].needs if needed != id)
        items[id].needs = words([*items[id].needs, *islice(inherited, _MAX_INHERITED)])
    parts: dict[str, list[str]] = defaultdict(list)
    for id in open_parents:
        for parent in open_parents[id]:
            parts[parent].append(id)
    for parent, ids in parts.items():
        items[parent].needs = words([*items[parent].needs, *ids])
