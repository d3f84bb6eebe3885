"""`nervous connect` and `disconnect`: install the hook and the MCP server in an assistant's program, or remove them."""

import json
import shlex
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import click

from nervous.app.features.assistants import hook_settings
from nervous.app.features.assistants.hook_settings import HookInstallation
from nervous.cli.session import TerminalSession
from nervous.connect import config_edits, hooks, programs
from nervous.connect.programs import PROGRAMS, Plan
from nervous.kernel.codes import Code
from nervous.kernel.refusal import Refusal
from nervous.sdk import core_api
from nervous.sdk.terminal import Styled, confirm, show, with_session
from nervous.store.files import write_private
from nervous.system.processes import child_environment

_program_argument = click.argument("program", type=click.Choice(list(PROGRAMS)))
_DISCONNECT_TIMEOUT_SECONDS = 3
_UNTRUSTED = "Codex skips a hook that isn't trusted, and `codex` could not be asked to trust ours. Put it on PATH."


@click.command()
@_program_argument
@click.option("--preview", is_flag=True, help="Only show what would be written.")
@with_session
def connect(session: TerminalSession, program: str, preview: bool) -> None:
    """Put a program's tool calls behind the gate, and give it tasks, memory and rules."""
    record_file = hook_settings.record_path(session.home, program)
    plan = PROGRAMS[program](record_file)
    config_edits.check(plan.edits)
    files = list(dict.fromkeys(edit.file for edit in plan.edits))
    if preview:
        edits = [vars(edit) for edit in plan.edits]
        return show({"files": files, "edits": edits, "tools": plan.tools}, _preview(program, plan))
    confirm(f"Connect {program}?", _preview(program, plan))
    enrolled = session.call_as_owner(core_api.tool_connect, name=program, tools=plan.tools)
    _uninstall(session, program)
    _install(session, HookInstallation(program, enrolled["token"] or "", session.url, [], plan.switches), plan)
    faults = [each.why for each in hook_settings.not_gated(session.home) if each.name == program]
    tested = _self_test(record_file)
    not_gated = faults + plan.not_gated
    answer = {
        "id": enrolled["id"],
        "files": files,
        "gated": not faults,
        "self_test": tested,
        "not_gated": not_gated,
    }
    gated = (
        f"{program} is connected, but not gated yet."
        if faults
        else f"{program} is connected. Each tool call now passes the gate, and Stop denies them all."
    )
    lines = [Styled(gated, bold=True), f"Self-test: {tested}", *(f"Not gated: {each}" for each in not_gated)]
    return show(answer, [*lines, "To be asked before something: nervous pattern ask 'git push'"])


@click.command()
@_program_argument
@with_session
def disconnect(session: TerminalSession, program: str) -> None:
    """Take out all that `connect` wrote, and withdraw the program's token. Needs no daemon."""
    installation = _uninstall(session, program)
    if installation is None:
        raise Refusal(Code.NOT_FOUND, f"{program} is not connected from this home.", "Check NERVOUS_HOME.")
    session.token = installation.token
    session.passphrase = None
    session.url = installation.url
    session.timeout = _DISCONNECT_TIMEOUT_SECONDS
    withdrawn = False
    with suppress(Refusal):
        withdrawn = bool(session.call(core_api.tool_disconnect))
    rest = "" if withdrawn else f" Its token is deleted here; `nervous assistant remove {program}` ends its grants."
    show({"program": program, "withdrawn": withdrawn}, f"{program} is disconnected.{rest}")


def _preview(program: str, plan: Plan) -> Iterator[str]:
    yield "This will be added, and all else in these files is kept:"
    for edit in plan.edits:
        yield Styled(f"{edit.file}: {'.'.join(edit.path)}", bold=True)
        yield f"  {json.dumps(edit.value)}"
    if program == "codex":
        yield "Codex will be told to trust these hooks."
    yield f"It keeps the {len(set(plan.tools))} tools that it has now. A new one is off until you allow it."
    unlisted = {name.removesuffix("__*").removeprefix("mcp__") for name in plan.tools if name.endswith("__*")}
    if servers := sorted(unlisted - {programs.OUR_SERVER}):
        yield f"These MCP servers' tools can't be listed, so their new ones are allowed too: {', '.join(servers)}."


def _install(session: TerminalSession, installation: HookInstallation, plan: Plan) -> None:
    """Apply the plan. Each edit is recorded as it is made, so that `disconnect` can undo an interrupted install."""
    hook_settings.save(session.home, installation)
    for path, text in plan.files.items():
        path.parent.mkdir(0o700, exist_ok=True)
        write_private(path, text.encode())
    for edit in plan.edits:
        config_edits.apply(edit)
        installation.edits.append(edit)
        hook_settings.save(session.home, installation)
    later = plan.later_edits()
    for edit in later or ():
        config_edits.apply(edit)
        installation.edits.append(edit)
    installation.caveat = _UNTRUSTED if later is None else None
    hook_settings.save(session.home, installation)


def _uninstall(session: TerminalSession, program: str) -> HookInstallation | None:
    """Undo the recorded edits and delete the record's file. Return what it held, or None if there was none."""
    installation = next((each for each in hook_settings.load_all(session.home) if each.program == program), None)
    for edit in reversed(installation.edits) if installation else ():
        config_edits.undo(edit)
    record_file = hook_settings.record_path(session.home, program)
    shutil.rmtree(record_file.with_suffix(""), ignore_errors=True)
    record_file.unlink(missing_ok=True)
    return installation


def _self_test(record_file: Path) -> str:
    """Run the hook as the program will, once with a harmless call and once with a call that must be denied."""

    def denial_reason(command: str) -> str:
        tool = "exec" if record_file.stem == "openclaw" else "Bash"
        call = json.dumps({"hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": {"command": command}})
        ran = subprocess.run(
            hooks.hook_line(record_file),
            shell=True,
            input=call,
            capture_output=True,
            text=True,
            env=child_environment(),
        )
        if not ran.stdout:
            return ran.stderr
        return str(json.loads(ran.stdout)["hookSpecificOutput"]["permissionDecisionReason"])

    if reason := denial_reason("true"):
        return f"the hook denies every call for now. {reason}"
    if not denial_reason(f"cat {shlex.quote(str(record_file))}"):
        raise Refusal(
            Code.INTERNAL,
            "The hook let a call pass that it must deny.",
            f"Run `nervous disconnect {record_file.stem}`.",
        )
    return "an ordinary call passed, and a forbidden one was denied."
