"""`nervous task`: adds, claims, submits and verifies tasks."""

import time
from pathlib import Path
from typing import Any, Unpack

import click

from nervous.cli.plugin_commands import PluginGroup
from nervous.cli.session import TerminalSession
from nervous.cli.task_arguments import (
    JSON,
    TASK,
    PlanOptions,
    all_tasks,
    fence_option,
    lease_option,
    plan_options,
    private_tasks_option,
    task_argument,
)
from nervous.cli.task_text import progress_text, state_text, summary_text, task_lines, time_lines
from nervous.kernel.codes import Code
from nervous.kernel.refusal import Refusal
from nervous.kernel.resources import PRIVATE
from nervous.sdk import core_api, queues
from nervous.sdk.terminal import Session, call_escalating, confirm, show, table, with_session

_CHECK_TIMEOUT_SECONDS = 30


@click.group(cls=PluginGroup)
def task() -> None:
    """Add, claim, submit and verify tasks. For an ID, an unfinished task's title will do."""


@task.command()
@click.argument("title")
@click.option("--notes")
@click.option("--queue", help="By default, main. Only the owner sees a queue whose name begins with private.")
@click.option("--parent", type=TASK, help="Make it a subtask.")
@click.option("--needs", multiple=True, type=TASK, help="A task that must be done first.")
@click.option("--candidate", is_flag=True, help="It is only a suggestion, until it is confirmed.")
@plan_options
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
    title: str,
    notes: str | None,
    queue: str | None,
    parent: str | None,
    needs: list[str],
    criteria: list[str],
    checks: list[dict[str, Any]],
    check_file: list[tuple[Path, str]],
    check_url: list[tuple[str, str]],
    check_command: list[str],
    candidate: bool,
    **plan: Unpack[PlanOptions],
) -> None:
    """Add a task. Its checks and criteria can't be changed later."""
    checks = [
        *checks,
        *({"kind": "file", "path": str(path.absolute()), "contains": text} for path, text in check_file),
        *({"kind": "http", "url": url, "contains": text} for url, text in check_url),
        *({"kind": "command", "run": ["sh", "-ec", line], "folder": str(Path.cwd())} for line in check_command),
    ]
    if candidate:
        queue = queues.SUGGESTED
    needs_owner = checks or (queue or "").startswith(PRIVATE)
    call = session.call_as_owner if needs_owner else session.call
    added = call(
        core_api.task_add,
        title=title,
        notes=notes,
        queue=queue,
        parent=parent,
        needs=needs,
        criteria=criteria,
        checks=checks,
        **plan,
    )
    lines = [f"Added to the checklist of {added['id']}." if added["folded"] else f"Added {added['id']}."]
    if plan["due"] or plan["at"] or plan["not_before"]:  # print the dates back, in case one was misread
        lines += time_lines(call(core_api.task_show, id=added["id"]))
    show(added, lines)


@task.command()
@task_argument
@click.option("--title")
@click.option("--notes")
@click.option("--queue", help="Moving a candidate to main confirms it.")
@plan_options
@click.option("--clear", multiple=True, metavar="FIELD", help="Leave a field empty, such as due or not_before.")
@private_tasks_option
@with_session
def amend(
    session: Session,
    id: str,
    title: str | None,
    notes: str | None,
    queue: str | None,
    clear: list[str],
    private: bool,
    **plan: Unpack[PlanOptions],
) -> None:
    """Change a task's description. Its checks and criteria stay."""
    call = session.call_as_owner if private else session.call
    amended = call(core_api.task_amend, id=id, title=title, notes=notes, queue=queue, clear=clear, **plan)
    show(amended, ["Changed.", *time_lines(call(core_api.task_show, id=id))])


@task.command("list")
@click.option("--queue")
@click.option("--state", type=click.Choice(["open", "claimed", "submitted", "blocked", "done", "cancelled"]))
@private_tasks_option
@with_session
def list_tasks(session: Session, queue: str | None, state: str | None, private: bool) -> None:
    """List the unfinished tasks, or those in one state, newest first."""
    found = all_tasks(session, private=private, queue=queue, state=state)
    show(found, table([(each["id"], summary_text(each), each["title"]) for each in found], "There are none."))


@task.command("show")
@task_argument
@private_tasks_option
@with_session
def show_task(session: Session, id: str, private: bool) -> None:
    """Show a task, with its evidence."""
    call = session.call_as_owner if private else session.call
    found = call(core_api.task_show, id=id)
    show(found, task_lines(found))


@task.command()
@task_argument
@private_tasks_option
@with_session
def done(session: Session, id: str, private: bool) -> None:
    """Tick off a task that has no checks. If an assistant holds it or has handed it in, that needs the passphrase."""
    if private:
        _show_progress(session.call_as_owner(core_api.task_tick, id=id))
    else:
        _show_progress(call_escalating(session, core_api.task_tick, id=id))


@task.command()
@task_argument
@with_session
def cancel(session: Session, id: str) -> None:
    """Cancel a task and its unfinished subtasks."""
    _show_progress(session.call_as_owner(core_api.task_cancel, id=id))


@task.command()
@task_argument
@click.argument("needs", type=TASK)
@click.option("--source", default="typed at the command line", show_default=True, help="How you know.")
@with_session
def depend(session: Session, id: str, needs: str, source: str) -> None:
    """Say that task ID must wait for task NEEDS. `reject` withdraws that again."""
    added = session.call(core_api.dependency_add, task=id, needs=needs, source=source)
    holds = needs in session.call(core_api.task_show, id=id)["waits_for"]
    remark = "" if holds else " It holds nothing back for now."
    show(added, f"Recorded as {added['id']}.{remark}")


@task.command()
@click.argument("id", type=TASK, required=False)
@click.option("--queue", help="Without ID: the queue whose oldest ready task to take.")
@lease_option
@with_session
def claim(session: Session, id: str | None, queue: str | None, lease_seconds: float | None) -> None:
    """Claim a task, or the next one that is ready."""
    claimed: core_api.Progress | None
    if id:
        claimed = session.call_as_owner(core_api.task_claim, id=id, lease_seconds=lease_seconds)
    else:
        claimed = session.call_as_owner(core_api.task_claim_next, queue=queue, lease_seconds=lease_seconds)
    if claimed:
        show(claimed, f"Claimed {claimed['id']}. Give --fence {claimed['fence']} from now on.")
    else:
        show(None, "None is ready.")


@task.command()
@task_argument
@fence_option
@with_session
def renew(session: Session, id: str, fence: int) -> None:
    """Extend your claim."""
    _show_progress(session.call_as_owner(core_api.task_renew, id=id, fence=fence))


@task.command()
@task_argument
@click.argument("partial_result")
@click.option("--next", "next_step", help="What comes next.")
@fence_option
@with_session
def checkpoint(session: Session, id: str, partial_result: str, next_step: str | None, fence: int) -> None:
    """Save a partial result that is useful if the work ends here."""
    _show_progress(
        session.call_as_owner(
            core_api.task_checkpoint, id=id, fence=fence, partial_result=partial_result, next_step=next_step
        )
    )


@task.command()
@task_argument
@with_session
def preempt(session: Session, id: str) -> None:
    """Ask the task's worker to release it at its next checkpoint."""
    show(session.call_as_owner(core_api.task_preempt, id=id), "It will be released at its next checkpoint.")


@task.command()
@task_argument
@click.option("--lost", required=True, help="What is lost by ending now.")
@fence_option
@with_session
def abort(session: Session, id: str, lost: str, fence: int) -> None:
    """End a claim now."""
    _show_progress(session.call_as_owner(core_api.task_abort, id=id, fence=fence, lost=lost))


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
def submit(
    session: Session,
    id: str,
    result: str,
    status: str | None,
    evidence: list[tuple[str, ...]],
    claims: list[str],
    uncertainties: list[str],
    output: object,
    fence: int,
) -> None:
    """Hand in the work. Fails if its checks send it back."""
    fields = ("claim", "source_type", "location", "supports", "confidence")
    records = [dict(zip(fields, record, strict=True)) for record in evidence]
    submitted = session.call_as_owner(
        core_api.task_submit,
        id=id,
        fence=fence,
        result=result,
        status=status,
        evidence=records,
        claims=claims,
        uncertainties=uncertainties,
        output=output,
    )
    _show_after_checks(session, submitted)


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
        return _show_after_checks(session, session.call_as_owner(core_api.task_recheck, id=id))
    found = session.call_as_owner(core_api.task_show, id=id)
    if passes:
        confirm("Is the answer yes to all four?", task_lines(found))
    number = submission or (found["submission"]["number"] if found["submission"] else 0)
    verdict, said = verdicts[0]

    def send(signature: str | None) -> core_api.Progress:
        return session.call_as_owner(
            core_api.task_verify,
            id=id,
            submission=number,
            verdict=verdict,
            note=said,
            supported=passes,
            matches=passes,
            nothing_left_out=passes,
            criteria_met=passes,
            signature=signature,
        )

    try:
        return _show_progress(send(None))
    except Refusal as refusal:
        if refusal.code != Code.NOT_SIGNED:
            raise
    # A verifier on another machine must sign its verdict.
    from nervous.worker.verifier import Verifier  # slow to import

    return _show_progress(send(Verifier(session, session.home.verifiers).signature(id, number, verdict)))


def _show_progress(progress: core_api.Progress) -> None:
    show(progress, f"{progress['id']} is {progress_text(progress)}.")


def _show_after_checks(session: Session, progress: core_api.Progress) -> None:
    """Wait for the task's checks and show the outcome. Exit with status 1 if they sent the task back."""
    if not progress["checking"]:
        _show_progress(progress)
        return
    deadline = time.monotonic() + _CHECK_TIMEOUT_SECONDS
    found = session.call(core_api.task_show, id=progress["id"])
    while found["checking"] and not found["waits_for_owner"] and time.monotonic() < deadline:
        time.sleep(0.2)
        found = session.call(core_api.task_show, id=progress["id"])
    latest = {"state": found["state"], "checking": found["checking"], "level": found["level"], "note": found["note"]}
    was_sent_back = found["state"] in ("open", "blocked")
    why = (found["note"] or "").splitlines() if was_sent_back else []
    show({**progress, **latest}, [f"{found['id']} is {state_text(found)}.", *why])
    if was_sent_back:
        raise SystemExit(1)
