"""Searches among recent kernel events that would be slow a header at a time."""

from bisect import bisect_left

from nervous.kernel.header import Header, decode
from nervous.store.snapshot import Snapshot

# Nearly all permits are for tool calls, which name no amount.
_OF_TYPES = """
SELECT header FROM events WHERE seq >= ? AND stream IS NULL AND NOT instr(CAST(header AS TEXT), '"amount":0,')
AND json_extract(CAST(header AS TEXT), '$.type') IN ({})
"""


def of_types_since(snapshot: Snapshot, types: tuple[str, ...], since: int) -> list[Header]:
    """The events of these types from this time on. Those with an amount of zero are left out."""
    numbers = range(1, snapshot.head().seq + 1)
    first = 1 + bisect_left(numbers, since, key=lambda seq: snapshot.event(seq).at)
    rows = snapshot.connection.execute(_OF_TYPES.format(", ".join("?" * len(types))), (first, *types))
    return [decode(line) for (line,) in rows]
