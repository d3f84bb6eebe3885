"""A plugin's steps within one transaction."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from nervous.app.core.execute import run_within
from nervous.app.core.household import Caller
from nervous.app.core.operation_kinds import Command, OperationContext, Query, StopCommand
from nervous.kernel import secrets
from nervous.kernel.events import Draft
from nervous.kernel.ledger import Forgotten
from nervous.kernel.refusal import Refusal
from nervous.sdk.endpoint import Endpoint, P, R
from nervous.sdk.host import Note
from nervous.store.snapshot import Filter
from nervous.store.transaction import Transaction


@dataclass(frozen=True)
class PluginTransaction:
    caller: Caller
    transaction: Transaction
    stream: str
    draft: Callable[[Note], Draft]

    def call(self, operation: Endpoint[P, R], /, *args: P.args, **fields: P.kwargs) -> R:
        found, transaction = self.caller.household.operations[operation], self.transaction
        if not isinstance(found, Command | Query) or isinstance(found, StopCommand):
            raise ValueError(f"{operation} can't be part of a transaction")
        answer = run_within(OperationContext(self.caller, transaction, transaction.context), found, found.parse(fields))
        as_json: R = found.response.dump_python(answer, mode="json")
        return as_json

    def note(self, note: Note) -> int:
        return self.transaction.append([self.draft(note)])[0].seq

    def events(self, subject: str, after: int) -> list[tuple[int, str]]:
        found, prefix = self.transaction.events(Filter(after=after, subject=subject)), f"{self.stream}."
        return [(each.seq, each.type.removeprefix(prefix)) for each in found if each.type.startswith(prefix)]

    def is_forgotten(self, subject: str) -> bool:
        return self.transaction.state.get(Forgotten, subject) is not None

    @contextmanager
    def undoable(self) -> Iterator[None]:
        transaction = self.transaction
        appended, following = len(transaction.appended), len(transaction.after_commit)
        transaction.connection.execute("SAVEPOINT undoable")
        try:
            yield
        except Refusal:
            transaction.connection.execute("ROLLBACK TO undoable")
            transaction.connection.execute("RELEASE undoable")
            transaction.discard_cache()
            del transaction.appended[appended:], transaction.after_commit[following:]
            raise
        transaction.connection.execute("RELEASE undoable")

    def without_secrets(self, text: str) -> str:
        return secrets.without_secrets(text, self.caller.person.runtime.vault_values(self.transaction) or ())
