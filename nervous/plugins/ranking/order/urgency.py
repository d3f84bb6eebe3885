"""Taskwarrior's urgency: each term between 0 and 1, times its default coefficient."""

from collections.abc import Mapping

from nervous.plugins.ranking.order.item import Item

DAY = 86_400
COEFFICIENTS = {
    "tagged next": 15.0,
    "due": 12.0,
    "blocks others": 8.0,
    "high priority": 6.0,
    "scheduled": 5.0,
    "started": 4.0,
    "medium priority": 3.9,
    "age": 2.0,
    "low priority": 1.8,
    "notes": 1.0,
    "tags": 1.0,
    "project": 1.0,
    "not yet": -3.0,
    "blocked": -5.0,
}
_PRIORITIES = {"H": "high priority", "M": "medium priority", "L": "low priority"}
_BY_COUNT = (0.0, 0.8, 0.9, 1.0)


def terms_of(item: Item, now: float, is_blocked: bool, is_blocking: bool) -> dict[str, float]:
    """The task's urgency terms, leaving out those that are zero."""
    terms = {
        "tagged next": "next" in item.tags,
        "due": 0 if item.due is None else _due(now - item.due),
        "blocks others": is_blocking,
        _PRIORITIES.get(item.priority or "", ""): item.priority is not None,
        "scheduled": item.scheduled is not None and item.scheduled < now,
        "started": item.started,
        "age": min(int((now - item.entered) / DAY), 365) / 365,
        "notes": _BY_COUNT[min(item.annotations, 3)],
        "tags": _BY_COUNT[min(len(item.tags), 3)],
        "project": bool(item.project),
        "not yet": item.not_before is not None and item.not_before > now,
        "blocked": is_blocked,
    }
    return {name: float(value) for name, value in terms.items() if value}


def weigh(terms: Mapping[str, float], weights: Mapping[str, float]) -> float:
    return sum([weights[name] * value for name, value in terms.items()], 0.0)


def _due(seconds_overdue: float) -> float:
    """From 0.2, two weeks ahead, to 1, a week overdue."""
    return min(max((seconds_overdue / DAY + 14) * 0.8 / 21 + 0.2, 0.2), 1.0)
