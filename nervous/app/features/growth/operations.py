"""Cards: seeing, deciding and removing them, and delivering a program for one."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated

from pydantic import Field

from nervous.app.core import event_text, forgetting
from nervous.app.core.household import Caller
from nervous.app.core.models import Name, Named
from nervous.app.core.operation_kinds import Change, Command, Procedure, Query, View
from nervous.app.features.growth import building, cards, decisions, programs, usage
from nervous.app.features.growth.cards import Standing
from nervous.app.features.growth.health import fault_of
from nervous.app.features.history import derived
from nervous.app.features.tasks import commands
from nervous.kernel import grants, identity, tasks
from nervous.kernel.permissions import TASK_ADD
from nervous.kernel.refusal import Refusal
from nervous.sdk.manifest import Card
from nervous.sdk.operations import ANYONE, DAILY_VIEW, OWNER, Done, Nothing, Request, WhileStopped
from nervous.store.snapshot import Filter, Snapshot
from nervous.store.transaction import Transaction
from nervous.system.sandbox import not_for_members

_MOST_WAITING = 5


class RemoveCard(Named):
    forget: bool = False


class Deliver(Request):
    files: dict[Annotated[str, Field(max_length=200)], str] = Field(max_length=100, description="Text, by its path.")
    card: Name | None = Field(None, description="Whose task the caller holds. Without one it gets a card of its own.")


@dataclass(frozen=True)
class CardView(Card):
    id: str
    plugin: str
    kind: cards.Kind
    state: cards.CardState
    is_on: bool
    is_suggested: bool
    has_changed: bool
    code: str | None  # a digest, for all code but what comes with nervous
    task: str | None
    since: int | None
    last_used_at: int | None
    fault: str | None
    occurrences: list[event_text.Occurrence]


@dataclass(frozen=True)
class Code:
    digest: str
    files: dict[str, str]


@dataclass(frozen=True)
class Result:
    title: str
    at: int | None
    succeeded: bool | None
    output: str | None


@Query.declare("card.list", DAILY_VIEW, WhileStopped.OWNER_AND_TERMINAL)
def list_cards(view: View, request: Nothing) -> list[CardView]:
    """Each card: where it stands, why it came, what it may do and when it was last used."""
    return [_view(view, standing) for standing in cards.every(view.store, view.caller.household.catalog)]


@Query.declare("card.show", DAILY_VIEW, WhileStopped.OWNER_AND_TERMINAL)
def show_card(view: View, request: Named) -> CardView:
    """One card, by its id or its plugin's name."""
    return _view(view, cards.find(view.store, view.caller.household.catalog, request.id))


@Procedure.declare("card.remove", OWNER, WhileStopped.OWNER_AND_TERMINAL)
def remove_card(caller: Caller, request: RemoveCard) -> Done:
    """Switch a card off, revoke its permissions and end its jobs. With `forget`, erase all that it stored as well."""

    def switch_off(transaction: Transaction) -> tuple[Standing, list[str]]:
        standing = cards.find(transaction, caller.household.catalog, request.id)
        if standing.state not in ("removed", "rejected"):
            decisions.switch_off(transaction, standing, "removed")
        return standing, derived.with_derived(transaction, caller.household.catalog, _stored_by(transaction, standing))

    standing, subjects = caller.person.ledger.write("card.remove", caller.actor, switch_off)
    programs.end(caller.person, standing)
    if request.forget:
        forgetting.forget(caller.person.premises, "card.remove", caller.actor, subjects)
    return Done(standing.id)


@Command.declare("program.deliver", ANYONE)
def deliver(change: Change, request: Deliver) -> Done:
    """Hand a program's files in. Nothing of it runs before it is verified or approved."""
    catalog = change.caller.household.catalog
    if request.card:
        standing = cards.find(change.store, catalog, request.card)
        building.deliver(change, standing, request.files)
        return Done(standing.id)
    grants.check_granted(change.state, change.context, TASK_ADD, commands.DEFAULT_QUEUE)
    waiting = [each for each in cards.every(change.store, catalog) if each.kind == "program" and each.stage.is_in_inbox]
    if len(waiting) >= _MOST_WAITING:
        raise Refusal("too_many_questions", f"{_MOST_WAITING} programs wait for the owner already.", "Let them decide.")
    return Done(building.propose(change, request.files))


@Query.declare("program.code", ANYONE, WhileStopped.OWNER_AND_TERMINAL)
def code(view: View, request: Named) -> Code:
    """The files that were last delivered for a card, for whoever may see its task."""
    standing = cards.find(view.store, view.caller.household.catalog, request.id)
    if standing.stage.task:
        tasks.visible(view.state, view.context, standing.stage.task)
    else:
        grants.check_granted(view.state, view.context, DAILY_VIEW, "program.code")
    if not (found := cards.delivered(view.store, standing)):
        raise Refusal("not_found", "No code is stored for that card.", "See `nervous card show`.")
    return Code(standing.code or "", found["files"])


@Procedure.declare("program.result", DAILY_VIEW, WhileStopped.OWNER_AND_TERMINAL)
def result(caller: Caller, request: Named) -> Result:
    """What a program's last run printed. Opening it counts as use."""
    with caller.person.ledger.snapshot() as snapshot:
        standing = cards.find(snapshot, caller.household.catalog, request.id)
        resources = (resource for each in standing.card.permissions for resource in each.resources)
        if any(resource.startswith(grants.PRIVATE) for resource in resources):
            identity.check_owner(snapshot.state, caller.actor, "That program may read what is private.")
        if (run := programs.latest_run(snapshot, standing)) is None:
            return Result(standing.card.title, None, None, None)
        output = snapshot.fields(run.seq).get("output")
    usage.note(caller, standing.id, opened=True)
    return Result(standing.card.title, run.at, run.data["succeeded"], output)


def approve(change: Change, id_or_name: str) -> str:
    household = change.caller.household
    standing = cards.find(change.store, household.catalog, id_or_name)
    if standing.kind == "plugin" and standing.code and not household.is_administrator(change.caller.person):
        with household.person().ledger.snapshot() as theirs:
            if not cards.of_plugin(theirs, household.catalog.manifests[standing.plugin]).is_on:
                cause = "Only the administrator may have this server run somebody else's code."
                raise not_for_members(cause, "Ask them to switch that plugin on first.")
    if standing.kind == "program" and _is_an_idea(change, standing):
        building.order(change, standing)
        return standing.id
    for older in _replaced_by(change, standing):
        decisions.switch_off(change.store, older, "removed")
        change.store.after_commit.append(partial(programs.end, change.caller.person, older))
    decisions.switch_on(change.store, standing)
    return standing.id


def _is_an_idea(change: Change, standing: Standing) -> bool:
    """Whether approving it orders a building, rather than switching on what is built. Refuses if it is neither."""
    change.caller.person.premises.check_may_start_processes()
    task, source = change.state.get(tasks.Task, standing.stage.task or ""), standing.stage.source
    if task and task.state not in tasks.FINISHED:
        cause = "What was built for this card has not been verified."
        raise Refusal("illegal_move", cause, f"See `nervous task show {task.id}`.", standing.id)
    has_code = bool(cards.delivered(change.store, standing))
    if source and not task and not has_code:
        raise Refusal("not_found", "No code is stored for that card.", "Deliver it again.", standing.id)
    return not has_code or (task is not None and task.state == "cancelled")


def _replaced_by(view: View, standing: Standing) -> list[Standing]:
    """A program takes the place of others of its name."""
    if standing.kind != "program" or not standing.plugin:
        return []
    others = (each for each in cards.every(view.store, view.caller.household.catalog) if each.id != standing.id)
    named = (each for each in others if (each.kind, each.plugin) == ("program", standing.plugin))
    return [each for each in named if each.is_on or each.state == "dormant"]


def reject(change: Change, id_or_name: str) -> str:
    standing = cards.find(change.store, change.caller.household.catalog, id_or_name)
    decisions.decline(change.store, standing)
    return standing.id


def _stored_by(snapshot: Snapshot, standing: Standing) -> list[str]:
    if standing.kind == "plugin":
        events = snapshot.events(Filter(stream=f"plugin.{standing.plugin}"))
        return list(dict.fromkeys(event.subject for event in events if snapshot.has_content(event.seq)))
    return [standing.id] if standing.kind == "program" else []


def _view(view: View, standing: Standing) -> CardView:
    stage = standing.stage
    replaced = (f"It takes the place of “{each.card.title}”." for each in _replaced_by(view, standing))
    return CardView(
        **vars(replace(standing.card, cost=" ".join([standing.card.cost, *replaced]))),
        id=standing.id,
        plugin=standing.plugin,
        kind=standing.kind,
        state=standing.state,
        is_on=standing.is_on,
        is_suggested=standing.is_suggested,
        has_changed=standing.has_changed,
        code=standing.code,
        task=stage.task,
        since=stage.since or None,
        last_used_at=usage.last_use(view.store, standing),
        fault=fault_of(view.caller.household, view.caller.person, view.store, standing) if standing.is_on else None,
        occurrences=[event_text.occurrence(view, seq) for seq in stage.occurrences],
    )
