"""The built-in steps of a loop. Each is computed from the run's history, so a restart loses nothing."""

import json
import re
from collections.abc import Iterator
from typing import Any

from nervous.plugins.graphs.definition.graph import Graph, digest, local_name
from nervous.plugins.graphs.definition.loop_expansion import JUDGES
from nervous.plugins.graphs.judging import cycle
from nervous.plugins.graphs.judging.certificate import certificate
from nervous.plugins.graphs.judging.report import JudgeReport
from nervous.plugins.graphs.judging.spec import LoopSpec
from nervous.plugins.graphs.judging.state import LoopState
from nervous.plugins.graphs.routing.history import History, Instance, NodeOutput
from nervous.plugins.graphs.routing.node_input import NodeInput

_REVISION = re.compile(r"(goal|hypothesis)\s*[:：]\s*(.+)", re.IGNORECASE)


class LoopStep:
    def __init__(self, graph: Graph, history: History, name: str, spec: LoopSpec) -> None:
        self._graph = graph
        self._history = history
        self._spec = spec
        self._prefix, _, self._step = name.rpartition("/")

    def run(self, node_input: NodeInput) -> NodeOutput:
        steps = {
            "charter": self._charter,
            "dossier": self._dossier,
            "expand": self._expand,
            "contract": self._contract,
            "certificate": self._certificate,
        }
        return NodeOutput(artifact=steps[self._step](node_input))

    def _charter(self, node_input: NodeInput) -> dict[str, Any]:
        """States the goal and the added hypotheses, with the revisions that only the owner can make."""
        notes = [each.artifact["note"] for each in self._instances("decide") if each.state == "revised"]
        goal = node_input["goal"]
        added = []
        for note in notes:
            for what, text in _REVISION.findall(note):
                if what.lower() == "goal":
                    goal = text.strip()
                else:
                    added.append(text.strip())
        return {
            "goal": goal,
            "goal_version": node_input["goal_version"] + len(notes),
            "added": added,
            "owner_said": notes,
            "criteria": self._spec.criteria,
            "constraints": self._spec.constraints,
            "inputs": node_input["inputs"],
        }

    def _dossier(self, node_input: NodeInput) -> dict[str, Any]:
        """Assembles what both judges are given.

        So that they stay independent, it has only the strongest objections and the test requests from their earlier
        reports, and the hypotheses' names without probabilities.
        """
        work = node_input["inputs"].get("labour")
        state = self._current_state(digest(work))
        charter = {name: value for name, value in node_input["inputs"]["charter"].items() if name != "added"}
        return charter | {
            "cycle": state.cycle + 1,
            "work": work,
            "hypotheses": list(state.belief),
            "evidence": state.observed,
            "tests": [name for name in self._spec.tests if name not in state.tried],
            "actions": list(self._spec.actions),
            "objections": [each.strongest_objection for each in state.ledgers if each.strongest_objection],
            "requested_tests": sorted({test for each in state.ledgers for test in each.requested_tests}),
        }

    def _expand(self, node_input: NodeInput) -> dict[str, Any]:
        """Applies the judges' reports, and calls the tests that were chosen."""
        dossier = node_input["inputs"]["dossier"]
        reports = [JudgeReport(**node_input["inputs"][judge]) for judge in JUDGES]
        state = cycle.expand(self._spec, self._current_state(digest(dossier["work"])), reports)
        if len({self._identity_of(judge) for judge in JUDGES}) == 1:
            state.flag("The judges share a model or a program, so their agreement counts for little.")
        arguments = {"work": dossier["work"], "inputs": dossier["inputs"]}
        return {
            "case": state.model_dump(mode="json"),
            "calls": {f"test {name}": arguments | {"test": name} for name in state.chosen},
        }

    def _identity_of(self, judge: str) -> object:
        instance = self._done(judge)[-1]
        node = self._graph.nodes[instance.node]
        return instance.worker or node.function or node.run

    def _contract(self, node_input: NodeInput) -> dict[str, Any]:
        """Applies the tests' outcomes. The loop's back edges read `route` from the result."""
        messages = {local_name(each["sender"]): each["id"] for each in node_input["messages"]}
        outcomes = {
            name.removeprefix("test "): (_outcome(artifact), messages[name])
            for name, artifact in node_input["inputs"].items()
            if name != "expand"
        }
        state = LoopState(**node_input["inputs"]["expand"]["case"])
        return cycle.contract(self._spec, state, outcomes).model_dump(mode="json")

    def _certificate(self, node_input: NodeInput) -> dict[str, Any]:
        return certificate(self._spec, LoopState(**node_input["inputs"]["contract"]))

    def _current_state(self, work: str) -> LoopState:
        """The loop's latest state. `work` is a digest of what is being judged."""
        charter = self._done("charter")[-1]
        charter_output = charter.artifact
        fresh = cycle.initial_state(
            self._spec, charter_output["goal"], charter_output["goal_version"], charter_output["added"]
        )
        contracts = self._done("contract")
        if not contracts or contracts[-1].seq < charter.seq:
            for name, sender in self._results_of_earlier_loops(charter_output["inputs"]):
                cycle.add_evidence(self._spec, fresh, name, _outcome(sender.artifact), sender.id)
                fresh.flag(f"The outcome of {name} is taken over from {sender.label}.")
            return fresh.model_copy(update={"work": work})
        latest = LoopState(**contracts[-1].artifact)
        if latest.work == work:
            return latest
        # Evidence about the earlier work says nothing about the new work.
        for concern in latest.concerns:
            latest.flag(f"“{concern.text}” was raised about earlier work.")
        reset = {"belief": fresh.belief, "evidence": [], "tried": [], "work": work, "concerns": []}
        return latest.model_copy(update=reset)

    def _results_of_earlier_loops(self, inputs: dict[str, Any]) -> Iterator[tuple[str, Instance]]:
        """Yields the tests that an input loop of this run has run already, each with its instance.

        A result is reused only if both loops declare the same step and lineage for the test, and neither produces work
        of its own.
        """
        for loop in (name for name in self._graph.nodes if local_name(name) in inputs):
            charter = self._graph.nodes.get(f"{loop}/charter")
            earlier = charter.terms if charter else None
            if earlier is None or earlier.labour or self._spec.labour:
                continue
            for name, test in self._spec.tests.items():
                other = earlier.tests.get(name)
                is_the_same = test.lineage and other and (other.lineage, other.step) == (test.lineage, test.step)
                ran = [each for each in self._history.by_node.get(f"{loop}/test {name}", ()) if each.state == "done"]
                if is_the_same and ran:
                    yield name, ran[-1]

    def _instances(self, step: str) -> list[Instance]:
        return self._history.by_node[f"{self._prefix}/{step}"]

    def _done(self, step: str) -> list[Instance]:
        return [each for each in self._instances(step) if each.state == "done"]


def _outcome(artifact: Any) -> str:
    return artifact if isinstance(artifact, str) else json.dumps(artifact)
