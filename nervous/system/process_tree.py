"""Ending a process with all that it started.

A descendant can leave its process group and lose its parent, but it still inherits a mark in its environment.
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
_PATIENCE_SECONDS = 3


def marked(*ids: str) -> dict[str, str]:
    """Marks add up, so that ending an outer process reaches those of an inner one."""
    return {MARK: " ".join([*os.environ.get(MARK, "").split(), *ids])}


def stop_mark(latch: Latch) -> str:
    """The mark of every process that answers to this latch. By its path, since a restored home has the same ids."""
    return "stop_" + hashlib.sha256(os.fsencode(latch.folder.resolve())).hexdigest()[:20]


def kill_tree(id: str, under: int | None = None) -> bool:
    """Ends what carries the mark, and all that descends from the process `under`. Says whether all of it is gone."""
    return not _end(lambda: _living(id, under))


def end_stopped(latch: Latch) -> list[int]:
    """Ends all that a Stop must, whoever started it. Gives the ids of the processes that could not be ended."""

    def stopped() -> list["Process"]:
        found = _living(stop_mark(latch), None)
        return found if latch.is_set() else []  # what began after a resume goes on

    return sorted(process.pid for process in _end(stopped))


def still_running(survivors: list[int]) -> Refusal | None:
    if not survivors:
        return None
    cause = msg("Stop could not end these processes: {survivors}.", survivors=", ".join(map(str, survivors)))
    return Refusal(Code.STOP_UNCONFIRMED, cause, msg("End them yourself, or restart this machine."))


def _end(find: Callable[[], list["Process"]]) -> list["Process"]:
    import psutil

    deadline = time.monotonic() + _PATIENCE_SECONDS
    while (left := find()) and time.monotonic() < deadline:
        # Frozen first, so that none starts another when it sees its child die.
        for step in (psutil.Process.suspend, psutil.Process.kill):
            for process in left:
                with suppress(psutil.Error):
                    step(process)
        time.sleep(0.01)
    return left


def _living(id: str, under: int | None) -> list["Process"]:
    import psutil

    # Not process_iter, whose objects are shared between threads.
    everything = {}
    for pid in psutil.pids():
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(pid)
            everything[pid] = process, process.as_dict(["environ", "ppid", "status"])
    children = defaultdict[int, list[int]](list)
    for pid, (_, facts) in everything.items():
        children[facts["ppid"]].append(pid)
    found = [pid for pid, (_, facts) in everything.items() if id in (facts["environ"] or {}).get(MARK, "").split()]
    found += children.pop(under or -1, [])
    for pid in found:  # it grows as we go
        found += children.pop(pid, [])
    others = (everything[pid] for pid in set(found) - {os.getpid()})
    return [process for process, facts in others if facts["status"] != psutil.STATUS_ZOMBIE]
