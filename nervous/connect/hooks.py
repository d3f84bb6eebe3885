"""The entries in a program's settings that make it run `nervous hook`."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

from nervous.app.features.assistants.hook_settings import Edit

_HOOK_SECONDS = 30


def nervous_command(*arguments: str) -> list[str]:
    # -P, so that a folder called nervous in the assistant's project is not imported instead of this package.
    return [sys.executable, "-P", "-m", "nervous", *arguments]


def hook_arguments(record_file: Path) -> list[str]:
    return nervous_command("hook", "--connection", str(record_file))


def hook_line(record_file: Path) -> str:
    """Return the hook's shell command.

    Claude Code and Codex let a tool run when its hook fails to start, so the command turns that failure into status 2
    with a message, which blocks the tool.
    """
    if os.name == "nt":
        return subprocess.list2cmdline(hook_arguments(record_file))
    advice = f"The hook of nervous can't be run. The owner can mend that with: nervous connect {record_file.stem}"
    return f"{shlex.join(hook_arguments(record_file))} || {{ echo {shlex.quote(advice)} >&2; exit 2; }}"


def hook_edits(file: Path, record_file: Path) -> list[Edit]:
    hook = {"type": "command", "command": hook_line(record_file), "timeout": _HOOK_SECONDS}
    return [
        Edit(
            str(file), ["hooks", "PreToolUse"], {"matcher": "*", "hooks": [hook | {"onFailure": "block"}]}, in_list=True
        ),
        Edit(str(file), ["hooks", "SessionStart"], {"hooks": [hook]}, in_list=True, gates=False),
    ]
