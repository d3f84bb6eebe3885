"""The everyday calls of an assistant, with types. `Client.call` reaches every other operation."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any, Literal, Self, TypeVar

from nervous.client import Client

T = TypeVar("T")


@dataclass(frozen=True)
class Claim:
    id: str
    fence: int


@dataclass(frozen=True)
class Task:
    id: str
    title: str
    notes: str
    state: str
    level: str | None
    checking: bool
    checkpoint: dict[str, str] | None
    note: str | None


@dataclass(frozen=True)
class Evidence:
    claim: str
    source_type: str
    location: str
    supports: str
    confidence: Literal["high", "medium", "low"]


@dataclass(frozen=True)
class Memory:
    id: str
    text: str
    source: str
    trust: str
    is_outdated: bool = False  # it rests on a memory that was corrected since


@dataclass(frozen=True)
class Decision:
    id: str
    decision: Literal["allow", "ask"]

    def __bool__(self) -> bool:
        """So that `if assistant.request(…):` acts only on an allow."""
        return self.decision == "allow"


@dataclass(frozen=True)
class Request:
    id: str
    state: str
    note: str | None
    result: str | None


class Assistant:
    """A refusal raises `nervous.client.Refused`."""

    def __init__(self, url: str, token: str) -> None:
        self.client = Client(url, token)

    @classmethod
    def from_environment(cls) -> Self:
        return cls(os.environ["NERVOUS_URL"], os.environ["NERVOUS_TOKEN"])

    def add_task(self, title: str, **more: Any) -> str:
        return str(self._call("task.add", title=title, **more)["id"])

    def task(self, id: str) -> Task:
        return _as(Task, self._call("task.show", id=id))

    def next_task(self) -> Claim | None:
        claimed = self._call("task.take")
        return _as(Claim, claimed) if claimed else None

    def claim(self, id: str, lease_seconds: float = 900) -> Claim:
        return _as(Claim, self._call("task.claim", id=id, lease_seconds=lease_seconds))

    def checkpoint(self, claim: Claim, partial_result: str, next_step: str = "") -> bool:
        """False if you were asked to let go, and have."""
        saved = self._call("task.checkpoint", **asdict(claim), partial_result=partial_result, next_step=next_step)
        return bool(saved["state"] == "claimed")

    def submit(self, claim: Claim, result: str, evidence: Sequence[Evidence] = (), **more: Any) -> None:
        self._call("task.submit", **asdict(claim), result=result, evidence=[asdict(each) for each in evidence], **more)

    def remember(self, text: str, source: str, **more: Any) -> str:
        return str(self._call("memory.store", text=text, source=source, **more)["id"])

    def recall(self, query: str, limit: int = 10) -> list[Memory]:
        return [_as(Memory, hit) for hit in self._call("memory.recall", query=query, limit=limit)]

    def rules(self) -> list[str]:
        return [rule["text"] for rule in self._call("rule.sync")["changes"]]

    def request(self, action: str, resource: str, summary: str, details: object = None, amount: int = 0) -> Decision:
        """Ask just before acting. Once the owner has approved, the same call is an allow, once."""
        asking = {"action": action, "resource": resource, "summary": summary, "details": details, "amount": amount}
        return _as(Decision, self._call("gate.request", **asking))

    def send(
        self, url: str, summary: str, body: str | None = None, headers: Mapping[str, str] | None = None
    ) -> Decision:
        """Have the daemon POST it, once. {{NAME}} in a header is a secret from the vault."""
        effect = {"kind": "http", "url": url, "body": body, "headers": dict(headers or {})}
        return _as(Decision, self._call("gate.perform", summary=summary, effect=effect))

    def ask_owner(self, question: str) -> Request:
        """The answer may take hours. It is the `note`, here or from `request_status`, once the state is `approved`."""
        return self.request_status(self.request("ask.owner", "question", question).id)

    def request_status(self, id: str) -> Request:
        return _as(Request, self._call("gate.show", id=id))

    def _call(self, operation: str, /, **arguments: object) -> Any:
        return self.client.call(operation, arguments)


def _as(kind: type[T], answer: Mapping[str, Any]) -> T:
    return kind(**{field.name: answer[field.name] for field in fields(kind)})  # type: ignore[arg-type]
