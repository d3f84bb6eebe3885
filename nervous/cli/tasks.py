"""Tasks: adding, working and verifying."""

import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from click.shell_completion import CompletionItem

from nervous.cli.completion import complete_task
from nervous.cli.plugin_commands import PluginGroup
from nervous.cli.session import TerminalSession
from nervous.cli.task_text import standing, task_lines, time_lines
from nervous.kernel.codes import Code
from nervous.kernel.refusal import Refusal
from nervous.sdk import core_api
from nervous.sdk.terminal import Session, call_escalating, confirm, private_option, show, table, with_session

_CHECK_PATIENCE_SECONDS = 30
_PAGE = 2_000


class _Json(click.ParamType):  # type: ignore[type-arg]
    name = "json"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return json.loads(value)
        except (ValueError, RecursionError) as error:
            self.fail(f"it is not JSON: {error}", param, ctx)


JSON = _Json()
fence_option = click.option(
    "--fence", type=int, default=1, envvar="NERVOUS_FENCE", show_default=True, help="The number that `claim` gave."
)
_lease_option = click.option(
    "--lease", "lease_seconds", type=float, help="Seconds until the claim ends. By default 900."
)
_private_option = private_option("Private tasks")


def _listed(call: Callable[..., Any], **which: object) -> list[dict[str, Any]]:
    found: list[dict[str, Any]] = []
    while page := call(core_api.task_list, limit=_PAGE, before=found[-1]["seq"] if found else None, **which):
        found += page
    return found


class _Task(click.ParamType):  # type: ignore[type-arg]
    """An id, or an unfinished task's whole title."""

    name = "id"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        if ctx is None or ctx.resilient_parsing or value.startswith("tsk_"):
            return value
        call = ctx.obj.call_as_owner if ctx.params.get("private") else ctx.obj.call
        titled = [each["id"] for each in _listed(call) if each["title"].casefold() == value.casefold()]
        if len(titled) != 1:
            cause = f"{'Several unfinished tasks are' if titled else 'No unfinished task is'} called “{value}”."
            raise Refusal(Code.NOT_FOUND, cause, "Give its whole title, or its id from `nervous task list`.")
        return str(titled[0])

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> list[CompletionItem]:
        return complete_task(ctx, param, incomplete)


_TASK = _Task()
task_argument = click.argument("id", type=_TASK)


def _plan_options(command: Any) -> Any:
    options = [
        click.option("--due", metavar="TIME", help="Such as “friday 17:00” or 2027-03-01. A day alone means its end."),
        click.option("--hard/--soft", default=None, help="Whether the due time must be kept."),
        click.option("--at", metavar="TIME", help="A fixed time at which it happens."),
        click.option("--not-before", metavar="TIME"),
        click.option("--estimate", help="Such as 45m or 2h."),
        click.option("--priority", type=click.Choice(["H", "M", "L"], case_sensitive=False)),
        click.option("--project"),
        click.option("--tag", "tags", multiple=True, callback=lambda context, parameter, tags: tags or None),
    ]
    for option in reversed(options):
        command = option(command)
    return command


@click.group(cls=PluginGroup)
def task() -> None:
    """Add, claim, submit and verify tasks. For an ID, an unfinished task's title will do."""


@task.command()
@click.argument("title")
@click.option("--notes")
@click.option("--queue", help="By default, main. Only the owner sees a queue whose name begins with private.")
@click.option("--parent", type=_TASK, help="Make it a subtask.")
@click.option("--needs", multiple=True, type=_TASK, help="A task that must be done first.")
@click.option("--candidate", is_flag=True, help="It is only a suggestion, until it is confirmed.")
@_plan_options
@click.option("--criterion", "criteria", multiple=True, help="Something that a verifier must judge.")
@click.option("--check-file", type=(Path, str), multiple=True, metavar="PATH TEXT", help="It must hold the text.")
@click.option(
    "--check-url", type=(str, str), multiple=True, metavar="URL TEXT", help="It must answer 200, with the text."
)
@click.option("--check-command", multiple=True, metavar="COMMAND", help="A shell line that must succeed here.")
@click.option("--check", "checks", type=JSON, multiple=True, help="Any check, as in contracts/evidence.md.")
@with_session
def add(
    session: Session,
    check_file: list[tuple[Path, str]],
    check_url: list[tuple[str, str]],
    check_command: list[str],
    candidate: bool,
    **request: Any,
) -> None:
    """Add a task. Its checks and criteria can't be changed later."""
    request["checks"] = [
        *request["checks"],
        *({"kind": "file", "path": str(path.absolute()), "contains": text} for path, text in check_file),
        *({"kind": "http", "url": url, "contains": text} for url, text in check_url),
        *({"kind": "command", "run": ["sh", "-ec", line], "folder": str(Path.cwd())} for line in check_command),
    ]
    request["queue"] = "candidates" if candidate else request["queue"]
    needs_owner = request["checks"] or (request["queue"] or "").startswith("private")
    call = session.call_as_owner if needs_owner else session.call
    added = call(core_api.task_add, **request)
    lines = [f"Added to the checklist of {added['id']}." if added["folded"] else f"Added {added['id']}."]
    if request["due"] or request["at"] or request["not_before"]:  # so that a misread date is seen at once
        lines += time_lines(call(core_api.task_show, id=added["id"]))
    show(added, lines)


@task.command()
@task_argument
@click.option("--title")
@click.option("--notes")
@click.option("--queue", help="Moving a candidate to main confirms it.")
@_plan_options
@click.option("--clear", multiple=True, metavar="FIELD", help="Leave a field empty, such as due or not_before.")
@_private_option
@with_session
def amend(session: Session, private: bool, **request: Any) -> None:
    """Change a task's description. Its checks and criteria stay."""
    call = session.call_as_owner if private else session.call
    show(call(core_api.task_amend, **request), ["Changed.", *time_lines(call(core_api.task_show, id=request["id"]))])


@task.command("list")
@click.option("--queue")
@click.option("--state", type=click.Choice(["open", "claimed", "submitted", "blocked", "done", "cancelled"]))
@_private_option
@with_session
def list_tasks(session: Session, queue: str | None, state: str | None, private: bool) -> None:
    """List the unfinished tasks, or those in one state, newest first."""
    call = session.call_as_owner if private else session.call
    found = _listed(call, queue=queue, state=state)
    show(found, table([(each["id"], standing(each), each["title"]) for each in found], "There are none."))


@task.command("show")
@task_argument
@_private_option
@with_session
def show_task(session: Session, id: str, private: bool) -> None:
    """Show a task, with its evidence."""
    found = (session.call_as_owner if private else session.call)(core_api.task_show, id=id)
    show(found, task_lines(found))


@task.command()
@task_argument
@_private_option
@with_session
def done(session: Session, id: str, private: bool) -> None:
    """Tick off a task that has no checks. If an assistant holds it or has handed it in, that needs the passphrase."""
    _report(
        session.call_as_owner(core_api.task_tick, id=id)
        if private
        else call_escalating(session, core_api.task_tick, id=id)
    )


@task.command()
@task_argument
@with_session
def cancel(session: Session, id: str) -> None:
    """Cancel a task and its unfinished subtasks."""
    _report(session.call_as_owner(core_api.task_cancel, id=id))


@task.command()
@task_argument
@click.argument("needs", type=_TASK)
@click.option("--source", default="typed at the command line", show_default=True, help="How you know.")
@with_session
def depend(session: Session, id: str, needs: str, source: str) -> None:
    """Say that task ID must wait for task NEEDS. `reject` withdraws that again."""
    added = session.call(core_api.dependency_add, task=id, needs=needs, source=source)
    holds = needs in session.call(core_api.task_show, id=id)["waits_for"]
    remark = "" if holds else " It holds nothing back for now."
    show(added, f"Recorded as {added['id']}.{remark}")


@task.command()
@click.argument("id", type=_TASK, required=False)
@click.option("--queue", help="Without ID: the queue whose oldest ready task to take.")
@_lease_option
@with_session
def claim(session: Session, id: str | None, queue: str | None, lease_seconds: float | None) -> None:
    """Claim a task, or the next one that is ready."""
    which: dict[str, Any] = {"id": id} if id else {"queue": queue}
    claimed = session.call_as_owner(
        core_api.task_claim if id else "task.claim_next", lease_seconds=lease_seconds, **which
    )
    show(
        claimed,
        f"Claimed {claimed['id']}. Give --fence {claimed['fence']} from now on." if claimed else "None is ready.",
    )


@task.command()
@task_argument
@fence_option
@with_session
def renew(session: Session, id: str, fence: int) -> None:
    """Extend your claim."""
    _report(session.call_as_owner(core_api.task_renew, id=id, fence=fence))


@task.command()
@task_argument
@click.argument("partial_result")
@click.option("--next", "next_step", help="What comes next.")
@fence_option
@with_session
def checkpoint(session: Session, **request: Any) -> None:
    """Save a partial result that is useful if the work ends here."""
    _report(session.call_as_owner(core_api.task_checkpoint, **request))


@task.command()
@task_argument
@with_session
def preempt(session: Session, id: str) -> None:
    """Have its worker let go at the next checkpoint."""
    show(session.call_as_owner(core_api.task_preempt, id=id), "It will be released at its next checkpoint.")


@task.command()
@task_argument
@click.option("--lost", required=True, help="What is lost by ending now.")
@fence_option
@with_session
def abort(session: Session, **request: Any) -> None:
    """End a claim now."""
    _report(session.call_as_owner(core_api.task_abort, **request))


@task.command()
@task_argument
@click.option("--result", required=True, help="What was done, or what is missing.")
@click.option("--status", type=click.Choice(["completed", "partial", "blocked"]))
@click.option(
    "--evidence",
    type=(str, str, str, str, click.Choice(["high", "medium", "low"])),
    multiple=True,
    metavar="CLAIM TYPE LOCATION HOW CONFIDENCE",
    help="A claim, its source's type and location, how that supports it, and high, medium or low.",
)
@click.option("--claim", "claims", multiple=True, help="A claim that you have no evidence for.")
@click.option("--uncertainty", "uncertainties", multiple=True)
@click.option("--output", type=JSON, help="A value for a schema check.")
@fence_option
@with_session
def submit(session: Session, evidence: list[tuple[str, ...]], **request: Any) -> None:
    """Hand in the work. Fails if its checks send it back."""
    fields = ("claim", "source_type", "location", "supports", "confidence")
    records = [dict(zip(fields, record, strict=True)) for record in evidence]
    _report_checked(session, session.call_as_owner(core_api.task_submit, evidence=records, **request))


@task.command()
@task_argument
@click.option("--pass", "passes", is_flag=True, help="Yes to all four questions that `task show` lists.")
@click.option("--revise", metavar="GAP", help="Send it back, saying what falls short.")
@click.option("--blocked", metavar="MISSING", help="It can't be judged, for want of this.")
@click.option("--note", default="", help="With --pass: what you saw.")
@click.option("--submission", type=int, help="The submission that you looked at. By default, the latest.")
@with_session
def verify(
    session: TerminalSession,
    id: str,
    passes: bool,
    revise: str | None,
    blocked: str | None,
    note: str,
    submission: int | None,
) -> None:
    """Judge somebody else's work. With no verdict, have its checks run again."""
    given = {"pass": note if passes else None, "revise": revise, "blocked": blocked}
    verdicts = [(verdict, said) for verdict, said in given.items() if said is not None]
    if len(verdicts) > 1:
        raise click.UsageError("Give only one of --pass, --revise and --blocked.")
    if not verdicts:
        return _report_checked(session, session.call_as_owner(core_api.task_recheck, id=id))
    found = session.call_as_owner(core_api.task_show, id=id)
    if passes:
        confirm("Is the answer yes to all four?", task_lines(found))
    number = submission or (found["submission"]["number"] if found["submission"] else 0)
    answers = dict.fromkeys(found["questions"], passes)
    verdict, said = verdicts[0]
    request = {"id": id, "submission": number, "verdict": verdict, "note": said, **answers}
    try:
        return _report(session.call_as_owner(core_api.task_verify, **request))
    except Refusal as refusal:
        if refusal.code != Code.NOT_SIGNED:
            raise
    from nervous.worker.verifier import Verifier

    signature = Verifier(session, session.home.verifiers).signature(id, number, verdict)
    return _report(session.call(core_api.task_verify, signature=signature, **request))


def _report(progress: dict[str, Any]) -> None:
    show(progress, f"{progress['id']} is {standing(progress)}.")


def _report_checked(session: Session, progress: dict[str, Any]) -> None:
    if not progress["checking"]:
        return _report(progress)
    deadline = time.monotonic() + _CHECK_PATIENCE_SECONDS
    while (found := session.call(core_api.task_show, id=progress["id"]))["checking"] and time.monotonic() < deadline:
        if found["waits_for_owner"]:
            break
        time.sleep(0.2)
    progress |= {name: found[name] for name in ("state", "checking", "level", "note")}
    was_refused = found["state"] in ("open", "blocked")
    why = (found["note"] or "").splitlines() if was_refused else []
    show(progress, [f"{found['id']} is {standing(found)}.", *why])
    if was_refused:
        raise SystemExit(1)
    return None
