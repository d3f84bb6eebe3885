"""The owner's word on a card, and the permissions that follow from it."""

from nervous.app.features.growth import cards
from nervous.app.features.growth.cards import CardInstance
from nervous.kernel import cascades, enrolment, grants, identity, tasks
from nervous.kernel.durations import DAY_MS
from nervous.kernel.ledger import system
from nervous.kernel.permissions import SHARE_VIEW
from nervous.kernel.state import require
from nervous.store.transaction import Transaction


def switch_on(transaction: Transaction, instance: CardInstance) -> None:
    """For what is built. Unless somebody else has verified it, the owner's approval stands for that."""
    now = transaction.context.now
    identity.check_owner(transaction.state, transaction.context.actor)
    if instance.state == "dormant":
        cards.move(transaction, instance, "woken", since=now, **grant_permissions(transaction, instance))
    elif instance.state == "active" and instance.status.is_in_inbox:
        cards.move(transaction, instance, "kept", decided_at=now)
    else:
        if instance.state in ("rejected", "removed"):
            instance = cards.move(transaction, instance, "reopened")
        if instance.state != "verified":
            instance = cards.move(transaction, instance, "verified")
        cards.move(
            transaction, instance, "started", since=now, code=instance.code, **grant_permissions(transaction, instance)
        )


def undo_ageing(transaction: Transaction, instance: CardInstance) -> None:
    """Put back what a wrong clock took. The owner's approval never ended, so its grants are given in their name."""
    if instance.state != "dormant":
        cards.move(transaction, instance, "kept")
        return
    context = transaction.context
    transaction.context = context._replace(actor=system(transaction.state).owner)
    try:
        changes = grant_permissions(transaction, instance) | {"decided_at": instance.status.decided_at}
    finally:
        transaction.context = context
    cards.move(transaction, instance, "woken", **changes)


def decline(transaction: Transaction, instance: CardInstance) -> None:
    identity.check_owner(transaction.state, transaction.context.actor)
    if instance.state == "dormant":
        cards.move(transaction, instance, "kept")
    elif instance.state == "active" and instance.status.is_in_inbox:
        switch_off(transaction, instance, "slept")
    else:
        switch_off(transaction, instance, "rejected")


def switch_off(transaction: Transaction, instance: CardInstance, how: str, *, tell: bool = False) -> None:
    """Its permissions go, and what it stored stays."""
    state, context, status = transaction.state, transaction.context, instance.status
    cards.move(transaction, instance, how, is_in_inbox=tell)
    _revoke_permissions(transaction, instance)
    if instance.kind == "plugin" and how == "removed":
        for grant in state.where(grants.Grant):
            if grant.actions == (SHARE_VIEW,) and grant.resources[0].startswith(f"{instance.plugin}."):
                transaction.append(grants.withdraw(state, grant.id))
    if status.task and require(state, tasks.Task, status.task).state not in tasks.FINISHED and how != "slept":
        transaction.append(tasks.cancel(state, context, status.task))


def grant_permissions(transaction: Transaction, instance: CardInstance) -> dict[str, object]:
    """It holds exactly its card's permissions, and keeps its identity. Gives what its stage must now record."""
    _revoke_permissions(transaction, instance)
    changes: dict[str, object] = {
        "decided_at": transaction.context.now,
        "allowed": cards.permission_hashes(instance.card.permissions),
        "key": cards.key_of(transaction),
    }
    if instance.kind == "grant":
        changes["grant"] = _issue_grant(transaction, instance)
    elif instance.kind != "option":
        changes["principal"] = _empowered_principal(transaction, instance)
    return changes


def _issue_grant(transaction: Transaction, instance: CardInstance) -> str:
    terms = dict(instance.payload)
    expires_at = transaction.context.now + terms.pop("days") * DAY_MS
    wanted = grants.GrantIssued(expires_at=expires_at, period_ms=DAY_MS, **terms)
    return transaction.create(grants.issue(transaction.state, transaction.context, wanted))


def _empowered_principal(transaction: Transaction, instance: CardInstance) -> str:
    context, card = transaction.context, instance.card
    principal = instance.status.principal or transaction.create(enrolment.enrol(context, "plugin", card.title, []))
    allowances = [((each.action, *each.also), each.resources) for each in card.permissions]
    transaction.append(enrolment.allow(context, principal, allowances))
    return principal


def _revoke_permissions(transaction: Transaction, instance: CardInstance) -> None:
    if instance.status.principal:
        transaction.append(
            cascades.revoke_permissions(transaction.state, instance.status.principal, transaction.context.now)
        )
    if instance.status.grant:
        transaction.append(grants.withdraw(transaction.state, instance.status.grant))
