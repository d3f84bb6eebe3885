"""What runs for an assistant: the MCP server, the hook, a supervised program and the worker."""

import json
import threading
import time
from collections.abc import Callable, Iterable
from functools import cache, partial
from pathlib import Path
from typing import Any

import click

from nervous.cli.session import TerminalSession
from nervous.kernel.codes import Code
from nervous.kernel.refusal import Refusal
from nervous.sdk import core_api
from nervous.sdk.terminal import show, wants_json, with_session
from nervous.store.home import Home
from nervous.store.latch import Latch
from nervous.store.tokens import person_of

_Step = Callable[[], Iterable[dict[str, Any]]]

_connection_option = click.option(
    "--connection",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="What `connect` wrote. Otherwise NERVOUS_TOKEN.",
)
_RUNS_THE_REST = {"ignore_unknown_options": True, "allow_interspersed_args": False}
_WORTH_WAITING_OUT = ("stopped", "unreachable", "busy", "too_frequent", "stale_fence", "storage_failed", "over_quota")
_POLL_SECONDS = 2
_RENEWAL_PATIENCE_SECONDS = 2


@click.command()
@_connection_option
@with_session
def mcp(session: TerminalSession, connection: Path | None) -> None:
    """Serve MCP on standard input and output, as one assistant."""
    from nervous.mcp import tools

    if connection:
        record = json.loads(connection.read_bytes())
        session.token, session.url, session.passphrase = record["token"], record["url"], None
        session.home = Home(connection.absolute().parents[1])
    if session.token is None:
        raise _needs_a_token()
    session.shows_progress = False
    one_at_a_time = threading.Lock()

    @cache
    def acting_as() -> str:
        """Asked at the first call, so that the server starts while the daemon is down."""
        return str(session.call(core_api.system_status)["acting_as"])

    def call(context: object, operation: str, fields: dict[str, Any]) -> Any:
        with one_at_a_time:
            if acting_as() not in ("assistant", "verifier"):
                raise _needs_a_token()
            return session.call(operation, **fields)

    tools.server(call).run()


@click.command()
@_connection_option
def hook(connection: Path | None) -> None:
    """Put a tool call, given as JSON on standard input, through the gate. `connect` sets this up."""
    from nervous.hook import main

    raise SystemExit(main(["--connection", str(connection)] if connection else []))


@click.command("exec", context_settings=_RUNS_THE_REST)
@click.option("--as", "assistant", metavar="NAME", help="Run it as this assistant, which needs the passphrase.")
@click.argument("command", nargs=-1, required=True, type=click.UNPROCESSED)
@with_session
def run(session: TerminalSession, assistant: str | None, command: list[str]) -> None:
    """Run a program so that Stop ends it, with all that it started. It acts as NERVOUS_TOKEN or the terminal."""
    from nervous.worker.supervisor import Supervisor

    session.passphrase = session.passphrase if assistant or not session.own_token() else None
    is_local = session.home.exists() and session.means_this_home()
    request: dict[str, Any] = {
        "name": Path(command[0]).name[:100] or "program",
        "is_local": is_local,
        "assistant": assistant,
    }
    begun = (session.call_as_owner if assistant else session.call)(core_api.process_begin, **request)
    session.token = begun["token"] or session.token
    session.passphrase = None
    session.patience = _RENEWAL_PATIENCE_SECONDS
    session.shows_progress = False  # the terminal is the program's now
    outcome = Supervisor(session, begun["id"], _local_latch(session)).run(command, _variables(session))
    if outcome.status is None:
        rest = "" if outcome.is_gone else " Some of its processes could not be ended."
        raise Refusal(
            Code.STOPPED,
            f"The program was ended: by a Stop, or because its lease ran out.{rest}",
            "See `nervous status`.",
        )
    raise SystemExit(outcome.status if outcome.status >= 0 else 128 - outcome.status)


@click.command(context_settings=_RUNS_THE_REST)
@click.option("--verify", is_flag=True, help="Verify others' work, and witness the ledger, from this machine.")
@click.option("--queue", help="Where to take tasks from. By default, main.")
@click.option("--once", is_flag=True, help="End when nothing more is waiting.")
@click.argument("command", nargs=-1, type=click.UNPROCESSED)
@with_session
def worker(session: TerminalSession, verify: bool, queue: str | None, once: bool, command: list[str]) -> None:
    """Work on tasks, or verify them, as NERVOUS_TOKEN against NERVOUS_URL.

    COMMAND gets each task as JSON on its standard input. A worker's prints the result. A verifier's is optional, judges
    criteria, and prints {"verdict": "pass" or "revise" or "blocked", "note": …}.
    """
    from nervous.worker import run_tasks
    from nervous.worker.verifier import Verifier

    if session.token is None:
        raise _needs_a_token()
    session.shows_progress = False
    if verify or session.call(core_api.system_status)["acting_as"] == "verifier":
        step: _Step = Verifier(session, session.home.verifiers, command, _local_latch(session)).step
    elif command:
        step = partial(run_tasks.drain_queue, session, command, queue, _variables(session), _local_latch(session))
    else:
        raise click.UsageError("Give the command that does the work, after --.")
    if once:
        _step_once(step)
    else:
        _keep_stepping(step)


def _step_once(step: _Step) -> None:
    finished = []
    for task in step():
        finished.append(task)
        if not wants_json():
            _show_finished(task)
    show(finished, [] if finished else "Nothing is waiting.")


def _keep_stepping(step: _Step) -> None:
    last_refused = None
    while True:
        try:
            for task in step():
                _show_finished(task)
        except Refusal as refusal:
            if refusal.code not in _WORTH_WAITING_OUT:
                raise
            if refusal.code != last_refused:
                click.echo(f"Waiting. {refusal.cause}", err=True)
            last_refused = refusal.code
        time.sleep(_POLL_SECONDS)


def _show_finished(task: dict[str, Any]) -> None:
    level = f" ({task['level']})" if task.get("level") else ""
    show(task, f"{task['id']} is {task['state']}{level}")


def _local_latch(session: TerminalSession) -> Latch | None:
    """Of the person for whom the session acts, if their home is here. It tells of a Stop without the daemon."""
    person = person_of(session.own_token() or "")
    if person is None or not session.means_this_home() or not (session.home.people / person).is_dir():
        return None
    return Latch(session.home.people / person)


def _variables(session: TerminalSession) -> dict[str, str]:
    return {"NERVOUS_TOKEN": session.token} if session.token else {}


def _needs_a_token() -> Refusal:
    cause = "This acts only as an assistant, never as the owner or the terminal."
    return Refusal(Code.UNAUTHENTICATED, cause, "Set NERVOUS_TOKEN to the token from `nervous assistant add NAME`.")
