"""Everything that waits for the owner, and their answers. Silence answers nothing."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from nervous.app.core.models import Identified, Named, Text
from nervous.app.core.operation_kinds import Command, CommandContext, Query, QueryContext
from nervous.app.features.assistants import tools
from nervous.app.features.assistants.principals import grant_view
from nervous.app.features.effects import failures
from nervous.app.features.gate import operations as gate
from nervous.app.features.gate.operations import ActionView, action_view
from nervous.app.features.growth import cards
from nervous.app.features.growth import operations as growth
from nervous.app.features.memory import MemoryView, memory_view
from nervous.app.features.tasks.views import TaskSummary, may_see, summary
from nervous.kernel import actions, cascades, dependencies, grants, memory, privacy, suspension, tasks
from nervous.kernel.actions import Action
from nervous.kernel.codes import Code
from nervous.kernel.dependencies import Dependency
from nervous.kernel.identity import Principal
from nervous.kernel.memory import Memory
from nervous.kernel.messages import msg
from nervous.kernel.refusal import Refusal
from nervous.kernel.state import require
from nervous.kernel.tasks import Task
from nervous.sdk.operations import DAILY_VIEW, OWNER, SHARE_VIEW, Done, Nothing, WhileStopped
from nervous.sdk.text import FORGOTTEN
from nervous.store import task_queries
from nervous.store.snapshot import Snapshot

Kind = Literal[
    "question",
    "unknown",
    "failed",
    "review",
    "blocked",
    "rule",
    "dependency",
    "stranded",
    "held",
    "suspended",
    "card",
    "unused",
    "dormant",
    "more",
]

_ITEMS_OF_A_KIND = 200


class Approve(Named):
    valid_seconds: float = Field(3_600, ge=0.1, le=3_600, description="How long a question's approval can be used.")
    note: Text = ""


class Reject(Named):
    note: Text = ""


class Revise(Identified):
    note: Text = Field(min_length=1, description="What should be different.")


@dataclass(frozen=True)
class Item:
    id: str
    kind: Kind
    title: str
    note: str | None = None
    request: ActionView | None = None
    rule: MemoryView | None = None
    task: TaskSummary | None = None


@Query.declare("inbox.list", DAILY_VIEW, WhileStopped.OWNER_AND_TERMINAL)
def list_items(view: QueryContext, request: Nothing) -> list[Item]:
    """What waits for the owner's decision."""
    shown: dict[Kind, list[Item]] = {}
    left_out = 0
    instances = cards.every(view.store, view.caller.household.plugins)
    for kind, id in waiting(view.store):
        if len(shown.setdefault(kind, [])) == _ITEMS_OF_A_KIND:
            left_out += 1
        elif item := _item(view, kind, id, instances):
            shown[kind].append(item)
    shown["card"] = [_card_item(each) for each in instances if each.status.is_in_inbox]
    shown["more"] = [Item("", "more", f"{left_out:,} more will appear as you answer these")] if left_out else []
    return [item for items in shown.values() for item in items]


@Command.declare("inbox.approve", OWNER)
def approve(change: CommandContext, request: Approve) -> Done:
    """Say yes: allow a request, adopt a rule, reopen a task, confirm a dependency, reinstate, or switch a card on."""
    state, context, id = change.state, change.context, request.id
    match id[:4]:
        case "act_":
            change.store.append(actions.approve(state, context, id, round(request.valid_seconds * 1000), request.note))
            tools.enable_if_asked(change, require(state, Action, id))
            gate.follow_up(change, id)
        case "mem_":
            change.store.append(memory.adopt_rule(state, context, id))
        case "tsk_":
            _check_not_for_review(change, id)
            change.store.append(tasks.reopen(state, context, id, request.note))
        case "dep_":
            change.store.append(dependencies.change(state, context, id, "confirm"))
        case "gra_":
            change.store.append(grants.release(state, context, id))
        case "pri_":
            change.store.append(suspension.reinstate(state, context, id))
        case _:
            id = growth.approve(change, id)
    return Done(id)


@Command.declare("inbox.reject", OWNER, WhileStopped.OWNER_AND_TERMINAL)
def reject(change: CommandContext, request: Reject) -> Done:
    """Say no: refuse a request or rule, cancel a task, drop a dependency, remove an assistant, or turn a card down."""
    state, context, id = change.state, change.context, request.id
    match id[:4]:
        case "act_":
            change.store.append(actions.answer(state, context, id, "reject", request.note))
            gate.follow_up(change, id)
        case "mem_":
            change.store.append(memory.revoke(state, context, id))
        case "tsk_":
            _check_not_for_review(change, id)
            change.store.append(tasks.cancel(state, context, id))
        case "dep_":
            change.store.append(dependencies.change(state, context, id, "withdraw"))
        case "gra_":
            change.store.append(grants.revoke(state, context, id))
        case "pri_":
            change.store.append(cascades.remove_principal(state, context, id))
        case _:
            id = growth.reject(change, id)
    return Done(id)


@Command.declare("inbox.revise", OWNER)
def revise(change: CommandContext, request: Revise) -> Done:
    """Refuse a request as it stands, and say what should be different. A changed one is a new question."""
    change.store.append(actions.answer(change.state, change.context, request.id, "revise", request.note))
    gate.follow_up(change, request.id)
    return Done(request.id)


def waiting(snapshot: Snapshot) -> Iterator[tuple[Kind, str]]:
    state = snapshot.state
    yield from (("unknown", each.id) for each in state.each(Action, state="unknown"))
    yield from (("failed", id) for id in failures.undismissed(snapshot))
    yield from (("question", each.id) for each in state.each(Action, state="asked"))
    yield from (("suspended", each.id) for each in state.each(Principal, state="suspended"))
    yield from (("held", each.id) for each in state.each(grants.Grant, state="held"))
    yield from (("review", each.id) for each in state.each(Task, state="submitted", checks_due=None))
    yield from (("blocked", each.id) for each in state.each(Task, state="blocked"))
    yield from (("rule", each.id) for each in state.each(Memory, rule="proposed", state="active"))
    for dependency in state.each(Dependency, state="unconfirmed"):
        if require(state, Task, dependency.task).state not in tasks.FINISHED:
            yield "dependency", dependency.id
    yield from (("stranded", each.id) for each in task_queries.stranded(state))


def _card_item(instance: cards.CardInstance) -> Item:
    id, card = instance.id, instance.card
    if instance.state == "dormant":
        return Item(
            id, "dormant", f"Wake “{card.title}”?", "You haven't used it lately, so it went dormant. Its data is kept."
        )
    if instance.state == "active":
        return Item(id, "unused", f"Keep “{card.title}”?", "You haven't opened it lately. It goes on until you answer.")
    if instance.has_changed:
        return Item(id, "card", f"Approve “{card.title}” again?", "Its code, its permissions or its machine changed.")
    title = f"Switch on “{card.title}”?" if instance.kind in ("plugin", "option") else f"{card.title}?"
    return Item(id, "card", title, card.solves)


def _item(view: QueryContext, kind: Kind, id: str, instances: list[cards.CardInstance]) -> Item | None:
    """None if the caller may not see it."""
    if kind in ("question", "unknown", "failed"):
        action = require(view.state, Action, id)
        task, request = view.state.get(Task, action.checks_task or action.task or ""), action_view(view, action)
        title = f"A request from {request.who}" if request.is_redacted else request.summary or FORGOTTEN
        item = Item(id, kind, title, request.result, request=request)
        return item if task is None or may_see(view, task) else None
    if kind == "suspended":
        return Item(id, kind, f"{view.store.who(id)} kept trying what it may not do, and was suspended")
    if kind == "held":
        title = _held_title(view, require(view.state, grants.Grant, id), instances)
        return Item(id, kind, title, "It was allowed when the export was made. You may have taken it back since.")
    if kind == "rule":
        found = require(view.state, Memory, id)
        rule = memory_view(view, found)
        return Item(id, kind, rule.text or "", rule=rule) if memory.may_read(view.state, view.context, found) else None
    dependency = view.state.get(Dependency, id)
    about = [require(view.state, Task, each) for each in ([dependency.task, dependency.needs] if dependency else [id])]
    if not all(may_see(view, task) for task in about):
        return None
    titles = [view.store.name_of(task.id) or FORGOTTEN for task in about]
    if kind == "stranded":
        return Item(id, kind, "“{}” waits for “{}”, which was cancelled".format(*titles))
    if dependency:
        return Item(
            id, kind, "Must “{}” wait for “{}”?".format(*titles), view.store.fields(dependency.seq).get("source")
        )
    said = view.store.latest_fields(id) if privacy.may_read_task(view.state, view.context, about[0]) else {}
    return Item(id, kind, titles[0], said.get("note") or said.get("result"), task=summary(view, about[0]))


def _held_title(view: QueryContext, held: grants.Grant, instances: list[cards.CardInstance]) -> str:
    """In the words with which it was given, where there are any."""
    grant = grant_view(view, held)
    if held.actions == (SHARE_VIEW,):
        return f"May {grant.holder} still see what you shared?"
    for instance in instances:
        if instance.status.principal == held.principal and instance.code is None:
            for permission in instance.card.permissions:
                if permission.action in held.actions:
                    return f"May {grant.holder} still do this? {permission.says}"
    return f"May {grant.holder} still do “{', '.join(grant.actions)}” on “{', '.join(grant.resources)}”?"


def _check_not_for_review(change: CommandContext, id: str) -> None:
    if tasks.visible(change.state, change.context, id).state == "submitted":
        cause = msg("Work that was handed in needs a verdict, not a yes or no.")
        raise Refusal(Code.ILLEGAL_MOVE, cause, msg("Use `nervous task verify {id}`, or the task's page.", id=id), id)
