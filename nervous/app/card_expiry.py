"""What time does to a card: a trial ends, and what nobody uses goes dormant."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from nervous.app.core.household import Household
from nervous.app.core.person import Person
from nervous.app.features.growth import building, cards, decisions, programs, usage
from nervous.app.features.growth.cards import Standing
from nervous.app.features.growth.health import fault_of
from nervous.app.plugin_host.host import host_for
from nervous.app.plugin_host.notices import NOTICE_VIEW
from nervous.kernel.channels import CLOCK_TOLERANCE_MS
from nervous.kernel.durations import DAY_MS
from nervous.kernel.events import KERNEL
from nervous.kernel.grants import Grant
from nervous.kernel.refusal import Refusal
from nervous.kernel.state import existing
from nervous.sdk.plugin import no_notices
from nervous.store.snapshot import Snapshot
from nervous.store.transaction import Transaction

_ANSWER_SECONDS = 10
_FOUND_UNUSED = (f"{cards.STREAM}.slept", f"{cards.STREAM}.asked")

Step = Callable[[Transaction, Standing], object]


def age(household: Household, person: Person) -> None:
    with person.ledger.snapshot() as snapshot:
        standings = cards.every(snapshot, household.catalog)
    for standing in standings:
        if step := _step_due(household, person, standing, standings):
            person.ledger.write(cards.STREAM, KERNEL, partial(_take, household, standing, step))
        elif standing.kind == "program" and standing.is_on:
            programs.start_if_due(household, person, standing)


def _take(household: Household, standing: Standing, step: Step, transaction: Transaction) -> None:
    if cards.find(transaction, household.catalog, standing.id) == standing:  # else the owner was quicker
        step(transaction, standing)


def _step_due(household: Household, person: Person, standing: Standing, everything: list[Standing]) -> Step | None:
    settings, now, stage = household.settings.growth, person.ledger.clock(), standing.stage
    with person.ledger.snapshot() as snapshot:
        if building.is_verified(snapshot, standing):
            return building.begin_trial
        if _aged_in_the_future(snapshot, standing, now):
            return decisions.undo_ageing
        if not standing.is_on:
            return None
        if standing.kind == "grant" and existing(snapshot.state, Grant, stage.grant or "").has_ended:
            return partial(decisions.switch_off, how="removed")
        is_trial_over = standing.state == "on_trial" and now - stage.since >= settings.trial_days * DAY_MS
        if is_trial_over and _has_worked(household, person, snapshot, standing):
            return partial(cards.move, how="passed")
        idle_from = now - settings.dormant_after_days * DAY_MS
        # An option is part of its plugin, and sleeps with it.
        if standing.kind == "option" or stage.is_in_inbox or max(stage.decided_at, stage.since) > idle_from:
            return None
        if (usage.last_use(snapshot, standing) or 0) > idle_from:
            return None
    if _is_relied_on(household, person, standing, everything):
        return partial(cards.move, how="asked", is_in_inbox=True) if standing.state == "active" else None
    return partial(decisions.switch_off, how="slept", tell=True)


def _aged_in_the_future(snapshot: Snapshot, standing: Standing, now: int) -> bool:
    """Whether it was found unused only by a clock that was ahead, and has come back since."""
    latest = snapshot.latest(standing.id, cards.STREAM)
    if latest is None or latest.actor != KERNEL or latest.type not in _FOUND_UNUSED:
        return False
    # An assistant's grant never comes back by a clock, and nor does what was approved on another machine.
    is_approved_here = standing.stage.key == cards.key_of(snapshot) and not standing.has_changed
    if latest.at <= now + CLOCK_TOLERANCE_MS or standing.kind == "grant" or not is_approved_here:
        return False
    # A clock that says it is before the card's last use is the wrong one.
    return now >= max(standing.stage.decided_at, usage.last_use(snapshot, standing) or 0)


def _has_worked(household: Household, person: Person, snapshot: Snapshot, standing: Standing) -> bool:
    if standing.kind == "program" and programs.latest_run(snapshot, standing) is None:
        return False
    return fault_of(household, person, snapshot, standing) is None


def _is_relied_on(household: Household, person: Person, standing: Standing, everything: list[Standing]) -> bool:
    if standing.kind == "program":
        with person.ledger.snapshot() as snapshot:
            return programs.has_effects(snapshot, standing)
    if standing.kind != "plugin":
        return False
    carriers = [each for each in everything if each.is_on and each.kind == "plugin" and _carries_news(each)]
    is_news_carried = any(_says_it_is_relied_on(household, person, each) for each in carriers)
    has_news = household.catalog.load(standing.plugin).notices is not no_notices
    return (has_news and is_news_carried) or _says_it_is_relied_on(household, person, standing)


def _carries_news(standing: Standing) -> bool:
    return any(NOTICE_VIEW in (each.action, *each.also) for each in standing.card.permissions)


def _says_it_is_relied_on(household: Household, person: Person, standing: Standing) -> bool:
    host = host_for(household, person, household.catalog.manifests[standing.plugin])
    asking = partial(household.catalog.load(standing.plugin).is_relied_on, host)
    with suppress(Refusal, TimeoutError):
        return person.wards[standing.plugin].ask("is_relied_on", asking, _ANSWER_SECONDS)
    return True
