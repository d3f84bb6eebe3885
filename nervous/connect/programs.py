"""What each program needs in its settings, which tools it has, and what its hook doesn't reach."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nervous.app.features.assistants import hook_settings
from nervous.app.features.assistants.hook_settings import Edit
from nervous.system.processes import child_environment

_HOOK_SECONDS = 30
_ASKING_SECONDS = 30
OUR_SERVER = "nervous"
_KNOWN_TOOLS = {
    "claude-code": """Agent AskUserQuestion Artifact Bash BashOutput CronCreate CronDelete CronList Edit
        EnterPlanMode EnterWorktree ExitPlanMode ExitWorktree Glob Grep KillShell ListAgents ListMcpResourcesTool
        LSP Monitor MultiEdit NotebookEdit PowerShell Read ReadMcpResourceTool ReportFindings ScheduleWakeup
        SendMessage Skill
        SlashCommand StructuredOutput Task TaskCreate TaskGet TaskList TaskOutput TaskStop TaskUpdate TodoWrite
        ToolSearch WebFetch WebSearch Workflow Write""",
    "codex": """Bash apply_patch exec_command write_stdin view_image update_plan message_user request_user_input
        request_permissions list_agent_models spawn_agent send_input wait_agent close_agent resume_agent multi_agent*
        goals* get_goal create_goal update_goal tool_search web_search list_mcp_resources list_mcp_resource_templates
        read_mcp_resource""",
    "openclaw": """exec process code_execution read write edit apply_patch sessions sessions_* conversations_* subagents
        session_status suggest_task dismiss_task memory_search memory_get web_search x_search web_fetch browser screen
        theme dashboard terminal portal canvas show_widget heartbeat_respond automations cron gateway message nodes
        computer agents_list get_goal create_goal update_goal progress_card ask_user skill_workshop view_image
        image_generate music_generate video_generate tts pdf ls tool_search tool_describe tool_call
        agents_wait dir_fetch dir_list file_fetch file_write intent mobile_ui node_inference talk_voice transcripts""",
}
_NEVER_GATED = "What a tool does once it runs: a script's own commands, or anything with credentials of its own."


@dataclass
class Plan:
    edits: list[Edit]
    tools: list[str]
    not_gated: list[str]
    switches: list[Edit] = field(default_factory=list)
    files: dict[Path, str] = field(default_factory=dict)
    # Further edits that can be worked out only once the others are made. None means that they can't be.
    afterwards: Callable[[], list[Edit] | None] = list


def hook_arguments(record: Path) -> list[str]:
    return _nervous("hook", "--connection", str(record))


def hook_line(record: Path) -> str:
    """Both programs let a tool run if its hook can't be started, unless that ends in status 2 with a message."""
    if os.name == "nt":
        return subprocess.list2cmdline(hook_arguments(record))
    advice = f"The hook of nervous can't be run. The owner can mend that with: nervous connect {record.stem}"
    return f"{shlex.join(hook_arguments(record))} || {{ echo {shlex.quote(advice)} >&2; exit 2; }}"


def claude_code(record: Path) -> Plan:
    chosen = os.environ.get("CLAUDE_CONFIG_DIR")
    settings = Path(chosen or Path.home() / ".claude", "settings.json")
    state = Path(chosen or Path.home(), ".claude.json")
    server = Edit(str(state), ["mcpServers", OUR_SERVER], {"type": "stdio", **_server(record)}, gates=False)
    reported = _claude_tools()
    unlisted = [
        name for name in _keys(state, "mcpServers") if not any(t.startswith(f"mcp__{name}__") for t in reported)
    ]
    return Plan(
        [*_hooks(settings, record), server],
        [*_KNOWN_TOOLS["claude-code"].split(), *reported, *(f"mcp__{name}__*" for name in [OUR_SERVER, *unlisted])],
        [_NEVER_GATED, "`claude --bare`, and a project whose own settings have disableAllHooks."],
        switches=[Edit(str(settings), ["disableAllHooks"], True)],
    )


def codex(record: Path) -> Plan:
    folder = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    config = folder / "config.toml"
    servers = [name.replace("-", each) for name in [OUR_SERVER, *_keys(config, "mcp_servers")] for each in "-_"]
    return Plan(
        [
            *_hooks(folder / "hooks.json", record),
            # Unless it is required, Codex begins without waiting for the server's tools.
            Edit(str(config), ["mcp_servers", OUR_SERVER], _server(record) | {"required": True}, gates=False),
        ],
        [*_KNOWN_TOOLS["codex"].split(), *(f"mcp__{name}__*" for name in servers)],
        [_NEVER_GATED, "Web search, which the model's provider runs, and input to a command that is already running."],
        switches=[Edit(str(config), ["features", name], False) for name in ("hooks", "codex_hooks")],
        afterwards=lambda: _codex_trust(config, hook_line(record)),
    )


def openclaw(record: Path) -> Plan:
    folder = Path(os.environ.get("OPENCLAW_STATE_DIR") or Path.home() / ".openclaw")
    config, plugin = Path(os.environ.get("OPENCLAW_CONFIG_PATH") or folder / "openclaw.json"), record.with_suffix("")
    manifest = {
        "id": OUR_SERVER,
        "name": OUR_SERVER,
        "activation": {"onStartup": True},
        "configSchema": {"type": "object"},
    }
    edits = [
        Edit(str(config), ["plugins", "load", "paths"], str(plugin), in_list=True),
        Edit(str(config), ["plugins", "entries", OUR_SERVER, "enabled"], True),
        Edit(str(config), ["plugins", "entries", OUR_SERVER, "hooks", "allowConversationAccess"], True),
        Edit(str(config), ["mcp", "servers", OUR_SERVER], _server(record), gates=False),
    ]
    if _keys(config, "plugins", "allow"):  # with such a list, no other plugin is loaded
        edits.append(Edit(str(config), ["plugins", "allow"], OUR_SERVER, in_list=True))
    return Plan(
        edits,
        [*_KNOWN_TOOLS["openclaw"].split(), *(f"{name}__*" for name in [OUR_SERVER, *_keys(config, "mcp", "servers")])],
        [_NEVER_GATED, "Its replies in a chat, which are no tool calls. A gateway that is running must be restarted."],
        switches=[
            Edit(str(config), ["plugins", "enabled"], False),
            Edit(str(config), ["plugins", "deny"], OUR_SERVER, True),
            Edit(str(config), ["plugins", "allow"], OUR_SERVER, True, if_lacking=True),
        ],
        files={
            plugin / "index.js": Path(__file__).with_name("openclaw.js").read_text("utf-8"),
            plugin / "hook.json": json.dumps(hook_arguments(record)),
            plugin / "openclaw.plugin.json": json.dumps(manifest),
            plugin / "package.json": json.dumps(
                {"name": OUR_SERVER, "type": "module", "openclaw": {"extensions": ["./index.js"]}}
            ),
        },
    )


PROGRAMS = {"claude-code": claude_code, "codex": codex, "openclaw": openclaw}


def _nervous(*arguments: str) -> list[str]:
    # -P, so that a folder called nervous in the assistant's project is not imported in our place.
    return [sys.executable, "-P", "-m", "nervous", *arguments]


def _server(record: Path) -> dict[str, Any]:
    command, *arguments = _nervous("mcp", "--connection", str(record))
    return {"command": command, "args": arguments}


def _hooks(file: Path, record: Path) -> list[Edit]:
    hook = {"type": "command", "command": hook_line(record), "timeout": _HOOK_SECONDS}
    return [
        Edit(
            str(file), ["hooks", "PreToolUse"], {"matcher": "*", "hooks": [hook | {"onFailure": "block"}]}, in_list=True
        ),
        Edit(str(file), ["hooks", "SessionStart"], {"hooks": [hook]}, in_list=True, gates=False),
    ]


def _keys(file: Path, *path: str) -> list[str]:
    with suppress(OSError, ValueError, LookupError, TypeError):
        found = hook_settings.parse(file)
        for key in path:
            found = found[key]
        return [name for name in found if name != OUR_SERVER]
    return []


@contextmanager
def _talking_to(program: str, *arguments: str, say: Sequence[object] = ()) -> Iterator[Iterator[dict[str, Any]]]:
    """The JSON lines that a program prints. There are none if it isn't installed, and no more after a time limit."""
    if (path := shutil.which(program)) is None:
        yield iter(())
        return
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with tempfile.TemporaryDirectory() as empty:
        process = subprocess.Popen([path, *arguments], cwd=empty, env=child_environment(), text=True, **pipes)
        timer = threading.Timer(_ASKING_SECONDS, process.terminate)
        timer.start()
        with process, suppress(BrokenPipeError):
            if process.stdin and say:
                print(*map(json.dumps, say), sep="\n", file=process.stdin, flush=True)
            elif process.stdin:
                process.stdin.close()
            yield (json.loads(line) for line in process.stdout or () if line.startswith("{"))
            process.terminate()
        timer.cancel()


def _claude_tools() -> list[str]:
    """/cost is answered without a model, after a line that lists the tools."""
    with _talking_to(
        "claude", "-p", "/cost", "--output-format", "stream-json", "--verbose", "--no-session-persistence"
    ) as said:
        tools: list[str] = next((line["tools"] for line in said if line.get("subtype") == "init"), [])
    return [tool for tool in tools if len(tool) <= 100]


def _codex_trust(config: Path, command: str) -> list[Edit] | None:
    """Codex silently skips a hook until its digest is marked as trusted. It is asked for that of ours, and no other."""
    greeting = {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": OUR_SERVER, "version": "1"}}}
    asking = {"id": 2, "method": "hooks/list", "params": {"cwds": [str(config.parent)]}}
    with _talking_to("codex", "app-server", say=[greeting, {"method": "initialized"}, asking]) as said:
        answer: dict[str, Any] = next((line.get("result", {}) for line in said if line.get("id") == 2), {})
    ours = [hook for each in answer.get("data", ()) for hook in each["hooks"] if hook.get("command") == command]
    return [Edit(str(config), ["hooks", "state", h["key"]], {"trusted_hash": h["currentHash"]}) for h in ours] or None
