"""Routing: what is to start, as a pure function of the graph and the outcomes so far.

A Router only remembers what it has worked out. A new one, given the same history, gives the same answer.
"""

import heapq
from collections import ChainMap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from nervous.plugins.graphs.definition.graph import Graph, digest
from nervous.plugins.graphs.routing import inputs
from nervous.plugins.graphs.routing.attempts import Start, next_step
from nervous.plugins.graphs.routing.fan_out import Fan
from nervous.plugins.graphs.routing.history import History, Instance, RunState
from nervous.plugins.graphs.routing.inputs import BLOCKED, WAITING, Arrival, Result
from nervous.plugins.graphs.routing.rounds import Rounds

_FAILURES_NAMED = 5


@dataclass(frozen=True)
class Ending:
    state: RunState
    reason: str
    why: str = ""
    failed: tuple[str, ...] = ()


class Router:
    def __init__(self, graph: Graph, history: History) -> None:
        self._graph = graph
        self._history = history
        self._rounds = Rounds(graph, history)
        self._unit_of = {name: number for number, unit in enumerate(graph.units) for name in unit}
        self._fans = {name: Fan(graph, history, name) for name, node in graph.nodes.items() if node.for_each}
        self._sends_back = [(human, name) for name, humans in graph.sent_back_by.items() for human in humans]
        # The fan-out that each node follows item by item, if its queue can hold that back without a deadlock.
        self._leader_of = {
            name: node.for_each
            for name, node in graph.nodes.items()
            if node.for_each and not node.barrier and len(node.needs) == 1
        }
        self.results: dict[str, Result] = dict.fromkeys(graph.nodes, WAITING)
        self.starts: dict[str, list[Start]] = {}
        self.update(graph.nodes)

    def update(self, touched: Iterable[str]) -> None:
        """After instances of these nodes began or ended."""
        names = {name for name in touched if name in self._unit_of}
        names |= {name for human, name in self._sends_back if human in names}
        names |= {leader for follower, leader in self._leader_of.items() if follower in names}
        # Units are numbered in the order of the flow, so the heap settles each after all that it needs.
        due = {self._unit_of[name] for name in names}
        heap = sorted(due)
        while heap:
            for changed in self._settle(self._graph.units[heapq.heappop(heap)]):
                for successor in self._graph.network.successors(changed):
                    if (unit := self._unit_of[successor]) not in due:
                        due.add(unit)
                        heapq.heappush(heap, unit)

    def ending(self) -> Ending:
        """Only for when nothing is under way or can start, unless the required criteria are met."""
        if self.has_met_its_criteria():
            return Ending("done", "criteria_met")
        if failed := self._failures(self.results, among=self.results):
            return self._stopped_by(failed)
        states = {result.state for result in self.results.values()}
        if "rejected" in states:
            return Ending("rejected", "rejected")
        required = self._graph.written.required
        if required or "waiting" in states or "blocked" in states:
            unmet = ", ".join(edge.node for edge in required if not inputs.is_taken(edge, "", self.results[edge.node]))
            return Ending("stopped", "unmet", f"Nothing more can run. Not met: {unmet or 'what was blocked'}.")
        if without := [name for name, result in self.results.items() if result.state == "failed"]:
            return Ending("done", "finished", f"It did without what failed: {', '.join(without)}.")
        return Ending("done", "finished")

    def still_wants(self, instance: Instance) -> bool:
        """False once a new version, or a rework before it, has made it pointless."""
        name = instance.node
        node = self._graph.nodes.get(name)
        if node is None:
            return False
        is_in_a_cycle = len(self._graph.units[self._unit_of[name]]) > 1
        if node.for_each or node.is_risky or is_in_a_cycle:
            return self._graph.definitions[name] == instance.definition
        arrivals = inputs.gather(self._graph, name, self.results)
        return not isinstance(arrivals, Result) and self._basis(name, arrivals) == instance.basis

    def has_met_its_criteria(self) -> bool:
        required = self._graph.written.required
        return bool(required) and all(inputs.is_taken(edge, "", self.results[edge.node]) for edge in required)

    def _stopped_by(self, failed: list[str]) -> Ending:
        sentences = [self.results[name].why for name in failed[:_FAILURES_NAMED]]
        if risky := [name for name in failed if self._graph.nodes[name].is_risky]:
            sentences.append(f"Going on runs this risky step again: {', '.join(risky)}.")
        return Ending("stopped", self.results[failed[0]].reason, " ".join(sentences), tuple(failed))

    def _failures(self, results: Mapping[str, Result], among: Iterable[str]) -> list[str]:
        """The nodes that failed, and for which nothing makes up."""
        return [name for name in among if results[name].state == "failed" and not self._is_made_up_for(name, results)]

    def _is_made_up_for(self, name: str, results: Mapping[str, Result]) -> bool:
        edges = self._graph.edges_from.get(name, [])
        may_be_missed = not self._graph.nodes[name].is_risky
        return bool(edges) and all(
            (edge.optional and may_be_missed) or (edge.fallback and results[edge.fallback].state == "done")
            for edge in edges
        )

    def _basis(self, name: str, arrivals: list[Arrival]) -> str:
        arrived = [(each.name, each.carries, each.identity) for each in arrivals]
        return digest(self._graph.definitions[name], self._graph.goal, arrived)

    def _settle(self, unit: list[str]) -> list[str]:
        """Gives the nodes whose result changed."""
        if len(unit) > 1 or self._graph.network.has_edge(unit[0], unit[0]):
            found = self._resolve_cycle(unit)
        else:
            found = {unit[0]: self._resolve(unit[0], self.results)}
        changed = [name for name, each in found.items() if each.items or each.identity != self.results[name].identity]
        self.results |= found
        return changed

    def _resolve_cycle(self, unit: list[str]) -> dict[str, Result]:
        """Nothing leaves a cycle before its last round."""
        found: dict[str, Result] = {}
        results = ChainMap(found, self.results)
        for name in unit:
            found[name] = self._resolve(name, results)
        if not _is_any_waiting(found):
            news, failed = self._rounds.sent_back(unit, results)
            found |= failed or {name: self._resolve(name, results, heard) for name, heard in news.items()}
        if _is_any_waiting(found):
            return dict.fromkeys(unit, WAITING)
        if failures := self._failures(results, among=unit):
            return {name: result if name in failures else BLOCKED for name, result in found.items()}
        return found

    def _resolve(self, name: str, results: Mapping[str, Result], news: Sequence[Instance] = ()) -> Result:
        """Where one node stands. What it wants started goes into `starts`."""
        node = self._graph.nodes[name]
        self.starts.pop(name, None)
        arrivals = inputs.gather(self._graph, name, results)
        if isinstance(arrivals, Result):
            if arrivals.state == "skipped" and self._is_a_graph_that_fell_short(name, results):
                return Result("failed", why=f"{name} ended without meeting what it requires.", reason="unmet")
            return arrivals
        if node.kind == "human" and self._rounds.has_revised_too_often(name):
            why = f"{name} sent it back more than {self._graph.limits.reworks} times."
            return Result("failed", why=why, reason="reworks")
        news = [*news, *self._rounds.revisions_of(name)]
        if node.for_each:
            news += self._rounds.heard_by_other_items(name)
            result, starts = self._fans[name].resolve(arrivals, results[node.for_each], news, self._ahead(name))
        else:
            result, starts = self._resolve_single(name, arrivals, news)
        if starts:
            self.starts[name] = starts
        return result

    def _resolve_single(
        self, name: str, arrivals: list[Arrival], news: Sequence[Instance]
    ) -> tuple[Result, list[Start]]:
        gates = inputs.joined_gates(each.gates for each in arrivals)
        step = next_step(self._graph, self._history, Start(name, self._basis(name, arrivals), arrivals, gates), news)
        if isinstance(step, Start):
            return WAITING, [step]
        if isinstance(step, Instance):
            return Result("rejected" if step.state == "rejected" else "done", step.artifact, senders=[step]), []
        return step, []

    def _is_a_graph_that_fell_short(self, name: str, results: Mapping[str, Result]) -> bool:
        """A nested graph that has begun, and has a condition to meet, can't simply be skipped."""
        node = self._graph.nodes[name]
        if node.kind != "graph" or not any(edge.when for edge in node.needs):
            return False
        return any(results[inner].senders for inner in results if inner.startswith(f"{name}/"))

    def _ahead(self, name: str) -> int | None:
        """The first item of a fan-out for which some follower's queue has no room."""
        limits = []
        for follower, leader in self._leader_of.items():
            if leader == name:
                taken = {each.item for each in self._history.of_node[follower] if not each.is_under_way}
                limits.append(self._graph.nodes[follower].queue + len(taken) + len(self._fans[name].failures))
        return min(limits, default=None)


def _is_any_waiting(results: Mapping[str, Result]) -> bool:
    return any(result.state == "waiting" for result in results.values())
