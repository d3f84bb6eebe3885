"""One person on this daemon: their ledger, and threads that nobody else's load can use up."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from nervous.app.core.forgetting import clear_orphaned_caches
from nervous.app.core.jobs import Jobs
from nervous.app.core.plugin_executor import PluginExecutors
from nervous.app.core.reads import record_interrupted_reads
from nervous.app.core.runtime import PersonRuntime
from nervous.app.core.throttle import Throttle
from nervous.app.features.growth.friction import FrictionTracker
from nervous.kernel import cascades, identity
from nervous.kernel.events import KERNEL, Draft
from nervous.kernel.ledger import system
from nervous.kernel.refusal import Refusal
from nervous.store.ledger import Ledger
from nervous.system import process_tree
from nervous.system.background_tasks import BackgroundTasks
from nervous.system.sandbox import Sandbox
from nervous.system.vault import Vault

_THREADS = 8


class Person:
    def __init__(self, ledger: Ledger, vault: Vault, sandbox: Callable[[], Sandbox | None]) -> None:
        self.ledger = ledger
        self.id = self.ledger.id
        self.runtime = PersonRuntime(self.ledger, vault, sandbox)
        self.plugin_executors = PluginExecutors(ledger.clock)
        self.jobs = Jobs(self.ledger, self.plugin_executors)
        self.friction, self.friction_lock = FrictionTracker(), threading.Lock()
        # Slow procedures have threads of their own, so that status and the pages stay quick.
        self.queries = ThreadPoolExecutor(_THREADS, thread_name_prefix="query")
        self.procedures = ThreadPoolExecutor(_THREADS, thread_name_prefix="procedure")
        self.background, self.plugin_background = BackgroundTasks(), BackgroundTasks()
        self.throttle = Throttle()
        self.signing_in = threading.Lock()
        # What the inbox shows of a tool call that waits for the owner. A command line may hold a secret.
        self.pending_tool_calls: dict[str, list[tuple[str, str]]] = {}
        self.renewals: dict[str, float] = {}
        # The processes that the latest Stop could not end. None until they have been looked for.
        self.survivors: list[int] | None = None
        self.has_redacted = False
        self.ledger_fault: Refusal | None = None
        with self.ledger.snapshot() as snapshot:
            self.owner = system(snapshot.state).owner
            self.terminal = snapshot.state.where(identity.Principal, kind="terminal")[0].id
            self.guest = snapshot.state.where(identity.Principal, kind="guest")[0].id
            self.verifier = snapshot.state.where(identity.Principal, machine="builtin")[0].id
            self._unfinished: list[Draft] | None = cascades.after_restart(snapshot.state)
        clear_orphaned_caches(self.ledger)
        with suppress(Refusal):  # on a full disk the latch still stops, and reading still works
            self.settle_after_start()

    def settle_after_start(self) -> None:
        """Record a latched Stop and whatever the last process left unfinished. Does nothing once that has worked."""
        if self._unfinished is not None:
            self.ledger.append("ledger.sweep", KERNEL, self._unfinished)
            for lost in self._unfinished:  # its command may have outlived the process that supervised it
                self.background.start(lost.subject, partial(process_tree.kill_tree, lost.subject))
            self._unfinished = None
            record_interrupted_reads(self.ledger)

    def wait_for_background_tasks(self) -> None:
        while self.background.finish() | self.plugin_background.finish():
            pass

    def close(self) -> None:
        self.runtime.closing.set()
        self.jobs.close()
        self.plugin_executors.close()
        self.plugin_background.close()
        self.background.close()
        self.procedures.shutdown(cancel_futures=True)
        self.queries.shutdown(cancel_futures=True)
        self.ledger.close()
