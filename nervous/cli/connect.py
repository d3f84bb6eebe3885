"""Connecting an assistant's program, and the owner's patterns for its tools."""

import json
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import click

from nervous.app.features.assistants import hook_settings
from nervous.app.features.assistants.hook_settings import HookInstallation
from nervous.cli.session import TerminalSession
from nervous.connect import config_edits, programs
from nervous.connect.programs import PROGRAMS, Plan
from nervous.kernel.codes import Code
from nervous.kernel.refusal import Refusal
from nervous.sdk import core_api
from nervous.sdk.terminal import Session, Styled, confirm, show, table, with_session
from nervous.store.files import write_private
from nervous.system.processes import child_environment

_program_argument = click.argument("program", type=click.Choice(list(PROGRAMS)))
_UNTRUSTED = "Codex skips a hook that isn't trusted, and `codex` could not be asked to trust ours. Put it on PATH."


@click.command()
@_program_argument
@click.option("--preview", is_flag=True, help="Only show what would be written.")
@with_session
def connect(session: TerminalSession, program: str, preview: bool) -> None:
    """Put a program's tool calls behind the gate, and give it tasks, memory and rules."""
    record = hook_settings.record_path(session.home, program)
    plan = PROGRAMS[program](record)
    config_edits.check(plan.edits)
    files = list(dict.fromkeys(edit.file for edit in plan.edits))
    if preview:
        return show(
            {"files": files, "edits": [vars(edit) for edit in plan.edits], "tools": plan.tools}, _preview(program, plan)
        )
    confirm(f"Connect {program}?", _preview(program, plan))
    enrolled = session.call_as_owner(core_api.tool_connect, name=program, tools=plan.tools)
    _take_out(session, program)
    _put_in(session, HookInstallation(program, enrolled["token"], session.url, [], plan.switches), plan)
    faults = [each.why for each in hook_settings.not_gated(session.home) if each.name == program]
    tested = _self_test(record)
    answer = {
        "id": enrolled["id"],
        "files": files,
        "gated": not faults,
        "self_test": tested,
        "not_gated": faults + plan.not_gated,
    }
    gated = (
        f"{program} is connected, but not gated yet."
        if faults
        else f"{program} is connected. Each tool call now passes the gate, and Stop denies them all."
    )
    lines = [Styled(gated, bold=True), f"Self-test: {tested}", *(f"Not gated: {each}" for each in answer["not_gated"])]
    return show(answer, [*lines, "To be asked before something: nervous pattern ask 'git push'"])


@click.command()
@_program_argument
@with_session
def disconnect(session: TerminalSession, program: str) -> None:
    """Take out all that `connect` wrote, and withdraw the program's token. Needs no daemon."""
    connection = _take_out(session, program)
    if connection is None:
        raise Refusal(Code.NOT_FOUND, f"{program} is not connected from this home.", "Check NERVOUS_HOME.")
    session.token, session.passphrase, session.url, session.patience = connection.token, None, connection.url, 3
    withdrawn = False
    with suppress(Refusal):
        withdrawn = bool(session.call(core_api.tool_disconnect))
    rest = "" if withdrawn else f" Its token is deleted here; `nervous assistant remove {program}` ends its grants."
    show({"program": program, "withdrawn": withdrawn}, f"{program} is disconnected.{rest}")


@click.group()
def pattern() -> None:
    """Tool calls that connected assistants must ask about, or may never make."""


@pattern.command()
@click.argument("words", nargs=-1, required=True)
@with_session
def ask(session: Session, words: list[str]) -> None:
    """Ask me first. WORDS are those of a command, such as 'git push', or a tool's or file's name. * is any."""
    show(session.call_as_owner(core_api.pattern_add, pattern=" ".join(words), then="ask"), "You will be asked first.")


@pattern.command()
@click.argument("words", nargs=-1, required=True)
@with_session
def deny(session: Session, words: list[str]) -> None:
    """Never allow it."""
    show(session.call_as_owner(core_api.pattern_add, pattern=" ".join(words), then="deny"), "It will be denied.")


@pattern.command("list")
@with_session
def list_patterns(session: Session) -> None:
    """List them."""
    found = session.call(core_api.pattern_list)
    show(found, table([(each["id"], each["then"], each["pattern"]) for each in found], "There are none."))


@pattern.command()
@click.argument("id")
@with_session
def remove(session: Session, id: str) -> None:
    """Remove one."""
    show(session.call_as_owner(core_api.pattern_remove, id=id), "Removed.")


def _preview(program: str, plan: Plan) -> Iterator[str]:
    yield "This will be added, and all else in these files is kept:"
    for edit in plan.edits:
        yield Styled(f"{edit.file}: {'.'.join(edit.path)}", bold=True)
        yield f"  {json.dumps(edit.value)}"
    if program == "codex":
        yield "Codex will be told to trust these two hooks."
    yield f"It keeps the {len(set(plan.tools))} tools that it has now. A new one is off until you allow it."
    unlisted = {name.removesuffix("__*").removeprefix("mcp__") for name in plan.tools if name.endswith("__*")}
    if servers := sorted(unlisted - {programs.OUR_SERVER}):
        yield f"These MCP servers' tools can't be listed, so their new ones are allowed too: {', '.join(servers)}."


def _put_in(session: TerminalSession, connection: HookInstallation, plan: Plan) -> None:
    """The record is saved with each edit, so that `disconnect` can undo a connection that was cut short."""
    hook_settings.save(session.home, connection)
    for path, text in plan.files.items():
        path.parent.mkdir(0o700, exist_ok=True)
        write_private(path, text.encode())
    for edit in plan.edits:
        config_edits.apply(edit)
        connection.edits.append(edit)
        hook_settings.save(session.home, connection)
    later = plan.afterwards()
    for edit in later or ():
        config_edits.apply(edit)
        connection.edits.append(edit)
    connection.caveat = _UNTRUSTED if later is None else None
    hook_settings.save(session.home, connection)


def _take_out(session: TerminalSession, program: str) -> HookInstallation | None:
    connection = next((each for each in hook_settings.load_all(session.home) if each.program == program), None)
    for edit in reversed(connection.edits) if connection else ():
        config_edits.undo(edit)
    record = hook_settings.path_of(session.home, program)
    shutil.rmtree(record.with_suffix(""), ignore_errors=True)
    record.unlink(missing_ok=True)
    return connection


def _self_test(record: Path) -> str:
    """Runs the hook as the program will, with a harmless call and with one that must be denied."""

    def objection(command: str) -> str:
        tool = "exec" if record.stem == "openclaw" else "Bash"
        call = json.dumps({"hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": {"command": command}})
        ran = subprocess.run(
            programs.hook_line(record), shell=True, input=call, capture_output=True, text=True, env=child_environment()
        )
        return (
            str(json.loads(ran.stdout)["hookSpecificOutput"]["permissionDecisionReason"]) if ran.stdout else ran.stderr
        )

    if reason := objection("true"):
        return f"the hook denies every call for now. {reason}"
    if not objection(f"nervous disconnect {record.stem}"):
        raise Refusal(
            Code.INTERNAL, "The hook let a call pass that it must deny.", f"Run `nervous disconnect {record.stem}`."
        )
    return "an ordinary call passed, and a forbidden one was denied."
