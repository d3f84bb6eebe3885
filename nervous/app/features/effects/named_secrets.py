"""Secrets that an effect names as {{NAME}}. The daemon fills them in, so whoever asked never holds them."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from nervous.app.core.person import Person
from nervous.app.features.effects import places
from nervous.kernel.codes import Code
from nervous.kernel.messages import msg
from nervous.kernel.refusal import Refusal
from nervous.store.snapshot import Filter, Snapshot

SECRET_STORED = "app.secret.stored"
EVENTS = {
    SECRET_STORED: msg("A secret was put into the vault."),
}

_NAMED = re.compile(r"\{\{([^{}]{1,100})\}\}")


class Named(NamedTuple):
    id: str
    only_for: str | None


def by_name(snapshot: Snapshot) -> dict[str, Named]:
    stored = ((event.subject, snapshot.fields(event.seq)) for event in snapshot.events(Filter(stream="app.secret")))
    return {fields["name"]: Named(id, fields["only_for"]) for id, fields in stored if fields}


def names_in(effect: Mapping[str, Any]) -> list[str]:
    """Only in headers and variables. From a body or an address, a secret could be stored and read back."""
    return list(dict.fromkeys(name for value in _slots(effect).values() for name in _NAMED.findall(value)))


def all_are_meant_for(snapshot: Snapshot, effect: Mapping[str, Any]) -> bool:
    """Whether a grant may do without the owner. A secret that is for one address is refused anywhere else."""
    secrets = [_found(snapshot, name) for name in names_in(effect)]
    for secret in secrets:
        if secret.only_for and not places.holds(secret.only_for, effect.get("url", "")):
            raise Refusal(
                Code.SECRET_NOT_FOR_THIS,
                msg("That secret is only for {only_for}.", only_for=secret.only_for),
                msg("Use it only there."),
            )
    return all(secret.only_for for secret in secrets)


def filled(person: Person, effect: Mapping[str, Any]) -> tuple[dict[str, str], list[str]]:
    """The effect's headers or variables with the secrets in them, and those secrets."""
    values = {}
    with person.ledger.snapshot() as snapshot:
        all_are_meant_for(snapshot, effect)
        for name in names_in(effect):
            id = _found(snapshot, name).id
            values[name] = person.runtime.unseal(id, snapshot.sealed_secret(id) or b"")
    slots = {slot: _NAMED.sub(lambda match: values[match[1]], text) for slot, text in _slots(effect).items()}
    return slots, list(values.values())


def _found(snapshot: Snapshot, name: str) -> Named:
    secret = by_name(snapshot).get(name)
    if secret is None or snapshot.sealed_secret(secret.id) is None:
        raise Refusal(
            Code.NOT_FOUND,
            msg("The vault has no secret called “{name}”.", name=name),
            msg("The owner adds one with `nervous secret set`."),
        )
    return secret


def _slots(effect: Mapping[str, Any]) -> Mapping[str, str]:
    slots: Mapping[str, str] = effect.get("headers") or effect.get("env") or {}
    return slots
