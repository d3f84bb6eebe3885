"""The process under test, and the folder that holds its state."""

import json
import os
import select
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from conformance.expect import Json, Mismatch

START_SECONDS = 30.0
SHUTDOWN_SECONDS = 5.0
PERSONAL_VARIABLES = ("NERVOUS_URL", "NERVOUS_TOKEN", "NERVOUS_PASSPHRASE")


class Daemon:
    def __init__(self, launch: list[str], home: Path) -> None:
        self.launch = launch
        self.home = home
        self.url = ""
        self._log = home.with_suffix(".log")
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> Json:
        """Gives the line that the daemon prints once it listens."""
        self.home.mkdir(mode=0o700, exist_ok=True)
        with self._log.open("wb") as log:
            # A process group of its own lets a signal reach a daemon that is started through a wrapper.
            self._process = subprocess.Popen(
                self.launch,
                env=self._environment(),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                start_new_session=True,
            )
        line = first_line(self._process)
        try:
            greeting = json.loads(line)
            self.url = greeting["url"].rstrip("/")
        except (ValueError, KeyError, TypeError):
            self.kill()
            complaint = self._log.read_text(errors="replace")[-500:]
            raise Mismatch("starting the daemon", "a line of JSON with its url", f"{line!r}\n{complaint}") from None
        return greeting

    def shut_down(self) -> None:
        """Shuts the daemon down cleanly, so that its files stop changing."""
        if self._process is not None:
            os.killpg(self._process.pid, signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(SHUTDOWN_SECONDS)
        self.kill()

    def kill(self) -> None:
        if self._process is not None:
            # Leaving the block closes the pipe and reaps the process.
            with self._process, suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process = None

    def files(self) -> dict[Path, bytes]:
        contents: dict[Path, bytes] = {}
        for path in self.home.rglob("*"):
            # A running daemon may remove a file between the listing and the reading.
            with suppress(FileNotFoundError):
                if path.is_file():
                    contents[path] = path.read_bytes()
        return contents

    def files_holding(self, text: str) -> list[str]:
        """Searches the home's files for a text. Case is ignored, as a search index may fold it."""
        wanted = text.encode().lower()
        return [str(path.relative_to(self.home)) for path, stored in self.files().items() if wanted in stored.lower()]

    def _environment(self) -> dict[str, str]:
        inherited = {name: value for name, value in os.environ.items() if name not in PERSONAL_VARIABLES}
        return inherited | {"NERVOUS_HOME": str(self.home), "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring"}


def first_line(process: subprocess.Popen[bytes]) -> bytes:
    """Ends early if the process closes its output or stays silent."""
    printed = b""
    deadline = time.monotonic() + START_SECONDS
    while process.stdout is not None and b"\n" not in printed:
        ready, _, _ = select.select([process.stdout], [], [], max(0.0, deadline - time.monotonic()))
        more = os.read(process.stdout.fileno(), 4096) if ready else b""
        if not more:
            break
        printed += more
    return printed.partition(b"\n")[0]
