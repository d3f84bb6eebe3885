"""The entries in a program's settings that make it run `nervous hook`."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

from nervous.app.features.assistants.hook_settings import Edit

# The hook holds a call for all but the last few of these seconds, while the owner is asked.
_HOOK_SECONDS = 300
_BRIEF_HOOK_SECONDS = 30
_WHILE_CHECKING = "nervous is checking this call. If it waits, answer in `nervous inbox --private`"


def nervous_command(*arguments: str) -> list[str]:
    # -P, so that a folder called nervous in the assistant's project is not imported instead of this package.
    return [sys.executable, "-P", "-m", "nervous", *arguments]


def hook_arguments(record_file: Path) -> list[str]:
    return nervous_command("hook", "--connection", str(record_file), "--timeout", str(_HOOK_SECONDS))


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
    hook = {"type": "command", "command": hook_line(record_file), "timeout": _BRIEF_HOOK_SECONDS}
    check = hook | {"timeout": _HOOK_SECONDS, "onFailure": "block", "statusMessage": _WHILE_CHECKING}
    report = {"matcher": "*", "hooks": [hook | {"async": True}]}
    entries: dict[str, object] = {
        "PreToolUse": {"matcher": "*", "hooks": [check]},
        "SessionStart": {"hooks": [hook]},
        "SubagentStart": {"hooks": [hook]},
        "PostToolUse": report,
    }
    if record_file.stem == "claude-code":  # Codex has no such event
        entries["PostToolUseFailure"] = report
    return [
        Edit(str(file), ["hooks", event], entry, in_list=True, gates=event == "PreToolUse")
        for event, entry in entries.items()
    ]
