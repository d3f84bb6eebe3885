"""The list of tasks, and one task's page."""

from starlette.responses import Response

from nervous.app.features.tasks import views
from nervous.kernel.messages import msg
from nervous.web.page_request import PageRequest

_PAGE_SIZE = 100
_RECENTLY_DONE = 20


async def task_list(request: PageRequest) -> Response:
    unfinished = await request.submit(views.list_tasks, request.query("before") | {"limit": _PAGE_SIZE})
    done = await request.call(views.list_tasks, views.ListTasks(state="done", limit=_RECENTLY_DONE))
    has_more = len(unfinished) == _PAGE_SIZE
    return await request.page("tasks.html", msg("Tasks"), unfinished=unfinished, done=done, has_more=has_more)


async def task(request: PageRequest) -> Response:
    found = await request.submit(views.show, request.http.path_params)
    return await request.page("task.html", msg("Task"), task=found)
