"""Every pair of a state and a move, the absent ones too. The tables here are written from contracts/."""

import itertools
from dataclasses import replace
from typing import get_args

import pytest

from nervous.kernel import actions, dependencies, leases, memory, tasks, verdicts
from nervous.kernel.gate import Attempt
from tests.support.kernel import Kernel, refused, task_added

TASK_MOVES = {
    "open": {"claim": "claimed", "tick": "done", "cancel": "cancelled"},
    "claimed": {
        "continue": "claimed",
        "release": "open",
        "submit": "submitted",
        "give up": "blocked",
        "tick": "done",
        "cancel": "cancelled",
    },
    "submitted": {"pass": "done", "rework": "open", "block": "blocked", "tick": "done", "cancel": "cancelled"},
    "done": {"confirm": "done", "rework": "open", "block": "blocked", "restore": "open"},
    "blocked": {"reopen": "open", "cancel": "cancelled"},
    "cancelled": {"restore": "open"},
}
ACTION_MOVES = {
    "asked": {
        "approve": "approved",
        "reject": "rejected",
        "revise": "rejected",
        "remind": "asked",
        "withdraw": "withdrawn",
        "lose": "unknown",
    },
    "approved": {"use": "used", "start": "started", "lapse": "asked", "reject": "rejected", "withdraw": "withdrawn"},
    "started": {"succeed": "succeeded", "fail": "failed", "lose": "unknown"},
    "unknown": {"succeed": "succeeded", "fail": "failed"},
    **{state: {} for state in ("rejected", "withdrawn", "used", "succeeded", "failed")},
}
DEPENDENCY_MOVES = {
    "unconfirmed": {"confirm": "confirmed", "withdraw": "withdrawn"},
    "confirmed": {"withdraw": "withdrawn"},
    "withdrawn": {},
}
MEMORY_MOVES = {
    "active": {"supersede": "superseded", "revoke": "revoked"},
    "superseded": {"revoke": "revoked"},
    "revoked": {},
}

TASK_EVENTS = {
    "claim": leases.TaskClaimed(fence=1, lease_ms=1),
    "continue": leases.LeaseRenewed(),
    "release": leases.TaskReleased(reason="aborted", lost_ms=0),
    "submit": verdicts.TaskSubmitted(outcome="completed", evidence=1),
    "give up": verdicts.TaskSubmitted(outcome="blocked", evidence=0),
    "pass": verdicts.TaskJudged(verdict="pass", move="pass"),
    "confirm": verdicts.TaskJudged(verdict="pass", move="confirm"),
    "rework": verdicts.TaskJudged(verdict="revise", move="rework"),
    "block": verdicts.TaskJudged(verdict="blocked", move="block"),
    "tick": verdicts.TaskTicked(),
    "reopen": tasks.TaskReopened(),
    "cancel": tasks.TaskCancelled(),
    "restore": tasks.TaskRestored(),
}
ACTION_EVENTS = {move: actions.ActionMoved(move=move) for move in get_args(actions.Move)}
DEPENDENCY_EVENTS = {move: dependencies.DependencyChanged(move=move) for move in ("confirm", "withdraw")}
REQUESTED = actions.ActionRequested.of(Attempt("send.mail", "school"), "ab12", is_effect=False)
DEPENDED = dependencies.DependencyAdded(task=f"tsk_{1:020x}", needs=f"tsk_{2:020x}", confirmed=False)


@pytest.mark.parametrize(
    ("lifecycle", "states", "expected"),
    [
        (tasks.TASK, tasks.TaskState, TASK_MOVES),
        (actions.ACTION, actions.ActionState, ACTION_MOVES),
        (dependencies.DEPENDENCY, dependencies.DependencyState, DEPENDENCY_MOVES),
        (memory.MEMORY, memory.MemoryState, MEMORY_MOVES),
    ],
    ids=["task", "action", "dependency", "memory"],
)
def test_a_decision_may_make_only_the_moves_of_the_contract(lifecycle, states, expected):
    moves = {move for _, move in lifecycle.moves}.union(*expected.values())
    for state, move in itertools.product(get_args(states), moves):
        if move in expected[state]:
            assert lifecycle.check("an id", state, move) == expected[state][move], (state, move)
        else:
            with refused("illegal_move"):
                lifecycle.check("an id", state, move)


@pytest.mark.parametrize(
    ("creation", "events", "expected"),
    [
        (task_added(), TASK_EVENTS, TASK_MOVES),
        (REQUESTED, ACTION_EVENTS, ACTION_MOVES),
        (DEPENDED, DEPENDENCY_EVENTS, DEPENDENCY_MOVES),
    ],
    ids=["task", "action", "dependency"],
)
def test_the_fold_makes_only_the_moves_of_the_contract(creation, events, expected):
    kernel = Kernel()
    (header,) = kernel.append(kernel.owner, creation.to_draft(kernel.new_id("any")))
    record = kernel[header.subject]
    for state, (move, event) in itertools.product(expected, events.items()):
        kernel.state.put(replace(record, state=state))
        if move in expected[state]:
            event.apply(kernel.state, header)
        else:
            with pytest.raises(LookupError):
                event.apply(kernel.state, header)
        assert kernel[record.id].state == expected[state].get(move, state), (state, move)
