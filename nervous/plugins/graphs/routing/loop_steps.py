"""A loop's own steps. Each is worked out from the run's history, so a restart loses nothing."""

import json
import re
from collections.abc import Iterator
from typing import Any

from nervous.plugins.graphs.definition.graph import Graph, digest, last_part
from nervous.plugins.graphs.definition.loop_expansion import JUDGES
from nervous.plugins.graphs.judging import cycle
from nervous.plugins.graphs.judging.certificate import certificate
from nervous.plugins.graphs.judging.spec import Ledger, Terms
from nervous.plugins.graphs.judging.state import Case
from nervous.plugins.graphs.routing.history import History, Instance, Parcel

_REVISION = re.compile(r"(goal|hypothesis)\s*[:：]\s*(.+)", re.IGNORECASE)


class Loop:
    def __init__(self, graph: Graph, history: History, name: str, terms: Terms) -> None:
        self._graph = graph
        self._history = history
        self._terms = terms
        self._prefix, _, self._step = name.rpartition("/")

    def take_step(self, given: dict[str, Any]) -> Parcel:
        steps = {
            "charter": self._charter,
            "dossier": self._dossier,
            "expand": self._expand,
            "contract": self._contract,
            "certificate": self._certificate,
        }
        return Parcel(artifact=steps[self._step](given))

    def _charter(self, given: dict[str, Any]) -> dict[str, Any]:
        """The goal and the hypotheses, as the human has revised them. Nobody else can."""
        notes = [each.artifact["note"] for each in self._instances("decide") if each.state == "revised"]
        goal = given["goal"]
        added = []
        for note in notes:
            for what, text in _REVISION.findall(note):
                if what.lower() == "goal":
                    goal = text.strip()
                else:
                    added.append(text.strip())
        return {
            "goal": goal,
            "goal_version": given["goal_version"] + len(notes),
            "added": added,
            "owner_said": notes,
            "criteria": self._terms.criteria,
            "constraints": self._terms.constraints,
            "inputs": given["inputs"],
        }

    def _dossier(self, given: dict[str, Any]) -> dict[str, Any]:
        """Of the other judge, only the strongest objection and the requests. Of the belief, only names."""
        work = given["inputs"].get("labour")
        case = self._so_far(digest(work))
        return {name: value for name, value in given["inputs"]["charter"].items() if name != "added"} | {
            "cycle": case.cycle + 1,
            "work": work,
            "hypotheses": list(case.belief),
            "evidence": case.seen,
            "tests": [name for name in self._terms.tests if name not in case.tried],
            "actions": list(self._terms.actions),
            "objections": [each.strongest_objection for each in case.ledgers if each.strongest_objection],
            "requested_tests": sorted({test for each in case.ledgers for test in each.requested_tests}),
        }

    def _expand(self, given: dict[str, Any]) -> dict[str, Any]:
        dossier = given["inputs"]["dossier"]
        ledgers = [Ledger(**given["inputs"][judge]) for judge in JUDGES]
        case = cycle.expand(self._terms, self._so_far(digest(dossier["work"])), ledgers)
        if len({self._identity_of(judge) for judge in JUDGES}) == 1:
            case.flag("The judges share a model or a program, so their agreement counts for little.")
        arguments = {"work": dossier["work"], "inputs": dossier["inputs"]}
        return {
            "case": case.model_dump(mode="json"),
            "calls": {f"test {name}": arguments | {"test": name} for name in case.chosen},
        }

    def _identity_of(self, judge: str) -> object:
        instance = self._done(judge)[-1]
        node = self._graph.nodes[instance.node]
        return instance.worker or node.function or node.run

    def _contract(self, given: dict[str, Any]) -> dict[str, Any]:
        messages = {last_part(each["sender"]): each["id"] for each in given["messages"]}
        outcomes = {
            name.removeprefix("test "): (_outcome(artifact), messages[name])
            for name, artifact in given["inputs"].items()
            if name != "expand"
        }
        case = Case(**given["inputs"]["expand"]["case"])
        return cycle.contract(self._terms, case, outcomes).model_dump(mode="json")

    def _certificate(self, given: dict[str, Any]) -> dict[str, Any]:
        return certificate(self._terms, Case(**given["inputs"]["contract"]))

    def _so_far(self, work: str) -> Case:
        """`work` is a digest of what is being judged."""
        charter = self._done("charter")[-1]
        charted = charter.artifact
        fresh = cycle.opened(self._terms, charted["goal"], charted["goal_version"], charted["added"])
        contracts = self._done("contract")
        if not contracts or contracts[-1].seq < charter.seq:
            for name, sender in self._found_by_earlier_loops(charted["inputs"]):
                cycle.admit(self._terms, fresh, name, _outcome(sender.artifact), sender.id)
                fresh.flag(f"The outcome of {name} is taken over from {sender.label}.")
            return fresh.model_copy(update={"work": work})
        latest = Case(**contracts[-1].artifact)
        if latest.work == work:
            return latest
        # What was found of the earlier work says nothing of this.
        for concern in latest.concerns:
            latest.flag(f"“{concern.text}” was raised about earlier work.")
        anew = {"belief": fresh.belief, "evidence": [], "tried": [], "work": work, "concerns": []}
        return latest.model_copy(update=anew)

    def _found_by_earlier_loops(self, inputs: dict[str, Any]) -> Iterator[tuple[str, Instance]]:
        """Only what really ran in this run, as the same step of the same declared lineage, and about no labour."""
        for loop in (name for name in self._graph.nodes if last_part(name) in inputs):
            charter = self._graph.nodes.get(f"{loop}/charter")
            theirs = charter.terms if charter else None
            if theirs is None or theirs.labour or self._terms.labour:
                continue
            for name, test in self._terms.tests.items():
                other = theirs.tests.get(name)
                is_the_same = test.lineage and other and (other.lineage, other.step) == (test.lineage, test.step)
                ran = [each for each in self._history.of_node.get(f"{loop}/test {name}", ()) if each.state == "done"]
                if is_the_same and ran:
                    yield name, ran[-1]

    def _instances(self, step: str) -> list[Instance]:
        return self._history.of_node[f"{self._prefix}/{step}"]

    def _done(self, step: str) -> list[Instance]:
        return [each for each in self._instances(step) if each.state == "done"]


def _outcome(artifact: Any) -> str:
    return artifact if isinstance(artifact, str) else json.dumps(artifact)
