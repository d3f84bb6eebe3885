"""A plugin's effect: the kernel's intent and outcome, around a function of the plugin's."""

from collections.abc import Callable, Iterable
from typing import Any

from nervous.app.core.person import Person
from nervous.app.features.effects import execution
from nervous.kernel import actions, gate
from nervous.kernel.actions import Action, ActionRequested
from nervous.kernel.codes import Code
from nervous.kernel.events import Draft
from nervous.kernel.messages import msg
from nervous.kernel.refusal import Refusal
from nervous.kernel.state import require
from nervous.sdk.host import Effect, Outcome
from nervous.store.snapshot import Filter, Snapshot
from nervous.store.transaction import Transaction
from nervous.system.errors import as_refusal


def perform(
    person: Person, principal: str, effect: Effect, act: Callable[[], object], notes: Callable[[str], Iterable[Draft]]
) -> None:
    attempt = gate.Attempt(effect.action, effect.resource)
    fingerprint = execution.fingerprint(person, [effect.action, effect.resource, effect.key])
    wanted = ActionRequested.of(attempt, fingerprint, is_effect=True, remind_ms=actions.LONGEST_REMINDER_MS)

    def intend(transaction: Transaction) -> str:
        state, context = transaction.state, transaction.context
        # Refused, never put to the owner: `act` would be gone by the time they answered.
        gate.check(state, context, attempt)
        id = transaction.create(actions.request(state, context, wanted, {"summary": effect.summary}))
        transaction.append(notes(id))
        return id

    id = person.ledger.write(effect.action, principal, intend)
    try:
        if person.runtime.should_abort():
            raise Refusal(
                Code.NOT_STARTED, msg("It was not begun, because of a Stop or a shutdown."), msg("Try again later.")
            )
        act()
    except Exception as error:
        refusal = as_refusal(error, effect.action)
        execution.record_outcome(person, id, execution.move_after(refusal, effect.harmless), refusal.cause)
        raise refusal from None
    execution.record_outcome(person, id, "succeed", "")


def outcome(snapshot: Snapshot, id: str, own_actions: Iterable[str]) -> Outcome:
    action = require(snapshot.state, Action, id)
    if not action.is_effect or action.action not in own_actions:
        raise Refusal(Code.NOT_FOUND, msg("{id} is not an effect of this plugin's.", id=id), msg("Check the id."))
    was_unknown = any(event.data.get("move") == "lose" for event in snapshot.events(Filter(subject=id)))
    state: Any = action.state
    return Outcome(state, snapshot.latest_fields(id).get("result") or None, was_unknown and state != "unknown")
