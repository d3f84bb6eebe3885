"""Supervised processes that are kept between calls, for work that is too short to start a process for."""

import json
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from nervous.kernel.codes import Code
from nervous.kernel.messages import msg
from nervous.kernel.refusal import Refusal
from nervous.store.latch import Latch
from nervous.system.processes import check_not_cut_short, child_environment, end_own_group
from nervous.system.sandbox import Sandbox

_AT_ONCE = 16
_IDLE_SECONDS = 30
_LONGEST_ANSWER = 4_000_000
# A call waits this long for a warm process before another is started for it.
_PATIENCE_SECONDS = 0.1
_POLL_SECONDS = 0.05


class ProcessPool:
    def __init__(self, latch: Latch, closing: threading.Event) -> None:
        self._latch, self._closing = latch, closing
        self._changed = threading.Condition()
        self._idle: dict[object, list[tuple[subprocess.Popen[bytes], float]]] = defaultdict(list)
        self._busy: dict[subprocess.Popen[bytes], tuple[object, float]] = {}
        self._watcher: threading.Thread | None = None

    def call(self, folder: str, confined: bool, seconds: float, call: Callable[[], Any]) -> Any:
        child = self._take((folder, confined), seconds)
        assert child.stdin
        assert child.stdout
        try:
            pickle.dump(call, child.stdin)
            child.stdin.flush()
            line = child.stdout.readline(_LONGEST_ANSWER)
        except OSError:
            line = b""
        with self._changed:
            kind, deadline = self._busy.pop(child)
            self._changed.notify()
            if line.endswith(b"\n"):
                self._idle[kind].append((child, time.monotonic()))
                return json.loads(line)
        _end(child)
        check_not_cut_short(self._latch, self._closing, deadline, seconds)
        raise Refusal(
            Code.NO_ANSWER, msg("Its process ended, or its answer was too large."), msg("Look at what it does.")
        )

    def _take(self, kind: tuple[str, bool], seconds: float) -> "subprocess.Popen[bytes]":
        with self._changed:
            while not self._idle[kind]:
                is_first = all(other != kind for other, _ in self._busy.values())
                if len(self._busy) < _AT_ONCE and (is_first or not self._changed.wait(_PATIENCE_SECONDS)):
                    self._idle[kind].append((self._start(*kind), 0))
                elif len(self._busy) >= _AT_ONCE:
                    self._changed.wait(_PATIENCE_SECONDS)
            child = self._idle[kind].pop()[0]
            self._busy[child] = kind, time.monotonic() + seconds
            if self._watcher is None:
                self._watcher = threading.Thread(target=self._watch, name="workshop", daemon=True)
                self._watcher.start()
            return child

    def _start(self, folder: str, confined: bool) -> "subprocess.Popen[bytes]":
        run = [sys.executable, "-P", "-B", "-m", __name__, str(self._latch.folder)]
        if confined:
            run.append("confined")
        pipe = subprocess.PIPE
        try:
            return subprocess.Popen(
                run,
                stdin=pipe,
                stdout=pipe,
                stderr=subprocess.DEVNULL,
                cwd=folder,
                env=child_environment(self._latch),
                start_new_session=True,
            )
        except OSError as error:
            raise Refusal(
                Code.NOT_STARTED,
                msg("No process can be started there: {reason}.", reason=error.strerror),
                msg("Check it."),
            ) from None

    def _watch(self) -> None:
        while True:
            time.sleep(_POLL_SECONDS)
            now, is_over = time.monotonic(), self._latch.is_set() or self._closing.is_set()
            with self._changed:
                for child in [child for child, (_, deadline) in self._busy.items() if is_over or now >= deadline]:
                    _kill(child)
                for idle in self._idle.values():
                    for entry in [each for each in idle if is_over or now - each[1] > _IDLE_SECONDS]:
                        idle.remove(entry)
                        _end(entry[0])
                if not self._busy and not any(self._idle.values()):
                    self._watcher = None
                    return


def _kill(child: "subprocess.Popen[bytes]") -> None:
    if os.name == "posix" and child.returncode is None:  # until it is waited for, its id is not used again
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
    child.kill()


def _end(child: "subprocess.Popen[bytes]") -> None:
    _kill(child)
    with suppress(OSError), child:
        pass


def _serve() -> None:
    calls, answers, parent = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w"), os.getppid()
    os.dup2(os.open(os.devnull, os.O_RDWR), 0)
    os.dup2(0, 1)
    latch = Latch(Path(sys.argv[1]))

    # It watches too, because its supervisor may hang or die.
    def end_myself() -> None:
        while not latch.is_set() and os.getppid() == parent:
            time.sleep(_POLL_SECONDS)
        end_own_group()

    threading.Thread(target=end_myself, daemon=True).start()
    if "confined" in sys.argv[2:]:
        Sandbox(Path.cwd(), (), read_only=True).enforce()
    while calls.peek():
        print(json.dumps(pickle.load(calls)()), file=answers, flush=True)
    end_own_group()


if __name__ == "__main__":
    _serve()
