"""Decisions that change several kinds of record: Stop, removing a principal, forgetting, restarts and expiry."""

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
        cause = msg("A plugin is removed by removing its card.")
        raise Refusal(Code.NOT_REVOCABLE, cause, msg("Use `nervous card remove`."), id)
    return [*revoke_permissions(state, id, context.now), identity.PrincipalRevoked().to_draft(id)]


def revoke_permissions(state: State, principal: str, now: int) -> list[Draft]:
    """Revokes a principal's grants, and ends its leases, questions and unused approvals. It stays enrolled."""
    return [*_release_work(state, principal, now), *grants.revoke_all_of(state, principal)]


def suspend_if_due(state: State, context: Context) -> list[Draft]:
    if not suspension.is_due(state, context.actor):
        return []
    return [suspension.PrincipalSuspended().to_draft(context.actor), *_release_work(state, context.actor, context.now)]


def forget(state: State, context: Context, id: str) -> list[Draft]:
    """Erases a subject's content and ends the subject: a memory is revoked, a task cancelled, a question withdrawn."""
    identity.check_owner(state, context.actor)
    if (remembered := state.get(memory.Memory, id)) is not None:
        reached = memory.with_versions_and_derived(state, remembered)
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
    """Marks each effect that was under way as unknown, because it may or may not have happened."""
    return actions.move_all(state.where(Action, state="started"), "lose")


def after_import(state: State, now: int) -> list[Draft]:
    """Stops an imported ledger, marks its pending effects as unknown, and puts its risky grants on hold.

    The original may have kept running after the export, and answered a question or revoked a grant since.
    """
    waiting = [each for each in state.where(Action, state="asked") if each.is_effect]
    risky = (grant for grant in state.where(grants.Grant, state="active") if any(map(_is_risky, grant.actions)))
    return [
        *stop_everything(state, now, via="import"),
        *actions.move_all([*waiting, *state.where(Action, state="started")], "lose"),
        *(grants.GrantHeld().to_draft(grant.id) for grant in risky),
    ]


def _is_risky(pattern: str) -> bool:
    """Whether a pattern could cover an action that can't be undone. Both `mail.send` and `send.mail` count."""
    return (
        pattern.endswith("*") or pattern.startswith(RISKY) or any(word in RISKY for word in re.split("[._-]", pattern))
    )


def expire_due(state: State, context: Context) -> list[Draft]:
    """Records the expiry of leases, approvals, grants, budget periods and probes, and sends reminders.

    Expiry is an event so that the fold never reads a clock, and so that setting the clock back revives nothing.
    """
    now = context.now
    lapsed = stop_everything(state, now, via="latch") if context.latched else []
    if not lapsed:  # a Stop has ended every lease and approval already
        lapsed = [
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
        *channels.expire_probes(state, now),
    ]


def _checks_no_longer_due(state: State) -> list[Action]:
    """Questions about running a check whose task was since cancelled or sent back."""
    needless = []
    for question in state.where(Action, state="asked", action=EFFECT_COMMAND):
        if question.checks_task:
            due_since = require(state, Task, question.checks_task).checks_due
            if due_since is None or due_since > question.seq:
                needless.append(question)
    return needless


def _release_work(state: State, principal: str, now: int) -> list[Draft]:
    asked = state.where(Action, state="asked", principal=principal)
    waiting = [*asked, *actions.unused_approvals(state, principal=principal)]
    claimed = state.where(Task, state="claimed", holder=principal)
    return [*leases.release(claimed, "withdrawn", now), *actions.move_all(waiting, "withdraw")]
