"""Detects a list's format, parses it, and checks its ids and dependencies."""

import unicodedata
from datetime import datetime
from pathlib import Path

from nervous.plugins.ranking.codes import RankingCode
from nervous.plugins.ranking.lists.exports import read_export
from nervous.plugins.ranking.lists.listing import MAX_BYTES, Listing, Position, Row, RowProblem
from nervous.plugins.ranking.lists.spreadsheet import read_spreadsheet
from nervous.plugins.ranking.lists.todo_txt import read_todo_txt
from nervous.sdk.dates import Order
from nervous.sdk.decoding import decode
from nervous.sdk.files import read_file
from nervous.sdk.messages import Message, msg
from nervous.sdk.refusal import Refusal

_FORMATS = msg(
    "Give the output of `task export`, Beads' issues.jsonl, a todo.txt, or a CSV with a column called Title."
)


def list_bytes(path: Path) -> bytes:
    data = read_file(path, MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        cause = msg("{name} is larger than the limit of {limit} MB.", name=path.name, limit=MAX_BYTES // 1_000_000)
        raise Refusal(RankingCode.LIST_TOO_LARGE, cause, msg("Export only the open tasks."))
    return data


def read_list(name: str, data: bytes, now: datetime, order: Order | None = None) -> Listing:
    # The same title must be the same task, however its accents and line ends were saved.
    text = unicodedata.normalize("NFC", decode(data)).replace("\r\n", "\n").replace("\r", "\n")
    suffix = Path(name).suffix.lower()
    is_named_csv = suffix in (".csv", ".tsv")
    start = "".join(text[:2_000].split())
    if not start:  # a file is empty for a moment while another program writes it
        remedy = msg("Save it again. If nothing is left to do, leave one finished task in it.")
        raise Refusal(RankingCode.NOT_A_LIST, msg("{name} is empty.", name=name), remedy)
    if "\0" in text or start.startswith(("<", "BEGIN:V", "%PDF", "{\\rtf")):
        raise Refusal(RankingCode.NOT_A_LIST, msg("{name} is not a task list in plain text.", name=name), _FORMATS)
    if suffix in (".json", ".jsonl") or start.startswith(('{"', "[{", "[]")):
        listing = read_export(text, now)
    elif spreadsheet := read_spreadsheet(text, now, order, is_named_csv=is_named_csv):
        listing = spreadsheet
    elif is_named_csv:
        raise Refusal(
            RankingCode.NOT_A_LIST,
            msg("{name} has no heading that names the tasks' column.", name=name),
            msg("Call it Title or Task."),
        )
    else:
        listing = read_todo_txt(text, now, order)
    if listing.problems and all(row.status == "unreadable" for row in listing.rows):
        raise Refusal(
            RankingCode.NOT_A_LIST,
            msg("No task in {name} can be read. {problem}", name=name, problem=listing.problems[0].text),
            _FORMATS,
        )
    _reject_repeated_ids(listing)
    _check_needs(listing)
    return listing


def _reject_repeated_ids(listing: Listing) -> None:
    first_rows: dict[str, Row] = {}
    # Open rows take precedence, because some programs reuse the id of a finished task.
    for row in sorted(listing.rows, key=lambda row: row.is_finished):
        first = first_rows.setdefault(row.item.id, row)
        if first is not row and row.status == "open" and row.item != first.item:
            why = msg("{where} has the same id. Give each task its own.", where=first.where.text)
            listing.problems.append(RowProblem(row.where.text, row.where.text, why))
    listing.rows = list(first_rows.values())


def _check_needs(listing: Listing) -> None:
    rows = {row.item.id: row for row in listing.rows}
    for row in listing.rows:
        if row.status != "open":
            continue
        for needed in row.item.needs:
            if needed in rows and rows[needed].status == "unreadable":
                row.item.held = _waits_for_unreadable(rows[needed].where)
            elif needed not in rows and listing.format != "taskwarrior":  # its filters omit finished tasks
                listing.warnings.append(
                    msg("{where} waits for “{id}”, which is not in the list.", where=row.where.text, id=needed[:60])
                )


def _waits_for_unreadable(where: Position) -> Message:
    if where.unit == "line":
        return msg("It waits for line {number}, which can't be read.", number=where.number)
    return msg("It waits for task {number}, which can't be read.", number=where.number)
