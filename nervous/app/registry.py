"""The daemon's own operations, and how one is run for an authenticated caller."""

from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any

from nervous.app import batch
from nervous.app.core.household import Caller
from nervous.app.core.operation_kinds import Command, OperationContext, Query, declared_in
from nervous.app.features import memory, signin, status
from nervous.app.features.assistants import principals, processes, tools
from nervous.app.features.backups import operations as backups
from nervous.app.features.gate import channels
from nervous.app.features.gate import operations as gate
from nervous.app.features.growth import friction_operations
from nervous.app.features.growth import operations as growth
from nervous.app.features.history import operations as history
from nervous.app.features.history import witnessing
from nervous.app.features.household import people, shares, trial
from nervous.app.features.inbox import approvals
from nervous.app.features.inbox import operations as inbox
from nervous.app.features.tasks import changes, commands, views
from nervous.kernel import stop
from nervous.kernel.actions import ActionMoved
from nervous.kernel.authority import authorize
from nervous.kernel.gate import GatePermitted
from nervous.kernel.header import Header
from nervous.kernel.refusal import Refusal
from nervous.sdk.operations import Operation, Request
from nervous.store.latch import Latch
from nervous.store.transaction import Receipt, Transaction

OPERATIONS = declared_in(
    *(signin, status, principals, memory, commands, views, changes),
    *(gate, inbox, approvals, batch, channels, history, backups, growth),
    *(tools, processes, witnessing, friction_operations, people, shares, trial),
)

# A retry gets the first answer without these, which are never stored.
_SHOWN_ONCE = {"token"}


def run_now(caller: Caller, operation: Operation, request: Request, key: str | None = None) -> Any:
    """On the thread of a caller who waits for the answer."""
    if isinstance(operation, Command):
        run = partial(run_command, caller, operation, request, key)
        return caller.person.ledger.write(operation.name, caller.actor, run)
    if isinstance(operation, Query):
        return run_query(caller, operation, request)
    return run_procedure(caller, operation, partial(operation.run, caller, request))


def run_procedure(caller: Caller, operation: Operation, steps: Callable[[], Any]) -> Any:
    ledger = caller.person.ledger

    def run() -> Any:
        with ledger.snapshot() as snapshot:
            authorize(snapshot.state, ledger.context(caller.actor), operation.authority, operation.name)
        return steps()

    return tracing_refusals(caller, operation.name, run)


def run_command(caller: Caller, operation: Command, request: Request, key: str | None, transaction: Transaction) -> Any:
    ledger = caller.person.ledger
    if key is not None:
        key = ledger.private_digest(f"{caller.actor} {key}".encode())
        asked = ledger.private_digest(f"{operation.name} {request.model_dump_json()}".encode())
        if receipt := transaction.receipt(key):
            if '"decision":"allow"' in receipt.answer:
                stop.check_running(transaction.state, transaction.context)
            return _first_answer(operation, receipt, asked)
    authorize(transaction.state, transaction.context, operation.authority, operation.name)
    answer = operation.run(OperationContext(caller, transaction, transaction.context), request)
    if key is not None:
        subject = transaction.appended[0].subject if transaction.appended else None
        kept = operation.response.dump_json(answer, exclude=_SHOWN_ONCE).decode()
        transaction.keep_receipt(Receipt(key, subject, asked, f"{operation.name} {kept}"))
    if any(map(_lets_the_caller_act, transaction.appended)):
        transaction.after_commit.append(partial(_check_no_stop_came, ledger.latch))
    return answer


def _lets_the_caller_act(event: Header) -> bool:
    if event.type == ActionMoved.type:
        return bool(event.data["move"] == "use")
    return event.type == GatePermitted.type


def _check_no_stop_came(latch: Latch) -> None:
    """The gate read the latch before the commit, which may have taken a while."""
    if latch.is_set():
        raise Refusal("stopped", "Stop was pressed while this was being allowed.", "Don't act on it.")


def _first_answer(operation: Command, receipt: Receipt, asked: str) -> Any:
    name, _, answer = receipt.answer.partition(" ")
    if name != operation.name or receipt.request not in (None, asked):
        raise Refusal("key_reused", "That idempotency key was used for another request.", "Use a new key for each.")
    return operation.response.validate_json(answer)


def run_query(caller: Caller, operation: Query, request: Request) -> Any:
    ledger = caller.person.ledger

    def run() -> Any:
        with ledger.snapshot() as snapshot:
            context = ledger.context(caller.actor)
            authorize(snapshot.state, context, operation.authority, operation.name)
            return operation.run(OperationContext(caller, snapshot, context), request)

    return tracing_refusals(caller, operation.name, run)


def tracing_refusals(caller: Caller, operation: str, run: Callable[[], Any]) -> Any:
    try:
        return run()
    except Refusal as refusal:
        # A damaged ledger is evidence, so nothing more is written to it for having been looked at.
        if refusal.code not in ("ledger_broken", "storage_failed"):
            with suppress(Refusal):
                trace(caller, operation, refusal).result()
        raise


def trace(caller: Caller, operation: str, refusal: Refusal) -> Future[Any]:
    return caller.person.ledger.writer.submit(
        operation, caller.actor, lambda transaction: transaction.trace(refusal, operation)
    )
