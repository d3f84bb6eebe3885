"""Principals, the identities that make requests. See contracts/identity.md."""

from dataclasses import dataclass, replace
from typing import Literal

from nervous.kernel.codes import Code
from nervous.kernel.events import Context, Draft, Event
from nervous.kernel.header import Digest, Header
from nervous.kernel.ledger import system
from nervous.kernel.messages import msg
from nervous.kernel.refusal import Refusal
from nervous.kernel.state import Record, State, require

Kind = Literal["owner", "terminal", "assistant", "verifier", "plugin", "guest", "member"]
# Where a principal runs: on this machine, inside the daemon, or on another machine.
Machine = Literal["here", "builtin", "elsewhere"]

_OWNER_ONLY = msg("Only the owner may do this.")


@dataclass(frozen=True, slots=True)
class Principal(Record):
    table = "principals"
    kind: Kind
    machine: Machine
    state: Literal["active", "suspended", "revoked"]
    public_key: str | None = None

    @property
    def is_a_person(self) -> bool:
        return self.kind in ("owner", "terminal")

    @property
    def holds_a_token(self) -> bool:
        return self.kind in ("assistant", "verifier") and self.machine != "builtin" and self.state != "revoked"

    @property
    def is_permanent(self) -> bool:
        return self.is_a_person or self.kind == "guest" or self.machine == "builtin"


class PrincipalEnrolled(Event):
    """An identity was created."""

    type = "principal.enrolled"
    kind: Kind
    machine: Machine = "here"

    def apply(self, state: State, header: Header) -> None:
        state.put(Principal(header.subject, self.kind, self.machine, "active"))


class PrincipalKeyed(Event):
    """A verifier on another machine registered its signing key."""

    type = "principal.keyed"
    public_key: Digest

    def apply(self, state: State, header: Header) -> None:
        state.put(replace(require(state, Principal, header.subject), public_key=self.public_key))


class PrincipalRevoked(Event):
    """An identity was withdrawn."""

    type = "principal.revoked"

    def apply(self, state: State, header: Header) -> None:
        state.put(replace(require(state, Principal, header.subject), state="revoked"))


def name_key(state: State, context: Context, public_key: str) -> list[Draft]:
    """Registers a remote verifier's public key. A key is never replaced, so a stolen token can't swap it."""
    principal = live_principal(state, context.actor)
    if principal.machine != "elsewhere" or principal.public_key not in (None, public_key):
        cause = msg("Only a verifier that was enrolled as being elsewhere names a key, and only once.")
        raise Refusal(Code.ILLEGAL_MOVE, cause, msg("Have the owner enrol it again with --elsewhere."))
    return [] if principal.public_key else [PrincipalKeyed(public_key=public_key).to_draft(principal.id)]


def is_owner(state: State, actor: str) -> bool:
    return system(state).owner == actor


def check_owner(state: State, actor: str, cause: str = _OWNER_ONLY) -> None:
    if not is_owner(state, actor):
        raise Refusal(Code.OWNER_ONLY, cause, msg("Sign in on the page, or give the passphrase."))


def known_principal(state: State, id: str) -> Principal:
    principal = state.get(Principal, id)
    if principal is None or principal.state == "revoked":
        raise Refusal(
            Code.UNKNOWN_PRINCIPAL, msg("{id} is unknown or was removed.", id=id), msg("See `nervous assistant list`.")
        )
    return principal


def live_principal(state: State, id: str) -> Principal:
    principal = known_principal(state, id)
    if principal.state == "suspended":
        cause = msg("{id} is suspended, because it kept trying what it may not do.", id=id)
        raise Refusal(Code.SUSPENDED, cause, msg("The owner can reinstate it from the inbox."))
    return principal
