"""The state that the contracts decide on: tables of small records, folded from headers alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, Protocol, TypeVar

from nervous.kernel.codes import Code
from nervous.kernel.header import Header
from nervous.kernel.messages import msg
from nervous.kernel.refusal import Refusal
from nervous.kernel.terms import term


@dataclass(frozen=True, slots=True)
class Record:
    table: ClassVar[str]
    id: str


R = TypeVar("R", bound=Record)


class State(Protocol):
    def get(self, kind: type[R], id: str) -> R | None: ...

    def where(self, kind: type[R], /, **equal: object) -> list[R]:
        """The records with these field values, oldest first."""

    def each(self, kind: type[R], /, **equal: object) -> Iterator[R]:
        """Like `where`, but lazy, for a caller who may need only the first few."""

    def expiring(self, kind: type[R], state: str, now: int) -> list[R]:
        """The records in this state whose `expires_at` has come."""

    def latest_events(self, subject: str, type: str, limit: int) -> list[Header]:
        """The subject's latest events of one type, newest first. An event's `apply` must not call this.

        The type must be one that changes the subject's record, because a change is what clears the store's cache.
        """

    def latest_times(self, limit: int) -> list[int]:
        """The times of the latest events, newest first. An event's `apply` must not call this."""

    def put(self, record: Record) -> None: ...


def require(state: State, kind: type[R], id: str) -> R:
    """Returns a record that must exist. A LookupError means that the history is broken."""
    record = state.get(kind, id)
    if record is None:
        raise LookupError(f"no record {id} in {kind.table}")
    return record


def get_or_refuse(state: State, kind: type[R], id: str) -> R:
    """Returns a record whose id came from a caller, and refuses an unknown id as `not_found`."""
    record = state.get(kind, id)
    if record is None:
        raise not_found(kind, id)
    return record


def not_found(kind: type[Record], id: str) -> Refusal:
    return Refusal(
        Code.NOT_FOUND,
        msg("There is no {name} {id}.", name=term(kind.__name__.lower()), id=id),
        msg("Check the id. Only the owner sees what is private."),
    )
