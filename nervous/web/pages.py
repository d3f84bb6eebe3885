"""The signed-in pages, and the one handler behind every button but Stop."""

import asyncio
from typing import Any
from urllib.parse import urlencode

from starlette.responses import Response, StreamingResponse

from nervous.app.core.operation_kinds import File
from nervous.app.dispatch import find_operation
from nervous.kernel.refusal import Refusal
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
    for card in [] if slots else await visit.call("card.list"):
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
    entries = await visit.call("ledger.log", wanted | {"limit": _PAGE})
    older = urlencode(wanted | {"before": entries[0].seq}) if len(entries) == _PAGE else None
    return await visit.page("activity.html", "Activity", entries=entries, older=older)


async def inbox(visit: PageRequest) -> Response:
    # In this order, an effect that fails between the two calls is shown twice rather than not at all.
    recent, items = await visit.call("gate.recent"), await visit.call("inbox.list")
    return await visit.page("inbox.html", "Inbox", items=items, recent=recent, cards=await visit.call("card.list"))


async def tasks(visit: PageRequest) -> Response:
    unfinished = await visit.call("task.list", _from_query(visit, "before") | {"limit": _PAGE})
    done = await visit.call("task.list", {"state": "done", "limit": _FEW})
    return await visit.page("tasks.html", "Tasks", unfinished=unfinished, done=done, has_more=len(unfinished) == _PAGE)


async def task(visit: PageRequest) -> Response:
    return await visit.page("task.html", "Task", task=await visit.call("task.show", visit.request.path_params))


async def memories(visit: PageRequest) -> Response:
    query = visit.request.query_params.get("query", "")
    hits, rules = await visit.call("memory.recall", {"query": query, "limit": _FEW}), await visit.call("rule.sync")
    return await visit.page("memories.html", "Memory", query=query, hits=hits, rules=rules.changes)


async def memory(visit: PageRequest) -> Response:
    return await visit.page("memory.html", "Memory", memory=await visit.call("memory.show", visit.request.path_params))


async def health(visit: PageRequest) -> Response:
    return await visit.page("health.html", "Health", channels=await visit.call("channel.list"))


async def settings(visit: PageRequest) -> Response:
    return await visit.page("settings.html", "Settings", backups=await visit.call("backup.list"))


async def growth(visit: PageRequest) -> Response:
    cards, friction = await visit.call("card.list"), await visit.call("friction.list")
    return await visit.page(
        "growth.html", "Growth", cards=cards, friction=friction, backups=await visit.call("backup.list")
    )


async def program(visit: PageRequest) -> Response:
    which = visit.request.path_params
    result, code = await visit.call("program.result", which), await visit.call("program.code", which)
    return await visit.page("program.html", result.title, result=result, code=code)


async def missing(visit: PageRequest) -> Response:
    raise Refusal("not_found", "There is no such page.", "It may belong to something that is switched off.")


async def do(visit: PageRequest) -> Response:
    """A form names an operation; its fields are the request, but for those that begin with an underscore."""
    name, back = visit.request.path_params["operation"], local_path(visit.request.query_params.get("back"))
    if visit.caller is None or not visit.is_signed_in:
        return visit.redirect("/signin")
    fields: dict[str, Any] = {}
    try:
        fields = await read_form(visit, find_operation(visit.caller, name).max_bytes)
        then, done = fields.pop("_then", back), fields.pop("_done", None)
        answer = await visit.call(name, fields)
    except Refusal as refusal:
        if refusal.code == "cross_site":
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
        refusal = Refusal("timed_out", "It is taking long.", "Load the page again in a moment.")
    except Exception as error:
        refusal = as_refusal(error, "a plugin's page")
        if refusal.code == "bad_request":  # the address is wrong, and not the plugin
            raise refusal from None
    return "slot_fault.html", {"part": page.title, "refusal": refusal}


async def _filled(visit: PageRequest, plugin: str, page: Page) -> tuple[str, dict[str, object]]:
    known = find_operation(visit.caller, page.operation).request.model_fields if visit.caller else {}
    answer = await visit.call(page.operation, _from_query(visit, *known))
    return f"{plugin}/{page.template}", dict(page.present(answer))


def _from_query(visit: PageRequest, *names: str) -> dict[str, object]:
    query = visit.request.query_params
    return {name: query[name] for name in names if query.get(name)}
