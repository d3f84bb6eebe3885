"""Tells the owner how the requests that they approved ended."""

import time
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from nervous.app.core.execute import run_within
from nervous.app.core.household import Caller
from nervous.app.core.models import Identified, Text
from nervous.app.core.operation_kinds import Command, CommandContext, OperationContext, Procedure, Query, QueryContext
from nervous.app.features.effects import failures
from nervous.app.features.inbox import operations as inbox
from nervous.app.features.inbox.model import Approve
from nervous.kernel.actions import Action, ActionState
from nervous.kernel.durations import DAY_MS
from nervous.kernel.messages import msg, sentences
from nervous.kernel.refusal import Refusal
from nervous.kernel.state import get_or_refuse
from nervous.sdk.operations import OWNER, Done, Nothing, WhileStopped
from nervous.sdk.text import FORGOTTEN
from nervous.store.clock import to_datetime
from nervous.store.snapshot import Snapshot
from nervous.store.transaction import Transaction

_WAIT_SECONDS = 5
_POLL_SECONDS = 0.05
_MAX_RECENT = 10
_RECENTLY_CHANGED = """
state IN ('approved', 'used', 'started', 'succeeded', 'failed') AND changed_at > ? ORDER BY changed_at DESC, seq DESC
"""
# Each of these states is also the name of the kind of inbox item that the request becomes.
_WENT_WRONG: tuple[ActionState, ...] = ("failed", "unknown")
_STATE_TEXTS: dict[ActionState, str] = {
    "started": msg("It is still under way."),
    "succeeded": msg("It was done."),
    "failed": msg("It failed."),
    "unknown": msg("It is not known whether it happened."),
}


class ApproveRequest(Identified):
    note: Text = ""


@dataclass(frozen=True)
class Outcome:
    id: str
    who: str
    summary: str
    state: ActionState
    changed_at: datetime
    says: str
    result: str | None
    advice: str | None  # the commands that take it out of the inbox, if it went wrong

    @property
    def message(self) -> Refusal | str:
        """What the page shows after the button. It names the request, because other requests are listed below it."""
        text = sentences(msg("Approved “{summary}”.", summary=self.summary), self.says)
        if self.state in _WENT_WRONG:
            # The page shows a refusal in red.
            return Refusal(self.state, text, msg("It won’t be tried again by itself."))
        return text


@Procedure.declare("gate.approve", OWNER)
def approve_and_wait(caller: Caller, request: ApproveRequest) -> Outcome:
    """As `inbox.approve` for a request, but wait up to five seconds for its effect, and say how it stands."""
    person = caller.person

    def approve(transaction: Transaction) -> None:
        get_or_refuse(transaction.state, Action, request.id)
        run_within(
            OperationContext(caller, transaction, transaction.context),
            inbox.approve,
            Approve(**request.model_dump()),
        )

    person.ledger.write("gate.approve", caller.actor, approve)
    deadline = time.monotonic() + _WAIT_SECONDS
    while True:
        with person.ledger.snapshot() as snapshot:
            outcome = _outcome(snapshot, get_or_refuse(snapshot.state, Action, request.id))
        if outcome.state != "started" or time.monotonic() > deadline or person.runtime.closing.wait(_POLL_SECONDS):
            return outcome


@Query.declare("gate.recent", OWNER, WhileStopped.OWNER_AND_TERMINAL)
def recent(view: QueryContext, request: Nothing) -> list[Outcome]:
    """How the last day's approved requests stand, newest first, apart from those that are in the inbox."""
    snapshot = view.store
    in_the_inbox = failures.undismissed(snapshot)
    changed = snapshot.state.stream(Action, _RECENTLY_CHANGED, view.context.now - DAY_MS)
    approved = (each for each in changed if not each.is_for_an_answer and failures.was_put_to_the_owner(snapshot, each))
    shown = islice((each for each in approved if each.id not in in_the_inbox), _MAX_RECENT)
    return [_outcome(snapshot, each) for each in shown]


@Command.declare("gate.dismiss", OWNER, WhileStopped.OWNER_AND_TERMINAL)
def dismiss(change: CommandContext, request: Identified) -> Done:
    """Take an approved effect that failed out of the inbox. Nothing is sent again."""
    change.store.append(failures.dismiss(change.store, request.id))
    return Done(request.id)


def _outcome(snapshot: Snapshot, action: Action) -> Outcome:
    who = snapshot.who(action.principal)
    return Outcome(
        id=action.id,
        who=who,
        summary=snapshot.name_of(action.id) or FORGOTTEN,
        state=action.state,
        changed_at=to_datetime(action.changed_at),
        says=_state_text(action, who),
        result=snapshot.latest_fields(action.id).get("result"),
        advice=inbox.advice_for(action.state, action.id) if action.state in _WENT_WRONG else None,
    )


def _state_text(action: Action, who: str) -> str:
    if action.is_for_an_answer:
        return msg("Your answer was passed on.")
    if action.state == "approved":
        return msg("{who} may now do it, once.", who=who)
    if action.state == "used":
        return msg("{who} went ahead with it.", who=who)
    # A Stop or the asker may take an approval back the moment after it is given.
    return _STATE_TEXTS.get(action.state, msg("The approval no longer stands."))
