"""Taskwarrior's export and Beads' issues.jsonl: JSON objects, in an array or one to a line."""

import json
from datetime import datetime
from typing import Any

from nervous.plugins.ranking.codes import RankingCode
from nervous.plugins.ranking.lists.beads import add_issues
from nervous.plugins.ranking.lists.listing import Listing, Position, RowProblem
from nervous.plugins.ranking.lists.taskwarrior import add_tasks
from nervous.sdk.messages import msg
from nervous.sdk.refusal import Refusal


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
        add_issues(listing, objects)
    else:
        add_tasks(listing, objects)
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
