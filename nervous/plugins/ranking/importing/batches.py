"""Sends an import's commands in batches, and finds the row to blame when one is refused."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from nervous.plugins.ranking.lists.listing import Row, RowProblem
from nervous.sdk import core_api
from nervous.sdk.endpoint import Endpoint, P, R
from nervous.sdk.host import Host
from nervous.sdk.messages import Message, sentences
from nervous.sdk.refusal import Code, Refusal

# Small enough that other commands, and Stop, get their turn between batches.
_BATCH_SIZE = 100
# These refusals are no row's fault, so they end the whole import.
_FATAL_CODES = (Code.STOPPED, Code.BUSY, Code.STORAGE_FAILED)


class Command(NamedTuple):
    operation: str
    request: Mapping[str, object]


def command(operation: Endpoint[P, R], /, *args: P.args, **fields: P.kwargs) -> Command:
    """Makes a command whose fields are type-checked against the operation's."""
    return Command(operation, fields)


@dataclass(slots=True)
class Step:
    """Commands that succeed or fail together, with the row that they are for."""

    row: Row | None
    commands: Sequence[Command]
    answers: Sequence[Any] = field(default=(), init=False)
    is_refused: bool = field(default=False, init=False)


def execute(host: Host, steps: Sequence[Step]) -> list[RowProblem]:
    """Fills in each step's outcome."""
    steps = [step for step in steps if step.commands]
    batches = (steps[start : start + _BATCH_SIZE] for start in range(0, len(steps), _BATCH_SIZE))
    return [problem for batch in batches for problem in _execute_batch(host, batch)]


def _execute_batch(host: Host, steps: Sequence[Step]) -> list[RowProblem]:
    """A refused batch is halved until the bad step is found."""
    try:
        commands = [each._asdict() for step in steps for each in step.commands]
        answers = iter(host.call(core_api.batch_run, steps=commands))
    except Refusal as refusal:
        if refusal.code in _FATAL_CODES:
            raise
        if len(steps) > 1:
            half = len(steps) // 2
            return _execute_batch(host, steps[:half]) + _execute_batch(host, steps[half:])
        steps[0].is_refused = True
        row, why = steps[0].row, sentences(_cause_of_the_step(refusal), refusal.remedy)
        return [RowProblem(row.item.id, row.where.text, why)] if row else []
    for step in steps:
        step.answers = [next(answers) for _ in step.commands]
    return []


def _cause_of_the_step(refusal: Refusal) -> str:
    """A batch's refusal quotes that of the step, which is the only part that concerns the row."""
    cause = refusal.cause
    quoted = cause.parameters.get("cause") if isinstance(cause, Message) else None
    return quoted if isinstance(quoted, str) else cause
