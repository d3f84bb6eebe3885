"""Turns a list's parents and children into dependencies, which a later import can change freely."""

from collections import defaultdict
from itertools import islice

from nervous.plugins.ranking.lists.listing import Listing, words
from nervous.plugins.ranking.order import graph

# Copying every blocker of a parent to each of its children would grow with the square of the list.
_MAX_INHERITED = 10


def link_parents_and_children(listing: Listing) -> None:
    """Makes each child wait for its parent's prerequisites, and each parent for its children."""
    if not any(row.parents for row in listing.rows):
        return
    rows = {row.item.id: row for row in listing.rows if row.status == "open"}
    parents = {id: [parent for parent in row.parents if parent in rows and parent != id] for id, row in rows.items()}
    for id in reversed(graph.dependents_first(parents, parents.__getitem__)):
        inherited = (needed for parent in parents[id] for needed in rows[parent].item.needs if needed != id)
        rows[id].item.needs = words([*rows[id].item.needs, *islice(inherited, _MAX_INHERITED)])
    children: dict[str, list[str]] = defaultdict(list)
    for row in listing.rows:
        for parent in row.parents:
            if parent in rows and parent != row.item.id and not row.is_finished:
                children[parent].append(row.item.id)
    for parent, ids in children.items():
        rows[parent].item.needs = words([*rows[parent].item.needs, *ids])
