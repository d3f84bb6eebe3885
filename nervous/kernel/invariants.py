"""What no history may hold, however well it is signed. These are the clauses ST of contracts/state.md.

The decisions in the other modules never produce such an event. An audit or an import checks each event again with
`violation`, because the history may have been written by another program, or by somebody who holds the signing key.
"""

from nervous.kernel import budgets, verdicts
from nervous.kernel.actions import Action
from nervous.kernel.channels import Channel
from nervous.kernel.dependencies import Dependency
from nervous.kernel.grants import Grant, GrantIssued
from nervous.kernel.header import Header
from nervous.kernel.identity import Principal, is_owner
from nervous.kernel.ledger import Checkpoint, LedgerImported, system
from nervous.kernel.memory import Memory
from nervous.kernel.messages import Message, msg
from nervous.kernel.state import Record, State, require
from nervous.kernel.tasks import Task

_BY_THE_HOLDER = {"task.renewed", "task.checkpointed", "task.submitted"}
_ACTIONS = {"gate.permitted", "action.requested", "task.claimed", *_BY_THE_HOLDER}
_BY_THE_OWNER = {"system.resumed", "rule.adopted", "principal.reinstated", "grant.released", "task.reopened"}
_CREATES: dict[str, type[Record]] = {
    "principal.enrolled": Principal,
    "grant.issued": Grant,
    "memory.stored": Memory,
    "task.added": Task,
    "dependency.added": Dependency,
    "action.requested": Action,
    "channel.opened": Channel,
}
_REQUIRED_STATE: dict[str, tuple[type[Record], str]] = {
    "principal.suspended": (Principal, "active"),
    "principal.reinstated": (Principal, "suspended"),
    "grant.held": (Grant, "active"),
    "grant.released": (Grant, "held"),
    "budget.renewed": (budgets.Usage, "counting"),
    "channel.staled": (Channel, "proved"),
}


def violation(state: State, header: Header) -> Message | None:
    """Says which rule this event breaks, if any. `state` is the state just before the event."""
    if header.seq == 1:
        return None
    if not _fits_its_subject(state, header):
        return msg("it makes something twice, or changes what has ended or doesn't exist")
    if header.type == "grant.issued" and not _only_narrows(state, header):
        return msg("a delegated grant is wider than its parent")
    if _is_an_action(header):
        if system(state).stopped_at is not None:
            return msg("something was done while everything was stopped")
        if require(state, Principal, header.actor).state != "active":
            return msg("a suspended or removed principal acted")
    if _is_owner_only(header) and not is_owner(state, header.actor):
        return msg("somebody else did what only the owner may")
    if (header.type == "gate.permitted" or _is_a_used_read(header)) and not _is_within_its_grant(state, header):
        return msg("an action was allowed beyond its grant")
    if header.type == LedgerImported.type and not _is_signed_by_the_previous_key(state, header):
        return msg("the earlier key did not sign what was imported")
    task = state.get(Task, header.subject) if header.type.startswith("task.") else None
    return None if task is None else _task_violation(state, header, task)


def _fits_its_subject(state: State, header: Header) -> bool:
    if header.type in _CREATES:
        return state.get(_CREATES[header.type], header.subject) is None
    if header.type == "principal.keyed":
        return header.actor == header.subject and require(state, Principal, header.subject).public_key is None
    if header.type == "rule.adopted":
        return require(state, Memory, header.subject).rule == "proposed"
    if header.type in _REQUIRED_STATE:
        kind, required = _REQUIRED_STATE[header.type]
        return getattr(state.get(kind, header.subject), "state", None) == required
    return True


def _only_narrows(state: State, header: Header) -> bool:
    wanted = GrantIssued.model_validate(header.data)
    if wanted.parent is None:
        return True
    parent = require(state, Grant, wanted.parent)
    return (parent.principal, parent.state) == (header.actor, "active") and parent.contains(wanted)


def _is_an_action(header: Header) -> bool:
    if header.type == "action.moved":
        return header.data["move"] in ("approve", "use", "start")
    return header.type in _ACTIONS or _is_a_used_read(header)


def _is_a_used_read(header: Header) -> bool:
    """A discarded read is exempt from the rules for actions: its grant may have ended while it was running."""
    return header.type == "gate.read" and header.data["outcome"] != "discarded"


def _is_owner_only(header: Header) -> bool:
    data = header.data
    return (
        header.type in _BY_THE_OWNER
        or (header.type == "action.moved" and data["move"] == "approve")
        or (header.type == "grant.issued" and data.get("parent") is None)
        or (header.type == "memory.stored" and data["origin"] == "owner_said")
    )


def _is_within_its_grant(state: State, header: Header) -> bool:
    """ST-4, for a permit or a read. A read names the grant that allowed it when it ended (`gate.finish_read`)."""
    if header.data["grant"] is None:
        return is_owner(state, header.actor)
    grant = require(state, Grant, header.data["grant"])
    is_in_force = (grant.principal, grant.state) == (header.actor, "active") and grant.is_current(header.at)
    amount = header.data.get("amount", 0) if header.type == "gate.permitted" else 0
    return is_in_force and _covers(state, grant, header) and budgets.affords(state, grant, amount)


def _covers(state: State, grant: Grant, header: Header) -> bool:
    action = header.data["action"]
    if header.type == "gate.permitted":
        return grant.covers(action, header.data["resource"])
    if state.get(Task, header.subject):
        # A task's check reads a folder or an address, which the header doesn't name.
        return grant.covers_action(action)
    return grant.covers(action, header.subject)


def _is_signed_by_the_previous_key(state: State, header: Header) -> bool:
    handover = Checkpoint(system(state).ledger, header.seq - 1, header.prev, header.data["signature"])
    return handover.is_signed_by(system(state).public_key)


def _task_violation(state: State, header: Header, task: Task) -> Message | None:
    data = header.data
    if header.type == "task.claimed" and (task.state == "claimed" or data["fence"] != task.fence + 1):
        return msg("a task was claimed twice at once, or under the wrong fence")
    if header.type in _BY_THE_HOLDER and header.actor != task.holder:
        return msg("somebody worked on a task that they did not hold")
    if header.type == "task.restored" and task.state == "done" and task.level != "attested":
        return msg("verified work was un-ticked without a verdict")
    if header.type == "task.judged" and data["move"] in ("pass", "confirm"):
        if header.actor in task.workers:
            return msg("a worker verified their own work")
        if task.checks and not task.checks_passed:
            return msg("a task was passed though its checks were not")
        is_independent = data.get("level") == "independent"
        if is_independent and not verdicts.is_signed_verdict(
            state, header.actor, task, data["verdict"], data.get("signature")
        ):
            return msg("an independent verdict was not signed by its verifier")
    return None
