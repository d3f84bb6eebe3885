"""Matches a list's rows with the tasks that earlier imports made from them."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Mapping, Sequence
from operator import itemgetter
from typing import Any

from nervous.plugins.ranking.lists.listing import Listing, Row
from nervous.plugins.ranking.mirror import FINISHED
from nervous.sdk.core_api import TaskRecord

# These programs' ids are globally unique. An id in a text file or a spreadsheet is unique only within that file.
_WITH_OWN_IDS = ("taskwarrior", "beads")


def origin_of(task: TaskRecord) -> Mapping[str, Any]:
    """What the list said of the task at the last import. Empty unless this plugin imported the task."""
    origin: Mapping[str, Any] = task["plan"].get("origin", {}) if task["is_mine"] else {}
    return origin if "said" in origin else {}


def match(listing: Listing, imported: Sequence[TaskRecord], list_id: str) -> dict[str, TaskRecord]:
    """Gives the task for each row id. A row that is new, was reopened or has recurred has no task."""
    has_ids = listing.format in _WITH_OWN_IDS
    tasks = [task for task in imported if (origin_of(task)["format"] in _WITH_OWN_IDS) == has_ids]
    if not has_ids:
        lists = {list_id, *_renamed_lists(listing, tasks)}
        tasks = [task for task in tasks if origin_of(task)["list"] in lists]
    tasks.sort(key=lambda task: origin_of(task)["list"] != list_id)
    unfinished = [task for task in tasks if task["state"] not in FINISHED]
    # A task that was finished in nervous still matches while the list has it open.
    known = unfinished + [task for task in tasks if task["state"] in FINISHED and origin_of(task)["status"] == "open"]
    found: dict[str, TaskRecord] = {}
    if has_ids:
        _pair(listing.rows, known, found, itemgetter("id"))
    else:
        _pair(listing.rows, known, found, itemgetter("title", "due", "project", "id"))
        _pair(listing.rows, known, found, itemgetter("title", "due", "project"))
        _pair(listing.rows, unfinished, found, itemgetter("title", "project"))
        _pair(listing.rows, unfinished, found, itemgetter("title"))
        _pair([row for row in listing.rows if row.has_id], unfinished, found, itemgetter("id"))
    return found


def identity_of(row: Row) -> dict[str, Any]:
    """The fields by which a row is recognised."""
    item = row.item
    id = item.id if row.has_id else None
    return {"id": id, "title": item.title.casefold()[:1_000], "due": row.times.get("due"), "project": item.project}


def _renamed_lists(listing: Listing, tasks: Sequence[TaskRecord]) -> set[str]:
    """The ids of lists that are this one under another name: they share more than half of the shorter list."""
    key = itemgetter("title", "due", "project")
    lists: defaultdict[str, set[Hashable]] = defaultdict(set)
    for origin in map(origin_of, tasks):
        if origin["status"] == "open":
            lists[origin["list"]].add(key(origin))
    ours = {key(identity_of(row)) for row in listing.rows}
    return {id for id, theirs in lists.items() if 2 * len(ours & theirs) > min(len(ours), len(theirs))}


def _pair(
    rows: Sequence[Row],
    tasks: Sequence[TaskRecord],
    found: dict[str, TaskRecord],
    key: Callable[[Mapping[str, Any]], Hashable],
) -> None:
    """Adds to `found` the rows and tasks, both still unmatched, that have the same key."""
    taken = {task["id"] for task in found.values()}
    free: defaultdict[Hashable, deque[TaskRecord]] = defaultdict(deque)
    for task in tasks:
        if task["id"] not in taken:
            free[key(origin_of(task))].append(task)
    for row in rows:
        if row.item.id not in found and (alike := free.get(key(identity_of(row)))):
            found[row.item.id] = alike.popleft()
