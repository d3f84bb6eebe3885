"""A verifier on another machine: it runs a task's checks again for itself, and signs its verdict with its own key."""

import json
import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from nervous.app.features.tasks import checks
from nervous.kernel.codes import Code
from nervous.kernel.header import decode
from nervous.kernel.refusal import Refusal
from nervous.kernel.verdicts import QUESTIONS, verdict_statement
from nervous.sdk import core_api
from nervous.sdk.terminal import Session
from nervous.store.files import write_private
from nervous.store.latch import Latch
from nervous.system import io
from nervous.system.calls import run_supervised
from nervous.worker import run_tasks, witness

_CHECK_SECONDS = 60
_SOMEBODY_WAS_QUICKER = ("illegal_move", "stale_submission", "checks_not_passed", "not_completed", "no_evidence")


class Verifier:
    def __init__(self, session: Session, folder: Path, judge: Sequence[str] = (), latch: Latch | None = None) -> None:
        self._session, self._judge, self._latch = session, judge, latch
        status = session.call(core_api.system_status)
        self._ledger, self._folder = status["person"], folder / status["principal"]
        self._folder.mkdir(0o700, parents=True, exist_ok=True)
        if not (file := self._folder / "signing.key").exists():
            write_private(file, os.urandom(32))
        self._key = Ed25519PrivateKey.from_private_bytes(file.read_bytes())
        self._is_named = False
        self._cursor = 0
        self._waiting: dict[str, None] = {}

    def step(self) -> Iterator[dict[str, Any]]:
        """Gives what it did with each task. The witness comes first, and works while everything is stopped."""
        try:
            witness.follow(self._session, self._folder / "checkpoint.json")
        except Refusal as refusal:
            if refusal.code not in (Code.HISTORY_REWRITTEN, Code.LEDGER_BROKEN):
                raise
            with suppress(Refusal):
                self._session.call(core_api.ledger_alarm)
            raise Refusal(Code.HISTORY_REWRITTEN, refusal.cause, refusal.remedy) from None
        has_more = True
        while has_more:
            page = self._session.call(core_api.task_changes, cursor=self._cursor)
            self._waiting |= dict.fromkeys(
                task["id"] for task in page["tasks"] if task["state"] in ("submitted", "done")
            )
            self._cursor, has_more = page["cursor"], page["has_more"]
        for id in list(self._waiting):
            case = self._session.call(core_api.task_case, id=id)
            done = self._decide(id, case) if case["is_wanted"] else None
            del self._waiting[id]
            yield from [done] if done else []

    def signature(self, task: str, submission: int, verdict: str) -> str:
        if not self._is_named:
            self._session.call(core_api.principal_name_key, public_key=self._key.public_key().public_bytes_raw().hex())
            self._is_named = True
        return self._key.sign(verdict_statement(self._ledger, task, submission, verdict)).hex()

    def _decide(self, id: str, case: Mapping[str, Any]) -> dict[str, Any] | None:
        failures = [
            f"Not so: {checks.describe(check)}. {failure}"
            for check in case["checks"]
            if (failure := self._gap(check, case))
        ]
        verdict, note = ("revise", "\n".join(failures)) if failures else ("pass", "")
        if not failures and case["needs_judging"]:
            verdict, note = self._judged(id)
        if verdict not in ("pass", "revise", "blocked"):
            return {
                "id": id,
                "verdict": None,
                "state": f"waiting for judgement: nervous task verify {id}, on this machine",
            }
        signed = {"submission": case["submission"], "signature": self.signature(id, case["submission"], verdict)}
        try:
            answers = dict.fromkeys(QUESTIONS, verdict == "pass")
            judged = self._session.call(core_api.task_verify, id=id, verdict=verdict, note=note, **signed, **answers)
        except Refusal as refusal:
            if refusal.code not in _SOMEBODY_WAS_QUICKER:
                raise
            return None
        return {"id": id, "verdict": verdict, "state": judged["state"], "level": judged["level"]}

    def _judged(self, id: str) -> tuple[str, str]:
        """Passing checks say nothing of criteria. Only a program that the verifier was given can judge those."""
        if self._judge:
            task = self._session.call(core_api.task_show, id=id)
            status, printed = run_tasks.ask_program(self._session, self._judge, task, {}, self._latch)
            with suppress(ValueError, KeyError, TypeError):
                answer = json.loads(printed)
                return answer["verdict"] if status == 0 else "", str(answer.get("note") or "No reason was given.")
        return "", ""

    def _gap(self, check: Mapping[str, Any], case: Mapping[str, Any]) -> str | None:
        supervised = partial(run_supervised, seconds=_CHECK_SECONDS, latch=None, closing=threading.Event())
        if check["kind"] == "event":
            return checks.event_failure(check, map(decode, self._lines_after(case["since"])))
        try:
            if check["kind"] == "http":
                return checks.http_failure(check, supervised(partial(io.send, "GET", check["url"], {}, None)))
            return checks.schema_failure(supervised(partial(io.schema_fault, check["json_schema"], case["output"])))
        except Refusal as refusal:
            return refusal.cause

    def _lines_after(self, seq: int) -> Iterator[bytes]:
        while lines := self._session.call(core_api.ledger_headers, after=seq):
            seq += len(lines)
            yield from map(str.encode, lines)
