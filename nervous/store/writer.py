"""A ledger's one writer: it commits all waiting commands together, a savepoint each."""

import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, TypeVar

from nervous.kernel import cascades
from nervous.kernel.codes import Code
from nervous.kernel.events import KERNEL, Context
from nervous.kernel.messages import msg
from nervous.kernel.refusal import Refusal
from nervous.store.clock import Clock
from nervous.store.credentials import Credential
from nervous.store.database import BUSY_MS, storage_failure
from nervous.store.latch import Latch
from nervous.store.quota import Quota
from nervous.store.transaction import Transaction, new_id

T = TypeVar("T")

QUEUE_LIMIT = 2_000
# Stop waits for at most one batch.
BATCH_LIMIT = 64
_READERS_PATIENCE_MS = 20


@dataclass
class _Command:
    operation: str
    actor: str
    work: Callable[[Transaction], Any]
    urgent: bool
    outcome: Any = None
    after_commit: Sequence[Callable[[], object]] = ()

    def conclude(self) -> Any:
        if isinstance(self.outcome, BaseException):
            raise self.outcome
        for follow_up in self.after_commit:
            follow_up()
        return self.outcome


_Queued = tuple[_Command, Future[Any]]


class Writer:
    def __init__(self, connection: sqlite3.Connection, latch: Latch, clock: Clock, quota: Quota) -> None:
        self._connection = connection
        self._latch = latch
        self._clock = clock
        self._quota = quota
        quota.measure_ledger(connection)
        self._transaction = Transaction(connection)
        # A crash may have come between forgetting something and emptying the log.
        self._transaction.has_erased = True
        self._urgent: deque[_Queued] = deque()
        self._waiting: deque[_Queued] = deque()
        self._changed = threading.Condition()
        self._closing = False
        self._committing = threading.Lock()
        self.known_credentials: dict[str, Credential] = {}
        self._thread = threading.Thread(target=self._run, name="ledger-writer", daemon=True)
        self._thread.start()

    def submit(
        self, operation: str, actor: str, work: Callable[[Transaction], T], *, urgent: bool = False
    ) -> Future[T]:
        """The future resolves only once the command's events, or the trace of its refusal, are durable."""
        command, answer = _Command(operation, actor, work, urgent), Future[T]()
        queue = self._urgent if urgent else self._waiting
        with self._changed:
            if self._closing or len(queue) >= QUEUE_LIMIT:
                raise Refusal(
                    Code.BUSY, msg("The daemon is overloaded or shutting down."), msg("Try again in a moment.")
                )
            queue.append((command, answer))
            self._changed.notify()
        return answer

    def run(self, operation: str, actor: str, work: Callable[[Transaction], T]) -> T:
        """The same for a caller who waits. An idle writer lends it the connection, which saves waking two threads."""
        if self._urgent or self._waiting or self._closing or not self._committing.acquire(blocking=False):
            return self.submit(operation, actor, work).result()
        command = _Command(operation, actor, work, urgent=False)
        try:
            self._attempt([command])
        finally:
            self._committing.release()
        answer: T = command.conclude()
        return answer

    def wait_until_erased(self, seconds: float) -> bool:
        """Whether what was forgotten has left the files. A reader of an older snapshot keeps it there until it ends."""
        deadline = time.monotonic() + seconds
        while True:
            with self._committing:
                if self._closing or (self._transaction.has_erased and not self._truncate_wal(_READERS_PATIENCE_MS)):
                    return False
                if not self._transaction.has_erased:
                    return True
            if time.monotonic() > deadline:
                return False
            time.sleep(0.1)

    @property
    def rows_changed(self) -> int:
        return self._connection.total_changes

    def close(self) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify()
        self._thread.join()
        with self._committing:
            self._connection.close()

    def _run(self) -> None:
        while (batch := self._next_batch()) is not None:
            with self._committing:
                self._attempt([command for command, _ in batch])
            for command, answer in batch:
                try:
                    answer.set_result(command.conclude())
                except Exception as error:
                    answer.set_exception(error)

    def _attempt(self, batch: list[_Command]) -> None:
        credentials_before = self._transaction.credentials.changes
        try:
            self._commit(batch)
        except BaseException as error:  # the writer must outlive any one batch, and Ctrl-C must leave none open
            self._abandon(batch, error)
        if self._transaction.credentials.changes != credentials_before:
            # A new one, since a reader may be about to put a stale find into the old.
            self.known_credentials = {}

    def _next_batch(self) -> list[_Queued] | None:
        with self._changed:
            self._changed.wait_for(lambda: self._urgent or self._waiting or self._closing)
            queue = self._urgent or self._waiting
            if not queue:
                return None
            batch = [queue.popleft() for _ in range(min(len(queue), BATCH_LIMIT))]
        return [(command, answer) for command, answer in batch if answer.set_running_or_notify_cancel()]

    def _commit(self, batch: list[_Command]) -> None:
        now = self._clock()
        self._connection.execute("BEGIN IMMEDIATE")
        # An urgent command is Stop itself, which records who asked for it.
        is_stop = any(command.urgent for command in batch)
        self._sweep(Context(KERNEL, now, new_id, latched=self._latch.is_set() and not is_stop))
        for command in batch:
            self._execute(command, Context(command.actor, now, new_id, self._latch.is_set()))
        self._quota.measure_ledger(self._connection)
        self._connection.execute("COMMIT")
        if self._transaction.has_erased:
            self._truncate_wal(patience_ms=0)

    def _sweep(self, context: Context) -> None:
        transaction = self._transaction
        if drafts := cascades.expire_due(transaction.state, context):
            transaction.begin_command(context)
            transaction.append(drafts)
            # In a commit of its own: a latched Stop must be durable before a resume clears the latch.
            self._connection.execute("COMMIT")
            self._connection.execute("BEGIN IMMEDIATE")

    def _execute(self, command: _Command, context: Context) -> None:
        transaction = self._transaction
        transaction.begin_command(context)
        self._connection.execute("SAVEPOINT command")
        try:
            command.outcome = command.work(transaction)
            self._quota.check_admits(command.operation, transaction.appended)
            command.after_commit = transaction.after_commit
        except sqlite3.OperationalError:
            raise  # the disk failed, and SQLite may have rolled back the whole batch
        except Exception as error:
            command.outcome = error
            self._connection.execute("ROLLBACK TO command")
            transaction.discard_cache()
            if isinstance(error, Refusal) and not self._quota.is_exceeded:
                transaction.trace(error, command.operation)
        self._connection.execute("RELEASE command")

    def _abandon(self, batch: list[_Command], error: BaseException) -> None:
        if self._connection.in_transaction:
            self._connection.rollback()
        self._transaction.discard_cache()
        for command in batch:
            command.outcome = storage_failure(error) if isinstance(error, sqlite3.DatabaseError) else error

    def _truncate_wal(self, patience_ms: int) -> bool:
        """Deleted text stays in the write-ahead log until it is truncated. False if the disk failed.

        While a reader is in the way, `has_erased` stays set, and the next commit tries again.
        """
        self._connection.execute(f"PRAGMA busy_timeout = {patience_ms}")
        try:
            blocked, _, _ = self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        except sqlite3.DatabaseError:
            return False
        finally:
            self._connection.execute(f"PRAGMA busy_timeout = {BUSY_MS}")
        self._transaction.has_erased = bool(blocked)
        return True
