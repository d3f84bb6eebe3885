"""Does an instance's work, on a thread of its own. What is risky is an effect: intent before, outcome after."""

import json
import time

import jsonschema
import referencing

from nervous.plugins.graphs.codes import GraphCode
from nervous.plugins.graphs.execution import agents, functions
from nervous.plugins.graphs.execution.job import Failed, Job, Unclear, parcel_from, plain_parcel, run_program
from nervous.plugins.graphs.routing.history import Failure, Parcel
from nervous.sdk.host import Effect, Note, ProgramHost
from nervous.sdk.messages import msg
from nervous.sdk.refusal import Code, Refusal

# The refusals after which the outcome of an effect is known: it failed.
_KNOWN_FAILURES = (
    "node_failed",
    "not_started",
    "offline",
    "not_for_members",
    "script_changed",
    "not_found",
    "secret_not_for_this",
    "vault_locked",
)
# By a refusal's code. After any other, the node is stuck.
_FAILURES: dict[str, Failure] = {
    "interrupted": "interrupted",
    "stopped": "interrupted",
    "timed_out": "failed",
    "no_answer": "failed",
    "offline": "failed",
    "internal": "failed",
}


def do(host: ProgramHost, job: Job) -> Parcel | Failed | None:
    """None for an effect whose outcome is unknown."""
    began = time.monotonic()
    try:
        parcel = _as_an_effect(host, job) if job.node.is_risky else _work(host, job)
    except Failed as failed:
        return failed
    except Refusal as refusal:
        if job.instance.action and host.outcome(job.instance.action).state == "unknown":
            return None
        return Failed(_FAILURES.get(refusal.code, "stuck"), str(refusal.cause))
    parcel.resources["seconds"] = round(time.monotonic() - began, 3)
    return parcel


def _as_an_effect(host: ProgramHost, job: Job) -> Parcel:
    instance = job.instance
    answers: list[Parcel] = []

    def act() -> None:
        try:
            answers.append(_work(host, job))
        except Unclear as unclear:
            raise Refusal(Code.NO_ANSWER, unclear.why, "") from None
        except Failed as failed:
            if failed.how != "missed":
                raise Refusal(GraphCode.NODE_FAILED, failed.why, "") from None
            # It happened, whatever it answered.
            answers.append(Parcel(open_items=[failed.why]))

    def noted(effect: str) -> list[Note]:
        instance.action = effect
        return [Note("acted", job.run, {"task": instance.id, "effect": effect})]

    verb = job.node.effect or "act"
    effect = Effect(
        action=f"graph.{verb}",
        resource=job.run,
        key=instance.id,
        summary=f"A graph's step that can {verb}, in {job.run}",
        harmless=_KNOWN_FAILURES,
    )
    host.perform(effect, act, noted)
    (parcel,) = answers
    if job.node.json_schema is not None:
        validator = jsonschema.Draft202012Validator(job.node.json_schema, registry=referencing.Registry())
        if not validator.is_valid(parcel.artifact):
            parcel.open_items.append("It happened, but its answer misses its schema.")
    return parcel


def _work(host: ProgramHost, job: Job) -> Parcel:
    node = job.node
    if node.kind == "agent":
        return agents.ask(host, job)
    if node.kind == "command":
        if host.scripts_of(node.run, job.folder) != job.pins:
            cause = msg(
                "Its script has changed since the graph was given. If that is meant, use `nervous graph modify`."
            )
            raise Refusal(GraphCode.SCRIPT_CHANGED, cause, "")
        ran = run_program(host, job, node.run, json.dumps(job.given))
        if ran.status:
            raise Failed("failed", f"It ended with status {ran.status}. {ran.errors}".strip())
        return parcel_from(ran.output)
    if node.function and job.code is not None:
        is_confined = not node.is_risky
        said = host.compute_warm(
            job.folder, is_confined, job.seconds, functions.call, job.code, node.function, job.given
        )
        if "fault" in said:
            raise Failed("failed", said["fault"])
        return parcel_from(said["answer"])
    return plain_parcel(node, job.given)
