"""An ntfy client, which runs in a supervised process. Apprise can publish to ntfy too, but can't read back."""

import json
import secrets
import time
from typing import Any, NamedTuple
from urllib.parse import SplitResult, unquote, urlsplit

from nervous.plugins.notify.codes import NotifyCode
from nervous.plugins.notify.notification import SOCKET_TIMEOUT_SECONDS, Notification, not_accepted, offline
from nervous.sdk import outcomes
from nervous.sdk.http import read_capped
from nervous.sdk.messages import msg
from nervous.sdk.refusal import Refusal

_MAX_RESPONSE_BYTES = 100_000
# ntfy's priorities.
_SILENT = 1
_DEFAULT = 3
_URGENT = 4
# A server may write to its cache a moment after it answers.
_PAUSES_BEFORE_READING = (0, 0.3, 1.2)


class _Response(NamedTuple):
    status: int
    body: bytes


def publish(address: str, notification: Notification) -> bool:
    """Gives True if the server took the notification, and False if that is unknown. Refuses if it surely did not."""
    # Check the server first, so that a hang is found while it is still certain that nothing was sent.
    alive = _request(address, "/v1/health")
    if alive is None or alive.status >= 500:
        raise offline()
    fields = {
        "topic": _topic(address),
        "title": notification.title,
        "message": notification.body,
        "click": notification.link,
    }
    response = _request(address, "/", fields | {"priority": _URGENT if notification.is_alarm else _DEFAULT})
    if response is None or outcomes.of_http_status(response.status) == "unknown":
        return False
    _check_accepted(response)
    return notification.title in (each.get("title") for each in _messages(response))


def round_trip(address: str) -> int:
    """Publishes a token to a probe topic, to which no phone listens, and reads it back. Gives the bytes read."""
    topic = f"{_topic(address)[:58]}-probe"  # a topic has at most 64 characters
    token = secrets.token_hex(8)
    _check_accepted(_request(address, "/", {"topic": topic, "message": token, "priority": _SILENT, "firebase": "no"}))
    for pause in _PAUSES_BEFORE_READING:
        time.sleep(pause)
        response = _check_accepted(_request(address, f"/{topic}/json?poll=1&message={token}"))
        if token in (each.get("message") for each in _messages(response)):
            return len(response.body)
    remedy = msg("Check that it is an ntfy server, and that its message cache is on.")
    raise Refusal(NotifyCode.NOT_READ_BACK, msg("The server took a message, but didn’t give it back."), remedy)


def _topic(address: str) -> str:
    return urlsplit(address).path.strip("/")


def _check_accepted(response: _Response | None) -> _Response:
    if response is None:
        raise offline()
    if response.status != 200:
        raise not_accepted(response.status)
    return response


def _messages(response: _Response) -> list[dict[str, Any]]:
    try:
        return [dict(json.loads(line)) for line in response.body.splitlines()]
    except (ValueError, TypeError):
        return []


def _request(address: str, path: str, fields: dict[str, Any] | None = None) -> _Response | None:
    """Gives None if the server may have received the request, but no complete response came."""
    import httpx  # slow to load, and only the supervised process needs it

    parts = urlsplit(address)
    url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}"
    method = "POST" if fields else "GET"
    login = _login(parts)
    try:
        with httpx.stream(method, url, json=fields, auth=login, timeout=SOCKET_TIMEOUT_SECONDS) as reply:
            return _Response(reply.status_code, read_capped(reply, _MAX_RESPONSE_BYTES).data)
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.InvalidURL, UnicodeError):
        raise offline() from None
    except httpx.HTTPError:
        return None


def _login(parts: SplitResult) -> tuple[str, str] | None:
    user, password = unquote(parts.username or ""), unquote(parts.password or "")
    if password:
        return user, password
    # A user without a password is an access token, which ntfy takes as the password of a nameless user.
    return ("", user) if user else None
