"""The interface of a service manager: where its file goes, what the file holds, and which commands to run."""

import shutil
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from nervous.kernel.codes import Code
from nervous.kernel.refusal import Refusal
from nervous.system.processes import child_environment

# -P, so that a folder called nervous in the working directory is not imported instead of this package.
SERVE = ("-P", "-m", "nervous", "serve")
_COMMAND_SECONDS = 60


class Target(NamedTuple):
    """The Python executable that a service runs, and the home that it serves."""

    program: Path
    home: Path


class Step(NamedTuple):
    command: tuple[str, ...]
    may_fail: bool = False


class Manager(ABC):
    name: str
    file: Path
    encoding = "utf-8"
    uninstall_command = "nervous service uninstall"

    @abstractmethod
    def write(self, target: Target, environment: Mapping[str, str]) -> str: ...

    @abstractmethod
    def read(self, text: str) -> Target:
        """Parse the text that `write` produced."""

    @abstractmethod
    def start_steps(self) -> list[Step]: ...

    @abstractmethod
    def stop_steps(self) -> list[Step]: ...

    def cleanup_steps(self) -> list[Step]:
        return []

    def installed(self) -> Target | None:
        """Return what the installed service runs, or None if none is installed."""
        try:
            return self.read(self.file.read_text(self.encoding))
        except FileNotFoundError:
            return None
        except Exception:  # each format's parser has errors of its own
            cause = f"{self.file} is damaged, or was not written by nervous."
            raise Refusal(Code.SERVICE_EXISTS, cause, "Move it away, and run `nervous service install`.") from None


def run(*command: str) -> str:
    """Run a service manager's command and return its output, or refuse if it fails."""
    remedy = "Fix that and try again, or run `nervous serve` by other means."
    if (program := shutil.which(command[0])) is None:
        raise Refusal(Code.SERVICE_FAILED, f"There is no {command[0]} on PATH.", remedy)
    try:
        done = subprocess.run(
            [program, *command[1:]],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            env=child_environment(),
            timeout=_COMMAND_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Refusal(Code.SERVICE_FAILED, f"`{' '.join(command)}` did not finish: {error}.", remedy) from None
    if done.returncode != 0:
        output = (done.stderr or done.stdout).strip().rstrip(".") or f"status {done.returncode}"
        raise Refusal(Code.SERVICE_FAILED, f"`{' '.join(command)}` failed: {output}.", remedy)
    return done.stdout
