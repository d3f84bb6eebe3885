"""The tasks that one MCP session has claimed, so that they can be released when its assistant exits."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from nervous.kernel.refusal import Refusal
from nervous.sdk import core_api

_CLAIMING = (core_api.task_claim, core_api.task_claim_next, core_api.task_take)
_LOST = "The assistant exited. Whatever it did after its last checkpoint was not handed in."


class SessionClaims:
    """All sessions of a program are one principal. The fence tells this session's claim from a later one's."""

    def __init__(self, call: Callable[[str, dict[str, Any]], Any]) -> None:
        self._call = call
        self._fences: dict[str, int] = {}

    def call(self, operation: str, fields: dict[str, Any]) -> Any:
        """Pass a call on, and note a claim that it begins or ends."""
        answer = self._call(operation, fields)
        if operation in _CLAIMING and answer:
            self._fences[answer["id"]] = answer["fence"]
        elif operation == core_api.task_submit:
            self._fences.pop(answer["id"], None)
        return answer

    def release_all(self) -> None:
        while self._fences:
            id, fence = self._fences.popitem()
            with suppress(Refusal):  # the claim has ended already, or else it will when its lease runs out
                self._call(core_api.task_abort, {"id": id, "fence": fence, "lost": _LOST})
