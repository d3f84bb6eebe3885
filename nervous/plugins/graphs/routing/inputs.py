"""What has arrived at a node, by its edges, from the results of those before it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from nervous.plugins.graphs.definition.graph import Graph, digest, last_part
from nervous.plugins.graphs.definition.model import Edge, at_path
from nervous.plugins.graphs.routing.history import Instance

# The confirms on the paths to something, or None if one path has none.
Gates = frozenset[str] | None


@dataclass
class Result:
    """Where a node stands. One that is `blocked` waits for something that failed."""

    state: Literal["waiting", "done", "rejected", "skipped", "failed", "blocked"]
    artifact: Any = None
    senders: Sequence[Instance] = ()
    why: str = ""
    reason: str = "failure"
    # For a fan-out: each item's instance, once it is done.
    items: Sequence[Instance | None] | None = None

    @cached_property
    def identity(self) -> str:
        return digest(self.state, [each.id for each in self.senders])


WAITING, SKIPPED, BLOCKED = Result("waiting"), Result("skipped"), Result("blocked")


@dataclass(frozen=True)
class Arrival:
    name: str
    carries: str
    artifact: Any
    senders: Sequence[Instance]
    identity: str
    gates: Gates


def gates_of(instance: Instance, graph: Graph) -> Gates:
    """The confirms that cover what this instance hands on."""
    if graph.nodes[instance.node].kind == "human" and instance.state == "done":
        return frozenset([instance.id])
    return None if instance.gates is None else frozenset(instance.gates)


def joined_gates(parts: Iterable[Gates]) -> Gates:
    """One part without a confirm, or no part at all, leaves the whole without."""
    found = list(parts)
    if not found or None in found:
        return None
    return frozenset().union(*filter(None, found))


def gather(graph: Graph, name: str, results: Mapping[str, Result]) -> list[Arrival] | Result:
    """What the node starts with, or where it stands if it can't start."""
    if source := graph.stands_in_for.get(name):
        if results[source].state == "failed":
            return gather(graph, source, results)
        return WAITING if results[source].state == "waiting" else SKIPPED
    node = graph.nodes[name]
    arrivals: list[Arrival] = []
    # The states of the edges that brought nothing, and of those among them that the node can't do without.
    absent: set[str] = set()
    lacking: set[str] = set()
    for edge in node.forward_needs:
        is_fanned_over = edge.node == node.for_each
        if is_fanned_over and not node.barrier:  # its items arrive one by one
            continue
        found = _arrival_by(graph, edge, name, results)
        if isinstance(found, Arrival):
            arrivals.append(found)
            continue
        absent.add(found.state)
        may_be_absent = edge.optional or (edge.if_taken and found.state == "skipped")
        if is_fanned_over or not may_be_absent:
            lacking.add(found.state)
    if "skipped" in lacking:
        return SKIPPED
    if "waiting" in absent:
        return WAITING
    if lacking or (absent and not arrivals):
        return BLOCKED if "blocked" in absent else SKIPPED
    return arrivals


def is_taken(edge: Edge, target: str, result: Result) -> bool:
    if result.state != ("rejected" if edge.on == "reject" else "done"):
        return False
    if edge.carries == "call" and _callee(edge, target) not in _calls(result.artifact):
        return False
    return edge.when is None or edge.when.holds(result.artifact)


def _arrival_by(graph: Graph, edge: Edge, target: str, results: Mapping[str, Result]) -> Arrival | Result:
    result = results[edge.node]
    if result.state == "failed" and edge.fallback:
        result = results[edge.fallback]
    if result.state == "waiting":
        return WAITING
    if result.state in ("failed", "blocked"):
        return BLOCKED
    if not is_taken(edge, target, result):
        return SKIPPED
    return Arrival(
        name=edge.node,
        carries=edge.carries,
        artifact=_calls(result.artifact)[_callee(edge, target)] if edge.carries == "call" else result.artifact,
        senders=result.senders,
        identity=result.identity,
        gates=joined_gates(gates_of(each, graph) for each in result.senders),
    )


def _callee(edge: Edge, target: str) -> str:
    return edge.callee or last_part(target)


def _calls(artifact: Any) -> dict[str, Any]:
    calls = at_path(artifact, "calls")
    return calls if isinstance(calls, dict) else {}
