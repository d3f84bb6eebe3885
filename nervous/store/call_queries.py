"""Finds the events of tool calls without reading them all.

Their subject stands for one assistant on one UTC day. It is the day's number followed by the end of the assistant's id,
so subjects sort by day, and the index on subjects serves every search for calls.
"""

from collections.abc import Iterator
from typing import Any

from pydantic_core import from_json

from nervous.kernel.durations import DAY_MS
from nervous.kernel.header import Header, decode
from nervous.store.snapshot import Snapshot

STREAM = "app.call"

_PREFIX = "cal_"
_AFTER_THE_LAST = f"{_PREFIX}g"
_DAY_DIGITS = 5
_ASSISTANT_DIGITS = 15
# A report comes soon after its check. The limit keeps a search for an unknown call out of the writer's way.
_EVENTS_SEARCHED = 5_000

_LATEST_OF_CALL = """
SELECT header FROM (SELECT header FROM events WHERE subject = ? ORDER BY seq DESC LIMIT ?)
WHERE instr(CAST(header AS TEXT), ?) LIMIT 1
"""
# It steps from one subject to the next in the index. An erased subject's last event is the one that erased it.
_KEPT_SUBJECTS = """
WITH RECURSIVE days (id) AS (
    SELECT min(subject) FROM events WHERE subject > :start
    UNION ALL SELECT (SELECT min(subject) FROM events WHERE subject > id) FROM days WHERE id < :end
)
SELECT id FROM days
WHERE id < :end AND (SELECT stream FROM events WHERE subject = id ORDER BY seq DESC LIMIT 1) = :stream ORDER BY id
"""
_NEWEST_FIRST = """
SELECT header, body FROM events JOIN content USING (seq)
WHERE subject = :subject AND (:without IS NULL OR NOT instr(CAST(body AS TEXT), :without)) ORDER BY seq DESC
"""


def subject_for(assistant: str, at: int) -> str:
    return _day_prefix(at) + assistant[-_ASSISTANT_DIGITS:]


def latest_of_call(snapshot: Snapshot, subject: str, call: str) -> Header | None:
    row = snapshot.connection.execute(_LATEST_OF_CALL, (subject, _EVENTS_SEARCHED, f'"call":"{call}"')).fetchone()
    return decode(row[0]) if row else None


def subjects_of(snapshot: Snapshot, assistant: str) -> list[str]:
    """This assistant's days that are not erased, oldest first."""
    return [each for each in _kept(snapshot, _AFTER_THE_LAST) if each.endswith(assistant[-_ASSISTANT_DIGITS:])]


def subjects_before(snapshot: Snapshot, at: int) -> list[str]:
    """Everybody's days that had ended by this time, and are not erased."""
    return _kept(snapshot, _day_prefix(max(at, 0)))


def newest_first(snapshot: Snapshot, subject: str, without: str | None) -> Iterator[tuple[Header, dict[str, Any]]]:
    """The subject's events with their content. Those whose content holds the text `without` are skipped."""
    cursor = snapshot.connection.execute(_NEWEST_FIRST, {"subject": subject, "without": without})
    try:
        for line, body in cursor:
            yield decode(line), from_json(body)
    finally:
        cursor.close()  # a reader may stop early, and an open cursor would keep erased pages in the log


def _kept(snapshot: Snapshot, end: str) -> list[str]:
    rows = snapshot.connection.execute(_KEPT_SUBJECTS, {"start": _PREFIX, "end": end, "stream": STREAM})
    return [subject for (subject,) in rows]


def _day_prefix(at: int) -> str:
    return f"{_PREFIX}{at // DAY_MS:0{_DAY_DIGITS}x}"
