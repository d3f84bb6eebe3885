"""Runs a program under a lease. When the lease ends, so does the program, with all that it started."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import IO, NamedTuple

from nervous.kernel.codes import Code
from nervous.kernel.refusal import Refusal
from nervous.sdk import core_api
from nervous.sdk.terminal import Session
from nervous.store.latch import Latch
from nervous.system import process_tree, reaper
from nervous.system.processes import child_environment

# How long it goes on while the daemon can't be reached.
LEASE_SECONDS = 15
_RENEW_SECONDS = 0.25
_WATCH_SECONDS = 0.03
_NOT_AN_ANSWER = ("unreachable", "busy", "too_frequent", "storage_failed")


class Outcome(NamedTuple):
    status: int | None  # None if it was ended
    is_gone: bool


class Supervisor:
    def __init__(
        self, session: Session, id: str, latch: Latch | None, also_renew: Callable[[], None] = lambda: None
    ) -> None:
        self._session, self._id, self._latch, self._also_renew = session, id, latch, also_renew
        self._over = threading.Event()
        self._renewed = time.monotonic()

    def run(
        self,
        command: Sequence[str],
        variables: Mapping[str, str],
        stdin: IO[bytes] | None = None,
        stdout: IO[bytes] | None = None,
    ) -> Outcome:
        """It shares our terminal, so Ctrl-C is the program's own to answer."""
        reaper.adopt_orphans()
        try:
            child = subprocess.Popen(
                command, stdin=stdin, stdout=stdout, env=child_environment(self._latch, self._id) | dict(variables)
            )
        except OSError as error:
            self._confirm(Outcome(None, True))
            raise Refusal(
                Code.NOT_STARTED, f"{command[0]} can't be started: {error.strerror}.", "Check its name."
            ) from None
        earlier = signal.signal(signal.SIGTERM, lambda *_: self._over.set())
        threading.Thread(target=self._keep_renewing, daemon=True).start()
        try:
            while child.poll() is None and self._may_go_on():
                with suppress(KeyboardInterrupt):
                    self._over.wait(_WATCH_SECONDS)
        finally:
            self._over.set()
            status = child.poll()
            outcome = Outcome(status, process_tree.kill_tree(self._id, under=os.getpid()))
            signal.signal(signal.SIGTERM, earlier)
        child.poll()
        # The daemon, or `nervous stop`, may have been quicker to end it than we were.
        was_ended = status == -getattr(signal, "SIGKILL", 9) and (self._is_latched() or not self._renew())
        return self._confirm(outcome._replace(status=None) if was_ended else outcome)

    def _is_latched(self) -> bool:
        return self._latch is not None and self._latch.is_set()

    def _may_go_on(self) -> bool:
        return not (self._over.is_set() or self._is_latched()) and time.monotonic() - self._renewed < LEASE_SECONDS

    def _keep_renewing(self) -> None:
        pause = _RENEW_SECONDS
        while not self._over.wait(pause):
            began = time.monotonic()
            if not self._renew():
                self._over.set()
            # With no daemon each renewal opens the ledger, which is slow. The latch is watched meanwhile.
            pause = min(max(_RENEW_SECONDS, 20 * (time.monotonic() - began)), 4) if self._latch else _RENEW_SECONDS

    def _renew(self) -> bool:
        try:
            go_on = bool(self._session.call(core_api.process_renew, id=self._id)["go_on"])
            self._also_renew()
        except Refusal as refusal:
            return refusal.code in _NOT_AN_ANSWER
        self._renewed = time.monotonic()
        return go_on

    def _confirm(self, outcome: Outcome) -> Outcome:
        if outcome.is_gone:
            with suppress(Refusal):  # it then stays listed as not confirmed
                reason = "stopped" if outcome.status is None else "exited"
                self._session.call(core_api.process_end, id=self._id, reason=reason, status=outcome.status)
        return outcome
