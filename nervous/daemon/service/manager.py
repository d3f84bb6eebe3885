"""What every service manager must say: where its file goes, what is in it, and which commands follow."""

import shutil
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from nervous.kernel.codes import Code
from nervous.kernel.refusal import Refusal
from nervous.system.processes import child_environment

# -P, so that a folder called nervous in the working directory is not imported in our place.
SERVE = ("-P", "-m", "nervous", "serve")
_COMMAND_SECONDS = 60


class Target(NamedTuple):
    """What a service runs: this Python, on this home."""

    program: Path
    home: Path


class Step(NamedTuple):
    command: tuple[str, ...]
    may_fail: bool = False


class Manager(ABC):
    name: str
    file: Path
    encoding = "utf-8"
    # The command that removes the service.
    removal = "nervous service uninstall"

    @abstractmethod
    def write(self, target: Target, environment: Mapping[str, str]) -> str: ...

    @abstractmethod
    def read(self, text: str) -> Target:
        """The reverse of `write`."""

    @abstractmethod
    def starting(self) -> list[Step]: ...

    @abstractmethod
    def stopping(self) -> list[Step]: ...

    def after_removal(self) -> list[Step]:
        return []

    def installed(self) -> Target | None:
        try:
            return self.read(self.file.read_text(self.encoding))
        except FileNotFoundError:
            return None
        except Exception:  # each format's parser has errors of its own
            cause = f"{self.file} is damaged, or was not written by nervous."
            raise Refusal(Code.SERVICE_EXISTS, cause, "Move it away, and run `nervous service install`.") from None


def run(*command: str) -> str:
    """Gives what it printed."""
    remedy = "Mend that and try again, or run `nervous serve` by other means."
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
        said = (done.stderr or done.stdout).strip().rstrip(".") or f"status {done.returncode}"
        raise Refusal(Code.SERVICE_FAILED, f"`{' '.join(command)}` failed: {said}.", remedy)
    return done.stdout
