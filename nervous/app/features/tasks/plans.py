"""A task's plan: when it is due, how long it takes and how much it matters. The kernel never looks at it."""

from datetime import datetime, time
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import Field, StringConstraints

from nervous.app.core import profile
from nervous.app.core.models import JsonObject, Name
from nervous.app.core.operation_kinds import CommandContext
from nervous.kernel.codes import Code
from nervous.kernel.messages import msg
from nervous.kernel.refusal import Refusal
from nervous.sdk.dates import END_OF_DAY, START_OF_DAY, parse_minutes, parse_time
from nervous.sdk.operations import Request
from nervous.store.clock import millis, to_datetime

When = Annotated[str, StringConstraints(min_length=1, max_length=100)]


class Planning(Request):
    not_before: When | None = Field(None, description="An ISO 8601 time, or words such as “friday 17:00”.")
    due: When | None = Field(None, description="A time, written like `not_before`. A day alone means its end.")
    hard: bool | None = Field(None, description="Whether the due time must be kept.")
    at: When | None = Field(None, description="A fixed time at which it happens.")
    estimate: Annotated[int, Field(ge=1, le=100_000)] | When | None = Field(None, description="Minutes, or “1h30”.")
    priority: Literal["H", "M", "L"] | None = None
    project: Name | None = None
    tags: list[Name] | None = Field(None, max_length=100)
    origin: JsonObject | None = Field(None, description="For an importer: what it needs to know the task again.")


PlanField = Literal["not_before", "due", "hard", "at", "estimate", "priority", "project", "tags", "origin"]
_PLANNED = [name for name in Planning.model_fields if name != "not_before"]


def plan_of(change: CommandContext, request: Planning, earlier: dict[str, Any]) -> dict[str, Any]:
    """The earlier plan, updated with the fields that the request gives."""
    given = {name: value for name in _PLANNED if (value := getattr(request, name)) is not None}
    for name, default_time in (("due", END_OF_DAY), ("at", START_OF_DAY)):
        if name in given:
            given[name] = _parse_local_time(change, given[name], default_time).isoformat(timespec="seconds")
    if isinstance(request.estimate, str):
        given["estimate"] = parse_minutes(request.estimate)
    plan = earlier | given
    if request.hard and "due" not in plan:
        raise Refusal(Code.BAD_REQUEST, msg("A hard deadline needs a due time."), msg("Give one too."))
    return plan


def start_of(change: CommandContext, request: Planning) -> int | None:
    return None if request.not_before is None else millis(_parse_local_time(change, request.not_before, START_OF_DAY))


def _parse_local_time(change: CommandContext, text: str, default_time: time) -> datetime:
    """Reads a time such as “friday 17:00” in the person's zone."""
    zone = ZoneInfo(profile.zone_of(change.store))
    return parse_time(text, to_datetime(change.context.now).astimezone(zone), default_time)
