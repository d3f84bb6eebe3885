"""The plugin's own events, folded into state: orders, receipts, labels and observations. It holds no task titles."""

import json
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from nervous.plugins.ranking.order.hours import DEFAULT_HOURS
from nervous.sdk.dates import Order
from nervous.sdk.host import Host, Recorded

ORDERS = ("weighted", "layered")
_RECEIPTS_KEPT = 200


@dataclass(frozen=True)
class Label:
    """The person's choice of one task over another.

    `agrees` says for each order whether it had the chosen task ahead. `difference` is the chosen task's score terms
    minus the other's. `shown` is the order that the person saw. Release 0.1.0 didn't record it, and its weighted order
    also held tasks that couldn't be started.
    """

    day: int
    agrees: dict[str, bool]
    difference: dict[str, float]
    shown: str | None = None


class RecordedSwap(NamedTuple):
    day: int
    chosen: str
    over: str


@dataclass(frozen=True)
class FollowedFile:
    id: str
    path: str
    dates: Order | None


@dataclass
class Journal:
    """A day is a number such as 20270503, in the person's own time zone."""

    cursor: int = 0
    began: datetime | None = None  # when the first order was recorded
    hours: str = DEFAULT_HOURS
    followed: dict[str, FollowedFile] = field(default_factory=dict)

    # The latest recorded order.
    day: int = 0
    morning: dict[str, Any] = field(default_factory=dict)  # positions in the day's first order, which labels refer to
    heads: dict[str, list[str]] = field(default_factory=lambda: {order: [] for order in ORDERS})  # each order's top
    withheld: set[str] = field(default_factory=set)  # tasks that are listed as waiting, unless somebody holds them

    # Changes of the first task, and what the person said about the order.
    receipts: list[Recorded] = field(default_factory=list)
    vetoed: set[str] = field(default_factory=set)
    instructions: dict[int, list[str]] = field(default_factory=dict)  # by day, the tasks that were put first
    swaps: list[RecordedSwap] = field(default_factory=list)

    # The experiment's data. A label's key is its day and the swapped pair, or None for what was done first.
    labels: dict[tuple[int, frozenset[str] | None], Label] = field(default_factory=dict)
    flips: Counter[str] = field(default_factory=Counter)
    observed: dict[str, dict[str, Any]] = field(default_factory=dict)
    ever_withheld: set[str] = field(default_factory=set)
    false_blocks: set[str] = field(default_factory=set)
    questions: set[str] = field(default_factory=set)
    missed: set[str] = field(default_factory=set)

    def catch_up(self, host: Host, only: str | None = None) -> None:
        """Applies the events since the last call. With `only`, events of any other type are skipped."""
        for event in host.events(after=self.cursor):
            self.cursor = event.seq
            apply = _APPLY.get(event.type)
            if apply and only in (None, event.type):
                apply(self, event, json.loads(host.content(event.seq) or b"{}"))

    def first_in(self, order: str) -> str | None:
        return next(iter(self.heads[order]), None)

    def has_first_task_label(self, day: int) -> bool:
        return (day, None) in self.labels

    def _apply_ordered(self, event: Recorded, content: dict[str, Any]) -> None:
        if not content:
            return
        self.began = self.began or event.at
        self.day = event.data["day"]
        self.heads = content["heads"]
        self.morning = content.get("morning", self.morning)
        self.withheld = self.withheld.union(content["withheld"]).difference(content["released"])
        self.ever_withheld.update(content["withheld"])
        self.questions.update(content["questions"])

    def _apply_reordered(self, event: Recorded, content: object) -> None:
        self.receipts = [*self.receipts[-_RECEIPTS_KEPT:], event]
        if event.data["is_flip"] and event.data["is_seen"]:
            self.flips[event.data["order"]] += 1

    def _apply_vetoed(self, event: Recorded, content: object) -> None:
        self.vetoed.add(event.subject)

    def _apply_instructed(self, event: Recorded, content: object) -> None:
        self.instructions = {event.data["day"]: list(event.data["tasks"])}

    def _apply_labelled(self, event: Recorded, content: dict[str, float]) -> None:
        data = event.data
        day = data["day"]
        pair = None
        if data["kind"] == "swap":
            pair = frozenset([data["chosen"], data["over"]])
            self.swaps = [swap for swap in self.swaps if swap.day == day]
            self.swaps.append(RecordedSwap(day, data["chosen"], data["over"]))
        # A second tap replaces the first, so that no choice counts twice.
        self.labels[day, pair] = Label(day, {order: data[order] for order in ORDERS}, content, data.get("shown"))

    def _apply_observed(self, event: Recorded, content: object) -> None:
        if event.data.get("is_undone"):
            self.observed.pop(event.data["task"], None)
            self.false_blocks.discard(event.data["task"])
            return
        self.observed[event.data["task"]] = dict(event.data)
        if event.data["was_withheld"]:
            self.false_blocks.add(event.data["task"])

    def _apply_missed(self, event: Recorded, content: object) -> None:
        if event.data["stands"]:
            self.missed.add(event.data["task"])
        else:
            self.missed.discard(event.data["task"])

    def _apply_hours_set(self, event: Recorded, content: dict[str, str]) -> None:
        self.hours = content.get("hours", self.hours)

    def _apply_list_followed(self, event: Recorded, content: dict[str, Any]) -> None:
        if content:
            self.followed[event.subject] = FollowedFile(event.subject, content["path"], content["dates"])


_APPLY: dict[str, Callable[[Journal, Recorded, Any], None]] = {
    "ordered": Journal._apply_ordered,
    "reordered": Journal._apply_reordered,
    "vetoed": Journal._apply_vetoed,
    "instructed": Journal._apply_instructed,
    "labelled": Journal._apply_labelled,
    "observed": Journal._apply_observed,
    "missed": Journal._apply_missed,
    "hours_set": Journal._apply_hours_set,
    "list_followed": Journal._apply_list_followed,
}
