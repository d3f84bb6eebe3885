"""A place is a folder, or the beginning of an address, that a grant can name.

A grant is in a header, which can hold no path. So it names the place's id, and the path is content.
"""

import os
from pathlib import Path
from urllib.parse import unquote, urlsplit

from nervous.kernel import gate
from nervous.kernel.events import Context, Draft, as_content
from nervous.kernel.gate import Attempt
from nervous.kernel.identity import check_owner
from nervous.kernel.messages import msg
from nervous.store.snapshot import Filter, Snapshot
from nervous.store.transaction import Transaction

PLACE_NAMED = "app.place.named"
EVENTS = {
    PLACE_NAMED: msg("A folder or address was named, for a grant."),
}
# The resource of whatever lies in no named place, which only a grant for everything covers.
ANYWHERE = "anywhere"


def is_place(text: str) -> bool:
    return text.startswith(("http://", "https://")) or Path(text).is_absolute()


def id_for(transaction: Transaction, place: str) -> str:
    name = place if "://" in place else os.path.realpath(place)
    for id, known in _places(transaction).items():
        if known == name:
            return id
    check_owner(transaction.state, transaction.context.actor, "Only the owner may name a new folder or address.")
    draft = Draft(PLACE_NAMED, transaction.context.new_id("plc"), {}, as_content({"name": name}))
    return transaction.create([draft])


def attempt_at(snapshot: Snapshot, context: Context, action: str, target: str) -> Attempt:
    """The action on a place that holds the target, and for which the actor has a grant if there is one."""
    attempts = (Attempt(action, id) for id, place in _places(snapshot).items() if holds(place, target))
    return next(
        (each for each in attempts if gate.is_covered(snapshot.state, context, each)), Attempt(action, ANYWHERE)
    )


def _places(snapshot: Snapshot) -> dict[str, str]:
    named = {event.subject: snapshot.fields(event.seq) for event in snapshot.events(Filter(stream="app.place"))}
    return {id: fields["name"] for id, fields in named.items() if fields}


def holds(place: str, target: str) -> bool:
    """A path is given with its links resolved."""
    if "://" not in place or "://" not in target:
        return "://" not in place + target and Path(target).is_relative_to(place)
    outer, inner = urlsplit(place), urlsplit(target)
    steps = unquote(unquote(inner.path)).replace("\\", "/").split("/")
    is_same_server = (outer.scheme, outer.netloc.lower()) == (inner.scheme, inner.netloc.lower())
    climbs = any(step.startswith("..") for step in steps)
    return is_same_server and not climbs and f"{inner.path}/".startswith(f"{outer.path.rstrip('/')}/")
