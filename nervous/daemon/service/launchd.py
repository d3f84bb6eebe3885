"""A launch agent for macOS."""

import os
import plistlib
from collections.abc import Mapping
from pathlib import Path

from nervous.daemon.service.manager import SERVE, Manager, Step, Target

_LABEL = "local.nervous"


class LaunchAgent(Manager):
    name = "launchd"

    def __init__(self) -> None:
        self.file = Path.home() / "Library" / "LaunchAgents" / f"{_LABEL}.plist"

    def write(self, target: Target, environment: Mapping[str, str]) -> str:
        agent = {
            "Label": _LABEL,
            "ProgramArguments": [str(target.program), *SERVE],
            "EnvironmentVariables": dict(environment),
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "Umask": 0o077,
            "StandardOutPath": "/dev/null",  # the one-time link is printed there
        }
        return plistlib.dumps(agent).decode()

    def read(self, text: str) -> Target:
        agent = plistlib.loads(text.encode())
        return Target(Path(agent["ProgramArguments"][0]), Path(agent["EnvironmentVariables"]["NERVOUS_HOME"]))

    def start_steps(self) -> list[Step]:
        # `bootstrap` refuses an agent that is loaded already.
        return [*self.stop_steps(), Step(("launchctl", "bootstrap", f"gui/{os.getuid()}", str(self.file)))]

    def stop_steps(self) -> list[Step]:
        return [Step(("launchctl", "bootout", f"gui/{os.getuid()}/{_LABEL}"), may_fail=True)]
