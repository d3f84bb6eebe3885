"""Instances that no thread of ours is working on: a human's, a wait, a claimed task, or one left by a crash."""

from typing import Any

from pydantic import JsonValue

from nervous.plugins.graphs import questions, runs
from nervous.plugins.graphs.execution.job import Failed
from nervous.plugins.graphs.routing.history import Instance, Parcel
from nervous.plugins.graphs.runs import Run
from nervous.plugins.graphs.task_recorder import Books
from nervous.sdk import core_api
from nervous.sdk.host import Desk


def look_at(desk: Desk, run: Run, books: Books, instance: Instance, now: float) -> None:
    """Ends the instance if its outcome has come."""
    task = desk.call(core_api.task_show, id=instance.id)
    books.forget_fence(instance)
    runs.take_outcome(instance, task)
    if not instance.is_under_way or _is_being_checked(instance, task):
        return
    request = desk.call(core_api.gate_show, id=instance.action) if instance.action else None
    if request and request["action"] == questions.CONFIRM:
        _take_answer(desk, books, instance, request, now)
        return
    outcome = _after_an_effect(request) if request else _outcome(run, instance, task, now)
    if isinstance(outcome, Parcel):
        books.finish(desk, instance, outcome, now)
    elif outcome:
        books.give_up(desk, instance, outcome, now)


def _is_being_checked(instance: Instance, task: dict[str, Any]) -> bool:
    return task["state"] == "submitted" and (instance.is_claimed or task["submission"]["worker"] == task["creator"])


def _outcome(run: Run, instance: Instance, task: dict[str, Any], now: float) -> Parcel | Failed | None:
    """Of an instance that has neither a question nor an effect."""
    node = run.graph.nodes.get(instance.node)
    if node is None:  # a new version has dropped it
        may_have_acted = instance.is_claimed and task["fence"]
        return Failed("stuck" if may_have_acted else "interrupted", "Its task was cancelled.")
    if task["state"] == "cancelled":
        return Failed("stuck", "Its task was cancelled.")
    if instance.is_claimed:
        return _failure_of_claimed(run, instance, task, now)
    if node.kind == "wait":
        return Parcel(artifact=instance.carried) if now >= instance.began_at + node.seconds else None
    if task["reworks"] or task["state"] == "blocked":
        return Failed("missed", task["note"] or "It was sent back.")
    return Failed("interrupted", "It was cut short.")


def _take_answer(desk: Desk, books: Books, instance: Instance, question: dict[str, Any], now: float) -> None:
    """What is handed on is what the stored question showed."""
    details = question["details"]
    note = question["note"] or ""
    evidence: list[JsonValue] = [{"question": question["id"], "note": note}]
    if question["state"] == "approved" and details:
        questions.use_approval(desk, question)
        confirmed = Parcel(
            artifact=details[questions.CONFIRMED],
            evidence=evidence,
            open_items=details.get("open_items", []),
            risks=details.get("risks", []),
        )
        books.finish(desk, instance, confirmed, now)
    elif question["state"] == "rejected":
        answer = Parcel(artifact={"note": note}, evidence=evidence)
        books.finish(desk, instance, answer, now, decision="revised" if question["wants_changes"] else "rejected")
    elif question["state"] != "asked":
        books.give_up(desk, instance, Failed("interrupted", "Its question was withdrawn."), now)


def _after_an_effect(effect: dict[str, Any]) -> Parcel | Failed | None:
    """While the outcome is unknown it waits for the owner to say. It is never begun again."""
    if effect["state"] == "succeeded":
        return Parcel(evidence=[{"effect": effect["id"]}], open_items=["It happened, but its answer was lost."])
    return Failed("stuck", effect["result"] or "It did not happen.") if effect["state"] == "failed" else None


def _failure_of_claimed(run: Run, instance: Instance, task: dict[str, Any], now: float) -> Failed | None:
    node = run.graph.nodes[instance.node]
    if task["state"] == "blocked":
        return Failed("stuck", task["note"] or task["submission"]["result"])
    if node.is_risky and task["state"] == "open" and task["fence"]:
        why = "Whoever claimed it let go, so it is not known whether it happened. Look before you go on."
        return Failed("stuck", why)
    if task["state"] == "open" and run.state != "running":
        return Failed("interrupted", "The run paused.")
    # The default time-out is for programs. Somebody who claims a task has one only if the graph gives it.
    timeout = run.graph.timeout_of(instance.node)
    has_a_limit = "timeout" in node.model_fields_set or timeout != node.timeout
    if has_a_limit and now > instance.began_at + timeout:
        return Failed("failed", "Nobody finished it in time.")
    return None
