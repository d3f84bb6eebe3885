"""The proof that nothing risky can happen without a human, and that every node can run and the run can end."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import networkx

from nervous.plugins.graphs.codes import GraphCode
from nervous.plugins.graphs.definition.graph import Graph
from nervous.plugins.graphs.definition.model import Edge, Node
from nervous.sdk.messages import msg
from nervous.sdk.refusal import Refusal

# No node can have this name.
_START = "/"


@dataclass(frozen=True)
class Fault:
    code: str
    message: str
    path: list[str]


def faults_of(graph: Graph) -> list[Fault]:
    checks = (_unknown, _ungated, _misused, _unbounded_cycles, _misplaced_in_cycles, _unreachable)
    return [fault for find in checks for fault in find(graph)]


def check(graph: Graph) -> None:
    if faults := faults_of(graph):
        raise Refusal(
            GraphCode.BAD_GRAPH, " ".join(fault.message for fault in faults[:5]), msg("See `nervous graph check`.")
        )


def dominating_gates(graph: Graph) -> dict[str, str | None]:
    """For each risky node, the nearest human through whose confirm every path goes, if there is one."""
    # A confirm is a place of its own, because the way out of a human by “reject” doesn't pass it.
    network: networkx.DiGraph[str] = networkx.DiGraph([(_START, entry) for entry in graph.entries])
    network.add_node(_START)
    for link in graph.links:
        confirm = [_START + link.source] if link.is_confirm else []
        networkx.add_path(network, [link.source, *confirm, link.target])
    dominators = networkx.immediate_dominators(network, _START)

    def gate(name: str) -> str | None:
        while not name.startswith(_START):
            name = dominators.get(name, _START)
        return name.removeprefix(_START) or None

    return {name: gate(name) for name, node in graph.nodes.items() if node.is_risky}


def _unknown(graph: Graph) -> Iterator[Fault]:
    named = [(name, edge.node) for name, node in graph.nodes.items() for edge in node.needs]
    named += [(source, fallback) for fallback, source in graph.stands_in_for.items()]
    named += [(name, each) for name, node in graph.nodes.items() for each in node.revises or ()]
    named += [("required", edge.node) for edge in graph.written.required]
    for name, other in named:
        if other not in graph.nodes:
            yield Fault("unknown_node", f"{name} names {other}, which is no node.", [other, name])


def _ungated(graph: Graph) -> Iterator[Fault]:
    network = graph.network_of([link for link in graph.links if not link.is_confirm])
    network.add_node(_START)
    network.add_edges_from((_START, entry) for entry in graph.entries)
    paths = networkx.single_source_shortest_path(network, _START)
    for name, node in graph.nodes.items():
        if node.is_risky and name in paths:
            why = f"can {node.effect}" if node.effect else 'declares no effect (write effect = "none" if it has none)'
            path = paths[name][1:]
            yield Fault("ungated", f"{name} {why}, and this path to it has no human's confirm: {_shown(path)}.", path)


def _misused(graph: Graph) -> Iterator[Fault]:
    for name, node in graph.nodes.items():
        known = [edge for edge in node.needs if edge.node in graph.nodes]
        for edge in known:
            for why in _edge_faults(graph, node, edge):
                yield Fault("bad_edge", f"The edge from {edge.node} to {name} {why}.", [edge.node, name])
        if source := _needed_both_ways(known):
            yield Fault("deadlock", f"{name} needs two outcomes of {source} that can't both happen.", [source, name])
        for target in node.revises or ():
            if target in graph.nodes and not networkx.has_path(graph.forward, target, name):
                yield Fault("bad_edge", f"{name} revises {target}, which doesn't lead to it.", [target, name])


def _edge_faults(graph: Graph, target: Node, edge: Edge) -> Iterator[str]:
    source = graph.nodes[edge.node]
    is_fanned_over = target.for_each == edge.node
    may_miss_the_confirm = edge.on == "confirm" and (edge.optional or edge.if_taken)
    if source.kind == "human" and (edge.fallback or edge.timeout or may_miss_the_confirm):
        yield "has a fallback or time-out, or is optional, and nothing may get past a human"
    if source.kind == "graph" and (edge.fallback or edge.timeout or edge.retries):
        yield "has a fallback, time-out or retries, which belong inside the nested graph"
    if edge.on == "reject" and source.kind != "human":
        yield "has `on`, which is only for a human"
    if source.is_risky and edge.retries:
        yield "would try something risky again by itself"
    if edge.fallback in graph.nodes and graph.nodes[edge.fallback].needs:
        yield "has a fallback with needs of its own; it gets those of the node that it stands in for"
    if edge.fallback and graph.stands_in_for[edge.fallback] != edge.node:
        yield "shares its fallback with another node"
    if edge.leads_back and (edge.fallback or is_fanned_over):
        yield "leads back, and so can't have a fallback or be fanned out over"
    if is_fanned_over and not target.barrier and (not source.for_each or edge.when or edge.fallback):
        yield "goes item by item, but its source doesn't fan out, or it has a condition or fallback"


def _needed_both_ways(edges: list[Edge]) -> str | None:
    """A source of which these edges need two outcomes that exclude each other."""
    needed = [edge for edge in edges if not edge.optional and not edge.leads_back]
    for one in needed:
        if (one.when or one.on == "reject") and any(_exclude_each_other(one, other) for other in needed):
            return one.node
    return None


def _exclude_each_other(one: Edge, other: Edge) -> bool:
    if one.node != other.node:
        return False
    if one.on != other.on:
        return True
    if one.when is None or other.when is None or one.when.path != other.when.path or one.when.equals is None:
        return False
    return other.when.differs == one.when.equals or other.when.equals not in (None, one.when.equals)


def _unbounded_cycles(graph: Graph) -> Iterator[Fault]:
    conditional = {(link.source, link.target) for link in graph.links if link.edge.when or link.edge.optional}
    for group in _cyclic_groups(graph.forward):
        members = [step[0] for step in networkx.find_cycle(graph.forward.subgraph(group))]
        path = [*members, members[0]]
        ending = f"{_shown(path)}. Give one edge `max_rounds`."
        if conditional.isdisjoint(pairwise(path)):
            yield Fault("deadlock", f"These wait for each other, in a cycle with no bound: {ending}", path)
        else:
            yield Fault("unbounded_cycle", f"This cycle has no bound: {ending}", path)


def _misplaced_in_cycles(graph: Graph) -> Iterator[Fault]:
    """No risky node may be in a cycle, and every edge that leads back must be."""
    group_of = {name: number for number, group in enumerate(_cyclic_groups(graph.network)) for name in group}
    for name in group_of:
        if graph.nodes[name].is_risky:
            yield Fault("risky_cycle", f"{name} is risky and lies in a cycle, where it could repeat.", [name])
    for link in graph.links:
        is_in_a_cycle = link.source in group_of and group_of[link.source] == group_of.get(link.target)
        if link.edge.leads_back and not is_in_a_cycle:
            message = f"The edge from {link.source} to {link.target} has `max_rounds`, but closes no cycle."
            yield Fault("bad_edge", message, [link.source, link.target])


def _cyclic_groups(network: "networkx.DiGraph[str]") -> list[set[str]]:
    needing_themselves = set(networkx.nodes_with_selfloops(network))
    groups = networkx.strongly_connected_components(network)
    return [group for group in groups if len(group) > 1 or group <= needing_themselves]


def _shown(path: list[str]) -> str:
    return " → ".join(path)


def _unreachable(graph: Graph) -> Iterator[Fault]:
    reached = {name for layer in networkx.bfs_layers(graph.network, graph.entries) for name in layer}
    if lost := [name for name in graph.nodes if name not in reached]:
        yield Fault("unreachable", f"No path from an entry leads to {', '.join(lost[:10])}.", lost)
