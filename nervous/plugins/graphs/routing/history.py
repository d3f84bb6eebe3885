"""A run's instances. Each is a task; this is what routing needs to know of them."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue

# After `failed` it may be tried again, and after `missed` (its schema) reworked. `stuck` needs somebody's help.
Failure = Literal["failed", "missed", "stuck", "interrupted"]
State = Literal["under_way", "done", "rejected", "revised"] | Failure
RunState = Literal["running", "paused", "stopped", "done", "rejected", "ended"]


class Parcel(BaseModel):
    """What a node hands on. With its ids, sender, receiver and time it is a message."""

    model_config = ConfigDict(extra="forbid")

    artifact: Any = None
    evidence: list[JsonValue] = Field([], max_length=10_000)
    open_items: list[str] = []
    risks: list[str] = []
    resources: dict[str, float] = {}

    @property
    def cents(self) -> float:
        return self.resources.get("cents", 0)


@dataclass
class Instance:
    id: str  # its task's, and its message's
    seq: int
    node: str
    item: int | None
    number: int
    # A digest of its definition and inputs. An instance counts only while that is what they still are.
    basis: str
    definition: str
    provenance: list[str]
    feedback: list[str]
    # The confirms on the paths to it, or None if one path has none.
    gates: list[str] | None
    goal_version: int
    is_claimed: bool
    began_at: float
    carried: Any = None  # what a wait will hand on
    action: str | None = None  # a human's question, or a risky node's effect
    state: State = "under_way"
    ended_at: float | None = None
    parcel: Parcel | None = None
    fault: str = ""
    worker: str | None = None
    cents: float = 0

    @property
    def is_under_way(self) -> bool:
        return self.state == "under_way"

    @property
    def artifact(self) -> Any:
        return self.parcel.artifact if self.parcel else None

    @property
    def label(self) -> str:
        item = "" if self.item is None else f"[{self.item}]"
        return f"{self.node}{item} #{self.number}"

    def message(self, receiver: str | list[str]) -> dict[str, Any]:
        return {
            "id": self.id,
            "sender": self.node,
            "receiver": receiver,
            "at": self.ended_at,
            "goal_version": self.goal_version,
            "provenance": self.provenance,
            **vars(self.parcel or Parcel()),
        }

    def finish(self, decision: State, parcel: Parcel, worker: str | None, at: float) -> None:
        self.state = decision
        self.parcel = parcel
        self.worker = worker
        self.cents = parcel.cents
        self.ended_at = at

    def fail(self, how: Failure, fault: str, cents: float, at: float) -> None:
        self.state = how
        self.fault = fault
        self.cents = cents
        self.ended_at = at


@dataclass
class History:
    by_id: dict[str, Instance] = field(default_factory=dict)
    of_node: dict[str, list[Instance]] = field(default_factory=lambda: defaultdict(list))
    of_item: dict[tuple[str, int | None], list[Instance]] = field(default_factory=lambda: defaultdict(list))
    of_basis: dict[str, list[Instance]] = field(default_factory=lambda: defaultdict(list))
    # The event at which the owner last said to go on.
    continued: int = 0
    # The same for each node that had stopped the run. Its failures and rounds before that no longer count.
    forgiven: dict[str, int] = field(default_factory=lambda: defaultdict(int))

    def add(self, instance: Instance) -> None:
        self.by_id[instance.id] = instance
        self.of_basis[instance.basis].append(instance)
        self.of_node[instance.node].append(instance)
        self.of_item[instance.node, instance.item].append(instance)
