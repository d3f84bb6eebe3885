"""Runs one command as its parent, and ends it with all that it started: reaper.py REPORT LATCH SECONDS DAEMON COMMAND…

The daemon may hang or die, so this process watches the latch, the time limit and the daemon itself. On Linux it is a
subreaper: a descendant that leaves its session and clears its environment still becomes its child.

It runs before every command, with `python -I -S`, so it uses the standard library alone.
"""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

# The first word of the report. Without one, the command was cut short.
EXITED, NOT_STARTED = "exited", "not_started"
_PR_SET_CHILD_SUBREAPER = 36
_POLL_SECONDS = 0.02


def adopt_orphans() -> None:
    """On Linux, even a descendant that cleared its environment then stays this process's."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _supervise(running_file: str, seconds: float, daemon: int, command: list[str]) -> str:
    deadline, latch_at_start = time.monotonic() + seconds, _identity_of(running_file)
    if latch_at_start is None:
        return ""
    adopt_orphans()
    try:
        child = subprocess.Popen(command, start_new_session=True)
    except OSError as error:
        return f"{NOT_STARTED} {error.strerror}"
    try:
        while time.monotonic() < deadline and os.getppid() == daemon and _identity_of(running_file) == latch_at_start:
            with suppress(subprocess.TimeoutExpired):
                return f"{EXITED} {child.wait(_POLL_SECONDS)}"
        return ""
    finally:
        _end_everything(child)


def _identity_of(running_file: str) -> tuple[int, int] | None:
    """A resume makes a new file, so even a Stop that is undone between two looks shows."""
    try:
        facts = os.stat(running_file)
    except OSError:
        return None
    return facts.st_ino, facts.st_mtime_ns


def _end_everything(child: "subprocess.Popen[bytes]") -> None:
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
    child.kill()
    child.wait()
    if sys.platform == "linux":
        # Each death hands us the next generation. It ends when no child is left, or one can't be killed.
        with suppress(ChildProcessError, PermissionError):
            while True:
                if os.waitpid(-1, os.WNOHANG) == (0, 0):
                    for pid in _children():
                        os.kill(pid, signal.SIGKILL)
                    time.sleep(0.001)


def _children() -> list[int]:
    found = []
    for name in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError), open(f"/proc/{name}/stat", "rb") as stat:
            _, parent, *_ = stat.read().rpartition(b")")[2].split()
            if int(parent) == os.getpid():
                found.append(int(name))
    return found


if __name__ == "__main__":
    report, running_file, seconds, daemon, *command = sys.argv[1:]
    outcome = _supervise(running_file, float(seconds), int(daemon), command)
    with open(report, "w", encoding="utf-8") as file:
        file.write(outcome)
