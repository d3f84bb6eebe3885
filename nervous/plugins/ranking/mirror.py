"""The kernel's tasks, followed by cursor, as items on a board."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any

from nervous.plugins.ranking.order import graph
from nervous.plugins.ranking.order.item import USUAL_MINUTES, Item
from nervous.sdk import core_api
from nervous.sdk.host import Host

Record = Mapping[str, Any]

MAIN = "main"
CANDIDATES = "candidates"
SHELVED = "shelved"
_UNRANKED = (CANDIDATES, SHELVED)
# A graph's run has a queue of its own, and decides its own order.
_RUN_PREFIX = "run."
FINISHED = ("done", "cancelled")
_HELD = {"claimed": "An assistant is working on it.", "submitted": "It was handed in.", "blocked": "It is stuck."}


class Mirror:
    def __init__(self) -> None:
        self.records: dict[str, Record] = {}
        self.parts: defaultdict[str, list[str]] = defaultdict(list)
        self._dependents: defaultdict[str, set[str]] = defaultdict(set)
        self._cursor = 0
        self._changed: set[str] = set()

    def follow(self, host: Host) -> None:
        has_more = True
        while has_more:
            page = host.call(core_api.task_changes, cursor=self._cursor)
            for record in page["tasks"]:
                if not record["queue"].startswith(_RUN_PREFIX):
                    self._keep(record)
            self._cursor, has_more = page["cursor"], page["has_more"]

    def take_changes(self) -> dict[str, Item | None]:
        """Each item that may differ since this was last asked."""
        affected = set(self._changed)
        for id in self._changed:
            affected |= self._dependents[id]
            if parent := self.records[id]["parent"]:
                affected.add(parent)
        self._changed = set()
        # Parts share the dependencies and the start of their parent.
        with_parts = graph.upstream(affected, self.parts.__getitem__)
        return {id: self.as_item(id) if self.is_ranked(id) else None for id in with_parts}

    def items(self) -> list[Item]:
        return [self.as_item(id) for id in self.records if self.is_ranked(id)]

    def as_item(self, id: str) -> Item:
        record = self.records[id]
        plan = record["plan"]
        family = list(self._with_ancestors(id))
        links = [link for each in family for link in each["dependencies"]]
        origin = plan.get("origin", {}) if record["is_mine"] else {}
        needs = [link["needs"] for link in links if link["state"] == "confirmed"]
        return Item(
            id=id,
            title=record["title"],
            entered=origin.get("entered") or record["added_at"] / 1000,
            known_since=record["added_at"] / 1000,
            due=_seconds(plan.get("due")),
            hard=plan.get("hard", False),
            fixed_at=_seconds(plan.get("at")),
            not_before=max(each["not_before"] or 0 for each in family) / 1000 or None,
            scheduled=origin.get("scheduled"),
            priority=plan.get("priority"),
            minutes=plan.get("estimate", USUAL_MINUTES),
            tags=tuple(plan.get("tags", ())),
            project=plan.get("project"),
            annotations=origin.get("annotations", 0),
            started=record["is_held_by_a_person"] or origin.get("started", False),
            needs=tuple(dict.fromkeys([*needs, *self.parts.get(id, ())])),
            unconfirmed=tuple(link["needs"] for link in links if link["state"] == "unconfirmed"),
            held=self._held(record, needs) or origin.get("held"),
        )

    def is_ranked(self, id: str) -> bool:
        record = self.records.get(id)
        return record is not None and record["state"] not in FINISHED and record["queue"] not in _UNRANKED

    def unfinished_in(self, queue: str) -> list[Record]:
        return [each for each in self.records.values() if each["queue"] == queue and each["state"] not in FINISHED]

    def _held(self, record: Record, needs: list[str]) -> str | None:
        if any(not self.is_ranked(id) and self.records.get(id, {}).get("state") != "done" for id in needs):
            return "It waits for a task that is cancelled, shelved or only suggested."
        return None if record["is_held_by_a_person"] else _HELD.get(record["state"])

    def _keep(self, record: Record) -> None:
        id = record["id"]
        if record["parent"] and id not in self.records:
            self.parts[record["parent"]].append(id)
        for link in record["dependencies"]:
            self._dependents[link["needs"]].add(id)
        self.records[id] = record
        self._changed.add(id)

    def _with_ancestors(self, id: str | None) -> Iterator[Record]:
        while id is not None:
            yield self.records[id]
            id = self.records[id]["parent"]


def _seconds(text: str | None) -> float | None:
    return None if text is None else datetime.fromisoformat(text).timestamp()
