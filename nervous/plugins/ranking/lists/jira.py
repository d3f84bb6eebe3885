"""Parses the CSV that Jira exports from a search. A field with several values has a column for each."""

import re
from collections import defaultdict
from datetime import datetime, time
from functools import partial

from nervous.plugins.ranking.codes import RankingCode
from nervous.plugins.ranking.lists.listing import HELD_BY_STATUS, Listing, Row, Status, date_order, words
from nervous.plugins.ranking.lists.table import Headings, Record, Table, plain_number
from nervous.sdk.dates import END_OF_DAY, START_OF_DAY, Order
from nervous.sdk.messages import msg
from nervous.sdk.refusal import Refusal

_IS_BLOCKED_BY = "Inward issue link (Blocks)"
_BLOCKS = "Outward issue link (Blocks)"
_PARENTS = ("Parent key", "Parent", "Parent id", "Custom field (Epic Link)")
_STARTS = ("Start date", "Custom field (Start date)")
_ESTIMATES = ("Remaining Estimate", "Original estimate")
_DATES = ("Created", "Resolved", "Due date", *_STARTS)
_READ = (
    *("Summary", "Issue key", "Issue id", "Description", "Status", "Status Category", "Resolution", "Priority"),
    *("Project name", "Labels", _IS_BLOCKED_BY, _BLOCKS, *_PARENTS, *_ESTIMATES, *_DATES),
)
_PRIORITIES = {
    **dict.fromkeys(["highest", "high", "blocker", "critical", "urgent", "p0", "p1"], "H"),
    **dict.fromkeys(["medium", "major", "normal", "p2"], "M"),
    **dict.fromkeys(["low", "lowest", "minor", "trivial", "p3", "p4"], "L"),
}
_DONE = ("done", "closed", "resolved", "complete", "completed")
_NOT_DONE = re.compile(r"won.?t|duplicate|cannot|declined|rejected|cancel|invalid|incomplete|obsolete|not a bug")
# Such as 15/Dec/26 4:37 PM.
_JIRA_DATE = re.compile(r"(\d\d?)/([^\W\d]+)\.?/(\d\d(?:\d\d)?)\b")
# Jira writes a field that holds only a day with the time of midnight.
_MIDNIGHT = re.compile(r" (?:12:00(?::00)?\s?AM|0?0:00(?::00)?)$", re.IGNORECASE)


def is_jira(headings: Headings) -> bool:
    return headings.include("Summary") and any(map(headings.include, ("Issue key", "Issue id")))


def read_jira(table: Table, now: datetime, order: Order | None) -> Listing:
    order = order or date_order(cell for record in table.records for cell in record.all(*_DATES))
    listing = Listing("jira", now, order, ignored=table.columns_besides(_READ))
    # A link names an issue by its key or by its number.
    keys = {plain_number(number): _key(record) for record in table.records for number in record.all("Issue id")}
    blockers: defaultdict[str, list[str]] = defaultdict(list)
    for record in table.records:
        blockers[_key(record)] += _linked(record, keys, _IS_BLOCKED_BY)
        for blocked in _linked(record, keys, _BLOCKS):
            blockers[blocked].append(_key(record))
    for record in table.records:
        key, fill = _key(record), partial(_fill, listing, record)
        row = listing.add(key or f"row-{record.where.number}", record.get("Summary"), record.where, fill)
        row.item.needs = words(blockers[key])
        row.parents = _linked(record, keys, *_PARENTS)
    return listing


def _key(record: Record) -> str:
    return plain_number(record.get("Issue key", "Issue id"))


def _linked(record: Record, keys: dict[str, str], *headings: str) -> tuple[str, ...]:
    return words(keys.get(name, name) for name in map(plain_number, record.all(*headings)))


def _fill(listing: Listing, record: Record, row: Row) -> None:
    record.check_width()
    if not _key(record):
        raise Refusal(RankingCode.BAD_ROW, msg("It has no id."), msg("Export it again."))
    item = row.item
    status, category = record.keyword("Status"), record.keyword("Status Category")
    row.status = _status(status, category, record.keyword("Resolution"), record.get("Resolved"))
    row.notes = record.get("Description")
    item.held = HELD_BY_STATUS.get(status)
    item.started = (category or status) == "in progress" and not item.held
    item.project = record.get("Project name") or None
    item.tags = words(label for cell in record.all("Labels") for label in cell.replace(",", " ").split())
    item.hard = item.has_hard_tag
    priority = record.get("Priority")
    item.priority = _PRIORITIES.get(record.keyword("Priority"))
    if priority and not item.priority:
        listing.ignore(row, "Priority", priority)
    for seconds in map(plain_number, reversed(record.all(*_ESTIMATES))):
        if not seconds.isdecimal():
            listing.ignore(row, "Original estimate", seconds)
        elif int(seconds) >= 60:
            item.minutes = min(int(seconds) // 60, 100_000)
    item.due = _time(listing, row, "due", record.get("Due date"), END_OF_DAY)
    item.not_before = _time(listing, row, "not_before", record.get(*_STARTS))
    item.entered = _time(listing, row, "entered", record.get("Created")) or item.entered
    if row.is_finished:
        row.ended = _time(listing, row, "ended", record.get("Resolved"))


def _status(status: str, category: str, resolution: str, resolved_at: str) -> Status:
    """Each team names its own statuses. To Jira, an issue is finished once it has a resolution."""
    has_resolution = resolution != "unresolved" and bool(resolution or (resolved_at and not category))
    is_closed = category in _DONE if category else status in _DONE or _NOT_DONE.match(status)
    if not (has_resolution or is_closed):
        return "open"
    return "dropped" if _NOT_DONE.match(resolution) or _NOT_DONE.match(status) else "done"


def _time(listing: Listing, row: Row, name: str, text: str, at: time = START_OF_DAY) -> float | None:
    plain = _JIRA_DATE.sub(lambda day: f"{day[1]} {day[2]} {('20' + day[3])[-4:]}", _MIDNIGHT.sub("", text))
    return listing.time(row, name, plain, at)
