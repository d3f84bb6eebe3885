"""What reaches across contracts: Stop, losing an identity, forgetting, and the passing of time."""

import re
from typing import Literal

from nervous.kernel import actions, budgets, channels, grants, identity, leases, memory, suspension, tasks
from nervous.kernel.actions import Action
from nervous.kernel.codes import Code
from nervous.kernel.events import Context, Draft
from nervous.kernel.ledger import ContentForgotten, system
from nervous.kernel.messages import msg
from nervous.kernel.permissions import EFFECT_COMMAND, RISKY
from nervous.kernel.refusal import Refusal
from nervous.kernel.state import State, require
from nervous.kernel.stop import SystemStopped
from nervous.kernel.tasks import Task


def stop_everything(state: State, now: int, via: Literal["request", "latch", "import"]) -> list[Draft]:
    record = system(state)
    if record.stopped_at is not None:
        return []
    return [
        SystemStopped(via=via).to_draft(record.ledger),
        *leases.release(state.where(Task, state="claimed"), "stopped", now),
        *actions.move_all(actions.unused_approvals(state), "lapse"),
    ]


def remove_principal(state: State, context: Context, id: str) -> list[Draft]:
    if id != context.actor:
        identity.check_owner(state, context.actor)
    principal = identity.known_principal(state, id)
    if principal.is_permanent:
        raise Refusal(
            Code.NOT_REVOCABLE,
            msg("{id} is part of nervous, and can't be removed.", id=id),
            msg("Use Stop to halt everything."),
            id,
        )
    if principal.kind == "plugin":
        raise Refusal(Code.NOT_REVOCABLE, msg("A plugin goes with its card."), msg("Use `nervous card remove`."), id)
    return [*revoke_permissions(state, id, context.now), identity.PrincipalRevoked().to_draft(id)]


def revoke_permissions(state: State, principal: str, now: int) -> list[Draft]:
    """Take away all that it holds and may do, but not its identity."""
    return [*_let_go(state, principal, now), *grants.revoke_all_of(state, principal)]


def suspend_if_due(state: State, context: Context) -> list[Draft]:
    if not suspension.is_due(state, context.actor):
        return []
    return [suspension.PrincipalSuspended().to_draft(context.actor), *_let_go(state, context.actor, context.now)]


def forget(state: State, context: Context, id: str) -> list[Draft]:
    """Whatever loses its content can't go on: a memory is revoked, a task cancelled, a question withdrawn."""
    identity.check_owner(state, context.actor)
    if (remembered := state.get(memory.Memory, id)) is not None:
        reached = memory.with_every_trace(state, remembered)
        revoked = [memory.MemoryRevoked().to_draft(each.id) for each in reached if each.state != "revoked"]
        return [*revoked, *(ContentForgotten().to_draft(each.id) for each in reached)]
    task = state.get(Task, id)
    its_checks = state.where(Action, resource=id, is_effect=True) if task and task.checks else []
    erased = dict.fromkeys([id, *(each.id for each in its_checks)])
    return [
        *(tasks.cancel(state, context, id) if task and task.state not in tasks.FINISHED else ()),
        *actions.move_all(filter(None, (state.get(Action, each) for each in erased)), "withdraw"),
        *channels.close_channel(state, id),
        *map(ContentForgotten().to_draft, erased),
    ]


def after_restart(state: State) -> list[Draft]:
    """An effect whose intent is on record, but not its outcome, may or may not have happened."""
    return actions.move_all(state.where(Action, state="started"), "lose")


def after_import(state: State, now: int) -> list[Draft]:
    """The original may have gone on after the export. A question may have been answered there, or a grant revoked."""
    waiting = [each for each in state.where(Action, state="asked") if each.is_effect]
    risky = (grant for grant in state.where(grants.Grant, state="active") if any(map(_is_risky, grant.actions)))
    return [
        *stop_everything(state, now, via="import"),
        *actions.move_all([*waiting, *state.where(Action, state="started")], "lose"),
        *(grants.GrantHeld().to_draft(grant.id) for grant in risky),
    ]


def _is_risky(pattern: str) -> bool:
    """`mail.send` counts as well as `send.mail`, and so does a pattern that could cover either."""
    return (
        pattern.endswith("*") or pattern.startswith(RISKY) or any(word in RISKY for word in re.split("[._-]", pattern))
    )


def expire_due(state: State, context: Context) -> list[Draft]:
    """Record what has lapsed, so that no fold reads a clock and setting the clock back revives nothing."""
    now = context.now
    # A Stop ends every lease and approval anyway.
    stopping = stop_everything(state, now, via="latch") if context.latched else []
    lapsed = stopping or [
        *leases.release(state.expiring(Task, "claimed", now), "expired", now),
        *actions.move_all(state.expiring(Action, "approved", now), "lapse"),
    ]
    needless = _checks_no_longer_due(state)
    return [
        *lapsed,
        *actions.move_all(needless, "withdraw"),
        *actions.move_all((each for each in state.expiring(Action, "asked", now) if each not in needless), "remind"),
        *grants.expire(state, now),
        *budgets.renew(state, now),
        *channels.expire_channel_proofs(state, now),
    ]


def _checks_no_longer_due(state: State) -> list[Action]:
    """Questions about running a check whose task was since cancelled or sent back."""
    asked = state.where(Action, state="asked", action=EFFECT_COMMAND)
    due_since = ((each, require(state, Task, each.checks_task).checks_due) for each in asked if each.checks_task)
    return [each for each, since in due_since if since is None or since > each.seq]


def _let_go(state: State, principal: str, now: int) -> list[Draft]:
    asked = state.where(Action, state="asked", principal=principal)
    waiting = [*asked, *actions.unused_approvals(state, principal=principal)]
    claimed = state.where(Task, state="claimed", holder=principal)
    return [*leases.release(claimed, "withdrawn", now), *actions.move_all(waiting, "withdraw")]
