"""Which page is at which path, and who may see it."""

from collections.abc import Awaitable, Callable
from urllib.parse import urlencode

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from nervous.app.core.household import Household
from nervous.system.errors import as_refusal
from nervous.web import account, auth_pages, pages, restoring, stop
from nervous.web import household as household_pages
from nervous.web.page_request import PageRequest, Site
from nervous.web.refreshing import refreshable
from nervous.web.rendering import FOLDER

Handler = Callable[[PageRequest], Awaitable[Response]]


def page_routes(household: Household) -> list[BaseRoute]:
    site = Site(household)

    def route(path: str, handler: Handler, *methods: str) -> Route:
        async def endpoint(request: Request) -> Response:
            visit = PageRequest(site, request)
            try:
                return await handler(visit)
            except (HTTPException, ClientDisconnect):  # a malformed or abandoned form
                return Response(status_code=400)
            except Exception as error:
                refusal = as_refusal(error, "a page")
                return await visit.page("refusal.html", "That didn’t work", refusal.status, refusal=refusal)

        return Route(path, endpoint, methods=methods or ("GET",))

    folders = {name: manifest.folder / "static" for name, manifest in household.plugins.manifests.items()}
    return [
        *(
            Mount(f"/static/{name}", StaticFiles(directory=folder))
            for name, folder in folders.items()
            if folder.is_dir()
        ),
        Mount("/static", StaticFiles(directory=FOLDER / "static")),
        route("/welcome/{invitation}", auth_pages.welcome, "GET", "POST"),
        route("/welcome/{invitation}/restore", restoring.restore_at_first_run, "GET", "POST"),
        route("/signin", auth_pages.sign_in, "GET", "POST"),
        route("/recover", auth_pages.recover, "GET", "POST"),
        route("/do/system.stop", stop.stop, "POST"),
        route("/do/{operation}", pages.do, "POST"),
        route("/", _signed_in(refreshable(pages.home))),
        route("/inbox", _signed_in(pages.inbox)),
        route("/tasks", _signed_in(pages.tasks)),
        route("/tasks/{id}", _signed_in(pages.task)),
        route("/memory", _signed_in(pages.memories)),
        route("/memory/{id}", _signed_in(pages.memory)),
        route("/health", _signed_in(pages.health)),
        route("/activity", _signed_in(pages.activity)),
        route("/settings", _signed_in(pages.settings)),
        route("/passphrase", _signed_in(account.change_passphrase), "GET", "POST"),
        route("/recovery-code", _signed_in(account.recovery_code), "GET", "POST"),
        route("/recovery-code/kept", _signed_in(account.recovery_code_kept), "POST"),
        route("/growth", _signed_in(pages.growth)),
        route("/growth/{id}", _signed_in(pages.program)),
        route("/household", _signed_in(household_pages.household)),
        route("/household/invite", _signed_in(household_pages.invite), "POST"),
        route("/household/restore", _signed_in(restoring.restore_the_damaged), "POST"),
        route("/household/trial", _signed_in(household_pages.trial)),
        route("/{plugin}/{page}", _signed_in(refreshable(pages.plugin_page))),
        route("/{anything:path}", _signed_in(pages.missing)),
    ]


def _signed_in(handler: Handler) -> Handler:
    async def guarded(visit: PageRequest) -> Response:
        if visit.is_signed_in:
            return await handler(visit)
        url = visit.request.url
        then = url.path + (f"?{url.query}" if url.query else "") if visit.request.method == "GET" else "/"
        return visit.redirect("/signin" if then == "/" else f"/signin?{urlencode({'then': then})}")

    return guarded
