"""What a graph's file may say."""

import math
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, JsonValue, model_validator

from nervous.plugins.graphs.judging.spec import Terms

MOST_NODES = 2_000

Kind = Literal["command", "function", "agent", "data", "wait", "human", "reduce", "graph", "loop"]
Seconds = Annotated[float, Field(gt=0, le=86_400)]


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", populate_by_name=True)


def at_path(value: Any, path: str) -> Any:
    for step in filter(None, path.split(".")):
        value = value.get(step) if isinstance(value, dict) else None
    return value


class When(Table):
    """With neither comparison, the value must be there and not false, zero or empty."""

    path: str = ""
    equals: JsonValue = None
    differs: JsonValue = None

    def holds(self, artifact: Any) -> bool:
        value = at_path(artifact, self.path)
        if self.equals is not None:
            return bool(value == self.equals)
        if self.differs is not None:
            return value not in (None, self.differs)
        return bool(value)


class Edge(Table):
    node: str
    carries: Literal["data", "call", "constraint"] = "data"
    when: When | None = None
    on: Literal["confirm", "reject"] = "confirm"
    optional: bool = False
    # Its source may be skipped, but not fail.
    if_taken: bool = False
    # For a call, the name under `calls`. By default, the node's own.
    callee: str | None = None
    # With a bound, the edge leads back: its target doesn't wait for it, but runs again when it arrives.
    max_rounds: int | None = Field(None, ge=1, le=100)
    timeout: Seconds | None = None
    retries: int = Field(0, ge=0, le=10)
    fallback: str | None = None

    @property
    def leads_back(self) -> bool:
        return self.max_rounds is not None


Need = Annotated[Edge, BeforeValidator(lambda need: {"node": need} if isinstance(need, str) else need)]


class Node(Table):
    kind: Kind
    needs: tuple[Need, ...] = ()
    effect: Literal["none", "send", "spend", "delete", "share"] | None = None
    amount: int = Field(0, ge=0)
    json_schema: dict[str, JsonValue] | None = Field(None, alias="schema")
    timeout: Seconds = 600
    retries: int = Field(0, ge=0, le=10)
    writes: tuple[str, ...] = ()
    verifies: bool = False
    # Fanning out.
    for_each: str | None = None
    items: str = ""
    batch: int = Field(1, ge=1)
    barrier: bool = True
    queue: int = Field(64, ge=1)
    # By kind.
    run: tuple[str, ...] = ()
    env: dict[str, str] = {}
    function: str | None = None
    agent: Literal["claim", "claude-code", "codex", "endpoint"] = "claim"
    prompt: str = ""
    model: str | None = None
    tools: tuple[str, ...] | None = None
    url: str | None = None
    key: str | None = None
    cents_per_million_tokens: int = Field(0, ge=0)
    value: JsonValue = None
    seconds: float = Field(0, ge=0, le=86_400)
    question: str = ""
    revises: tuple[str, ...] | None = None
    file: str | None = None
    terms: Terms | None = None
    # Which of a loop's own steps this is.
    step: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _gather_terms(cls, fields: Any) -> Any:
        if not isinstance(fields, dict) or fields.get("kind") != "loop" or isinstance(fields.get("terms"), Terms):
            return fields
        own = {name: fields[name] for name in ("kind", "needs", "effect") if name in fields}
        return own | {"terms": {name: value for name, value in fields.items() if name not in own}}

    @property
    def is_risky(self) -> bool:
        if self.effect is not None:
            return self.effect != "none"
        return self.kind == "command" or (self.kind == "agent" and self.uses_tools)

    @property
    def uses_tools(self) -> bool:
        """Codex always has a shell, and whoever claims a task has tools unless the graph says otherwise."""
        return self.agent == "codex" or bool(self.tools) or (self.agent == "claim" and self.tools is None)

    @property
    def is_claimed(self) -> bool:
        return self.kind == "agent" and self.agent == "claim"

    @property
    def is_cli_agent(self) -> bool:
        return self.agent in ("claude-code", "codex")

    @property
    def forward_needs(self) -> list[Edge]:
        """Those that it waits for."""
        return [edge for edge in self.needs if not edge.leads_back]

    def instances_for(self, items: int) -> int:
        return math.ceil(items / self.batch)


class Limits(Table):
    at_once: int = Field(16, ge=1, le=256)
    agent_calls: int = Field(1_000, ge=0)
    budget: int = Field(500, ge=0)
    hours: float = Field(24, gt=0, le=24)
    reworks: int = Field(2, ge=0, le=20)


class Written(Table):
    goal: str = Field(min_length=1, max_length=4_000)
    nodes: dict[str, Node] = Field(min_length=1, max_length=MOST_NODES)
    required: tuple[Need, ...] = ()
    limits: Limits = Limits()
    large: bool = False
    repeated: bool = False
