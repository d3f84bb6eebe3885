"""One browser request: who it is from, its form token, and the page that answers it."""

import hashlib
import hmac
import secrets
from asyncio import wrap_future
from collections.abc import Mapping
from typing import Any

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from nervous.app import cards
from nervous.app.dispatch import dispatch, enter, find_operation
from nervous.app.household import Caller, Household
from nervous.app.running import OPERATIONS
from nervous.kernel.refusal import Refusal
from nervous.sdk.manifest import Manifest
from nervous.web.languages import language_for, preferred_locale
from nervous.web.rendering import Renderer

_COOKIE_DAYS = 400
_POLICY = (
    "default-src 'none'; style-src 'self' 'nonce-{nonce}'; script-src 'self'; img-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


class Site:
    """What outlasts a request."""

    def __init__(self, household: Household) -> None:
        self.household = household
        self.renderer = Renderer(household.catalog)
        # A message for the page after a redirect, by form token. In memory, since it may quote private text.
        self.messages: dict[str, Refusal | str] = {}


class Visit:
    def __init__(self, site: Site, request: Request) -> None:
        self.site = site
        self.household = site.household
        self.request = request
        # Cookies ignore ports, so two daemons on one machine would otherwise sign each other out.
        self._cookie_name = f"nervous_{request.url.port or 80}"
        self._cookie = request.cookies.get(self._cookie_name) or secrets.token_hex(24)
        self.caller = self._identify()

    @property
    def is_signed_in(self) -> bool:
        return self.caller is not None and self.caller.actor == self.caller.person.owner

    @property
    def form_token(self) -> str:
        return hashlib.sha256(f"form {self._cookie}".encode()).hexdigest()

    def check_form_token(self, given: object) -> None:
        if not hmac.compare_digest(str(given).encode(), self.form_token.encode()):
            raise Refusal("cross_site", "This form is out of date, or came from another site.", "Reload and try again.")

    async def call(self, name: str, fields: Mapping[str, object] | None = None) -> Any:
        if self.caller is None:
            raise Refusal("unauthenticated", "You are not signed in.", "Sign in and try again.")
        operation = find_operation(self.caller, name)
        return await wrap_future(dispatch(self.caller, operation, operation.parse(fields or {})))

    async def enter(self, name: str, fields: Mapping[str, object]) -> Any:
        operation = OPERATIONS[name]
        return await wrap_future(enter(self.household, operation, operation.parse(fields)))

    async def sign_in(self, passphrase: str, person: str | None = None) -> None:
        self._cookie = (await self.enter("session.open", {"passphrase": passphrase, "person": person})).token
        self.caller = self._identify()

    def active_plugins(self) -> list[Manifest]:
        if self.caller is None or not self.is_signed_in:
            return []
        with self.caller.person.ledger.snapshot() as snapshot:
            manifests = self.household.catalog.manifests.values()
            return [manifest for manifest in manifests if cards.of_plugin(snapshot, manifest).is_on]

    def redirect(self, path: str, message: Refusal | str | None = None) -> Response:
        if message and self.caller is not None:
            self.site.messages[self.form_token] = message
        return self._with_cookie(RedirectResponse(path, 303))

    async def page(self, template: str, title: str, http_status: int = 200, **values: object) -> Response:
        nonce, catalog, url = secrets.token_urlsafe(16), self.household.catalog, self.request.url
        active = self.active_plugins()
        status = await self.call("system.status") if self.is_signed_in else None
        locale = (status and status.locale) or preferred_locale(self.request.headers.get("accept-language", ""))
        language = language_for(locale, catalog.manifests.values(), active)
        plugin_pages = [(manifest.name, page) for manifest in active for page in catalog.load(manifest.name).pages]
        frame = {
            "title": title,
            "nonce": nonce,
            "form_token": self.form_token,
            "path": url.path,
            "here": url.path + (f"?{url.query}" if url.query else "") if self.request.method == "GET" else "/",
            "status": status,
            "can_stop": self.caller is not None,
            "stopped": self.caller is not None and self.caller.person.ledger.is_stopped(),
            "is_set_up": bool(self.household.people),
            "is_shared": len(self.household.people) > 1,
            "menu": [(f"/{plugin}/{page.name}", page.title) for plugin, page in plugin_pages if page.slot == "menu"],
            "message": self.site.messages.pop(self.form_token, None),
        }
        headers = {"content-security-policy": _POLICY.format(nonce=nonce), "vary": "accept-language"}
        return self._with_cookie(
            HTMLResponse(self.site.renderer.render(template, frame | values, language), http_status, headers)
        )

    def _identify(self) -> Caller | None:
        try:
            caller = self.household.caller_with_token(self._cookie)
        except Refusal:
            return None
        return caller if caller.actor in (caller.person.owner, caller.person.guest) else None

    def _with_cookie(self, response: Response) -> Response:
        if self.request.cookies.get(self._cookie_name) != self._cookie:
            # Lax, so that a link from elsewhere opens signed in. No GET changes anything.
            response.set_cookie(
                self._cookie_name,
                self._cookie,
                _COOKIE_DAYS * 86_400,
                secure=self.request.url.scheme == "https",
                httponly=True,
                samesite="lax",
            )
        return response
