"""A run's questions to its owner, which go through the gate."""

from typing import Any

import networkx

from nervous.plugins.graphs.definition.graph import Graph
from nervous.plugins.graphs.definition.model import Node
from nervous.plugins.graphs.execution.job import passed_on
from nervous.plugins.graphs.routing.history import Instance
from nervous.plugins.graphs.runs import Run
from nervous.sdk import core_api
from nervous.sdk.host import Desk
from nervous.sdk.messages import msg
from nervous.sdk.refusal import Code, Refusal

CONFIRM = "graph.confirm"
CONFIRMED = "what you confirm"
_SHOWN_OF_A_RISK = {"run", "function", "agent", "prompt", "amount", "for_each", "env", "tools", "model", "url"}


def ask(desk: Desk, run: Run, action: str, summary: str, details: object) -> str:
    asked = desk.call(core_api.gate_request, action=action, resource=run.id, summary=summary, details=details)
    if asked["decision"] != "ask":
        raise Refusal(
            Code.NOT_APPROVED,
            msg("A grant covers {action}, which only a person may answer.", action=action),
            msg("Revoke that grant."),
        )
    return str(asked["id"])


def ask_to_confirm(desk: Desk, run: Run, instance: Instance, given: dict[str, Any]) -> str:
    """It shows all that the confirm hands on, and every risky step that it allows."""
    graph = run.graph
    following = graph.after(instance.node)
    risky = [name for name in following if graph.nodes[name].is_risky]
    details = {
        CONFIRMED: passed_on(given),
        "allows": {name: _risk(graph.nodes[name]) for name in risky},
        "goal": given["goal"],
        "step": instance.label,
    }
    if unseen := [name for name in following if _may_alter(graph, name, risky)]:
        details["unseen by you, these come in between"] = unseen
    for heading in ("open_items", "risks"):
        if lines := [line for message in given["messages"] for line in message[heading]]:
            details[heading] = list(dict.fromkeys(lines))
    summary = graph.nodes[instance.node].question or f"Go on with “{given['goal']}”?"
    return ask(desk, run, CONFIRM, summary[:1_000], details)


def use_approval(desk: Desk, question: dict[str, Any]) -> None:
    same = {name: question[name] for name in ("action", "resource", "summary", "details")}
    desk.call(core_api.gate_request, approval=question["id"], **same)


def withdraw(desk: Desk, question: str | None) -> None:
    if question and desk.call(core_api.gate_show, id=question)["state"] in ("asked", "approved"):
        desk.call(core_api.gate_withdraw, id=question)


def _may_alter(graph: Graph, name: str, risky: list[str]) -> bool:
    """Whether this node can change what one of the risky ones is given."""
    if name in risky or graph.nodes[name].kind in ("wait", "graph"):
        return False
    return any(networkx.has_path(graph.forward, name, each) for each in risky)


def _risk(node: Node) -> dict[str, Any]:
    return {"effect": node.effect or "not declared"} | node.model_dump(include=_SHOWN_OF_A_RISK, exclude_defaults=True)
