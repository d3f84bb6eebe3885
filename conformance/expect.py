"""Expectations that say, when they fail, what was expected and what was seen."""

import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

Json = Any
Value = TypeVar("Value")

# How long to wait for what the daemon does by itself. Only a failing check waits it out.
PATIENCE_SECONDS = 15.0
POLL_SECONDS = 0.04
SHOWN_CHARACTERS = 700


class Mismatch(Exception):
    """The implementation did not do what a clause says."""

    def __init__(self, what: str, expected: str, seen: str) -> None:
        super().__init__(f"{what}\nexpected: {shorten(expected)}\nseen:     {shorten(seen)}")


def shorten(text: str) -> str:
    return text if len(text) <= SHOWN_CHARACTERS else text[:SHOWN_CHARACTERS] + "…"


def equal(what: str, seen: object, expected: object) -> None:
    if seen != expected:
        raise Mismatch(what, repr(expected), repr(seen))


def holds(what: str, seen: object, expected: str, is_so: object) -> None:
    if not is_so:
        raise Mismatch(what, expected, repr(seen))


def fields(what: str, seen: Mapping[str, Json], /, **expected: Json) -> None:
    """Expects these fields to have these values. Others are ignored, since an implementation may add some."""
    equal(what, {name: seen.get(name, "(absent)") for name in expected}, expected)


def only(what: str, seen: list[Value]) -> Value:
    holds(what, seen, "exactly one", len(seen) == 1)
    return seen[0]


def eventually(what: str, look: Callable[[], Value], expected: str, is_so: Callable[[Value], object] = bool) -> Value:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not is_so(seen := look()):
        if time.monotonic() > deadline:
            raise Mismatch(what, f"{expected}, within {PATIENCE_SECONDS:g} s", repr(seen))
        time.sleep(POLL_SECONDS)
    return seen


def stays(what: str, look: Callable[[], object], expected: object, seconds: float = 0.4) -> None:
    """Give something that must not happen the time to happen."""
    deadline = time.monotonic() + seconds
    while True:
        equal(what, look(), expected)
        if time.monotonic() > deadline:
            return
        time.sleep(POLL_SECONDS)
