"""One claimant at a time, by a lease with a fencing number. See contracts/work.md."""

from collections.abc import Iterable, Mapping
from typing import Literal

from nervous.kernel import dependencies, grants, tasks
from nervous.kernel.codes import Code
from nervous.kernel.events import Context, Draft, Event
from nervous.kernel.header import Count, Header, Millis
from nervous.kernel.identity import is_owner
from nervous.kernel.messages import msg
from nervous.kernel.permissions import TASK_PREEMPT, TASK_WORK
from nervous.kernel.refusal import Refusal
from nervous.kernel.state import State, require
from nervous.kernel.tasks import TASK, Task, moved

Reason = Literal["expired", "preempted", "aborted", "stopped", "withdrawn"]


class TaskClaimed(Event):
    """A task was claimed."""

    type = "task.claimed"
    fence: Count
    lease_ms: Millis

    def apply(self, state: State, header: Header) -> None:
        workers = tuple(dict.fromkeys([*require(state, Task, header.subject).workers, header.actor]))
        lease = {"fence": self.fence, "lease_ms": self.lease_ms, "expires_at": header.at + self.lease_ms}
        moved(state, header, "claim", holder=header.actor, workers=workers, safe_since=header.at, **lease)


class LeaseRenewed(Event):
    """A worker extended its claim on a task."""

    type = "task.renewed"

    def apply(self, state: State, header: Header) -> None:
        moved(state, header, "continue", expires_at=_extended_expiry(state, header))


class TaskCheckpointed(Event):
    """A partial result was saved."""

    type = "task.checkpointed"

    def apply(self, state: State, header: Header) -> None:
        moved(state, header, "continue", expires_at=_extended_expiry(state, header), safe_since=header.at)


class PreemptionAsked(Event):
    """A worker was asked to release its task at the next checkpoint."""

    type = "task.preemption_asked"

    def apply(self, state: State, header: Header) -> None:
        moved(state, header, "continue", is_preempted=True)


class TaskReleased(Event):
    """A task was released unfinished."""

    type = "task.released"
    reason: Reason
    lost_ms: Millis

    def apply(self, state: State, header: Header) -> None:
        moved(state, header, "release")


def claim(state: State, context: Context, id: str, lease_ms: int) -> list[Draft]:
    task = tasks.visible(state, context, id)
    grants.check_granted(state, context, TASK_WORK, task.queue)
    if task.state == "claimed":
        cause = msg("{id} is claimed by {holder}.", id=id, holder=task.holder)
        raise Refusal(Code.ALREADY_CLAIMED, cause, msg("Take another task."), id)
    TASK.check(id, task.state, "claim")
    if obstacle := why_not_ready(state, task, context.now):
        raise Refusal(Code.NOT_READY, obstacle, msg("Take another task, and come back to this one."), id)
    return [TaskClaimed(fence=task.fence + 1, lease_ms=lease_ms).to_draft(id)]


def claim_next(state: State, context: Context, queue: str, open_tasks: Iterable[Task], lease_ms: int) -> list[Draft]:
    """Claims the first of `open_tasks` that is ready and has no unfinished subtask, if there is one."""
    grants.check_granted(state, context, TASK_WORK, queue)
    for task in open_tasks:
        if not why_not_ready(state, task, context.now) and not tasks.unfinished_subtasks(state, task):
            return claim(state, context, task.id, lease_ms)
    return []


def is_ready(state: State, task: Task, now: int) -> bool:
    return task.state == "open" and not why_not_ready(state, task, now)


def why_not_ready(state: State, task: Task, now: int) -> str | None:
    if any(each.not_before is not None and each.not_before > now for each in tasks.with_ancestors(state, task)):
        return msg("It is too early for {id}.", id=task.id)
    waiting = dependencies.waits_for(state, task)
    return msg("{id} waits for {others}.", id=task.id, others=", ".join(waiting[:5])) if waiting else None


def held(state: State, context: Context, id: str, fence: int) -> Task:
    """Returns the task if the actor holds its current lease under this fence, and refuses otherwise."""
    task = tasks.visible(state, context, id)
    if task.holder != context.actor or task.fence != fence or (task.expires_at or 0) <= context.now:
        cause = msg(
            "You no longer hold {id} with fence {fence}: the claim has ended, or somebody else has it.",
            id=id,
            fence=fence,
        )
        raise Refusal(Code.STALE_FENCE, cause, msg("Do no more on it. Claim it again if it is open."), id)
    grants.check_granted(state, context, TASK_WORK, task.queue)
    return task


def renew(state: State, context: Context, id: str, fence: int) -> list[Draft]:
    if held(state, context, id, fence).is_preempted:
        cause = msg("You were asked to release {id}.", id=id)
        raise Refusal(Code.CHECKPOINT_WANTED, cause, msg("Leave a checkpoint before your lease ends."), id)
    return [LeaseRenewed().to_draft(id)]


def checkpoint(state: State, context: Context, id: str, fence: int, partial: Mapping[str, object]) -> list[Draft]:
    task = held(state, context, id, fence)
    handing_over = [TaskReleased(reason="preempted", lost_ms=0).to_draft(id)] if task.is_preempted else []
    return [TaskCheckpointed().to_draft(id, partial), *handing_over]


def preempt(state: State, context: Context, id: str) -> list[Draft]:
    task = tasks.visible(state, context, id)
    grants.check_granted(state, context, TASK_PREEMPT, task.queue)
    TASK.check(id, task.state, "release")
    return [PreemptionAsked().to_draft(id)]


def abort(state: State, context: Context, id: str, fence: int | None, lost: str) -> list[Draft]:
    """Ends a claim. The holder must cite its fence; the owner need not."""
    if is_owner(state, context.actor):
        task = tasks.visible(state, context, id)
        TASK.check(id, task.state, "release")
    else:
        task = held(state, context, id, fence or 0)
    return [_release(task, "aborted", context.now).to_draft(id, {"lost": lost})]


def release(claimed: Iterable[Task], reason: Reason, now: int) -> list[Draft]:
    return [_release(task, reason, now).to_draft(task.id) for task in claimed]


def _release(task: Task, reason: Reason, now: int) -> TaskReleased:
    worked_until = min(now, task.expires_at or now)
    return TaskReleased(reason=reason, lost_ms=max(worked_until - (task.safe_since or now), 0))


def _extended_expiry(state: State, header: Header) -> int:
    return header.at + (require(state, Task, header.subject).lease_ms or 0)
