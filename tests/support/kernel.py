"""Runs the kernel's decisions on a state in memory, with no store and no application."""

import itertools
from contextlib import contextmanager

import pytest

from nervous.kernel import cascades, enrolment, fold, grants, header, invariants, leases, permissions, tasks, verdicts
from nervous.kernel.durations import HOUR_MS
from nervous.kernel.events import KERNEL, Context
from nervous.kernel.identity import Principal
from nervous.kernel.refusal import Refusal
from tests.support.state import InMemory

START = 1_780_000_000_000


@contextmanager
def refused(code):
    with pytest.raises(Refusal) as caught:
        yield caught
    assert caught.value.code == code, caught.value


class Kernel:
    """A new ledger's state, a clock and a latch. Every event that is appended must also pass the invariants."""

    def __init__(self):
        self.state = InMemory()
        self.now = START
        self.latched = False
        self._numbers = itertools.count(1)
        self.owner = self.new_id("pri")
        self.ledger = self.new_id("per")
        self.append(self.owner, *enrolment.create_ledger(self.context(self.owner), self.ledger, "ab" * 32))
        self.terminal = self.state.where(Principal, kind="terminal")[0].id
        self.guest = self.state.where(Principal, kind="guest")[0].id
        self.checker = self.state.where(Principal, machine="builtin")[0].id

    def new_id(self, prefix):
        return f"{prefix}_{next(self._numbers):020x}"

    def context(self, actor):
        return Context(actor, self.now, self.new_id, self.latched)

    def ask(self, actor, function, *arguments):
        """Calls a kernel function as the actor, and appends nothing."""
        return function(self.state, self.context(actor), *arguments)

    def do(self, actor, decision, *arguments):
        """Makes a decision as the actor, and folds its drafts. Returns their headers."""
        return self.append(actor, *self.ask(actor, decision, *arguments))

    def create(self, actor, decision, *arguments):
        return self.do(actor, decision, *arguments)[0].subject

    def append(self, actor, *drafts):
        return [self._append(actor, draft) for draft in drafts]

    def violation(self, actor, draft):
        """What an audit would say if this were the next event."""
        return invariants.violation(self.state, self._header(actor, draft))

    def advance(self, milliseconds):
        """Moves the clock either way and records what has expired, as the writer does before each batch."""
        self.now += milliseconds
        return self.do(KERNEL, cascades.expire_due)

    def __getitem__(self, id):
        """The record with this id. For a grant or a principal, that is not its usage or its strikes."""
        tables = ("principals", "grants", "tasks", "dependencies", "actions", "memories", "channels")
        (record,) = filter(None, (self.state.get(fold.RECORD_KINDS[table], id) for table in tables))
        return record

    def _header(self, actor, draft):
        seq = len(self.state.headers) + 1
        fields = (draft.type, draft.version, actor, draft.subject, self.new_id("cmd"), draft.data, None)
        return header.Header(seq, header.NO_PREVIOUS, self.now, *fields)

    def _append(self, actor, draft):
        line = header.encode(self._header(actor, draft))
        stored = header.decode(line)
        assert invariants.violation(self.state, stored) is None, stored
        fold.apply(self.state, stored, line)
        self.state.headers.append(stored)
        return stored

    # Steps that the tests of several modules take.

    def enrol(self, kind="assistant", allowances=permissions.ASSISTANT, machine="here"):
        drafts = enrolment.enrol(self.context(self.owner), kind, "a name", allowances, machine)
        return self.append(self.owner, *drafts)[0].subject

    def grant(self, principal, *actions, by=None, **limits):
        wanted = grants.GrantIssued(principal=principal, actions=actions, **limits)
        return self.create(by or self.owner, grants.issue, wanted)

    def stop(self):
        return self.append(self.terminal, *cascades.stop_everything(self.state, self.now, "request"))

    def add_task(self, by=None, levels=4, **changes):
        return self.create(by or self.owner, tasks.add, task_added(**changes), {"title": "A task"}, levels)

    def claim(self, worker, task):
        self.do(worker, leases.claim, task, HOUR_MS)
        return self[task].fence

    def submit(self, worker, task, outcome="completed", evidence=1):
        submitted = verdicts.TaskSubmitted(outcome=outcome, evidence=evidence)
        self.do(worker, verdicts.submit, task, self[task].fence, submitted, {})

    def hand_in(self, worker, task, **submission):
        self.claim(worker, task)
        self.submit(worker, task, **submission)

    def judge(self, verifier, task, verdict="pass", **changes):
        judgement = verdicts.Judgement(verdict, self[task].submission, "Seen.", frozenset(verdicts.QUESTIONS))
        self.do(verifier, verdicts.judge, task, judgement._replace(**changes))


def task_added(**changes):
    plain = {"queue": "main", "parent": None, "not_before": None, "max_reworks": 2, "checks": 0}
    return tasks.TaskAdded(**plain | {"has_criteria": False, "travels": True} | changes)


def types(headers):
    return [each.type for each in headers]
