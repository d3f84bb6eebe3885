"""Suggests how to break a task down, from the steps of a similar finished task. A hint never changes a task."""

import re
from collections.abc import Callable

from nervous.plugins.ranking.mirror import FINISHED, TaskMirror
from nervous.sdk.core_api import TaskRecord
from nervous.sdk.messages import join, msg

_MIN_SIMILARITY = 0.5
_STEPS_SHOWN = 8


def hint_for(mirror: TaskMirror, id: str, may_see: Callable[[str], bool]) -> str | None:
    if _steps(mirror, id):
        return None
    words = _words(mirror.records[id]["title"])

    def similarity(task: TaskRecord) -> float:
        other = _words(task["title"])
        return len(words & other) / max(len(words | other), 1)

    # Most tasks have no steps, and this first test is the quick one.
    linked = (task for id, task in mirror.records.items() if task["dependencies"] or id in mirror.parts)
    earlier = (task for task in linked if task["state"] in FINISHED and _steps(mirror, task["id"]))
    best = max(earlier, key=lambda task: (similarity(task), task["added_at"]), default=None)
    if best is None or similarity(best) < _MIN_SIMILARITY or not may_see(best["id"]):
        return None
    steps = [mirror.records[step]["title"] for step in _steps(mirror, best["id"]) if may_see(step)]
    if not steps:
        return None
    listed = join(msg("; "), steps[:_STEPS_SHOWN])
    return msg("Last time, “{title}” took these steps: {steps}.", title=best["title"], steps=listed)


def _steps(mirror: TaskMirror, id: str) -> list[str]:
    needed = (link["needs"] for link in mirror.records[id]["dependencies"] if link["state"] == "confirmed")
    return [step for step in (*mirror.parts.get(id, ()), *needed) if step in mirror.records]


def _words(title: str) -> set[str]:
    """The words to compare. A Chinese or Japanese character is a word. A number is not, since it is usually a date."""
    return set(re.findall(r"[\u3040-\u9fff]|[^\W\d_\u3040-\u9fff]{3,}", title.casefold()))
