"""Changing tasks: adding, claiming, submitting and verifying."""

from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Annotated, Literal

from pydantic import Field

from nervous.app.core.execute import run_within
from nervous.app.core.models import Check, Identified, Json, Line, Text, Word
from nervous.app.core.operation_kinds import Command, CommandContext
from nervous.app.features.tasks import checks, plans, verifier
from nervous.app.features.tasks.plans import PlanField, Planning
from nervous.kernel import dependencies, leases, privacy, queues, tasks, verdicts
from nervous.kernel.dependencies import DependencyAdded
from nervous.kernel.events import Draft
from nervous.kernel.header import Count, Signature
from nervous.kernel.state import require
from nervous.kernel.tasks import Level, Outcome, Task, TaskAdded, TaskAmended, TaskState
from nervous.kernel.verdicts import QUESTIONS, Judgement, TaskSubmitted, Verdict
from nervous.sdk.operations import ANYONE, Done, Id, Nothing, Request, WhileStopped
from nervous.store import task_queries
from nervous.store.clock import optional_datetime

LeaseSeconds = Annotated[float, Field(ge=0.5, le=86_400)]
Lines = Annotated[list[Line], Field(max_length=50)]


class AddTask(Planning):
    title: Line
    notes: Text = ""
    queue: Word = Field(queues.MAIN, description="A subtask is always in its parent's.")
    parent: Id | None = None
    needs: list[Id] = Field([], max_length=100)
    criteria: Lines = Field([], description="What a person or assistant must judge. They can't be changed later.")
    checks: list[Check] = Field([], max_length=10, description="What is run. They can't be changed later.")
    max_reworks: int = Field(2, ge=0, le=20)


class Amend(Identified, Planning):
    title: Line | None = None
    notes: Text | None = None
    queue: Word | None = None
    clear: list[PlanField] = Field([], description="Fields to leave empty.")


class Depend(Request):
    task: Id
    needs: Id
    source: Line
    confirmed: bool = True


class Claim(Identified):
    lease_seconds: LeaseSeconds = 900


class ClaimNext(Request):
    queue: Word = Field(queues.MAIN, description="“run” stands for every queue that begins with “run.”.")
    lease_seconds: LeaseSeconds = 900


class Held(Identified):
    fence: Count


class SaveCheckpoint(Held):
    partial_result: Text = Field(min_length=1, description="What is useful if the work ends here.")
    next_step: Text = ""


class Abort(Identified):
    fence: Count | None = None
    lost: Text = Field(min_length=1, description="What is lost by ending now.")


class Evidence(Request):
    claim: Line
    source_type: Line
    location: Line
    supports: Line = Field(description="How it supports the claim.")
    confidence: Literal["high", "medium", "low"]


class Submit(Held):
    status: Outcome = "completed"
    result: Text = Field(min_length=1)
    output: Json = None
    claims: Lines = Field([], description="Further claims. One that no evidence names reads “unverified”.")
    evidence: list[Evidence] = Field([], max_length=50)
    uncertainties: Lines = []


class Verify(Identified):
    submission: Count = Field(description="The number of the submission that was looked at.")
    verdict: Verdict
    note: Text = Field("", description="For revise, the gap; for blocked, what is missing.")
    supported: bool = Field(False, description=QUESTIONS["supported"])
    matches: bool = Field(False, description=QUESTIONS["matches"])
    nothing_left_out: bool = Field(False, description=QUESTIONS["nothing_left_out"])
    criteria_met: bool = Field(False, description=QUESTIONS["criteria_met"])
    signature: Signature | None = Field(None, description="From a verifier elsewhere: see EV-7.")


@dataclass(frozen=True)
class Added:
    """If `folded`, the task became an item of its parent's checklist, and `id` is the parent's."""

    id: str
    folded: bool


@dataclass(frozen=True)
class Progress:
    id: str
    state: TaskState
    fence: int
    expires_at: datetime | None
    submission: int | None
    checking: bool
    level: Level | None


@Command.declare("task.add", ANYONE)
def add(change: CommandContext, request: AddTask) -> Added:
    """Add a task, with the checks and criteria that will decide whether it is done."""
    state, context = change.state, change.context
    levels = change.caller.household.settings.work.subtask_levels
    wanted = TaskAdded(
        queue=request.queue,
        parent=request.parent,
        not_before=plans.start_of(change, request),
        max_reworks=request.max_reworks,
        checks=len(request.checks),
        has_criteria=bool(request.criteria),
        travels=all(map(checks.is_remotely_checkable, request.checks)),
    )
    declared = [checks.declare(change.caller.person, change.store, check) for check in request.checks]
    description = {"title": request.title, "notes": request.notes, "plan": plans.plan_of(change, request, {})}
    content = description | {"criteria": request.criteria, "checks": declared}
    event = change.store.append(tasks.add(state, context, wanted, content, levels))[0]
    folded = event.type != TaskAdded.type
    if folded and request.needs:
        raise tasks.too_deep(levels)
    for needed in dict.fromkeys(request.needs):
        dependency = DependencyAdded(task=event.subject, needs=needed, confirmed=True)
        change.store.append(dependencies.add(state, context, dependency, "given with the task"))
    return Added(event.subject, folded)


@Command.declare("task.amend", ANYONE)
def amend(change: CommandContext, request: Amend) -> Progress:
    """Change what is given of a task's title, notes, plan, start or queue. Its checks and criteria stay."""
    task = tasks.visible(change.state, change.context, request.id)
    # Without this, a caller could move a run's private step to a queue in which it may read it.
    privacy.check_may_read_task(change.state, change.context, task)
    before = change.store.fields(task.described)
    kept = {name: value for name, value in before.get("plan", {}).items() if name not in request.clear}
    content = {
        "title": request.title or before.get("title"),
        "notes": before.get("notes") if request.notes is None else request.notes,
        "plan": plans.plan_of(change, request, kept),
    }
    kept_start = None if "not_before" in request.clear else task.not_before
    not_before = plans.start_of(change, request) or kept_start
    wanted = TaskAmended(queue=request.queue or task.queue, not_before=not_before)
    return _apply(change, task.id, tasks.amend(change.state, change.context, task, wanted, content))


@Command.declare("task.cancel", ANYONE, WhileStopped.OWNER_AND_TERMINAL)
def cancel(change: CommandContext, request: Identified) -> Progress:
    """Cancel a task and its unfinished subtasks. For their creator or the owner."""
    return _apply(change, request.id, tasks.cancel(change.state, change.context, request.id))


@Command.declare("dependency.add", ANYONE)
def depend(change: CommandContext, request: Depend) -> Done:
    """Say that one task needs another, and how you know."""
    wanted = DependencyAdded(task=request.task, needs=request.needs, confirmed=request.confirmed)
    return Done(change.store.create(dependencies.add(change.state, change.context, wanted, request.source)))


@Command.declare("dependency.confirm", ANYONE)
def confirm_dependency(change: CommandContext, request: Identified) -> Done:
    """Confirm a dependency, so that its task waits for it. For the task's creator or the owner."""
    change.store.append(dependencies.change(change.state, change.context, request.id, "confirm"))
    return Done(request.id)


@Command.declare("dependency.withdraw", ANYONE)
def withdraw_dependency(change: CommandContext, request: Identified) -> Done:
    """End a dependency. Its record stays."""
    change.store.append(dependencies.change(change.state, change.context, request.id, "withdraw"))
    return Done(request.id)


@Command.declare("task.claim", ANYONE)
def claim(change: CommandContext, request: Claim) -> Progress:
    """Take a task's lease. Every later step must cite the fence that this gives."""
    drafts = leases.claim(change.state, change.context, request.id, round(request.lease_seconds * 1000))
    return _apply(change, request.id, drafts)


@Command.declare("task.claim_next", ANYONE)
def claim_next(change: CommandContext, request: ClaimNext) -> Progress | None:
    """Claim the oldest ready task of a queue, if there is one."""
    state, context = change.store.state, change.context
    searched = task_queries.run_queues(state) if request.queue == queues.ANY_RUN else [request.queue]
    for queue in searched:
        likely = task_queries.likely_ready(state, queue, context.now)
        if drafts := leases.claim_next(state, context, queue, likely, round(request.lease_seconds * 1000)):
            return _apply(change, drafts[0].subject, drafts)
    return None


@Command.declare("task.take", ANYONE)
def take(change: CommandContext, request: Nothing) -> Progress | None:
    """Claim what should be done next, and give at least its `id` and `fence`. By default that is the oldest."""
    progress: Progress | None = run_within(change, claim_next, ClaimNext())
    return progress


@Command.declare("task.renew", ANYONE)
def renew(change: CommandContext, request: Held) -> Progress:
    """Extend the lease by its length."""
    return _apply(change, request.id, leases.renew(change.state, change.context, request.id, request.fence))


@Command.declare("task.checkpoint", ANYONE)
def checkpoint(change: CommandContext, request: SaveCheckpoint) -> Progress:
    """Save a partial result and extend the lease. If the answer's state is `open`, you were preempted."""
    content = {"partial_result": request.partial_result, "next_step": request.next_step}
    drafts = leases.checkpoint(change.state, change.context, request.id, request.fence, content)
    return _apply(change, request.id, drafts)


@Command.declare("task.preempt", ANYONE)
def preempt(change: CommandContext, request: Identified) -> Progress:
    """Make the worker give the task up at its next checkpoint."""
    return _apply(change, request.id, leases.preempt(change.state, change.context, request.id))


@Command.declare("task.abort", ANYONE)
def abort(change: CommandContext, request: Abort) -> Progress:
    """End the claim now, and record what is lost. For the holder or the owner."""
    drafts = leases.abort(change.state, change.context, request.id, request.fence, request.lost)
    return _apply(change, request.id, drafts)


@Command.declare("task.submit", ANYONE)
def submit(change: CommandContext, request: Submit) -> Progress:
    """Hand in the work. While `checking` is true, its checks are being run."""
    content = request.model_dump(exclude={"id", "fence", "status"})
    wanted = TaskSubmitted(outcome=request.status, evidence=len(request.evidence))
    drafts = verdicts.submit(change.state, change.context, request.id, request.fence, wanted, content)
    return _apply(change, request.id, drafts)


@Command.declare("task.verify", ANYONE)
def verify(change: CommandContext, request: Verify) -> Progress:
    """Judge somebody else's work. A pass needs a yes to all four questions."""
    affirmed = frozenset(question for question in QUESTIONS if getattr(request, question))
    judgement = Judgement(request.verdict, request.submission or None, request.note, affirmed, request.signature)
    return _apply(change, request.id, verdicts.judge(change.state, change.context, request.id, judgement))


@Command.declare("task.recheck", ANYONE)
def recheck(change: CommandContext, request: Identified) -> Progress:
    """Have a submitted or done task's checks run again. If they fail, it goes back."""
    return _apply(change, request.id, verdicts.ask_for_recheck(change.state, change.context, request.id))


@Command.declare("task.tick", ANYONE)
def tick(change: CommandContext, request: Identified) -> Progress:
    """Mark a task that has no checks as done, on a person's word."""
    return _apply(change, request.id, verdicts.tick(change.state, change.context, request.id))


def _apply(change: CommandContext, id: str, drafts: list[Draft]) -> Progress:
    """Appends the events, starts the task's checks if they are now due, and reports where the task stands."""
    change.store.append(drafts)
    task = require(change.state, Task, id)
    if task.checks_due and verifier.verify_in_transaction(change.store, change.caller.person, task):
        task = require(change.state, Task, id)
    if is_checking := task.checks_due is not None:
        change.store.after_commit.append(partial(verifier.start, change.caller.person, id))
    expires_at = optional_datetime(task.expires_at)
    return Progress(id, task.state, task.fence, expires_at, task.submission, is_checking, task.level)
