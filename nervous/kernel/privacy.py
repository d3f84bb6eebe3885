"""Who may read the text of a request or a task, beyond knowing that it exists (ID-11). See contracts/identity.md."""

from nervous.kernel.actions import Action
from nervous.kernel.events import Context
from nervous.kernel.identity import Principal, check_owner, is_owner
from nervous.kernel.messages import msg
from nervous.kernel.queues import RUN_PREFIX
from nervous.kernel.state import State, require
from nervous.kernel.tasks import Task


def may_read_request(state: State, context: Context, action: Action) -> bool:
    return action.principal == context.actor or is_owner(state, context.actor)


def may_read_task(state: State, context: Context, task: Task) -> bool:
    """Whether a caller who can see the task may also read more than its title and state."""
    if not task.queue.startswith(RUN_PREFIX) or context.actor in (task.creator, *task.workers):
        return True
    return require(state, Principal, context.actor).kind in ("owner", "verifier")


def check_may_read_task(state: State, context: Context, task: Task) -> None:
    if not may_read_task(state, context, task):
        check_owner(state, context.actor, msg("A step of a run is only for the owner and whoever works on it."))
