"""The front page and the plugins' own pages. Both show the answers of plugins' operations."""

import asyncio

from starlette.responses import Response

from nervous.app.features.growth.operations import list_cards, show_card
from nervous.kernel.codes import Code
from nervous.kernel.messages import Message, msg
from nervous.kernel.refusal import Refusal
from nervous.sdk.operations import Nothing
from nervous.sdk.plugin import Page
from nervous.system.errors import as_refusal
from nervous.web.page_request import PageRequest

# A template's name, and the values for it.
Slot = tuple[str, dict[str, object]]

_SLOT_SECONDS = 15


async def home(request: PageRequest) -> Response:
    main = await _slots(request, "home")
    has_timeline = any("timeline" in values for _, values in main)
    timeline = [] if has_timeline else await _slots(request, "timeline")
    foot = await _slots(request, "foot")
    if not main:
        main = await _invitations(request, offer_new=not foot)
    if not foot and await request.submit(request.find_operation("task.list"), {"limit": 1}):
        main = [("task_links.html", {}), *main]
    return await request.page("slots.html", msg("Home"), slots=main + timeline + foot)


async def plugin_page(request: PageRequest) -> Response:
    plugin, name = request.http.path_params["plugin"], request.http.path_params["page"]
    if any(manifest.name == plugin for manifest in request.active_plugins()):
        for page in request.household.plugins.load(plugin).pages:
            if page.slot in ("menu", "linked") and page.name == name:
                return await request.page("slots.html", page.title, slots=[await _filled(request, plugin, page)])
    elif card_page := await _card_instead(request, plugin, name):
        return card_page
    return await missing(request)


async def _card_instead(request: PageRequest, plugin: str, name: str) -> Response | None:
    """Tasks links to some pages of bundled plugins even while they are off."""
    manifest = request.household.plugins.manifests.get(plugin)
    if manifest is None or manifest.code is not None or name not in manifest.linked_from_tasks:
        return None
    title = Message(manifest.linked_from_tasks[name])
    card = await request.submit(show_card, {"id": plugin})
    return await request.page("slots.html", title, slots=[("plugin_card.html", {"card": card, "page_title": title})])


async def missing(request: PageRequest) -> Response:
    raise Refusal(
        Code.NOT_FOUND, msg("There is no such page."), msg("It may belong to something that is switched off.")
    )


async def _invitations(request: PageRequest, *, offer_new: bool) -> list[Slot]:
    """What an empty front page offers: waking a dormant plugin and, for somebody who uses none yet, starting one."""
    slots: list[Slot] = []
    for card in await request.call(list_cards, Nothing()):
        # A third party's template is its code, so it isn't shown before its card is approved.
        if card.kind != "plugin" or card.code is not None:
            continue
        welcome = request.household.plugins.manifests[card.plugin].welcome
        if card.state == "dormant":
            slots.append(("dormant.html", {"card": card}))
        elif offer_new and welcome:
            slots.append((f"{card.plugin}/{welcome}", {"card": card}))
    return slots


async def _slots(request: PageRequest, slot: str) -> list[Slot]:
    plugins = request.household.plugins
    pages = [(each.name, page) for each in request.active_plugins() for page in plugins.load(each.name).pages]
    return await asyncio.gather(
        *(_filled_or_fault(request, plugin, page) for plugin, page in pages if page.slot == slot)
    )


async def _filled_or_fault(request: PageRequest, plugin: str, page: Page) -> Slot:
    """A plugin that fails or hangs gets a notice in its slot, and the rest of the page is still shown."""
    try:
        return await asyncio.wait_for(_filled(request, plugin, page), _SLOT_SECONDS)
    except TimeoutError:
        refusal = Refusal(Code.TIMED_OUT, msg("It is taking long."), msg("Load the page again in a moment."))
    except Exception as error:
        refusal = as_refusal(error, "a plugin's page")
        if refusal.code == Code.BAD_REQUEST:  # the fault is in the page's address, not in the plugin
            raise refusal from None
    return "slot_fault.html", {"part": page.title, "refusal": refusal}


async def _filled(request: PageRequest, plugin: str, page: Page) -> Slot:
    operation = request.find_operation(page.operation)
    answer = await request.submit(operation, request.query(*operation.request.model_fields))
    return f"{plugin}/{page.template}", dict(page.present(answer))
