import base64

import pytest

from tests.support.work import hand_in, judge
from tests.support.world import refused


def claimed(world, helper, id):
    helper("task.claim", id=id)


def submitted(world, helper, id):
    hand_in(helper, id)


def blocked(world, helper, id):
    hand_in(helper, id, status="blocked")


def sent_back(world, helper, id):
    hand_in(helper, id)
    judge(world.owner, id, "revise", note="It is still dry")


def given_back(world, helper, id):
    helper("task.abort", id=id, fence=helper("task.claim", id=id)["fence"], lost="Nothing")


@pytest.mark.parametrize("take_up", [claimed, submitted, blocked, sent_back])
def test_only_the_owner_ticks_what_an_assistant_holds_or_has_handed_in(world, take_up):
    id = world.owner("task.add", title="Water the plants")["id"]
    take_up(world, world.assistant(), id)
    with refused("owner_only"):
        world.terminal("task.tick", id=id)
    assert world.owner("task.show", id=id)["owner_may_tick"]
    ticked = world.owner("task.tick", id=id)
    assert (ticked["state"], ticked["level"], world.owner("inbox.list")) == ("done", "attested", [])
    assert world.owner("ledger.audit")["ok"]


def test_a_chore_that_was_given_back_is_a_chore_again(world):
    world.owner("inbox.approve", id="ranking")
    id = world.owner("task.add", title="Water the plants")["id"]
    given_back(world, world.assistant(), id)
    assert world.terminal("ranking.next")["tasks"][0]["is_chore"]
    assert world.terminal("task.tick", id=id)["level"] == "attested"


def test_a_tick_in_the_persons_own_list_counts_for_a_chore_that_was_given_back(world):
    def import_bundle(text):
        world.terminal("ranking.import", file=base64.b64encode(text).decode(), file_name="todo.txt")

    world.owner("inbox.approve", id="ranking")
    import_bundle(b"Water the plants\n")
    id = world.terminal("task.list")[0]["id"]
    given_back(world, world.assistant(), id)
    import_bundle(b"x Water the plants\n")
    assert world.terminal("task.show", id=id)["level"] == "attested"


def test_task_done_needs_the_passphrase_only_while_an_assistant_holds_the_task(machine):
    machine.init()
    token = machine.json("assistant", "add", "helper", owner=True)["token"]
    id = machine.json("task", "add", "Water the plants")["id"]
    machine.json("task", "claim", id, NERVOUS_TOKEN=token)
    assert "to be asked for the passphrase" in machine.refusal("task", "done", id)["remedy"]
    assert machine.json("task", "done", id, owner=True)["level"] == "attested"
