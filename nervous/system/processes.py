"""Runs a function in a supervised process, so that slow input blocks neither the daemon nor its Stop."""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from typing import NoReturn, TypeVar

from nervous.kernel.codes import Code
from nervous.kernel.messages import msg
from nervous.kernel.refusal import Refusal
from nervous.store.latch import Latch
from nervous.system import process_tree
from nervous.system.errors import describe, internal_fault
from nervous.system.sandbox import Sandbox, no_private_addresses

T = TypeVar("T")

CREDENTIAL_VARIABLES = ("NERVOUS_PASSPHRASE", "NERVOUS_TOKEN")
_POLL_SECONDS = 0.02


def child_environment(latch: Latch | None = None, *marks: str) -> dict[str, str]:
    """Ours, without credentials. With a latch, a Stop finds the child and its descendants even if we have died."""
    environment = {name: value for name, value in os.environ.items() if name not in CREDENTIAL_VARIABLES}
    return environment | process_tree.marked(*marks, *([process_tree.stop_mark(latch)] if latch else []))


def end_own_group() -> NoReturn:
    """For a child that leads a session of its own, so that what it started ends with it."""
    if sys.platform != "win32":
        os.killpg(0, signal.SIGKILL)
    os._exit(1)


def run_supervised(
    call: Callable[[], T], seconds: float, latch: Latch | None, closing: threading.Event, sandbox: Sandbox | None = None
) -> T:
    """`call` travels by a pipe, so a secret in it shows in no command line."""
    deadline = time.monotonic() + seconds
    child = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=child_environment(latch),
        start_new_session=True,
    )

    def supervise() -> None:
        wait_for_end(deadline, latch, lambda: child.returncode is not None or closing.is_set())
        child.kill()

    threading.Thread(target=supervise, name="supervisor", daemon=True).start()
    output, _ = child.communicate(pickle.dumps((call, seconds, latch, sandbox)))
    if child.returncode == 0:
        kind, value = pickle.loads(output)
        if kind == "answer":
            answer: T = value
            return answer
        raise value if kind == "refusal" else internal_fault("a plugin's process", value)
    check_not_cut_short(latch, closing, deadline, seconds)
    raise internal_fault("a plugin's process", f"It ended with status {child.returncode}.")


def check_not_cut_short(latch: Latch | None, closing: threading.Event, deadline: float, seconds: float) -> None:
    """For a process that ended without an answer."""
    if (latch and latch.is_set()) or closing.is_set():
        raise Refusal(
            Code.INTERRUPTED, msg("The work was ended by a Stop or a shutdown."), msg("Try again once it is running.")
        )
    if time.monotonic() >= deadline:
        raise Refusal(
            Code.TIMED_OUT,
            msg("It took longer than the limit of {seconds:g} seconds.", seconds=seconds),
            msg("Try again later."),
        )


def wait_for_end(deadline: float, latch: Latch | None, is_over: Callable[[], bool]) -> None:
    while time.monotonic() < deadline and not (latch and latch.is_set()) and not is_over():
        time.sleep(_POLL_SECONDS)


def _serve_one_call() -> None:
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    call, seconds, latch, sandbox = pickle.load(sys.stdin.buffer)
    parent = os.getppid()

    # The child watches too, because its supervisor may hang or die.
    def end_myself(deadline: float) -> None:
        wait_for_end(deadline, latch, lambda: os.getppid() != parent)
        end_own_group()

    if latch and latch.is_set():
        os._exit(1)
    threading.Thread(target=end_myself, args=(time.monotonic() + seconds,), daemon=True).start()
    if sandbox:
        sandbox.enforce()
    try:
        outcome = ("answer", call())
    except Refusal as refusal:
        outcome = ("refusal", refusal)
    except Exception as error:
        outcome = ("fault", describe(error))
    if sandbox and sandbox.stopped_a_connection and outcome[0] != "answer":
        outcome = ("refusal", no_private_addresses())
    pickle.dump(outcome, answers)
    answers.flush()


if __name__ == "__main__":
    _serve_one_call()
