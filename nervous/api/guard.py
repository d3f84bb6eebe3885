"""Middleware for the API, the pages and MCP: checks each request's Host and Origin, and adds security headers."""

import re
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nervous.api.problems import problem
from nervous.kernel.codes import Code
from nervous.kernel.messages import msg
from nervous.kernel.refusal import Refusal

_LOOPBACK_HOST = re.compile(r"(?:127\.0\.0\.1|localhost|\[::1\])(?::\d{1,5})?", re.IGNORECASE)
_SET_BY_PROXIES = ("x-forwarded-proto", "x-forwarded-for", "forwarded")
_SECURITY_HEADERS = {
    "content-security-policy": "default-src 'none'; frame-ancestors 'none'",
    "cache-control": "no-store",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cross-origin-resource-policy": "same-origin",
}


class Guard:
    def __init__(self, app: ASGIApp, public_url: str) -> None:
        self._app = app
        self._public_url = public_url

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _SECURITY_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        refusal = self._check(scope, Headers(scope=scope))
        await (problem(refusal) if refusal else self._app)(scope, receive, send_with_headers)

    def _check(self, scope: Scope, headers: Headers) -> Refusal | None:
        host = headers.get("host", "").lower()
        own_origin = f"{scope['scheme']}://{host}"
        # Over TLS the certificate has vouched for the name.
        if scope["scheme"] != "https":
            is_proxied = bool(self._public_url) and headers.get("x-forwarded-proto") == "https"
            # Another site can point its own name at 127.0.0.1, but the browser still sends that name.
            is_ours = _LOOPBACK_HOST.fullmatch(host) or (is_proxied and _is_host_of(self._public_url, host))
            if not is_ours or (not is_proxied and any(name in headers for name in _SET_BY_PROXIES)):
                cause = msg("nervous answers only to 127.0.0.1 and localhost, or over TLS.")
                remedy = msg(
                    "Use one of those. A proxy needs server.public_url, and must send X-Forwarded-Proto: https."
                )
                return Refusal(Code.WRONG_HOST, cause, remedy)
            if is_proxied:
                own_origin = self._public_url
                scope["scheme"] = "https"
        if scope["method"] not in ("GET", "HEAD") and headers.get("origin", own_origin) != own_origin:
            return Refusal(Code.CROSS_SITE, msg("The request came from another site."), msg("Use nervous's own page."))
        return None


def _is_host_of(url: str, host: str) -> bool:
    """Whether the Host header names the URL's host. A proxy may leave the port out."""
    return host in (urlsplit(url).netloc, urlsplit(url).hostname)
