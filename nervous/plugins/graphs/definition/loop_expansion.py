"""A loop is written as one node, and runs as ordinary ones in a bounded cycle."""

from typing import Any

from nervous.plugins.graphs.judging.cycle import MOST_CYCLES
from nervous.plugins.graphs.judging.spec import Ledger, Terms

JUDGES = ("judge 1", "judge 2")

_JUDGING = """You are one of two judges. Give no score and no confidence. Keep "unknown" among the surviving
hypotheses, and eliminate one only by naming a test in the dossier's evidence. Request the tests that would tell
the rest apart."""


def nodes_of(terms: Terms) -> dict[str, Any]:
    """As a graph's file would have them."""

    def own(step: str, *needs: object) -> dict[str, Any]:
        return {"kind": "loop", "terms": terms, "step": step, "needs": list(needs)}

    nodes = {"charter": own("charter")}
    needs = ["charter"]
    if terms.orchestrate is not None:
        nodes["orchestrate"] = terms.orchestrate | {"needs": [*needs, _back_on("replan")]}
        needs = ["charter", "orchestrate"]
    if terms.labour is not None:
        nodes["labour"] = terms.labour | {"needs": [*needs, _back_on("rework")]}
        needs = ["charter", "labour"]
    nodes["dossier"] = own("dossier", *needs, _back_on("verify"))
    for name, judge in zip(JUDGES, terms.judges, strict=True):
        nodes[name] = _judge(judge)
    nodes["expand"] = own("expand", "dossier", *JUDGES)
    for name, test in terms.tests.items():
        nodes[f"test {name}"] = test.step | {"needs": [{"node": "expand", "carries": "call"}]}
    outcomes = [{"node": f"test {name}", "optional": True} for name in terms.tests]
    nodes["contract"] = own("contract", "expand", *outcomes)
    nodes["certificate"] = own("certificate", "contract")
    nodes["decide"] = {
        "kind": "human",
        "question": "Do you confirm this decision certificate?",
        "needs": ["certificate"],
        "revises": ["charter"],
    }
    return nodes


def _back_on(route: str) -> dict[str, Any]:
    return {"node": "contract", "when": {"path": "route", "equals": route}, "max_rounds": 2 * MOST_CYCLES}


def _judge(step: dict[str, Any]) -> dict[str, Any]:
    node = step | {"needs": ["dossier"], "schema": Ledger.model_json_schema(), "verifies": True}
    if step.get("kind") == "agent":
        node["prompt"] = f"{step.get('prompt', '')}\n{_JUDGING}".strip()
    return node
