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

_PLACEHOLDER = re.compile(r"\{\{([^{}]{1,100})\}\}")


class NamedSecret(NamedTuple):
    id: str
    only_for: str | None


def by_name(snapshot: Snapshot) -> dict[str, NamedSecret]:
    stored = ((event.subject, snapshot.fields(event.seq)) for event in snapshot.events(Filter(stream="app.secret")))
    return {fields["name"]: NamedSecret(id, fields["only_for"]) for id, fields in stored if fields}


def names_in(effect: Mapping[str, Any]) -> list[str]:
    """Only headers and variables can name a secret. One in a body or an address could be stored and read back."""
    values = _headers_or_variables(effect).values()
    return list(dict.fromkeys(name for value in values for name in _PLACEHOLDER.findall(value)))


def check_usable(snapshot: Snapshot, effect: Mapping[str, Any]) -> list[NamedSecret]:
    """Returns the secrets that the effect names. Refuses one that is missing, or is only for another address."""
    secrets = [_get_or_refuse(snapshot, name) for name in names_in(effect)]
    for secret in secrets:
        if secret.only_for and not places.contains(secret.only_for, effect.get("url", "")):
            raise Refusal(
                Code.SECRET_NOT_FOR_THIS,
                msg("That secret is only for {address}.", address=secret.only_for),
                msg("Use it only there."),
            )
    return secrets


def filled(person: Person, effect: Mapping[str, Any]) -> tuple[dict[str, str], list[str]]:
    """Returns the effect's headers or variables with the secrets filled in, and the values of those secrets."""
    values = {}
    with person.ledger.snapshot() as snapshot:
        check_usable(snapshot, effect)
        for name in names_in(effect):
            id = _get_or_refuse(snapshot, name).id
            values[name] = person.runtime.unseal(id, snapshot.sealed_secret(id) or b"")
    completed = {
        key: _PLACEHOLDER.sub(lambda match: values[match[1]], text)
        for key, text in _headers_or_variables(effect).items()
    }
    return completed, list(values.values())


def _get_or_refuse(snapshot: Snapshot, name: str) -> NamedSecret:
    secret = by_name(snapshot).get(name)
    if secret is None or snapshot.sealed_secret(secret.id) is None:
        raise Refusal(
            Code.NOT_FOUND,
            msg("The vault has no secret called “{name}”.", name=name),
            msg("The owner adds one with `nervous secret set`."),
        )
    return secret


def _headers_or_variables(effect: Mapping[str, Any]) -> Mapping[str, str]:
    found: Mapping[str, str] = effect.get("headers") or effect.get("env") or {}
    return found
