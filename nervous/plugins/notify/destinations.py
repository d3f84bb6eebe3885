"""Adds a destination. Nothing is stored unless a test notification could be sent to it."""

from contextlib import suppress

from nervous.plugins.notify import health, sending
from nervous.plugins.notify.addresses import Address, default_name
from nervous.plugins.notify.codes import NotifyCode
from nervous.plugins.notify.journal import Destination, journal_of
from nervous.sdk.host import Host, Note
from nervous.sdk.messages import msg
from nervous.sdk.refusal import Code, Refusal

_MAX_DESTINATIONS = 4


def already_added(host: Host, address: Address) -> Destination | None:
    for destination in journal_of(host).destinations:
        with suppress(Refusal):  # its address is not in the vault
            if host.secret(destination.id) == address.secret:
                return destination
    return None


def add(host: Host, address: Address, name: str | None) -> Destination:
    others = journal_of(host).destinations
    if len(others) >= _MAX_DESTINATIONS:
        cause = msg("You already have the limit of {limit} destinations.", limit=_MAX_DESTINATIONS)
        raise Refusal(NotifyCode.TOO_MANY_DESTINATIONS, cause, msg("Remove one first."))
    taken = {each.name.casefold() for each in others}
    name = _checked_name(name, taken) if name else _unused_name(default_name(address), taken)
    destination = Destination(host.new_id("chn"), address.kind, name)
    plan = health.plan(destination, address.secret)
    added = Note("destination_added", destination.id, {"kind": address.kind}, {"name": name})
    if not destination.is_read_back:
        sending.send_test(host, destination, address.secret)
        host.open_unproved_channel(plan, added)
        return destination
    host.open_channel(plan, lambda: health.read_back(host, address.secret), lambda _: [added])
    try:
        sending.send_test(host, destination, address.secret)
    except Refusal:  # the probe's topic works, and the phone's doesn't
        host.forget(destination.id)
        raise
    return destination


def _checked_name(name: str, taken: set[str]) -> str:
    if "://" in name or not name.isprintable():
        raise Refusal(
            Code.BAD_REQUEST, msg("A name is a few plain words, and not the address."), msg("Try one such as My phone.")
        )
    if name.casefold() in taken:
        raise Refusal(Code.NAME_TAKEN, msg("Another destination has that name."), msg("Choose another name."))
    return name


def _unused_name(default: str, taken: set[str]) -> str:
    name = default
    number = 1
    while name.casefold() in taken:
        number += 1
        name = f"{default} {number}"
    return name
