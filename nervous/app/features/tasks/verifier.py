"""The built-in verifier: it runs a submitted task's checks, and gives the verdict that follows from them."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from nervous.app.core.member_limits import no_processes
from nervous.app.core.person import Person
from nervous.app.features.effects import execution
from nervous.app.features.tasks import checks
from nervous.app.features.tasks.checks import Result
from nervous.kernel import actions, verdicts
from nervous.kernel.actions import Action, ActionRequested
from nervous.kernel.gate import Attempt
from nervous.kernel.identity import Principal
from nervous.kernel.permissions import EFFECT_COMMAND
from nervous.kernel.refusal import Refusal
from nervous.kernel.state import require
from nervous.kernel.tasks import Task
from nervous.kernel.verdicts import ChecksRan, Judgement, Verdict
from nervous.store.snapshot import Snapshot
from nervous.store.transaction import Transaction
from nervous.system import io


def start(person: Person, task: str | None) -> None:
    if task is not None:
        person.threads.background.start(task, partial(_verify, person, task))


def start_all_due(person: Person) -> None:
    with person.ledger.snapshot() as snapshot:
        due = snapshot.state.select(Task, "checks_due IS NOT NULL")
    for task in due:
        start(person, task.id)


def settle_at_once(transaction: Transaction, person: Person, task: Task) -> bool:
    """A plugin's own task, with only quick schemas to check, gets its verdict in the commit that hands it in."""
    context = transaction.context
    if task.creator != context.actor or require(transaction.state, Principal, task.creator).kind != "plugin":
        return False
    declared, output = _checks_and_output(transaction, task)
    if not all(check["kind"] == "schema" and io.is_quick(check["json_schema"]) for check in declared):
        return False
    failures = [(check, checks.schema_failure(io.schema_fault(check["json_schema"], output))) for check in declared]
    report = [
        {"check": checks.describe(check), "outcome": "failed" if failure else "passed", "says": failure or ""}
        for check, failure in failures
    ]
    transaction.context = context._replace(actor=person.verifier)
    try:
        _conclude(task, report, transaction)
    finally:
        transaction.context = context
    return True


def _verify(person: Person, id: str) -> None:
    """Safe to call at any time. While a command waits for the owner or is running, it does nothing."""
    with person.ledger.snapshot() as snapshot:
        task = require(snapshot.state, Task, id)
        declared, output = _checks_and_output(snapshot, task)
    if task.checks_due is None or person.ledger.is_stopped():
        return
    results: dict[int, Result] = {}
    for number, check in enumerate(declared):
        if check["kind"] == "command":
            if (result := _command_result(person, task, number, check)) is None:
                return
            results[number] = result
    for number, check in enumerate(declared):
        results[number] = results.get(number) or checks.run(person, task, check, output)
    report = [{"check": checks.describe(check), **results[number]._asdict()} for number, check in enumerate(declared)]
    person.ledger.write("task.verify", person.verifier, partial(_conclude, task, report))


def _checks_and_output(snapshot: Snapshot, task: Task) -> tuple[list[dict[str, Any]], Any]:
    return snapshot.fields(task.seq).get("checks", []), snapshot.fields(task.submission or 0).get("output")


def _verdict_for(outcomes: set[str]) -> Verdict:
    if "failed" in outcomes:
        return "revise"
    return "pass" if outcomes == {"passed"} else "blocked"


def _conclude(task: Task, report: list[dict[str, str]], transaction: Transaction) -> None:
    state, context = transaction.state, transaction.context
    now = require(state, Task, task.id)
    if now.checks_due != task.checks_due:  # it was cancelled or sent back meanwhile
        return
    verdict = _verdict_for({line["outcome"] for line in report})
    transaction.append([ChecksRan(passed=verdict == "pass").to_draft(task.id, {"results": report})])
    if verdict != "pass" or (now.state == "submitted" and verdicts.checks_settle_it(state, now)):
        failures = [f"Not so: {line['check']}. {line['says']}" for line in report if line["outcome"] != "passed"]
        note = "\n".join(failures) or ("" if report else "Its checks were forgotten.")
        transaction.append(verdicts.judge(state, context, task.id, Judgement(verdict, now.submission, note)))


def _command_result(person: Person, task: Task, number: int, check: Mapping[str, Any]) -> Result | None:
    fingerprint = execution.fingerprint(person, [task.id, task.checks_due, number])
    with person.ledger.snapshot() as snapshot:
        action = next(iter(snapshot.state.where(Action, fingerprint=fingerprint)), None)
        latest = snapshot.latest(action.id) if action else None
        said = snapshot.fields(latest.seq) if latest else {}
    if action is None:
        return _request_command(person, task, fingerprint, check)
    if action.state in ("asked", "approved", "started"):
        return None
    if action.state in ("succeeded", "failed"):
        return Result("passed" if action.state == "succeeded" else "failed", said.get("result", ""))
    return Result("blocked", f"The command was {action.state}. {said.get('result') or said.get('note') or ''}".strip())


def _request_command(person: Person, task: Task, fingerprint: str, check: Mapping[str, Any]) -> Result | None:
    """As the task's creator: the owner's own command runs, and anybody else's is put to the owner."""
    if person.runtime.is_member:
        return Result("blocked", no_processes().cause)
    if path := execution.changed_script(check):
        return Result("failed", f"{path} has changed since the check was fixed.")
    wanted = ActionRequested.of(Attempt(EFFECT_COMMAND, task.id), fingerprint, is_effect=True)

    def request(transaction: Transaction) -> None:
        content = {"summary": f"Run a command to check the task {task.id}", "effect": check}
        id = transaction.create(actions.request(transaction.state, transaction.context, wanted, content))
        execution.perform_after_commit(transaction, person, id, partial(start, person, task.id))

    try:
        person.ledger.write(EFFECT_COMMAND, task.creator, request)
    except Refusal as refusal:
        if refusal.code not in checks.TRY_LATER:
            return Result("blocked", refusal.cause)
    return None
