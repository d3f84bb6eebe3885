import itertools
import typing

import pytest

from nervous.kernel.refusal import Refusal
from nervous.kernel.tasks import TaskState
from tests.support.work import ALL_YES, EVIDENCE, hand_in, inbox, judge
from tests.support.world import refused

# Written from contracts/work.md, not from the kernel's table.
ALLOWED = {
    ("open", "claim"): "claimed",
    ("claimed", "abort"): "open",
    ("claimed", "submit"): "submitted",
    ("submitted", "pass"): "done",
    ("submitted", "revise"): "open",
    ("done", "revise"): "open",
    ("submitted", "blocked"): "blocked",
    ("done", "blocked"): "blocked",
    ("blocked", "reopen"): "open",
    **{(state, "cancel"): "cancelled" for state in ("open", "claimed", "submitted", "blocked")},
}
WAY_TO = {
    "open": [],
    "claimed": ["claim"],
    "submitted": ["claim", "submit"],
    "done": ["claim", "submit", "pass"],
    "blocked": ["claim", "submit", "blocked"],
    "cancelled": ["cancel"],
}


def add(actor, title="Write the report", **more):
    return actor("task.add", title=title, **more)["id"]


def test_a_task_makes_only_the_moves_of_the_contract(world):
    worker, owner = world.assistant(), world.owner
    world.allow_a_flood()

    def make(id, move):
        submission = owner("task.show", id=id)["submission"]
        number = submission["number"] if submission else 0
        operation, actor, fields = {
            "claim": ("task.claim", worker, {}),
            "abort": ("task.abort", worker, {"fence": 1, "lost": "An hour."}),
            "submit": ("task.submit", worker, {"fence": 1, "result": "Done.", "evidence": [EVIDENCE]}),
            "reopen": ("inbox.approve", owner, {}),
            "cancel": ("task.cancel", owner, {}),
        }.get(move, ("task.verify", owner, {"submission": number, "verdict": move, "note": "Seen.", **ALL_YES}))
        actor(operation, id=id, **fields)

    for state, move in itertools.product(typing.get_args(TaskState), {move for _, move in ALLOWED}):
        id = add(owner)
        for step in WAY_TO[state]:
            make(id, step)
        if (state, move) in ALLOWED:
            make(id, move)
        else:
            with pytest.raises(Refusal):
                make(id, move)
        assert owner("task.show", id=id)["state"] == ALLOWED.get((state, move), state), (state, move)


def test_an_abort_records_the_time_since_the_last_checkpoint(world):
    worker, id = world.assistant(), add(world.owner)
    worker("task.claim", id=id)
    world.advance(minutes=5)
    worker("task.checkpoint", id=id, fence=1, partial_result="Two of five chapters.")
    world.advance(minutes=3)
    world.owner("task.abort", id=id, lost="Half of the third chapter.")

    shown = worker("task.show", id=id)
    assert shown["history"][-1]["data"] == {"reason": "aborted", "lost_ms": 180_000}
    assert shown["checkpoint"]["partial_result"] == "Two of five chapters."


def test_a_prerequisite_that_is_sent_back_holds_its_dependents_again(world):
    worker, first = world.assistant(), add(world.owner)
    second = add(world.owner, needs=[first])
    hand_in(worker, first)
    judge(world.owner, first)
    assert worker("task.show", id=second)["is_ready"]

    judge(world.owner, first, "revise", note="The total is wrong.")

    with refused("not_ready"):
        worker("task.claim", id=second)


def test_the_number_of_levels_is_a_setting(world):
    world.configure("[work]\nsubtask_levels = 2")
    child = add(world.owner, parent=add(world.owner))
    assert world.owner("task.add", title="Sharpen a pencil", criteria=["It writes"], parent=child) == {
        "id": child,
        "folded": True,
    }
    assert world.owner("task.show", id=child)["checklist"] == ["Sharpen a pencil"]
    assert world.owner("task.show", id=child)["criteria"] == ["It writes"]


def test_a_refused_batch_leaves_only_the_trace_of_its_refusal(world):
    worker = world.assistant()
    before = len(world.events())
    steps = [
        {"operation": "task.add", "request": {"title": "Costs $0"}},
        {"operation": "task.claim", "request": {"id": "$0"}},
        {"operation": "memory.store", "request": {"text": "It has no source"}},
    ]
    with refused("no_source"):
        worker("batch.run", steps=steps)
    assert [event["type"] for event in world.events()[before:]] == ["request.refused"]

    added, claimed = worker("batch.run", steps=steps[:2])
    assert (claimed["id"], claimed["state"]) == (added["id"], "claimed")


def test_a_private_task_is_hidden_in_the_list_the_log_and_the_inbox(world):
    id = add(world.owner, "Buy the ring", queue="private")
    hand_in(world.owner, id, status="blocked")

    assert inbox(world, "blocked")[0]["title"] == "Buy the ring"
    for operation in ("task.list", "ledger.log", "inbox.list"):
        assert "Buy the ring" not in str(world.terminal(operation))
    assert world.assistant()("task.list") == []


def test_forgetting_a_claimed_task_ends_it_and_its_subtasks(world):
    worker, id = world.assistant(), add(world.owner)
    child = add(world.owner, parent=id)
    worker("task.claim", id=id)

    world.owner("content.forget", id=id)

    assert [worker("task.show", id=each)["state"] for each in (id, child)] == ["cancelled", "cancelled"]
    assert worker("task.show", id=id)["title"] == "(forgotten)"


def test_waiting_for_a_cancelled_task_is_put_to_the_owner(world):
    first = add(world.owner, "Ask Jo")
    second = add(world.owner, needs=[first])
    world.owner("task.cancel", id=first)
    world.owner("inbox.reject", id=inbox(world, "stranded")[0]["id"])
    assert world.owner("task.show", id=second)["is_ready"]
