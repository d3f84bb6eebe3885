"""An instance's steps on the work contract: added, claimed, handed in and checked, or given up."""

import json
from typing import Any

from nervous.plugins.graphs import questions
from nervous.plugins.graphs.definition.model import Node
from nervous.plugins.graphs.execution import agents
from nervous.plugins.graphs.execution.job import Failed, passed_on
from nervous.plugins.graphs.routing.attempts import Start
from nervous.plugins.graphs.routing.history import Instance, Parcel, State
from nervous.plugins.graphs.runs import Run
from nervous.sdk import core_api
from nervous.sdk.host import Desk, Note
from nervous.sdk.messages import msg
from nervous.sdk.refusal import Code, Refusal

_LEASE_SECONDS = 86_400
_LONGEST_NOTES = 20_000
_LARGEST_OUTPUT = 900_000


class Books:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._fences: dict[str, int] = {}

    def begin(self, desk: Desk, start: Start, given: dict[str, Any], now: float) -> Instance:
        node = self._run.graph.nodes[start.node]
        stored = self._stored_fields(start, node, given)
        # The task is named after the instance, so the id and the event's number come later.
        instance = Instance(id="", seq=0, began_at=now, **stored)
        instance.id = self._add_task(desk, node, instance.label)
        if not node.is_claimed:
            self._claim(desk, instance)
        failed = self._hand_over(desk, node, instance, given)
        instance.seq = desk.note(
            Note("began", self._run.id, {"task": instance.id, "question": instance.action}, stored)
        )
        if failed:
            self.give_up(desk, instance, failed, now)
        return instance

    def finish(self, desk: Desk, instance: Instance, parcel: Parcel, now: float, decision: State = "done") -> None:
        """Hands it in. If its check can't be run at once, it stays under way until the task is done."""
        node = self._run.graph.nodes.get(instance.node)
        worker = agents.identity_of(node) if node and node.kind == "agent" else None
        output = vars(parcel) | {"decision": decision, "worker": worker}
        try:
            _check_size(output)
            with desk.undoable():
                state = self._submit(desk, instance, output)
        except Refusal as refusal:
            self.give_up(desk, instance, Failed("stuck", refusal.cause, parcel.cents), now)
            return
        if state == "done":
            instance.finish(decision, parcel, worker, now)
        elif state != "submitted":
            gap = desk.call(core_api.task_show, id=instance.id)["note"]
            self.give_up(desk, instance, Failed("missed", gap, parcel.cents), now)

    def give_up(self, desk: Desk, instance: Instance, failed: Failed, now: float) -> None:
        if desk.call(core_api.task_show, id=instance.id)["state"] not in ("done", "cancelled"):
            desk.call(core_api.task_cancel, id=instance.id)
        questions.withdraw(desk, instance.action)
        why = desk.without_secrets(failed.why)
        data = {"task": instance.id, "how": failed.how}
        desk.note(Note("failed", self._run.id, data, {"why": why, "cents": failed.cents}))
        instance.fail(failed.how, why, failed.cents, now)

    def forget_fence(self, instance: Instance) -> None:
        self._fences.pop(instance.id, None)

    def _stored_fields(self, start: Start, node: Node, given: dict[str, Any]) -> dict[str, Any]:
        """The content of a `began` event, by the names of Instance's fields."""
        run = self._run
        return {
            "node": start.node,
            "item": start.item,
            "number": len(run.history.of_item.get((start.node, start.item), ())) + 1,
            "basis": start.basis,
            "definition": run.graph.definitions[start.node],
            "provenance": [each.id for each in (*start.senders, *start.origin)],
            "feedback": [each.id for each in start.feedback],
            "gates": None if start.gates is None else sorted(start.gates),
            "goal_version": run.goal_version,
            "is_claimed": node.is_claimed,
            "carried": passed_on(given) if node.kind == "wait" else None,
        }

    def _add_task(self, desk: Desk, node: Node, title: str) -> str:
        reworks = 0 if node.is_risky and node.is_claimed else self._run.graph.limits.reworks
        check = {"kind": "schema", "json_schema": _schema_of(node)}
        return str(
            desk.call(core_api.task_add, title=title, queue=self._run.queue, checks=[check], max_reworks=reworks)["id"]
        )

    def _hand_over(self, desk: Desk, node: Node, instance: Instance, given: dict[str, Any]) -> Failed | None:
        """Tells whoever will claim it, or the human, what is wanted."""
        try:
            if node.is_claimed:
                desk.call(core_api.task_amend, id=instance.id, notes=_brief(node, given))
            elif node.kind == "human":
                instance.action = questions.ask_to_confirm(desk, self._run, instance, given)
        except Refusal as refusal:
            return Failed("stuck", refusal.cause)
        return None

    def _submit(self, desk: Desk, instance: Instance, output: dict[str, Any]) -> str:
        fence = self._fences.pop(instance.id, None)
        if fence is None or instance.action:  # a Stop or a restart may have come between
            task = desk.call(core_api.task_show, id=instance.id)
            fence = task["fence"] if task["holder"] == task["creator"] else self._claim(desk, instance)
        submitted = desk.call(
            core_api.task_submit, id=instance.id, fence=fence, result="See the output.", output=output
        )
        return str(submitted["state"])

    def _claim(self, desk: Desk, instance: Instance) -> int:
        self._fences[instance.id] = desk.call(core_api.task_claim, id=instance.id, lease_seconds=_LEASE_SECONDS)[
            "fence"
        ]
        return self._fences[instance.id]


def _check_size(output: dict[str, Any]) -> None:
    if len(json.dumps(output)) > _LARGEST_OUTPUT:
        raise Refusal(
            Code.REQUEST_TOO_LARGE,
            msg("Its answer is larger than the limit of {limit:,} bytes.", limit=_LARGEST_OUTPUT),
            "",
        )


def _schema_of(node: Node) -> dict[str, Any]:
    if node.is_claimed:
        return node.json_schema or {}
    # What has happened can't be sent back, and a human's “reject” has no artifact to check.
    if node.json_schema is None or node.is_risky or node.kind == "human":
        return {"required": ["artifact"]}
    return {"required": ["artifact"], "properties": {"artifact": {"$id": "urn:artifact", **node.json_schema}}}


def _brief(node: Node, given: dict[str, Any]) -> str:
    brief = f"{agents.prompt_for(node, given)}\n\nSubmit your answer as the task's output."
    if len(brief) > _LONGEST_NOTES:
        cause = msg("Its task would be longer than {limit:,} characters. Fan it out.", limit=_LONGEST_NOTES)
        raise Refusal(Code.REQUEST_TOO_LARGE, cause, "")
    return brief
