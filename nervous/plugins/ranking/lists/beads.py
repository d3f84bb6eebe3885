"""Reads the issues of Beads' issues.jsonl. What `bd ready` hides is never ready here."""

from functools import partial
from typing import Any

from nervous.plugins.ranking.codes import RankingCode
from nervous.plugins.ranking.lists.listing import HELD_BY_STATUS, Listing, Position, Row, Status, words
from nervous.plugins.ranking.order import graph
from nervous.sdk.dates import END_OF_DAY, parse_minutes
from nervous.sdk.messages import msg
from nervous.sdk.refusal import Refusal

_STATUSES: dict[str, Status] = {"closed": "done", "tombstone": "dropped"}
_WORKABLE_STATUSES = ("open", "in_progress", "hooked")
_PRIORITIES = {0: "H", 1: "H", 2: "M", 3: "L"}  # 4 is the backlog
_BLOCKING = ("blocks", "waits-for", "conditional-blocks")
# Beads' own records, which are nobody's work.
_RECORD_TYPES = ("message", "agent", "role", "rig", "event")
# Nobody picks these up either, but other issues wait for them.
_WORKFLOW_TYPES = ("gate", "molecule", "merge-request")
_TEXTS = ("description", "acceptance_criteria")
_READ = frozenset(["id", "title", "status", "priority", "issue_type", "labels", "dependencies", "estimated_minutes"])
_READ |= {*_TEXTS, "created_at", "closed_at", "due_at", "defer_until", "is_template", "pinned", "ephemeral"}
# Beads' own bookkeeping, which no person typed.
_DERIVED = frozenset(["_type", "updated_at", "content_hash", "dependency_count", "dependent_count", "comment_count"])


def add_issues(listing: Listing, issues: dict[Position, dict[str, Any]]) -> None:
    for where, issue in issues.items():
        if issue.get("_type", "issue") == "issue":
            listing.add(str(issue.get("id") or where.text), issue.get("title"), where, partial(_fill, listing, issue))
    _defer_children(listing)


def _fill(listing: Listing, issue: dict[str, Any], row: Row) -> None:
    item = row.item
    time = partial(listing.time, row)
    status = issue.get("status") or "open"
    row.status = _STATUSES.get(status, "open")
    if row.status == "open" and _is_no_task(issue):
        row.status = "dropped"
        listing.skipped.append(row.where)
    row.ended = time("ended", issue.get("closed_at"))
    if not issue.get("id"):
        raise Refusal(RankingCode.BAD_ROW, msg("It has no id."), msg("Use the file that Beads writes."))
    item.entered = time("entered", issue.get("created_at")) or item.entered
    item.due = time("due", issue.get("due_at"), END_OF_DAY)
    item.not_before = time("not_before", issue.get("defer_until"))
    if issue.get("priority") is not None:
        item.priority = _PRIORITIES.get(int(issue["priority"]))
    if issue.get("estimated_minutes"):
        item.minutes = parse_minutes(str(issue["estimated_minutes"]))
    item.tags = words(issue.get("labels"))
    item.started = status in ("in_progress", "hooked")
    item.hard = item.has_hard_tag
    row.notes = "\n\n".join(filter(None, map(issue.get, _TEXTS)))
    links = [(each.get("type") or "blocks", each["depends_on_id"]) for each in issue.get("dependencies") or ()]
    item.needs = words([id for kind, id in links if kind in _BLOCKING])
    row.parents = words([id for kind, id in links if kind == "parent-child"])
    item.held = _held(issue, status, row)
    for name, value in issue.items():
        if value and name not in _READ and name not in _DERIVED:
            listing.ignore(row, name)
    for kind, _ in links:
        if kind not in (*_BLOCKING, "parent-child"):
            listing.ignore(row, "dependencies.type", kind)


def _is_no_task(issue: dict[str, Any]) -> bool:
    return bool(issue.get("is_template")) or issue.get("status") == "pinned" or issue.get("issue_type") in _RECORD_TYPES


def _held(issue: dict[str, Any], status: str, row: Row) -> str | None:
    if issue.get("issue_type") in _WORKFLOW_TYPES or issue.get("pinned") or issue.get("ephemeral"):
        return msg("Its own list doesn't offer it as work.")
    ends_by_itself = (status == "blocked" and row.item.needs) or (status == "deferred" and row.item.not_before)
    if status in _WORKABLE_STATUSES or ends_by_itself:
        return None
    return HELD_BY_STATUS.get(status, msg("Its own list doesn't offer it as work."))


def _defer_children(listing: Listing) -> None:
    rows = {row.item.id: row for row in listing.rows if row.status == "open"}
    parents = {id: [parent for parent in row.parents if parent in rows] for id, row in rows.items()}
    for id in reversed(graph.dependents_first(parents, parents.__getitem__)):
        child = rows[id]
        for parent in (rows[each] for each in parents[id]):
            if parent.item.held == HELD_BY_STATUS["deferred"]:
                child.item.held = parent.item.held
            if (parent.item.not_before or 0) > (child.item.not_before or 0):
                child.item.not_before = parent.item.not_before
                child.times["not_before"] = parent.times["not_before"]
