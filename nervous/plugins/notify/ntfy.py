"""Speaks to an ntfy server, in a supervised process. Apprise can publish there too, but can't read back."""

import json
import secrets
import time
from typing import Any, NamedTuple
from urllib.parse import SplitResult, unquote, urlsplit

from nervous.plugins.notify.codes import NotifyCode
from nervous.plugins.notify.notification import SILENCE_SECONDS, Message, not_accepted, offline
from nervous.sdk import outcomes
from nervous.sdk.messages import msg
from nervous.sdk.refusal import Refusal

_LARGEST_ANSWER = 100_000
_SILENT, _USUAL, _URGENT = 1, 3, 4
# A server may write to its cache a moment after it answers.
_PAUSES_BEFORE_READING = (0, 0.3, 1.2)


class _Answer(NamedTuple):
    status: int
    body: bytes


def publish(address: str, message: Message) -> bool:
    """False if it may or may not have arrived."""
    # A server that hangs is found out here, while it is still certain that nothing was sent.
    alive = _ask(address, "/v1/health")
    if alive is None or alive.status >= 500:
        raise offline()
    fields = {"topic": _topic(address), "title": message.title, "message": message.body, "click": message.link}
    answer = _ask(address, "/", fields | {"priority": _URGENT if message.is_alarm else _USUAL})
    if answer is None or outcomes.of_http_status(answer.status) == "unknown":
        return False
    _check_accepted(answer)
    return message.title in (each.get("title") for each in _messages(answer))


def round_trip(address: str) -> int:
    """Publish and read back, on a neighbouring topic to which no phone listens. Gives the bytes read."""
    topic, token = f"{_topic(address)[:58]}-probe", secrets.token_hex(8)
    _check_accepted(_ask(address, "/", {"topic": topic, "message": token, "priority": _SILENT, "firebase": "no"}))
    for pause in _PAUSES_BEFORE_READING:
        time.sleep(pause)
        answer = _check_accepted(_ask(address, f"/{topic}/json?poll=1&message={token}"))
        if token in (each.get("message") for each in _messages(answer)):
            return len(answer.body)
    remedy = msg("Check that it is an ntfy server, and that its message cache is on.")
    raise Refusal(NotifyCode.NOT_READ_BACK, msg("The server took a message, but didn’t give it back."), remedy)


def _topic(address: str) -> str:
    return urlsplit(address).path.strip("/")


def _check_accepted(answer: _Answer | None) -> _Answer:
    if answer is None:
        raise offline()
    if answer.status != 200:
        raise not_accepted(answer.status)
    return answer


def _messages(answer: _Answer) -> list[dict[str, Any]]:
    try:
        return [dict(json.loads(line)) for line in answer.body.splitlines()]
    except (ValueError, TypeError):
        return []


def _ask(address: str, path: str, fields: dict[str, Any] | None = None) -> _Answer | None:
    """None if the request may have been received, but no whole answer came."""
    import httpx

    parts = urlsplit(address)
    url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}"
    method = "POST" if fields else "GET"
    login = _login(parts)
    try:
        with httpx.stream(method, url, json=fields, auth=login, timeout=SILENCE_SECONDS) as reply:
            body = b""
            for chunk in reply.iter_bytes():
                body += chunk
                if len(body) > _LARGEST_ANSWER:
                    break
            return _Answer(reply.status_code, body)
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
