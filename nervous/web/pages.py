"""The signed-in pages, and the one handler behind every button but Stop."""

import asyncio
from typing import Any
from urllib.parse import urlencode

from starlette.responses import Response, StreamingResponse

from nervous.app.core.operation_kinds import File
from nervous.app.features import memory as memory_operations
from nervous.app.features.backups import operations as backups_operations
from nervous.app.features.gate import channels as channel_operations
from nervous.app.features.growth import friction_operations
from nervous.app.features.growth import operations as growth_operations
from nervous.app.features.history import operations as history_operations
from nervous.app.features.inbox import approvals
from nervous.app.features.inbox import operations as inbox_operations
from nervous.app.features.tasks import views as task_views
from nervous.kernel.codes import Code
from nervous.kernel.messages import msg
from nervous.kernel.refusal import Refusal
from nervous.sdk.operations import Nothing
from nervous.sdk.plugin import Page
from nervous.system.errors import as_refusal
from nervous.web.forms import local_path, read_form
from nervous.web.page_request import PageRequest
from nervous.web.refused_forms import RefusedForm

_PAGE = 100
_FEW = 20
_SLOT_SECONDS = 15


async def home(visit: PageRequest) -> Response:
    slots, foot = await _in_slot(visit, "home"), await _in_slot(visit, "foot")
    for card in [] if slots else await visit.call(growth_operations.list_cards, Nothing()):
        # Somebody who has a day's page from another plugin has chosen already.
        is_ours = card.kind == "plugin" and card.code is None  # a third party's template is its code
        if is_ours and card.state == "dormant":
            slots.append(("dormant.html", {"card": card}))
        elif is_ours and not foot and (welcome := visit.household.plugins.manifests[card.plugin].welcome):
            slots.append((f"{card.plugin}/{welcome}", {"card": card}))
    return await visit.page("slots.html", "Home", slots=slots + foot)


async def plugin_page(visit: PageRequest) -> Response:
    plugin, name = visit.request.path_params["plugin"], visit.request.path_params["page"]
    if any(manifest.name == plugin for manifest in visit.active_plugins()):
        for page in visit.household.plugins.load(plugin).pages:
            if page.slot in ("menu", "linked") and page.name == name:
                return await visit.page("slots.html", page.title, slots=[await _filled(visit, plugin, page)])
    return await missing(visit)


async def activity(visit: PageRequest) -> Response:
    wanted = _from_query(visit, "before", "subject")
    entries = await visit.submit(history_operations.log, wanted | {"limit": _PAGE})
    older = urlencode(wanted | {"before": entries[0].seq}) if len(entries) == _PAGE else None
    return await visit.page("activity.html", "Activity", entries=entries, older=older)


async def inbox(visit: PageRequest) -> Response:
    # In this order, an effect that fails between the two calls is shown twice rather than not at all.
    recent, items = (
        await visit.call(approvals.recent, Nothing()),
        await visit.call(inbox_operations.list_items, Nothing()),
    )
    return await visit.page(
        "inbox.html",
        "Inbox",
        items=items,
        recent=recent,
        cards=await visit.call(growth_operations.list_cards, Nothing()),
    )


async def tasks(visit: PageRequest) -> Response:
    unfinished = await visit.submit(task_views.list_tasks, _from_query(visit, "before") | {"limit": _PAGE})
    done = await visit.submit(task_views.list_tasks, {"state": "done", "limit": _FEW})
    return await visit.page("tasks.html", "Tasks", unfinished=unfinished, done=done, has_more=len(unfinished) == _PAGE)


async def task(visit: PageRequest) -> Response:
    return await visit.page("task.html", "Task", task=await visit.submit(task_views.show, visit.request.path_params))


async def memories(visit: PageRequest) -> Response:
    query = visit.request.query_params.get("query", "")
    hits, rules = (
        await visit.submit(memory_operations.recall, {"query": query, "limit": _FEW}),
        await visit.call(memory_operations.sync, memory_operations.Sync()),
    )
    return await visit.page("memories.html", "Memory", query=query, hits=hits, rules=rules.changes)


async def memory(visit: PageRequest) -> Response:
    return await visit.page(
        "memory.html", "Memory", memory=await visit.submit(memory_operations.show, visit.request.path_params)
    )


async def health(visit: PageRequest) -> Response:
    return await visit.page(
        "health.html", "Health", channels=await visit.call(channel_operations.list_channels, Nothing())
    )


async def settings(visit: PageRequest) -> Response:
    return await visit.page(
        "settings.html", "Settings", backups=await visit.call(backups_operations.list_backups, Nothing())
    )


async def growth(visit: PageRequest) -> Response:
    cards, friction = (
        await visit.call(growth_operations.list_cards, Nothing()),
        await visit.call(friction_operations.list_friction, Nothing()),
    )
    return await visit.page(
        "growth.html",
        "Growth",
        cards=cards,
        friction=friction,
        backups=await visit.call(backups_operations.list_backups, Nothing()),
    )


async def program(visit: PageRequest) -> Response:
    which = visit.request.path_params
    result, code = (
        await visit.submit(growth_operations.result, which),
        await visit.submit(growth_operations.code, which),
    )
    return await visit.page("program.html", result.title, result=result, code=code)


async def missing(visit: PageRequest) -> Response:
    raise Refusal(
        Code.NOT_FOUND, msg("There is no such page."), msg("It may belong to something that is switched off.")
    )


async def do(visit: PageRequest) -> Response:
    """A form names an operation; its fields are the request, but for those that begin with an underscore."""
    name, back = visit.request.path_params["operation"], local_path(visit.request.query_params.get("back"))
    if visit.caller is None or not visit.is_signed_in:
        return visit.redirect("/signin")
    fields: dict[str, Any] = {}
    try:
        operation = visit.find_operation(name)
        fields = await read_form(visit, operation.max_bytes)
        then, done = fields.pop("_then", back), fields.pop("_done", None)
        answer = await visit.submit(operation, fields)
    except Refusal as refusal:
        if refusal.code == Code.CROSS_SITE:
            raise
        visit.site.refused_forms[visit.form_token] = RefusedForm.of(name, fields)
        return visit.redirect(back, refusal)
    if isinstance(answer, File):
        headers = {"content-disposition": f'attachment; filename="{answer.name}"'}
        return StreamingResponse(answer.chunks, media_type="application/octet-stream", headers=headers)
    # An answer that has something of its own to tell the person offers it as `message`.
    return visit.redirect(local_path(then), getattr(answer, "message", done))


async def _in_slot(visit: PageRequest, slot: str) -> list[tuple[str, dict[str, object]]]:
    plugins = visit.household.plugins
    pages = [(each.name, page) for each in visit.active_plugins() for page in plugins.load(each.name).pages]
    return await asyncio.gather(*(_in_time(visit, plugin, page) for plugin, page in pages if page.slot == slot))


async def _in_time(visit: PageRequest, plugin: str, page: Page) -> tuple[str, dict[str, object]]:
    """One plugin's trouble leaves the rest of the page standing."""
    try:
        return await asyncio.wait_for(_filled(visit, plugin, page), _SLOT_SECONDS)
    except TimeoutError:
        refusal = Refusal(Code.TIMED_OUT, msg("It is taking long."), msg("Load the page again in a moment."))
    except Exception as error:
        refusal = as_refusal(error, "a plugin's page")
        if refusal.code == Code.BAD_REQUEST:  # the address is wrong, and not the plugin
            raise refusal from None
    return "slot_fault.html", {"part": page.title, "refusal": refusal}


async def _filled(visit: PageRequest, plugin: str, page: Page) -> tuple[str, dict[str, object]]:
    operation = visit.find_operation(page.operation)
    answer = await visit.submit(operation, _from_query(visit, *operation.request.model_fields))
    return f"{plugin}/{page.template}", dict(page.present(answer))


def _from_query(visit: PageRequest, *names: str) -> dict[str, object]:
    query = visit.request.query_params
    return {name: query[name] for name in names if query.get(name)}
