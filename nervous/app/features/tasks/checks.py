"""Declaring a task's checks, and running one. A check reaches only what its declarer may reach."""

import ipaddress
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar
from urllib.parse import urlsplit

from nervous.app.core.models import Check, EventCheck, FileCheck, HttpCheck, Runs
from nervous.app.core.person import Person
from nervous.app.core.reads import Read, gated_read
from nervous.app.features.effects import execution, places
from nervous.kernel import gate, grants
from nervous.kernel.header import Header, decode
from nervous.kernel.permissions import CHECK_FILE, CHECK_HTTP, EFFECT_COMMAND, GATE_ASK, LEDGER_VIEW
from nervous.kernel.refusal import Refusal
from nervous.kernel.tasks import Task
from nervous.sdk.host import Reading
from nervous.store.transaction import Transaction
from nervous.system import io

T = TypeVar("T")

_SECONDS = 60
# With these the check has not been judged yet; it runs again later.
TRY_LATER = ("stopped", "interrupted", "busy", "storage_failed", "over_quota")
# With these the worker has more to do. Anything else is beyond the worker.
_WORK_MISSING = ("file_missing", "file_unreadable", "offline", "no_answer")


class Result(NamedTuple):
    outcome: Literal["passed", "failed", "blocked"]
    says: str


def declare(person: Person, transaction: Transaction, check: Check) -> dict[str, Any]:
    """The check as it is stored. One that its declarer could not run is refused now."""
    state, context = transaction.state, transaction.context
    if isinstance(check, Runs):
        person.runtime.check_may_start_processes()
        grants.check_granted(state, context, GATE_ASK, EFFECT_COMMAND)
        return execution.stored_form(check)
    if isinstance(check, FileCheck):
        person.runtime.check_may_use_files()
        gate.check(state, context, places.attempt_at(transaction, context, CHECK_FILE, os.path.realpath(check.path)))
    elif isinstance(check, HttpCheck):
        gate.check(state, context, places.attempt_at(transaction, context, CHECK_HTTP, check.url))
    elif isinstance(check, EventCheck):
        grants.check_granted(state, context, LEDGER_VIEW, "ledger.log")
    return check.model_dump()


def is_remotely_checkable(check: Check) -> bool:
    """Whether a verifier on another machine could run it."""
    if not isinstance(check, HttpCheck):
        return not isinstance(check, FileCheck | Runs)
    host = urlsplit(check.url).hostname or ""
    with suppress(ValueError):
        return not ipaddress.ip_address(host).is_loopback
    return host != "localhost"


def describe(check: Mapping[str, Any]) -> str:
    holding = f" and holds “{check['contains']}”" if check.get("contains") else ""
    if check["kind"] == "file":
        return f"{check['path']} exists{holding}" + (f", with SHA-256 {check['sha256']}" if check["sha256"] else "")
    if check["kind"] == "http":
        return f"{check['url']} answers {check['status']}{holding}"
    if check["kind"] == "command":
        return f"{execution.command_line(check['run'])} succeeds in {check['folder']}"
    return f"the record has a new {check['type']}" if check["kind"] == "event" else "the output fits its schema"


def run(person: Person, task: Task, check: Mapping[str, Any], output: object) -> Result:
    """Any check but a command, which is an effect."""
    try:
        failure = _RUNNERS[check["kind"]](person, task, check, output)
    except Refusal as refusal:
        if refusal.code in TRY_LATER:
            raise
        return Result("failed" if refusal.code in _WORK_MISSING else "blocked", refusal.cause)
    return Result("failed", failure) if failure else Result("passed", "")


def _file_failure(person: Person, task: Task, check: Mapping[str, Any], output: object) -> str | None:
    person.runtime.check_may_use_files()
    path = os.path.realpath(check["path"])
    facts = _read(person, task, CHECK_FILE, path, partial(io.inspect_file, Path(path), check["contains"]))
    if check["sha256"] not in (None, facts.sha256):
        return "The file has another digest."
    return None if facts.has_text else "The file doesn't hold the text."


def _http_failure(person: Person, task: Task, check: Mapping[str, Any], output: object) -> str | None:
    answer = _read(person, task, CHECK_HTTP, check["url"], partial(io.send, "GET", check["url"], {}, None))
    return http_failure(check, answer)


def http_failure(check: Mapping[str, Any], answer: io.HttpResponse) -> str | None:
    if answer.status != check["status"]:
        return f"The answer had status {answer.status}."
    return None if check["contains"] in answer.text else "The answer doesn't hold the text."


def _event_failure(person: Person, task: Task, check: Mapping[str, Any], output: object) -> str | None:
    marker = f'"type":"{check["type"]}"'.encode()
    with person.ledger.snapshot() as snapshot:
        grants.check_granted(snapshot.state, person.ledger.context(task.creator), LEDGER_VIEW, "ledger.log")
        return event_failure(check, (decode(line) for line in snapshot.lines(after=task.seq) if marker in line))


def event_failure(check: Mapping[str, Any], headers: Iterable[Header]) -> str | None:
    for header in headers:
        is_about_it = header.type == check["type"] and check["subject"] in (None, header.subject)
        if is_about_it and all(header.data.get(name) == value for name, value in check["data"].items()):
            return None
    return "The record has no such event."


def _schema_failure(person: Person, task: Task, check: Mapping[str, Any], output: object) -> str | None:
    return schema_failure(person.runtime.supervise(partial(io.schema_fault, check["json_schema"], output), _SECONDS))


def schema_failure(fault: str | None) -> str | None:
    return fault and f"The output doesn't fit its schema: {fault}."


def _read(person: Person, task: Task, action: str, target: str, look: Callable[[], T]) -> T:
    with person.ledger.snapshot() as snapshot:
        attempt = places.attempt_at(snapshot, person.ledger.context(task.creator), action, target)

    def probe() -> Reading[T]:
        return Reading(person.runtime.supervise(look, _SECONDS), changed=True, bytes=0)

    return gated_read(person.ledger, Read(task.creator, attempt, task.id), probe).value


_RUNNERS = {"file": _file_failure, "http": _http_failure, "event": _event_failure, "schema": _schema_failure}
