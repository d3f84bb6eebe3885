from dataclasses import replace

import pytest

from nervous.app.core.plugin_registry import PluginRegistry
from tests.support.growth import build, program_files, suggested
from tests.support.messengers import MailServer
from tests.support.work import EVIDENCE, hand_in, inbox, judge
from tests.support.world import World, files_holding, refused


def card(world, id):
    return world.terminal("card.show", id=id)


def after(world, days, id="calendar"):
    world.advance(days=days)
    world.sign_in()
    world.tick()
    return card(world, id)["state"]


def holders(world):
    return {grant["holder"] for grant in world.terminal("grant.list")}


def test_trial_use_dormancy_and_waking(world, feed):
    world.owner("calendar.add", source=feed.url)
    assert [after(world, 6), after(world, 1)] == ["on_trial", "active"]
    world.terminal("calendar.brief")
    assert [after(world, 29), after(world, 1)] == ["active", "dormant"]
    assert "Tomorrow's brief" not in holders(world)
    reads = len(feed.requests)
    after(world, 1)
    assert len(feed.requests) == reads
    with refused("card_not_approved"):
        world.terminal("calendar.brief")

    world.owner("inbox.approve", id=inbox(world, "dormant")[0]["id"])
    assert world.terminal("calendar.refresh")[0]["state"] == "fresh"
    assert after(world, 29) == "active"


def test_a_feature_that_is_relied_on_stays_on_until_the_owner_answers(world):
    with MailServer() as mail:
        world.owner("notify.add", address=mail.address)
        for name in ("calendar", "ranking"):
            world.owner("inbox.approve", id=name)
        world.owner("task.add", title="Paint")
        after(world, 7)
        after(world, 23)
        assert len(inbox(world, "unused")) == 3
        assert {after(world, 20, name) for name in ("calendar", "notify", "ranking")} == {"active"}
    world.owner("inbox.approve", id="calendar")
    world.owner("inbox.reject", id="ranking")
    assert [card(world, name)["state"] for name in ("calendar", "ranking")] == ["active", "dormant"]


def test_an_upgrade_of_a_bundled_plugin_asks_only_if_it_wants_more(world):
    world.owner("inbox.approve", id="ranking")
    ranking = PluginRegistry.installed().manifests["ranking"]
    first, second = ranking.card.permissions
    for permissions, is_on in (((first,), True), ((first, replace(second, also=("send",))), False)):
        world.plugins = PluginRegistry(
            [replace(ranking, card=replace(ranking.card, title="New", permissions=permissions))]
        )
        world.restart()
        assert card(world, "ranking")["is_on"] == is_on


def test_a_program_runs_only_after_somebody_else_has_verified_it(world):
    id = suggested(world, "Receipts get lost")["id"]
    builder, files = world.assistant("builder"), program_files("print(1)")
    with refused("illegal_move"):
        builder("program.deliver", card=id, files=files)
    world.owner("inbox.approve", id=id)
    task = card(world, id)["task"]
    assert "Receipts get lost" in builder("task.show", id=task)["notes"]
    assert hand_in(builder, task) and builder("task.show", id=task)["state"] == "open"

    held = {"id": task, "fence": builder("task.claim", id=task)["fence"]}
    builder("program.deliver", card=id, files=files)
    builder("task.submit", result="Built.", evidence=[EVIDENCE], **held)
    with refused("own_work"):
        judge(builder, task)
    for actor, operation, request in (
        (builder, "program.deliver", {"card": id, "files": program_files("print(2)")}),
        (world.owner, "inbox.approve", {"id": id}),
    ):
        with refused("illegal_move"):
            actor(operation, **request)
    assert after(world, 0, id) == "built"

    reader = world.assistant("reader")
    assert reader("program.code", id=id)["files"] == files
    judge(reader, task)
    assert after(world, 0, id) == "on_trial"
    moves = [event["type"].rpartition(".")[2] for event in world.events() if event["type"].startswith("app.card")]
    assert moves == ["drafted", "approved", "delivered", "verified", "started"]


def test_wider_permissions_changed_code_and_a_new_machine_each_need_the_owner(world, tmp_path):
    id = suggested(world, "Receipts get lost")["id"]
    builder = build(world, id, program_files("print(1)", action="send"))
    assert (card(world, id)["state"], card(world, id)["permissions"][0]["action"]) == ("verified", "send")
    assert not any("send" in grant["actions"] for grant in world.terminal("grant.list"))
    world.owner("inbox.approve", id=id)

    newer = builder("program.deliver", files=program_files("print(2)"))["id"]
    assert [after(world, 0, each) for each in (id, newer)] == ["on_trial", "built"]
    world.owner("inbox.approve", id=newer)
    assert [card(world, each)["state"] for each in (id, newer)] == ["removed", "on_trial"]
    with World(tmp_path / "moved", bundle=world.export(tmp_path / "all.zip")) as moved:
        assert card(moved, newer)["has_changed"]


def test_forgetting_a_note_reaches_the_task_that_quoted_it(world):
    proposed = suggested(world, "Receipts from the Zanzibar clinic get lost")
    world.owner("inbox.approve", id=proposed["id"])
    for each in proposed["occurrences"]:
        world.owner("content.forget", id=each["id"])
    assert files_holding(world.home.path, "Zanzibar") == []


@pytest.mark.parametrize("name", ["../up.py", "/root.py", "a\\b.py", "C:x", "MAIN.py", "main.py/x", "", "."])
def test_a_delivered_file_stays_within_its_folder(world, name):
    with refused("bad_manifest"):
        world.owner("program.deliver", files=program_files("") | {name: ""})


def test_a_card_can_always_be_approved_or_delivered_again(world):
    id = suggested(world, "Receipts get lost")["id"]
    world.owner("inbox.approve", id=id)
    world.owner("task.cancel", id=card(world, id)["task"])
    builder = build(world, id, program_files("print(1)", action="send"))
    for operation in ("inbox.reject", "inbox.approve"):
        world.owner(operation, id=id)
    assert after(world, 30, id) == "dormant"

    def deliver_and_approve():
        newer = builder("program.deliver", files=program_files("print(2)"))["id"]
        return world.owner("inbox.approve", id=newer)["id"]

    world.owner("card.remove", id=deliver_and_approve(), forget=True)
    assert card(world, id)["state"] == "removed"
    assert world.owner("program.code", id=deliver_and_approve())["files"]["main.py"] == "print(2)"
