"""For each supported program: the settings that connect it, the tools that it has, and what its hook can't see."""

import json
import os
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nervous.app.features.assistants import hook_settings
from nervous.app.features.assistants.hook_settings import Edit
from nervous.connect.hooks import hook_arguments, hook_edits, hook_line, nervous_command
from nervous.system.processes import child_environment

_QUERY_SECONDS = 30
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
    """What `connect` will do for one program."""

    edits: list[Edit]
    tools: list[str]
    not_gated: list[str]
    # Settings that would turn the hook off. `status` warns if it finds one.
    switches: list[Edit] = field(default_factory=list)
    files: dict[Path, str] = field(default_factory=dict)
    # Returns the edits that can be computed only after the others are made, or None if that fails.
    later_edits: Callable[[], list[Edit] | None] = list


def claude_code(record_file: Path) -> Plan:
    config_folder = os.environ.get("CLAUDE_CONFIG_DIR")
    settings = Path(config_folder or Path.home() / ".claude", "settings.json")
    state = Path(config_folder or Path.home(), ".claude.json")
    server = Edit(str(state), ["mcpServers", OUR_SERVER], {"type": "stdio", **_server(record_file)}, gates=False)
    reported = _claude_tools()
    unlisted = [
        name for name in _keys(state, "mcpServers") if not any(t.startswith(f"mcp__{name}__") for t in reported)
    ]
    return Plan(
        [*hook_edits(settings, record_file), server],
        [*_KNOWN_TOOLS["claude-code"].split(), *reported, *(f"mcp__{name}__*" for name in [OUR_SERVER, *unlisted])],
        [_NEVER_GATED, "`claude --bare`, and a project whose own settings have disableAllHooks."],
        switches=[Edit(str(settings), ["disableAllHooks"], True)],
    )


def codex(record_file: Path) -> Plan:
    folder = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    config = folder / "config.toml"
    servers = []
    for name in [OUR_SERVER, *_keys(config, "mcp_servers")]:
        servers += [name, name.replace("-", "_")]  # either spelling may appear in a tool's name
    return Plan(
        [
            *hook_edits(folder / "hooks.json", record_file),
            # Unless it is required, Codex begins without waiting for the server's tools.
            Edit(str(config), ["mcp_servers", OUR_SERVER], _server(record_file) | {"required": True}, gates=False),
        ],
        [*_KNOWN_TOOLS["codex"].split(), *(f"mcp__{name}__*" for name in servers)],
        [_NEVER_GATED, "Web search, which the model's provider runs, and input to a command that is already running."],
        switches=[Edit(str(config), ["features", name], False) for name in ("hooks", "codex_hooks")],
        later_edits=lambda: _codex_trust(config, hook_line(record_file)),
    )


def openclaw(record_file: Path) -> Plan:
    folder = Path(os.environ.get("OPENCLAW_STATE_DIR") or Path.home() / ".openclaw")
    config = Path(os.environ.get("OPENCLAW_CONFIG_PATH") or folder / "openclaw.json")
    plugin = record_file.with_suffix("")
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
        Edit(str(config), ["mcp", "servers", OUR_SERVER], _server(record_file), gates=False),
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
            plugin / "hook.json": json.dumps(hook_arguments(record_file)),
            plugin / "openclaw.plugin.json": json.dumps(manifest),
            plugin / "package.json": json.dumps(
                {"name": OUR_SERVER, "type": "module", "openclaw": {"extensions": ["./index.js"]}}
            ),
        },
    )


PROGRAMS = {"claude-code": claude_code, "codex": codex, "openclaw": openclaw}


def _server(record_file: Path) -> dict[str, Any]:
    command, *arguments = nervous_command("mcp", "--connection", str(record_file))
    return {"command": command, "args": arguments}


def _keys(file: Path, *path: str) -> list[str]:
    """List the names at a path in a settings file, leaving out nervous's own entry."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        found = hook_settings.parse(file)
        for key in path:
            found = found[key]
        return [name for name in found if name != OUR_SERVER]
    return []


@contextmanager
def _json_lines(program: str, *arguments: str, send: Sequence[object] = ()) -> Iterator[Iterator[dict[str, Any]]]:
    """Run a program and yield the JSON lines that it prints until a time limit, or none if it isn't installed."""
    if (path := shutil.which(program)) is None:
        yield iter(())
        return
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with tempfile.TemporaryDirectory() as empty:
        process = subprocess.Popen([path, *arguments], cwd=empty, env=child_environment(), text=True, **pipes)
        timer = threading.Timer(_QUERY_SECONDS, process.terminate)
        timer.start()
        with process, suppress(BrokenPipeError):
            if process.stdin and send:
                print(*map(json.dumps, send), sep="\n", file=process.stdin, flush=True)
            elif process.stdin:
                process.stdin.close()
            yield (json.loads(line) for line in process.stdout or () if line.startswith("{"))
            process.terminate()
        timer.cancel()


def _claude_tools() -> list[str]:
    """Ask Claude Code for its tools. It answers /cost without a model, and first prints a line that lists them."""
    with _json_lines(
        "claude", "-p", "/cost", "--output-format", "stream-json", "--verbose", "--no-session-persistence"
    ) as lines:
        tools: list[str] = next((line["tools"] for line in lines if line.get("subtype") == "init"), [])
    return [tool for tool in tools if len(tool) <= 100]


def _codex_trust(config: Path, command: str) -> list[Edit] | None:
    """Return the edits that mark this hook, and no other, as trusted. Codex silently skips an untrusted hook."""
    greeting = {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": OUR_SERVER, "version": "1"}}}
    query = {"id": 2, "method": "hooks/list", "params": {"cwds": [str(config.parent)]}}
    with _json_lines("codex", "app-server", send=[greeting, {"method": "initialized"}, query]) as lines:
        answer: dict[str, Any] = next((line.get("result", {}) for line in lines if line.get("id") == 2), {})
    ours = []
    for each in answer.get("data", ()):
        ours += [hook for hook in each["hooks"] if hook.get("command") == command]
    return [Edit(str(config), ["hooks", "state", h["key"]], {"trusted_hash": h["currentHash"]}) for h in ours] or None
