"""The owner's word on a card, and the permissions that follow from it."""

from nervous.app.features.growth import cards
from nervous.app.features.growth.cards import Standing
from nervous.kernel import cascades, enrolment, grants, identity, tasks
from nervous.kernel.durations import DAY_MS
from nervous.kernel.ledger import system
from nervous.kernel.permissions import SHARE_VIEW
from nervous.kernel.state import existing
from nervous.store.transaction import Transaction


def switch_on(transaction: Transaction, standing: Standing) -> None:
    """For what is built. Unless somebody else has verified it, the owner's approval stands for that."""
    now = transaction.context.now
    identity.check_owner(transaction.state, transaction.context.actor)
    if standing.state == "dormant":
        cards.move(transaction, standing, "woken", since=now, **arm(transaction, standing))
    elif standing.state == "active" and standing.stage.is_in_inbox:
        cards.move(transaction, standing, "kept", decided_at=now)
    else:
        if standing.state in ("rejected", "removed"):
            standing = cards.move(transaction, standing, "reopened")
        if standing.state != "verified":
            standing = cards.move(transaction, standing, "verified")
        cards.move(transaction, standing, "started", since=now, code=standing.code, **arm(transaction, standing))


def undo_ageing(transaction: Transaction, standing: Standing) -> None:
    """Put back what a wrong clock took. The owner's approval never ended, so its grants are given in their name."""
    if standing.state != "dormant":
        cards.move(transaction, standing, "kept")
        return
    context = transaction.context
    transaction.context = context._replace(actor=system(transaction.state).owner)
    try:
        changes = arm(transaction, standing) | {"decided_at": standing.stage.decided_at}
    finally:
        transaction.context = context
    cards.move(transaction, standing, "woken", **changes)


def decline(transaction: Transaction, standing: Standing) -> None:
    identity.check_owner(transaction.state, transaction.context.actor)
    if standing.state == "dormant":
        cards.move(transaction, standing, "kept")
    elif standing.state == "active" and standing.stage.is_in_inbox:
        switch_off(transaction, standing, "slept")
    else:
        switch_off(transaction, standing, "rejected")


def switch_off(transaction: Transaction, standing: Standing, how: str, *, tell: bool = False) -> None:
    """Its permissions go, and what it stored stays."""
    state, context, stage = transaction.state, transaction.context, standing.stage
    cards.move(transaction, standing, how, is_in_inbox=tell)
    _disarm(transaction, standing)
    if standing.kind == "plugin" and how == "removed":
        for grant in state.where(grants.Grant):
            if grant.actions == (SHARE_VIEW,) and grant.resources[0].startswith(f"{standing.plugin}."):
                transaction.append(grants.withdraw(state, grant.id))
    if stage.task and existing(state, tasks.Task, stage.task).state not in tasks.FINISHED and how != "slept":
        transaction.append(tasks.cancel(state, context, stage.task))


def arm(transaction: Transaction, standing: Standing) -> dict[str, object]:
    """It holds exactly its card's permissions, and keeps its identity. Gives what its stage must now record."""
    _disarm(transaction, standing)
    changes: dict[str, object] = {
        "decided_at": transaction.context.now,
        "allowed": cards.marks_of(standing.card.permissions),
        "key": cards.key_of(transaction),
    }
    if standing.kind == "grant":
        changes["grant"] = _issue_grant(transaction, standing)
    elif standing.kind != "option":
        changes["principal"] = _empowered_principal(transaction, standing)
    return changes


def _issue_grant(transaction: Transaction, standing: Standing) -> str:
    terms = dict(standing.payload)
    expires_at = transaction.context.now + terms.pop("days") * DAY_MS
    wanted = grants.GrantIssued(expires_at=expires_at, period_ms=DAY_MS, **terms)
    return transaction.create(grants.issue(transaction.state, transaction.context, wanted))


def _empowered_principal(transaction: Transaction, standing: Standing) -> str:
    context, card = transaction.context, standing.card
    principal = standing.stage.principal or transaction.create(enrolment.enrol(context, "plugin", card.title, []))
    allowances = [((each.action, *each.also), each.resources) for each in card.permissions]
    transaction.append(enrolment.allow(context, principal, allowances))
    return principal


def _disarm(transaction: Transaction, standing: Standing) -> None:
    if standing.stage.principal:
        transaction.append(cascades.disarm(transaction.state, standing.stage.principal, transaction.context.now))
    if standing.stage.grant:
        transaction.append(grants.withdraw(transaction.state, standing.stage.grant))
