"""Whether one node, or one item of it, has its answer, needs another instance, or has failed for good."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from nervous.plugins.graphs.definition.graph import Graph, digest
from nervous.plugins.graphs.routing.history import History, Instance
from nervous.plugins.graphs.routing.inputs import WAITING, Arrival, Gates, Result, gates_of, joined_gates


@dataclass(frozen=True)
class Start:
    node: str
    basis: str
    arrivals: Sequence[Arrival]
    gates: Gates
    item: int | None = None
    value: Any = None
    # The instances that this item came from.
    origin: Sequence[Instance] = ()
    feedback: Sequence[Instance] = ()
    # Why the instance before this one went back.
    fault: str = ""

    @property
    def senders(self) -> list[Instance]:
        return [sender for arrival in self.arrivals for sender in arrival.senders]


def next_step(graph: Graph, history: History, wanted: Start, news: Sequence[Instance]) -> Start | Instance | Result:
    """`news` is what has come back to the node: a later round's messages, or a human's “revise”."""
    earlier = history.of_item.get((wanted.node, wanted.item), [])
    if graph.nodes[wanted.node].is_risky:
        return _risky_step(graph, history, wanted, earlier)
    if any(each.is_under_way for each in earlier):
        return WAITING
    heard = {id for each in earlier for id in each.feedback}
    if unheard := [each for each in news if each.id not in heard]:
        return _with_feedback(graph, wanted, unheard)
    tries = [each for each in earlier if each.basis == wanted.basis]
    if not tries:
        return wanted
    last = tries[-1]
    if last.state in ("done", "rejected"):
        return last
    if _is_out_of_tries(graph, history, tries):
        return _failure(last)
    again = _with_feedback(graph, wanted, [history.by_id[id] for id in last.feedback])
    return replace(again, fault=last.fault if last.state == "missed" else "")


def _is_out_of_tries(graph: Graph, history: History, tries: list[Instance]) -> bool:
    """Each way of failing has its own limit, which counts within one round and since the owner last said to go on."""
    last = tries[-1]
    allowed = {"failed": graph.retries_of(last.node), "missed": graph.limits.reworks, "stuck": 0}
    recent = [each for each in tries if each.seq > history.forgiven[last.node] and each.feedback == last.feedback]
    return last.state in allowed and sum(each.state == last.state for each in recent) > allowed[last.state]


def _risky_step(graph: Graph, history: History, wanted: Start, earlier: list[Instance]) -> Start | Instance | Result:
    """The gate rule, at run time. And it happens once: for one confirm, and for one content."""
    if wanted.gates is None:
        return Result("failed", why=f"{wanted.node} is risky, and no human's confirm leads to it.", reason="missing")
    if any(each.is_under_way for each in earlier):
        return WAITING
    content = [(each.name, each.artifact) for each in wanted.arrivals]
    basis = digest(graph.definitions[wanted.node], wanted.value, content)

    def has_the_same_confirms(instance: Instance) -> bool:
        return frozenset(instance.gates or ()) == wanted.gates

    same = [each for each in earlier if each.basis == basis or has_the_same_confirms(each)]
    # An item may have been done at another place in an earlier list.
    alike = history.of_basis.get(basis, ())
    moved = [each for each in alike if each.node == wanted.node and not has_the_same_confirms(each)]
    if done := [each for each in [*moved, *same] if each.state == "done"]:
        return done[-1]
    if same and same[-1].state != "interrupted" and same[-1].seq > history.forgiven[wanted.node]:
        return _failure(same[-1])
    return replace(wanted, basis=basis)


def _with_feedback(graph: Graph, wanted: Start, feedback: list[Instance]) -> Start:
    if not feedback:
        return wanted
    rounds = [gates_of(each, graph) for each in feedback if each.state != "revised" and each.node in graph.nodes]
    return replace(wanted, feedback=feedback, gates=joined_gates([wanted.gates, *rounds]))


def _failure(last: Instance) -> Result:
    reason = {"missed": "reworks", "stuck": "missing"}.get(last.state, "failure")
    return Result("failed", why=f"{last.label}: {last.fault}", reason=reason)
