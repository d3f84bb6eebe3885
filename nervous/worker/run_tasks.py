"""Gives a claimed task to a program, and hands in what it answers."""

import json
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from nervous.kernel.codes import Code
from nervous.kernel.refusal import Refusal
from nervous.sdk import core_api
from nervous.sdk.terminal import Session
from nervous.store.latch import Latch
from nervous.worker.supervisor import Supervisor

LEASE_SECONDS = 60
_LARGEST_ANSWER = 900_000
_SUBMISSION_FIELDS = {"result", "status", "output", "evidence", "claims", "uncertainties"}


def ask_program(
    session: Session,
    command: Sequence[str],
    task: Mapping[str, Any],
    variables: Mapping[str, str],
    latch: Latch | None,
    also_renew: Callable[[], None] = lambda: None,
) -> tuple[int | None, str]:
    """The task goes in as JSON. Gives the program's exit status, or None if it was ended, and what it printed."""
    id = session.call(core_api.process_begin, name=Path(command[0]).name[:100])["id"]
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as printed:
        given.write(json.dumps(task).encode())
        given.seek(0)
        status = Supervisor(session, id, latch, also_renew).run(command, variables, given, printed).status
        printed.seek(0)
        return status, printed.read(_LARGEST_ANSWER).decode("utf-8", "replace").strip()


def drain_queue(
    session: Session, command: Sequence[str], queue: str | None, variables: Mapping[str, str], latch: Latch | None
) -> Iterator[dict[str, Any]]:
    while done := _work_once(session, command, queue, variables, latch):
        yield done
        if done["state"] == "ended":
            raise Refusal(Code.STOPPED, "The worker's program was ended.", "See `nervous status`.")


def _work_once(
    session: Session, command: Sequence[str], queue: str | None, variables: Mapping[str, str], latch: Latch | None
) -> dict[str, Any] | None:
    claimed = session.call(core_api.task_claim_next, queue=queue, lease_seconds=LEASE_SECONDS)
    if claimed is None:
        return None
    held, renewed = {"id": claimed["id"], "fence": claimed["fence"]}, time.monotonic()

    def renew_claim() -> None:
        nonlocal renewed
        if time.monotonic() - renewed > LEASE_SECONDS / 4:
            with suppress(Refusal):  # a program that was asked to let go may still leave its checkpoint
                session.call(core_api.task_renew, **held)
            renewed = time.monotonic()
            if session.call(core_api.task_show, id=held["id"])["state"] != "claimed":
                raise Refusal(Code.STALE_FENCE, "The claim has ended.", "")

    task = session.call(core_api.task_show, id=claimed["id"])
    try:
        status, printed = ask_program(
            session,
            command,
            task,
            {**variables, "NERVOUS_TASK": held["id"], "NERVOUS_FENCE": str(held["fence"])},
            latch,
            renew_claim,
        )
    except Refusal:
        with suppress(Refusal):
            session.call(core_api.task_abort, lost="Nothing: its program could not be started.", **held)
        raise
    if status is None:
        with suppress(Refusal):
            session.call(core_api.task_abort, lost="Its program was ended.", **held)
        return {"id": held["id"], "state": "ended"}
    try:
        return dict(session.call(core_api.task_submit, **held, **_submission(status, printed)))
    except Refusal as refusal:
        if refusal.code not in (Code.BAD_REQUEST, Code.SECRET_REFUSED, Code.NOT_READY):
            raise
        return dict(
            session.call(
                core_api.task_submit, **held, status="blocked", result=f"Its answer was refused. {refusal.cause}"
            )
        )


def _submission(status: int, printed: str) -> dict[str, Any]:
    if status != 0:
        return {"status": "blocked", "result": f"The worker's program ended with status {status}. {printed[-2_000:]}"}
    with suppress(ValueError, RecursionError):
        answer = json.loads(printed)
        is_a_submission = isinstance(answer, dict) and "result" in answer and answer.keys() <= _SUBMISSION_FIELDS
        return dict(answer) if is_a_submission else {"result": "See the output.", "output": answer}
    return {"result": printed[-19_000:] or "It printed nothing."}
