"""The one way through: from an authenticated caller and a typed request to an answer."""

from concurrent.futures import Future
from functools import partial
from typing import Any, TypeVar

from nervous.app.core.execute import run_command, run_now, run_procedure, trace
from nervous.app.core.household import Caller, Household
from nervous.app.core.operation_kinds import Command, Query, StopCommand
from nervous.app.features import status
from nervous.app.features.growth import cards, decisions, usage
from nervous.app.plugin_host.host import host_for
from nervous.kernel import identity
from nervous.kernel.codes import Code
from nervous.kernel.messages import msg
from nervous.kernel.refusal import Refusal
from nervous.sdk.host import ProgramHost
from nervous.sdk.manifest import Manifest
from nervous.sdk.operations import AnyOperation, BaseOperation, Request
from nervous.store.transaction import Transaction

Q = TypeVar("Q", bound=Request)
R = TypeVar("R")

# What a plugin may do in our place. The kernel's own operations are never among them.
REPLACEABLE = ("task.take",)


def find_operation(caller: Caller, name: str) -> AnyOperation:
    """A plugin's code is imported only once its card is approved, or by the owner's step that approves it."""
    plugins = caller.household.plugins
    name = _stand_in_for(caller, name) if name in REPLACEABLE else name
    if name in caller.household.operations:
        return caller.household.operations[name]
    manifest = plugins.manifests.get(name.partition(".")[0])
    if manifest is not None:
        try:
            _check_card(caller, manifest, name)
        except Refusal as refusal:
            trace(caller, f"plugin.{manifest.name}", refusal)
            raise
        for operation in plugins.load(manifest.name).operations:
            if operation.name == name:
                return operation
        if fault := plugins.faults.get(manifest.name):
            raise Refusal(fault.code, fault.cause, fault.remedy)
    raise Refusal(
        Code.UNKNOWN_OPERATION, msg("There is no operation {name}.", name=name[:80]), msg("See contracts/openapi.json.")
    )


def _stand_in_for(caller: Caller, name: str) -> str:
    with caller.person.ledger.snapshot() as snapshot:
        offering = (each for each in caller.household.plugins.manifests.values() if name in each.stands_in)
        return next((each.stands_in[name] for each in offering if cards.of_plugin(snapshot, each).is_on), name)


def dispatch(caller: Caller, operation: BaseOperation[Any, Q, R], request: Q, key: str | None = None) -> Future[R]:
    """`key` is an idempotency key. It applies to commands; everything else is safe to repeat as it is."""
    person = caller.person
    if isinstance(operation, StopCommand):
        return _stop(caller, operation, request)
    _admit(caller)
    if isinstance(operation, Command):
        run = partial(run_command, caller, operation, request, key)
        return person.ledger.writer.submit(operation.name, caller.actor, run)
    if operation.name not in caller.household.operations:
        return person.threads.plugins[operation.name.partition(".")[0]].submit(_run, caller, operation, request, key)
    threads = person.threads.queries if isinstance(operation, Query) else person.threads.procedures
    return threads.submit(_run, caller, operation, request, key)


def dispatch_public(household: Household, operation: BaseOperation[Household, Q, R], request: Q) -> Future[R]:
    """For an entrance. Proofs are slow, so each person's wait in a line of their own."""
    line = household.id_of(request.person) if hasattr(request, "person") else None
    return household.auth_pool.submit(line or "", operation.run, household, request)


def perform(caller: Caller, operation: BaseOperation[Any, Q, R], request: Q, key: str | None = None) -> R:
    """The same, on the thread of a caller who waits for the answer."""
    if isinstance(operation, StopCommand):
        answer: R = _stop(caller, operation, request).result()
        return answer
    _admit(caller)
    return _run(caller, operation, request, key)


def _run(caller: Caller, operation: BaseOperation[Any, Q, R], request: Q, key: str | None) -> R:
    if operation.name in caller.household.operations:
        return run_now(caller, operation, request, key)
    return run_procedure(caller, operation, lambda: _run_in_plugin(caller, operation, request))


def _admit(caller: Caller) -> None:
    caller.person.throttle.admit(caller.actor, caller.household.settings.server.requests_per_second)


def _stop(caller: Caller, operation: StopCommand, request: Request) -> Future[Any]:
    """The latch is the Stop. If it can't be recorded now, on a full disk say, the next writer records it."""
    ledger, answer = caller.person.ledger, Future[status.Stopped]()
    ledger.latch.set(ledger.clock())
    # No idempotency key: an answer from an earlier Stop must not stand in for this one.
    run = partial(run_command, caller, operation, request, None)
    recording = ledger.writer.submit(operation.name, caller.actor, run, urgent=True)
    ungated = status.not_gated(caller)
    recording.add_done_callback(lambda done: answer.set_result(status.Stopped(True, not done.exception(), ungated)))
    return answer


def _run_in_plugin(caller: Caller, operation: BaseOperation[ProgramHost, Q, R], request: Q) -> R:
    manifest = caller.household.plugins.manifests[operation.name.partition(".")[0]]
    with caller.person.threads.plugins[manifest.name].track(operation.name):
        answer = operation.run(host_for(caller.household, caller.person, manifest, caller.actor), request)

    def approve_if_off(transaction: Transaction) -> None:
        if not (instance := cards.of_plugin(transaction, manifest)).is_on:
            decisions.switch_on(transaction, instance)

    # Only now, so that a first step that fails leaves the plugin off.
    if operation.name in manifest.starts_with:
        caller.person.ledger.write(operation.name, caller.actor, approve_if_off)
    usage.note(caller, cards.card_id(manifest.name), opened=usage.counts(operation, answer))
    return answer


def _check_card(caller: Caller, manifest: Manifest, name: str) -> None:
    with caller.person.ledger.snapshot() as snapshot:
        if (instance := cards.of_plugin(snapshot, manifest)).is_on:
            return
        # A third party's code, and whatever has changed, needs an approval of its own before it is imported.
        if name in manifest.starts_with and manifest.code is None and not instance.has_changed:
            identity.check_owner(snapshot.state, caller.actor)
            return
    is_new = manifest.starts_with and manifest.code is None and not instance.status.since
    first_step = manifest.starts_with[0].replace(".", " ") if is_new else f"approve {manifest.name}"
    if instance.state == "dormant":
        how = "dormant"
    else:
        how = "off, since it has changed" if instance.has_changed else "switched off"
    remedy = msg("The owner can switch it on with `nervous {first_step}`, or on the page.", first_step=first_step)
    raise Refusal(Code.CARD_NOT_APPROVED, msg("“{title}” is {how}.", title=manifest.card.title, how=how), remedy)
