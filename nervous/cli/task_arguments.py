"""The arguments and options that the task commands share."""

import json
from collections.abc import Callable
from typing import Any, TypedDict

import click
from click.shell_completion import CompletionItem

from nervous.cli.completion import complete_task
from nervous.kernel.codes import Code
from nervous.kernel.refusal import Refusal
from nervous.sdk import core_api
from nervous.sdk.terminal import Session, private_option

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
lease_option = click.option(
    "--lease", "lease_seconds", type=float, help="Seconds until the claim ends. By default 900."
)
private_tasks_option = private_option("Private tasks")


def all_tasks(
    session: Session, *, private: bool, queue: str | None = None, state: str | None = None
) -> list[core_api.TaskSummary]:
    """Fetch every page of `task.list`."""
    call = session.call_as_owner if private else session.call
    found: list[core_api.TaskSummary] = []
    before = None
    while page := call(core_api.task_list, queue=queue, state=state, before=before, limit=_PAGE):
        found += page
        before = page[-1]["seq"]
    return found


class _Task(click.ParamType):  # type: ignore[type-arg]
    """A task's id, or the whole title of an unfinished task."""

    name = "id"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        if ctx is None or ctx.resilient_parsing or value.startswith("tsk_"):
            return value
        tasks = all_tasks(ctx.obj, private=bool(ctx.params.get("private")))
        titled = [each["id"] for each in tasks if each["title"].casefold() == value.casefold()]
        if len(titled) != 1:
            cause = f"{'Several unfinished tasks are' if titled else 'No unfinished task is'} called “{value}”."
            raise Refusal(Code.NOT_FOUND, cause, "Give its whole title, or its id from `nervous task list`.")
        return titled[0]

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> list[CompletionItem]:
        return complete_task(ctx, param, incomplete)


TASK = _Task()
task_argument = click.argument("id", type=TASK)


class PlanOptions(TypedDict):
    """The values of `plan_options`."""

    due: str | None
    hard: bool | None
    at: str | None
    not_before: str | None
    estimate: str | None
    priority: str | None
    project: str | None
    tags: list[str] | None


def plan_options(command: Callable[..., None]) -> Callable[..., None]:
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
