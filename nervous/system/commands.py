"""Runs a command that has passed the gate. Its time limit, a Stop or the daemon's end ends it and its descendants."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, NamedTuple

from nervous.kernel.codes import Code
from nervous.kernel.messages import msg
from nervous.kernel.refusal import Refusal
from nervous.store.latch import Latch
from nervous.system import process_tree, reaper
from nervous.system.processes import wait_for_end

# Nothing else is passed on: the daemon's environment may hold its owner's keys.
_VARIABLES = ("PATH", "HOME", "USER", "LANG", "LC_ALL", "TZ", "TMPDIR", "SYSTEMROOT", "TEMP")
_OUTPUT_BYTES = 3_900
# The reaper keeps the time limit. This much later, it is taken to be stuck.
_GRACE_SECONDS = 2


class Ended(NamedTuple):
    status: int | None  # None if it was cut short
    output: str  # the end of it


def supervise(
    latch: Latch,
    closing: threading.Event,
    id: str,
    run: Sequence[str],
    folder: str,
    seconds: float,
    variables: Mapping[str, str],
    streams: tuple[int | IO[bytes], IO[bytes], IO[bytes]],
) -> int | None:
    """Gives the exit status, or None if it was cut short."""
    inherited = {name: os.environ[name] for name in _VARIABLES if name in os.environ}
    environment = inherited | dict(variables) | process_tree.marked(id, process_tree.stop_mark(latch))
    stdin, stdout, stderr = streams
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "report")
        report.touch()
        limits = map(str, (report, latch.running_file, seconds, os.getpid()))
        try:
            child = subprocess.Popen(
                [sys.executable, "-I", "-S", reaper.__file__, *limits, *run],
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                cwd=folder,
                env=environment,
                start_new_session=True,
            )
        except OSError as error:
            raise _not_started(error.strerror) from None
        deadline = time.monotonic() + seconds + _GRACE_SECONDS
        wait_for_end(deadline, latch, lambda: child.poll() is not None or closing.is_set())
        # Only on Linux does a reaper that ends by itself leave nothing behind.
        if child.poll() != 0 or sys.platform != "linux":
            process_tree.kill_tree(id, under=child.pid if child.poll() is None else None)
            child.kill()
            child.wait()
        how, _, detail = report.read_text("utf-8").partition(" ")
    if how == reaper.NOT_STARTED:
        raise _not_started(detail)
    return int(detail) if how == reaper.EXITED else None


def _not_started(why: str | None) -> Refusal:
    return Refusal(Code.NOT_STARTED, msg("The command can't be started: {why}.", why=why), msg("Check its path."))


def tail(output: IO[bytes]) -> str:
    output.seek(max(output.seek(0, os.SEEK_END) - _OUTPUT_BYTES, 0))
    return output.read().decode("utf-8", "replace")
