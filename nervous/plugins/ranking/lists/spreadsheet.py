"""Parses a spreadsheet saved as CSV. Columns are recognised by their headings."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from itertools import islice
from typing import NamedTuple

from nervous.plugins.ranking.codes import RankingCode
from nervous.plugins.ranking.lists.listing import HELD_BY_STATUS, Listing, Position, Row, Status, date_order, words
from nervous.plugins.ranking.order.item import HARD
from nervous.sdk.dates import END_OF_DAY, Order, parse_minutes
from nervous.sdk.messages import msg
from nervous.sdk.refusal import Refusal

# The headings that each field can have, in order of preference.
_HEADINGS = {
    "title": "title, task, task name, name, subject, summary, todo, content, item, what, description, 任务, 标题",
    "id": "id, task id, uuid, key, no, nr, number, 编号",
    "notes": "notes, note, details, comments, description, 备注",
    "due": "due, due date, deadline, due at, due on, due by, date due, date, 截止日期",
    "not_before": "not before, start date, start, wait, defer until, defer, 开始日期",
    "fixed_at": "at, fixed time, fixed at, appointment",
    "entered": "created, created at, created date, entry, entered, added",
    "priority": "priority, prio, pri, importance, 优先级",
    "minutes": "estimate, minutes, estimate minutes, estimated minutes, estimate min, duration, est, effort",
    "hours": "hours, estimate hours, estimated hours, estimate h, duration hours",
    "needs": "depends, depends on, dependencies, needs, blocked by, after, prerequisites, predecessors, deps",
    "tags": "tags, tag, labels, label, categories, context, 标签",
    "project": "project, list, category, 项目",
    "status": "status, state, 状态",
    "done": "done, completed, complete, finished, completed at, completed on, date completed, done on, 完成",
    "hard": "hard, hard deadline",
}
_PRIORITIES = {
    **dict.fromkeys(["h", "high", "highest", "urgent", "critical", "a", "0", "1", "p0", "p1", "高"], "H"),
    **dict.fromkeys(["m", "medium", "med", "normal", "b", "2", "p2", "中"], "M"),
    **dict.fromkeys(["l", "low", "lowest", "c", "3", "4", "5", "p3", "p4", "低"], "L"),
}
_YES = ("yes", "y", "true", "1", "x", "✓", "✔", "✔️", "✅", "☑", "☑️", "是")
_STATUSES: dict[str, Status] = {
    **dict.fromkeys(
        [*_YES, "done", "completed", "complete", "closed", "finished", "resolved", "完成", "已完成"], "done"
    ),
    **dict.fromkeys(["cancelled", "canceled", "deleted", "dropped", "won't do", "取消"], "dropped"),
}
_NOT_YET = ("no", "n", "false", "0", "0%", "open", "todo", "to do", "not yet", "☐", "❌", "否")
_EMPTY = ("", "-", "–", "n/a", "#n/a", "none", "null", "nan")
_DATES = ("due", "not_before", "fixed_at", "entered")
# A sheet may have a title and remarks above its headings.
_LINES_SEARCHED_FOR_HEADINGS = 20
_COMPLETION = re.compile(r"100 ?%|\d+[-/.]\d+[-/.]\d")  # 100%, or a date


class _Layout(NamedTuple):
    delimiter: str
    line: int
    columns: dict[str, int]  # by field


def read_spreadsheet(text: str, now: datetime, order: Order | None, *, is_named_csv: bool) -> Listing | None:
    """Gives None if no line near the top is a row of headings."""
    layouts = (layout for delimiter in ",;\t|" for layout in _layouts(text, delimiter))
    layout = max(layouts, key=lambda each: len(each.columns), default=None)
    if layout is None or (len(layout.columns) < 2 and not is_named_csv):
        return None
    below = {line: cells for line, cells in _records(text, layout.delimiter) if line >= layout.line}
    headings = below.pop(layout.line)
    table = {line: _named(cells, layout.columns) for line, cells in below.items() if cells != headings}
    dates = (fields.get(name, "") for fields in table.values() for name in _DATES)
    listing = Listing("csv", now, order or date_order(dates))
    # A line's number serves as its id only where no dependency could be taken to mean it.
    has_ids = "id" in layout.columns or "needs" in layout.columns
    for line, fields in table.items():
        if fields:
            id = _plain_id(fields.get("id", "")) or (f"row-{line}" if has_ids else str(line))
            has_extra_cells = any(cell.strip() for cell in below[line][len(headings) :])
            fill = partial(_fill, listing, fields, has_extra_cells)
            listing.add(id, fields.get("title"), Position("line", line), fill, has_id="id" in fields)
    _resolve_needs(listing)
    return listing


def _records(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise Refusal(
            RankingCode.NOT_A_LIST,
            msg("Line {line} can't be read: {error}.", line=line, error=error),
            msg("Look for an unclosed quote."),
        ) from None


def _layouts(text: str, delimiter: str) -> Iterator[_Layout]:
    for line, cells in islice(_records(text[:100_000], delimiter), _LINES_SEARCHED_FOR_HEADINGS):
        columns = _columns(cells)
        if "title" in columns:
            yield _Layout(delimiter, line, columns)


def _columns(cells: list[str]) -> dict[str, int]:
    """Finds each field's column. Headings are compared by letters and digits alone, and no column is used twice."""
    headings = [re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", cell).casefold()) for cell in cells]
    columns: dict[str, int] = {}
    for field, known in _HEADINGS.items():
        for name in known.replace(" ", "").split(","):
            if name in headings and headings.index(name) not in columns.values():
                columns[field] = headings.index(name)
                break
    return columns


def _named(cells: list[str], columns: dict[str, int]) -> dict[str, str]:
    given = {field: cells[place].strip() for field, place in columns.items() if place < len(cells)}
    return {field: cell for field, cell in given.items() if cell and (field == "title" or cell.lower() not in _EMPTY)}


def _fill(listing: Listing, fields: dict[str, str], has_extra_cells: bool, row: Row) -> None:
    if has_extra_cells:
        raise Refusal(
            RankingCode.BAD_ROW,
            msg("It has more cells than there are headings."),
            msg("Put quotes around text with a comma."),
        )
    item = row.item
    time = partial(listing.time, row)
    status = fields.get("status", "").lower().replace("_", " ")
    row.status = _STATUSES.get(status, "open")
    row.notes = fields.get("notes", "")
    done = fields.get("done", "no").lower()
    if done in _STATUSES or _COMPLETION.match(done):
        row.status = _STATUSES.get(done, "done")
    elif done not in _NOT_YET and not done.endswith("%"):
        raise Refusal(
            RankingCode.BAD_ROW,
            msg("“{cell}” doesn't say whether it is done.", cell=done[:40]),
            msg("Write yes, no or a date."),
        )
    item.due = time("due", fields.get("due"), END_OF_DAY)
    item.not_before = time("not_before", fields.get("not_before"))
    item.fixed_at = time("fixed_at", fields.get("fixed_at"))
    item.entered = time("entered", fields.get("entered")) or item.entered
    item.started = status in ("in progress", "doing", "started", "active")
    item.held = HELD_BY_STATUS.get(status)
    item.tags = words(re.split(r"[,;|#\s]+", fields.get("tags", "")))
    item.project = fields.get("project")
    item.hard = item.has_hard_tag or fields.get("hard", "").lower() in (*_YES, HARD)
    if "needs" in fields:
        item.needs = (fields["needs"],)  # it can be split only once all rows are known
    if "priority" in fields:
        item.priority = _priority(fields["priority"])
    if "minutes" in fields:
        item.minutes = parse_minutes(fields["minutes"])
    elif "hours" in fields:
        item.minutes = parse_minutes(fields["hours"].removesuffix("h") + "h")


def _priority(cell: str) -> str:
    name = _plain_id(cell.lower())
    if name not in _PRIORITIES:
        raise Refusal(
            RankingCode.BAD_ROW, msg("“{name}” is not a priority.", name=name[:40]), msg("Write high, medium or low.")
        )
    return _PRIORITIES[name]


def _resolve_needs(listing: Listing) -> None:
    """Turns each dependency cell, which names other rows by id or title, into row ids."""
    known = {row.item.title.casefold(): row.item.id for row in listing.rows}
    known |= {row.item.id.casefold(): row.item.id for row in listing.rows}

    def named_in(text: str, separators: tuple[str, ...]) -> list[str]:
        name = _plain_id(" ".join(text.split()))
        if name.casefold() in known or not separators:
            return [known.get(name.casefold(), name)]
        separator, weaker = separators[0], separators[1:]
        found = [id for part in re.split(separator, name) for id in named_in(part, weaker)]
        # Titles contain spaces, so a space is a separator only if every part names a row.
        if separator == " " and not all(id.casefold() in known for id in found):
            return [name]
        return found

    for row in listing.rows:
        if row.item.needs:
            row.item.needs = words(named_in(row.item.needs[0], ("[;|]", ",", " ")))


def _plain_id(text: str) -> str:
    """A spreadsheet may write 3 as 3.0, and a person as #3."""
    return re.sub(r"^#?(\d+)(?:\.0+)?$", r"\1", text)
