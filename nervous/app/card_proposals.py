"""From friction that has gathered to one card. Nothing here gives a permission."""

from collections import Counter
from dataclasses import replace

from nervous.app.core.household import Household
from nervous.app.core.person import Person
from nervous.app.features.effects import places
from nervous.app.features.growth import cards
from nervous.app.features.growth.building import PROGRAM, REMOVAL
from nervous.app.features.growth.cards import CardInstance, CardStatus
from nervous.app.features.growth.friction import PILED_UP, Friction, FrictionTracker, words_in
from nervous.kernel import grants, permissions
from nervous.kernel.actions import Action
from nervous.kernel.durations import DAY_MS, WEEK_MS
from nervous.kernel.events import KERNEL, Draft
from nervous.kernel.identity import known_principal
from nervous.kernel.state import require
from nervous.kernel.tasks import Task
from nervous.sdk.manifest import Card, Permission
from nervous.store.snapshot import Filter, Snapshot
from nervous.store.transaction import Transaction

_GRANT_DAYS = 90
# Each of these is a decision about one exact thing, which no standing grant can take over.
_NEVER_STANDING = (permissions.EFFECT_COMMAND, permissions.TOOL_ENABLE, permissions.TOOL_MATCH, permissions.ASK_OWNER)
_OPEN_TASKS = "SELECT count(*) FROM (SELECT 1 FROM {} WHERE state = 'open' AND queue IN ('main', 'private') LIMIT ?)"


def propose_if_due(household: Household, person: Person) -> None:
    settings, now = household.settings.growth, person.ledger.clock()
    _note_a_pile(household, person)
    with person.ledger.snapshot() as snapshot:
        frictions = person.state(FrictionTracker).frictions(snapshot)
        for friction in frictions:
            recent = friction.since(now - settings.within_days * DAY_MS)
            if len(recent) >= settings.times and (instance := _card_for(household, person, snapshot, friction)):
                break
        else:
            return
        drafts = [each for each in snapshot.events(Filter(stream=cards.STREAM)) if each.actor == KERNEL]
        lately = [each for each in drafts if each.type.endswith((".drafted", ".offered")) and now - each.at < WEEK_MS]
    if len(lately) < settings.cards_a_week:
        occurrences = tuple(each.seq for each in recent)
        person.ledger.write(cards.STREAM, KERNEL, lambda t: _put(household, t, instance, occurrences))


def _put(household: Household, transaction: Transaction, instance: CardInstance, occurrences: tuple[int, ...]) -> None:
    if instance.kind != "plugin":
        cards.draft(transaction, replace(instance, status=replace(instance.status, occurrences=occurrences)))
    elif (now := cards.find(transaction, household.plugins, instance.id)).status == CardStatus():
        cards.move(transaction, now, "offered", is_in_inbox=True, occurrences=occurrences)


def _card_for(household: Household, person: Person, snapshot: Snapshot, friction: Friction) -> CardInstance | None:
    """None if there is nothing to offer, or if the owner has had this decision before."""
    known, id = cards.every(snapshot, household.plugins), cards.card_id(" ".join([friction.kind, *friction.about]))
    cited = {seq for each in known for seq in each.status.occurrences}
    if any(each.id == id for each in known) or any(each.seq in cited for each in friction.occurrences):
        return None
    if friction.kind == "approval":
        return _grant_for_approvals(snapshot, id, friction)
    if friction.kind == "denial":
        return _grant_for_denials(household, person, snapshot, id, friction)
    fitting = _plugins_that_relieve(household, snapshot, friction)
    if off := [each for each in known if each.kind == "plugin" and each.plugin in fitting and not each.is_on]:
        return next((each for each in off if each.status == CardStatus()), None)
    if friction.kind == "tasks_piling_up" or person.runtime.is_member:  # the server runs no program for a member
        return None
    return CardInstance(id, "program", "", PROGRAM, CardStatus("proposed"))


def _plugins_that_relieve(household: Household, snapshot: Snapshot, friction: Friction) -> list[str]:
    notes = [snapshot.fields(each.seq) for each in friction.occurrences] if friction.kind == "need" else []
    said = [words_in(f"{note['text']} {note['about'] or ''}") for note in notes]

    def is_meant(keywords: tuple[str, ...]) -> bool:
        wanted = words_in(" ".join(keywords))
        return 2 * sum(bool(wanted & words) for words in said) > len(said)

    manifests = household.plugins.manifests.values()
    return [each.name for each in manifests if friction.kind in each.relieves or is_meant(each.keywords)]


def _grant_for_approvals(snapshot: Snapshot, id: str, friction: Friction) -> CardInstance | None:
    principal, action, resource = friction.about
    if action in _NEVER_STANDING or resource == places.ANYWHERE:
        return None
    approvals = (snapshot.event(each.seq) for each in friction.occurrences)
    counts, amounts = Counter[int](), Counter[int]()
    for approval in approvals:
        counts[approval.at // DAY_MS] += 1
        amounts[approval.at // DAY_MS] += require(snapshot.state, Action, approval.subject).amount
    budget = {"max_count": max(counts.values()), "max_amount": max(amounts.values())}
    return _grant(snapshot, id, (principal, action, resource), "You have approved this again and again.", budget)


def _grant_for_denials(
    household: Household, person: Person, snapshot: Snapshot, id: str, friction: Friction
) -> CardInstance | None:
    """Only for looking at something. Whatever else is refused, an assistant can put to the owner itself."""
    principal, name = friction.about
    operation, manifest = household.operations.get(name), household.plugins.manifests.get(name.partition(".")[0])
    if operation is None and manifest and cards.of_plugin(snapshot, manifest).is_on:
        operation = next((each for each in household.plugins.load(manifest.name).operations if each.name == name), None)
    if operation is None or operation.authority.needs != permissions.DAILY_VIEW:
        return None
    if grants.is_granted(snapshot.state, person.ledger.context(principal), permissions.DAILY_VIEW, name):
        return None
    why = f"It was refused again and again. What it wants to see: {operation.summary}"
    return _grant(snapshot, id, (principal, permissions.DAILY_VIEW, name), why, {})


def _grant(
    snapshot: Snapshot, id: str, what: tuple[str, str, str], why: str, budget: dict[str, int]
) -> CardInstance | None:
    principal, action, resource = what
    # The asker chose these words, and in a grant a star would be a pattern.
    if "*" in action + resource or not known_principal(snapshot.state, principal).holds_a_token:
        return None
    who = snapshot.who(principal)
    limits = [f"for {_GRANT_DAYS} days"]
    if budget:
        limits.append(f"at most {budget['max_count']} a day")
    if budget.get("max_amount"):
        limits.append(f"up to {budget['max_amount']} a day in the smallest unit of money")
    if action == permissions.DAILY_VIEW:
        title = f"Let {who} see the {resource.replace('.', ' ')} without asking"
    else:
        title = f"Let {who} do “{action}” on “{resource}” without asking"
    says = f"Do so each time, whatever the details: {', '.join(limits)}."
    card = Card(
        title=title,
        solves=why,
        permissions=(Permission(action, says, resources=(resource,)),),
        cannot="Do anything else with this permission. It can lend it to a helper, within the same limits.",
        checks=("Each use is listed under Activity.", "Beyond the limits, it is refused or you are asked."),
        removal=REMOVAL,
        cost="You no longer see each one before it happens.",
    )
    terms = {"principal": principal, "actions": (action,), "resources": (resource,), "days": _GRANT_DAYS}
    return CardInstance(id, "grant", "", card, payload=terms | budget)


def _note_a_pile(household: Household, person: Person) -> None:
    """Once a day, and only while there is a plugin to offer for it."""
    pile, now = household.settings.growth.task_pile, person.ledger.clock()
    helping = (each for each in household.plugins.manifests.values() if "tasks_piling_up" in each.relieves)
    with person.ledger.snapshot() as snapshot:
        if all(cards.of_plugin(snapshot, each).status != CardStatus() for each in helping):
            return
        (count,) = snapshot.connection.execute(_OPEN_TASKS.format(Task.table), (pile,)).fetchone()
        latest = snapshot.latest(person.id, "app.friction")
    if count >= pile and not (latest and abs(now - latest.at) < DAY_MS):
        person.ledger.append(PILED_UP, KERNEL, [Draft(PILED_UP, person.id, {})])
