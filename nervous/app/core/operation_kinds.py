"""The ways in which an operation runs. Plugins' operations run as procedures do."""

from collections.abc import Iterator
from dataclasses import dataclass
from types import ModuleType
from typing import Generic, TypeVar

from nervous.app.core.household import Caller
from nervous.kernel.events import Context
from nervous.kernel.secrets import check_no_secret
from nervous.kernel.state import State
from nervous.sdk.operations import Operation, operations_in
from nervous.store.snapshot import Snapshot
from nervous.store.transaction import Transaction

S = TypeVar("S", bound=Snapshot, covariant=True)

# What an entrance needs: its request carries its own proof.
NO_CREDENTIAL = "no credential"


@dataclass(frozen=True)
class OperationContext(Generic[S]):
    caller: Caller
    store: S
    context: Context

    @property
    def state(self) -> State:
        return self.store.state

    def reject_secrets(self, content: object, *, wait_for_vault: bool = False) -> None:
        """Refuse text that holds a secret. With the vault locked only the known formats can be recognised."""
        runtime = self.caller.person.runtime
        values = runtime.vault_values(self.store)
        if values is None and wait_for_vault:
            raise runtime.vault.locked()
        check_no_secret("\n".join(_strings_in(content)), values or ())


QueryContext = OperationContext[Snapshot]
CommandContext = OperationContext[Transaction]


class Query(Operation):
    """Takes a View of one snapshot, and changes nothing."""


class Command(Operation):
    """Takes a Change, and is one transaction on the writer.

    Its answer holds only ids and states, because it is kept for a retry and can't be forgotten.
    """


class StopCommand(Command):
    """A command that sets the latch before anything else, and jumps the writer's queue."""


class Procedure(Operation):
    """Takes the Caller. It has several steps or slow ones, and must be safe to repeat."""


@dataclass(frozen=True)
class File:
    name: str
    chunks: Iterator[bytes]


class Download(Procedure):
    """Its answer is a File, which is made as it is read."""


class PublicOperation(Operation):
    """Takes the Household, for somebody who has no credential yet."""


def declared_in(*modules: ModuleType) -> dict[str, Operation]:
    return {each.name: each for each in operations_in(*modules)}


def _strings_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.items() if isinstance(value, dict) else value:
            yield from _strings_in(item)
