"""What a node is given, and how its answer becomes a parcel."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from nervous.plugins.graphs.definition.graph import last_part
from nervous.plugins.graphs.definition.model import Node
from nervous.plugins.graphs.routing.attempts import Start
from nervous.plugins.graphs.routing.history import Failure, Instance, Parcel
from nervous.sdk import outcomes
from nervous.sdk.host import ProgramHost, Ran

_LONGEST_FAULT = 2_000
_MESSAGES_GIVEN = 1_000


class Failed(Exception):
    def __init__(self, how: Failure, why: str, cents: float = 0) -> None:
        self.how = how
        self.why = why[-_LONGEST_FAULT:]
        self.cents = cents


class Unclear(Failed):
    """It gave no answer, but may have done its work. A risky node's outcome is then unknown."""

    def __init__(self, why: str) -> None:
        super().__init__("failed", why)


@dataclass(frozen=True)
class Job:
    run: str
    instance: Instance
    node: Node
    given: dict[str, Any]
    folder: str
    seconds: float
    code: str | None
    pins: dict[str, str] | None
    cents_left: float


def run_program(host: ProgramHost, job: Job, command: Sequence[str], given: str) -> Ran:
    ran = host.run_program(job.instance.id, command, job.folder, job.seconds, given, job.node.env)
    if outcomes.of_exit_status(ran.status) == "unknown":
        raise Unclear(f"It ended with status {ran.status}. {ran.errors}".strip())
    return ran


def given_to(start: Start, run: str, goal: str, goal_version: int) -> dict[str, Any]:
    def by_name(*carrying: str) -> dict[str, Any]:
        return {last_part(each.name): each.artifact for each in start.arrivals if each.carries in carrying}

    feedback = [each.message(start.node) for each in start.feedback]
    if start.fault:
        feedback.append({"fault": start.fault})
    messages = [each.message(start.node) for each in start.senders[:_MESSAGES_GIVEN]]
    for message in messages:
        del message["artifact"]  # it is under `inputs`
    given = {
        "run": run,
        "node": start.node,
        "goal": goal,
        "goal_version": goal_version,
        "inputs": by_name("data", "call"),
        "constraints": by_name("constraint"),
        "feedback": feedback,
        "messages": messages,
    }
    if start.item is not None:
        given |= {"item": start.value, "index": start.item}
    return given


def passed_on(given: dict[str, Any]) -> Any:
    """For a node that adds nothing: its item, its one input, or all of them by name."""
    if "item" in given:
        return given["item"]
    inputs = given["inputs"]
    return next(iter(inputs.values())) if len(inputs) == 1 else inputs


def plain_parcel(node: Node, given: dict[str, Any]) -> Parcel:
    """The answer of a node that runs nothing."""
    return Parcel(artifact=node.value if node.kind == "data" else passed_on(given))


def parcel_from(text: str) -> Parcel:
    """A JSON object with `artifact` is a whole parcel. Anything else is the artifact."""
    answer = from_json(text)
    if not isinstance(answer, dict) or "artifact" not in answer:
        return Parcel(artifact=answer)
    try:
        return Parcel.model_validate(answer)
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, fault["loc"]))
        raise Failed("missed", f"Its message doesn't fit: {where}: {fault['msg']}.") from None


def from_json(text: str) -> Any:
    def refuse(constant: str) -> None:
        raise ValueError(f"{constant} is no JSON")

    try:
        return json.loads(text.removeprefix("\ufeff"), parse_constant=refuse) if text.strip() else None
    except (ValueError, RecursionError) as error:
        raise Failed("missed", f"Its answer is not JSON: {error}.") from None
