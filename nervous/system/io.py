"""Touching the outside for checks, probes and effects. Each function runs in a supervised process."""

import hashlib
import json
import os
import re
import stat
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from nervous.kernel.codes import Code
from nervous.kernel.messages import msg
from nervous.kernel.refusal import Refusal

LARGEST_ANSWER = 1_000_000
LARGEST_FILE = 1_000_000_000
SILENCE_SECONDS = 20
_SLOW_KEYWORDS = re.compile(r'"(?:pattern|\$ref|\$dynamicRef|uniqueItems|unevaluated)')
_CHUNK = 1 << 20


class HttpResponse(NamedTuple):
    status: int
    text: str


class FileFacts(NamedTuple):
    sha256: str
    size: int
    has_text: bool


def send(
    method: str, url: str, headers: Mapping[str, str], body: str | None, silence: float = SILENCE_SECONDS
) -> HttpResponse:
    """One request. A redirect is an answer like any other, since following it would leave what was allowed."""
    import httpx

    try:
        with httpx.stream(method, url, headers=headers, content=body, timeout=silence) as response:
            data = bytearray()
            for chunk in response.iter_bytes():
                data += chunk
                if len(data) > LARGEST_ANSWER:
                    break
            return HttpResponse(
                response.status_code, data[:LARGEST_ANSWER].decode(response.encoding or "utf-8", "replace")
            )
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.InvalidURL, httpx.LocalProtocolError, UnicodeError):
        raise Refusal(
            Code.OFFLINE, msg("The server can't be reached, so nothing was sent."), msg("Check the address.")
        ) from None
    except httpx.HTTPError:
        raise Refusal(Code.NO_ANSWER, msg("The server gave no whole answer."), msg("Look at the other side.")) from None


def inspect_file(path: Path, text: str = "") -> FileFacts:
    """`path` has been resolved, so a link in its place now is not followed."""
    try:
        flags = os.O_RDONLY | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
        with os.fdopen(os.open(path, flags), "rb") as stream:
            facts = os.fstat(stream.fileno())
            if not stat.S_ISREG(facts.st_mode) or facts.st_size > LARGEST_FILE:
                raise Refusal(
                    Code.FILE_UNREADABLE, msg("It is not an ordinary file of at most 1 GB."), msg("Check another file.")
                )
            digest, wanted, tail, found = hashlib.sha256(), text.encode(), b"", not text
            while chunk := stream.read(_CHUNK):
                digest.update(chunk)
                found = found or wanted in tail + chunk
                tail = chunk[-len(wanted) :]
            return FileFacts(digest.hexdigest(), facts.st_size, found)
    except FileNotFoundError:
        raise Refusal(Code.FILE_MISSING, msg("The file does not exist."), msg("Create it.")) from None
    except OSError as error:
        raise Refusal(
            Code.FILE_UNREADABLE, msg("The file can't be read: {reason}.", reason=error.strerror), msg("Check it.")
        ) from None


def is_quick(schema: Mapping[str, Any]) -> bool:
    """Whether checking takes time only in proportion to the value, and so needs no process of its own."""
    text = json.dumps(schema)
    return len(text) < 4_000 and not _SLOW_KEYWORDS.search(text)


@lru_cache(64)
def _validator(schema: str) -> Any:
    import jsonschema
    import referencing

    # An empty registry, so that a $ref fetches nothing.
    return jsonschema.Draft202012Validator(json.loads(schema), registry=referencing.Registry())


def schema_fault(schema: Mapping[str, Any], value: object) -> str | None:
    import jsonschema
    from referencing.exceptions import Unresolvable

    try:
        error = jsonschema.exceptions.best_match(_validator(json.dumps(schema)).iter_errors(value))
    except (Unresolvable, RecursionError):
        return "the schema has a $ref that leads nowhere"
    except ArithmeticError:
        return "a number is too large to compare"
    return None if error is None else f"{error.json_path}: {error.message[:300]}"
