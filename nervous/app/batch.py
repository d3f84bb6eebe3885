"""Several commands as one: all of them happen, or none does."""

import json
import re
from typing import Any

from pydantic import Field

from nervous.app.core.execute import run_within
from nervous.app.core.models import JsonObject, Word
from nervous.app.core.operation_kinds import Command, CommandContext
from nervous.app.features import memory
from nervous.app.features.gate import operations as gate
from nervous.app.features.inbox import operations as inbox
from nervous.app.features.tasks import commands as tasks
from nervous.kernel.codes import Code
from nervous.kernel.messages import msg
from nervous.kernel.refusal import Refusal
from nervous.sdk.operations import ANYONE, Request, operations_in

_BATCHABLE = {each.name: each for each in operations_in(tasks, memory, gate, inbox) if isinstance(each, Command)}
# Only where an id belongs, so that a title such as "$5" stays a title.
_ID_FIELDS = ("id", "task", "parent", "needs", "parents", "supersedes")
_REFERENCE = re.compile(r"\$(\d{1,4})", re.ASCII)


class Step(Request):
    operation: Word
    request: JsonObject = Field({}, description="Where an id belongs, “$0” is the id that the first step answered.")


class Batch(Request):
    # Left out of the check for secrets, since each step is checked by itself.
    steps: list[Step] = Field(min_length=1, max_length=500, repr=False)


@Command.declare("batch.run", ANYONE)
def run(change: CommandContext, request: Batch) -> list[Any]:
    """Run task, dependency, memory, gate and inbox commands in one transaction. Gives each one's answer."""
    answers: list[Any] = []
    for number, step in enumerate(request.steps):
        try:
            if step.operation not in _BATCHABLE:
                raise Refusal(
                    Code.BAD_REQUEST,
                    msg("{operation} can't be part of a batch.", operation=step.operation),
                    msg("Call it by itself."),
                )
            operation = _BATCHABLE[step.operation]
            fields = {name: _resolved(v, answers) if name in _ID_FIELDS else v for name, v in step.request.items()}
            answer = run_within(change, operation, operation.parse(json.dumps(fields).encode()))
        except Refusal as refusal:
            cause = msg(
                "Step {number} was refused, so nothing in the batch was done. {cause}",
                number=number,
                cause=refusal.cause,
            )
            raise Refusal(refusal.code, cause, refusal.remedy) from None
        answers.append(operation.response.dump_python(answer, mode="json"))
    return answers


def _resolved(value: object, answers: list[Any]) -> object:
    if isinstance(value, list):
        return [_resolved(item, answers) for item in value]
    match = _REFERENCE.fullmatch(value) if isinstance(value, str) else None
    answer = answers[int(match[1])] if match and int(match[1]) < len(answers) else None
    return answer["id"] if answer else value
