"""Contract 1: whose words a caller may read, where it is allowed to know that they exist (ID-11)."""

from nervous.kernel.actions import Action
from nervous.kernel.events import Context
from nervous.kernel.identity import Principal, check_owner, is_owner
from nervous.kernel.queues import RUN_PREFIX
from nervous.kernel.state import State, require
from nervous.kernel.tasks import Task


def may_read_request(state: State, context: Context, action: Action) -> bool:
    return action.principal == context.actor or is_owner(state, context.actor)


def may_read_task(state: State, context: Context, task: Task) -> bool:
    """More than its title and state, for a caller who may see the task."""
    if not task.queue.startswith(RUN_PREFIX) or context.actor in (task.creator, *task.workers):
        return True
    return require(state, Principal, context.actor).kind in ("owner", "verifier")


def check_may_read_task(state: State, context: Context, task: Task) -> None:
    if not may_read_task(state, context, task):
        check_owner(state, context.actor, "A step of a run is only for the owner and whoever works on it.")
