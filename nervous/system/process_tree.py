"""Kills a process together with everything that it started.

A descendant can leave its process group and lose its parent, but it still inherits its environment. So each child is
given marks in an environment variable, and its descendants are found by scanning all processes for a mark.
"""

import hashlib
import os
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from nervous.kernel.codes import Code
from nervous.kernel.messages import msg
from nervous.kernel.refusal import Refusal
from nervous.store.latch import Latch

if TYPE_CHECKING:
    from psutil import Process

MARK = "NERVOUS_PROCESS"
_KILL_TIMEOUT_SECONDS = 3


def marked(*ids: str) -> dict[str, str]:
    """Returns the variable that marks a child. Our own marks are kept, so that killing our tree reaches the child's."""
    return {MARK: " ".join([*os.environ.get(MARK, "").split(), *ids])}


def stop_mark(latch: Latch) -> str:
    """The mark of every process that this latch stops. It hashes the path, since a restored home has the same ids."""
    return "stop_" + hashlib.sha256(os.fsencode(latch.folder.resolve())).hexdigest()[:20]


def kill_tree(id: str, under: int | None = None) -> bool:
    """Kills the processes marked `id`, their descendants, and those of `under`. Returns whether all are gone."""
    return not _kill_all(lambda: _living(id, under))


def end_stopped(latch: Latch) -> list[int]:
    """Kills every process that this latch stops, whoever started it. Returns the ids of those that survived."""

    def stopped() -> list["Process"]:
        found = _living(stop_mark(latch), None)
        return found if latch.is_set() else []  # a process that began after a resume must be left alone

    return sorted(process.pid for process in _kill_all(stopped))


def still_running(survivors: list[int]) -> Refusal | None:
    if not survivors:
        return None
    cause = msg("Stop could not end these processes: {survivors}.", survivors=", ".join(map(str, survivors)))
    return Refusal(Code.STOP_UNCONFIRMED, cause, msg("End them yourself, or restart this machine."))


def _kill_all(find: Callable[[], list["Process"]]) -> list["Process"]:
    import psutil  # slow to load

    deadline = time.monotonic() + _KILL_TIMEOUT_SECONDS
    while (left := find()) and time.monotonic() < deadline:
        # All are suspended first, so that none starts a replacement when it sees its child die.
        for step in (psutil.Process.suspend, psutil.Process.kill):
            for process in left:
                with suppress(psutil.Error):
                    step(process)
        time.sleep(0.01)
    return left


def _living(id: str, under: int | None) -> list["Process"]:
    import psutil  # slow to load

    # Not process_iter, whose objects are shared between threads.
    processes = {}
    for pid in psutil.pids():
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(pid)
            processes[pid] = process, process.as_dict(["environ", "ppid", "status"])
    children = defaultdict[int, list[int]](list)
    for pid, (_, facts) in processes.items():
        children[facts["ppid"]].append(pid)
    found = [pid for pid, (_, facts) in processes.items() if id in (facts["environ"] or {}).get(MARK, "").split()]
    found += children.pop(under or -1, [])
    for pid in found:  # the list grows during the loop, one generation after another
        found += children.pop(pid, [])
    others = (processes[pid] for pid in set(found) - {os.getpid()})
    return [process for process, facts in others if facts["status"] != psutil.STATUS_ZOMBIE]
