"""Performs an effect whose intent is already on record, and records how it ended."""

import json
import shlex
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from nervous.app.core.models import Runs, Sends
from nervous.app.core.person import Person
from nervous.app.core.runtime import PersonRuntime
from nervous.app.features.effects import failures, named_secrets, script_pins
from nervous.kernel.actions import Action, ActionMoved, Move
from nervous.kernel.events import KERNEL
from nervous.kernel.ledger import Forgotten
from nervous.kernel.refusal import Refusal
from nervous.kernel.secrets import redact_encoded
from nervous.kernel.state import require
from nervous.sdk import outcomes
from nervous.store.transaction import Transaction
from nervous.system import io, script_digests
from nervous.system.errors import as_refusal

_HTTP_SECONDS = 60
_KEPT_CHARACTERS = 4_000
# After any other failure, the effect may or may not have happened.
_NOTHING_HAPPENED = ("offline", "not_started", "not_for_members")
_RETRY_SECONDS = 1
_MOVES: dict[outcomes.Ending, Move] = {"succeeded": "succeed", "failed": "fail", "unknown": "lose"}


def stored_form(effect: Sends | Runs) -> dict[str, Any]:
    """What is put to the owner, and later run."""
    pinned = {"digests": script_pins.pin(effect.run, effect.folder, effect.pins)} if isinstance(effect, Runs) else {}
    return effect.model_dump() | pinned


def fingerprint(person: Person, payload: object) -> str:
    return person.ledger.private_digest(json.dumps(payload, sort_keys=True).encode())[:32]


def changed_script(effect: Mapping[str, Any]) -> str | None:
    now = script_digests.digests(effect["run"], effect["folder"], effect["pins"])
    return next((path for path in [*effect["digests"], *now] if now.get(path) != effect["digests"].get(path)), None)


def perform_after_commit(transaction: Transaction, person: Person, id: str, then: Callable[[], None]) -> None:
    def perform_once() -> None:
        _perform(person, id)
        then()

    if require(transaction.state, Action, id).state == "started":
        transaction.after_commit.append(partial(person.threads.background.start, id, perform_once, again=False))


def _perform(person: Person, id: str) -> None:
    with person.ledger.snapshot() as snapshot:
        effect = snapshot.fields(require(snapshot.state, Action, id).seq).get("effect")
    try:
        move, result = _act(person, id, effect)
    except Exception as error:
        refusal = as_refusal(error, "an effect")
        move, result = move_after(refusal), refusal.cause
    record_outcome(person, id, move, result)


def move_after(refusal: Refusal, harmless: Sequence[str] = ()) -> Move:
    return "fail" if refusal.code in (*_NOTHING_HAPPENED, *harmless) else "lose"


def record_outcome(person: Person, id: str, move: Move, result: str) -> None:
    content = {"result": person.runtime.without_secrets(result)[:_KEPT_CHARACTERS]}

    def record(transaction: Transaction) -> None:
        is_forgotten = transaction.state.get(Forgotten, id) is not None
        transaction.append([ActionMoved(move=move).to_draft(id, None if is_forgotten else content)])
        transaction.append(failures.report(transaction, require(transaction.state, Action, id)))

    # A full disk or queue must not cost an outcome that we know.
    while True:
        try:
            return person.ledger.write("gate.effect", KERNEL, record)
        except Refusal:
            if person.runtime.closing.wait(_RETRY_SECONDS):
                return None


def _act(person: Person, id: str, effect: Mapping[str, Any] | None) -> tuple[Move, str]:
    runtime = person.runtime
    if effect is None or runtime.should_abort():
        return "fail", "It was not begun, because of a Stop or a shutdown, or because it was forgotten."
    try:
        slots, used = named_secrets.filled(person, effect)
    except Refusal as refusal:
        return "fail", f"It was not begun. {refusal.cause}"
    move, result = _send(runtime, id, effect, slots) if effect["kind"] == "http" else _run(runtime, id, effect, slots)
    return move, redact_encoded(result[: 2 * _KEPT_CHARACTERS], used) if used else result


def _send(runtime: PersonRuntime, id: str, effect: Mapping[str, Any], headers: dict[str, str]) -> tuple[Move, str]:
    request = partial(io.send, effect["method"], effect["url"], {"Idempotency-Key": id} | headers, effect["body"])
    answer = runtime.supervise(request, _HTTP_SECONDS)
    return _MOVES[outcomes.of_http_status(answer.status)], f"HTTP {answer.status}\n{answer.text}"


def _run(runtime: PersonRuntime, id: str, effect: Mapping[str, Any], variables: dict[str, str]) -> tuple[Move, str]:
    runtime.check_may_start_processes()
    if path := changed_script(effect):
        return "fail", f"It was not run, because {path} has changed since the command was fixed."
    ended = runtime.run_command(id, effect["run"], effect["folder"], effect["seconds"], variables)
    if ended.status is None:
        return "lose", f"It was cut short by its time limit, a Stop or a shutdown.\n{ended.output}"
    how = f"Killed by signal {-ended.status}" if ended.status < 0 else f"Exit status {ended.status}"
    return _MOVES[outcomes.of_exit_status(ended.status)], f"{how}\n{ended.output}"


def command_line(run: Sequence[str]) -> str:
    """For showing only. Nothing is ever run through a shell."""
    return shlex.join(run)
