"""What no history may hold, however well it is signed. These are the clauses ST of contracts/state.md."""

from nervous.kernel import budgets, verdicts
from nervous.kernel.actions import Action
from nervous.kernel.channels import Channel
from nervous.kernel.dependencies import Dependency
from nervous.kernel.grants import Grant, GrantIssued
from nervous.kernel.header import Header
from nervous.kernel.identity import Principal
from nervous.kernel.ledger import Checkpoint, LedgerImported, system
from nervous.kernel.memory import Memory
from nervous.kernel.state import Record, State, require
from nervous.kernel.tasks import Task

_BY_THE_HOLDER = {"task.renewed", "task.checkpointed", "task.submitted"}
_ACTIONS = {"gate.permitted", "action.requested", "task.claimed", *_BY_THE_HOLDER}
_BY_THE_OWNER = {"system.resumed", "rule.adopted", "principal.reinstated", "grant.released", "task.reopened"}
_MAKES: dict[str, type[Record]] = {
    "principal.enrolled": Principal,
    "grant.issued": Grant,
    "memory.stored": Memory,
    "task.added": Task,
    "dependency.added": Dependency,
    "action.requested": Action,
    "channel.opened": Channel,
}
_COMES_FROM: dict[str, tuple[type[Record], tuple[str, ...]]] = {
    "principal.suspended": (Principal, ("active",)),
    "principal.reinstated": (Principal, ("suspended",)),
    "grant.held": (Grant, ("active",)),
    "grant.released": (Grant, ("held",)),
    "budget.renewed": (budgets.Usage, ("counting",)),
    "channel.staled": (Channel, ("proved",)),
}


def violation(state: State, header: Header) -> str | None:
    """What is wrong with this event, in the state before it."""
    if header.seq == 1:
        return None
    if not _fits_its_subject(state, header):
        return "it makes something twice, or changes what has ended or doesn't exist"
    if header.type == "grant.issued" and not _only_narrows(state, header):
        return "a delegated grant is wider than its parent"
    if _is_an_action(header):
        if system(state).stopped_at is not None:
            return "something was done while everything was stopped"
        if require(state, Principal, header.actor).state != "active":
            return "a suspended or removed principal acted"
    if _is_the_owners(header) and header.actor != system(state).owner:
        return "somebody else did what only the owner may"
    if header.type == "gate.permitted" and not _is_granted(state, header):
        return "an action was allowed beyond its grant"
    if header.type == LedgerImported.type:
        handed_over = Checkpoint(system(state).ledger, header.seq - 1, header.prev, header.data["signature"])
        return (
            None
            if handed_over.is_signed_by(system(state).public_key)
            else "the earlier key did not sign what was imported"
        )
    task = state.get(Task, header.subject) if header.type.startswith("task.") else None
    return None if task is None else _task_violation(state, header, task)


def _fits_its_subject(state: State, header: Header) -> bool:
    if header.type in _MAKES:
        return state.get(_MAKES[header.type], header.subject) is None
    if header.type == "principal.keyed":
        return header.actor == header.subject and require(state, Principal, header.subject).public_key is None
    if header.type == "rule.adopted":
        return require(state, Memory, header.subject).rule == "proposed"
    if header.type in _COMES_FROM:
        kind, states = _COMES_FROM[header.type]
        return getattr(state.get(kind, header.subject), "state", None) in states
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
    return header.type in _ACTIONS or (header.type == "gate.read" and header.data["outcome"] != "discarded")


def _is_the_owners(header: Header) -> bool:
    data = header.data
    return (
        header.type in _BY_THE_OWNER
        or (header.type == "action.moved" and data["move"] == "approve")
        or (header.type == "grant.issued" and data.get("parent") is None)
        or (header.type == "memory.stored" and data["origin"] == "owner_said")
    )


def _is_granted(state: State, header: Header) -> bool:
    data = header.data
    if data["grant"] is None:
        return header.actor == system(state).owner
    grant = require(state, Grant, data["grant"])
    is_in_force = (grant.principal, grant.state) == (header.actor, "active") and grant.is_current(header.at)
    return (
        is_in_force
        and grant.covers(data["action"], data["resource"])
        and budgets.affords(state, grant, data.get("amount", 0))
    )


def _task_violation(state: State, header: Header, task: Task) -> str | None:
    data = header.data
    if header.type == "task.claimed" and (task.state == "claimed" or data["fence"] != task.fence + 1):
        return "a task was claimed twice at once, or under the wrong fence"
    if header.type in _BY_THE_HOLDER and header.actor != task.holder:
        return "somebody worked on a task that they did not hold"
    if header.type == "task.judged" and data["move"] in ("pass", "confirm"):
        if header.actor in task.workers:
            return "a worker verified their own work"
        if task.checks and not task.checks_passed:
            return "a task was passed though its checks were not"
        is_independent = data.get("level") == "independent"
        if is_independent and not verdicts.is_signed_verdict(
            state, header.actor, task, data["verdict"], data.get("signature")
        ):
            return "an independent verdict was not signed by its verifier"
    return None
