"""Finds the events of tool calls without reading them all.

Their subject stands for one assistant on one UTC day. It is the day's number followed by the end of the assistant's id,
so subjects sort by day, and the index on subjects serves every search here.
"""

from nervous.kernel.durations import DAY_MS
from nervous.kernel.header import Header, decode
from nervous.store.snapshot import Snapshot

_PREFIX = "cal_"
_DAY_DIGITS = 5
_ASSISTANT_DIGITS = 15
# A report comes soon after its check. The limit keeps a search for an unknown call out of the writer's way.
_EVENTS_SEARCHED = 5_000

_LATEST_OF_CALL = """
SELECT header FROM (SELECT header FROM events WHERE subject = ? ORDER BY seq DESC LIMIT ?)
WHERE instr(CAST(header AS TEXT), ?) LIMIT 1
"""


def subject_for(assistant: str, at: int) -> str:
    return _day_prefix(at) + assistant[-_ASSISTANT_DIGITS:]


def latest_of_call(snapshot: Snapshot, subject: str, call: str) -> Header | None:
    row = snapshot.connection.execute(_LATEST_OF_CALL, (subject, _EVENTS_SEARCHED, f'"call":"{call}"')).fetchone()
    return decode(row[0]) if row else None


def _day_prefix(at: int) -> str:
    return f"{_PREFIX}{at // DAY_MS:0{_DAY_DIGITS}x}"
