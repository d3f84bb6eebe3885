"""One person's damaged files, or a lost registry, cost nobody else anything."""

import os
import shutil
import sys

import pytest

from nervous.app.core import invitations
from nervous.daemon.tick_scheduler import TickScheduler
from tests.support.household import THEIR_PASSPHRASE, member
from tests.support.world import files_holding, refused

DAMAGE = {
    "overwritten": ("ledger.db", lambda path: path.write_bytes(os.urandom(9_000))),
    "cut off": ("ledger.db", lambda path: path.write_bytes(path.read_bytes()[:20_000])),
    "emptied": ("ledger.db", lambda path: path.write_bytes(b"")),
    "lost": ("ledger.db", lambda path: path.unlink()),
    "lost with its folder": ("ledger.db", lambda path: shutil.rmtree(path.parent)),
    "key lost": ("signing.key", lambda path: path.unlink()),
    "key cut off": ("signing.key", lambda path: path.write_bytes(b"short")),
    "another key": ("signing.key", lambda path: path.write_bytes(os.urandom(32))),
}


@pytest.mark.parametrize(("name", "damage"), DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_member_is_set_aside_and_can_be_removed(world, ann, bo, name, damage):
    path = world.home.people / ann.person / name
    world.close()
    damage(path)
    left = path.read_bytes() if path.exists() else None
    world.restart()
    world.tick()

    bo("task.add", title="Paint")
    with refused("person_unavailable") as caught:
        ann("system.status")
    (fault,) = world.terminal("system.status")["faults"]
    assert (str(path) in fault["cause"], "nervous restore" in fault["remedy"]) == (True, True)
    assert caught.value.cause == fault["cause"]
    assert bo("system.status")["faults"] == []
    assert (path.read_bytes() if path.exists() else None) == left
    assert world.terminal("household.stop") == {"stopped": 3}
    world.owner("person.remove", name="Ann", erase=True)
    assert (world.terminal("system.status")["faults"], path.parent.exists()) == ([], False)


def test_somebody_whose_file_is_put_back_is_served_again(world, ann, monkeypatch):
    key = world.home.people / ann.person / "signing.key"
    world.close()
    key.rename(key.with_name("elsewhere"))
    world.restart()
    key.with_name("elsewhere").rename(key)
    monkeypatch.setattr("nervous.daemon.tick_scheduler._REOPEN_SECONDS", 0)
    TickScheduler(world.household).tick()
    assert ann("system.status")["name"] == "Ann"


def test_damage_that_shows_only_when_it_is_read_names_the_file_and_stays_local(world, ann, bo):
    for _ in range(30):
        ann("task.add", title="Filler", notes="Quigley " * 400)
    path = world.home.people / ann.person / "ledger.db"
    world.close()
    whole = path.read_bytes()
    page = whole.rindex(b"Quigley") // 4096 * 4096
    path.write_bytes(whole[:page] + b"\xff" * 4096 + whole[page + 4096 :])
    world.restart()
    world.tick()
    with refused("ledger_broken") as caught:
        ann("task.list")
    assert str(path) in caught.value.cause
    assert bo("share.gather", among=["calendar.shared_busy"]) == []


def test_the_daemon_serves_the_others_and_the_doctor_names_the_file(world, ann, machine):
    world.close()
    (key := world.home.people / ann.person / "signing.key").unlink()
    machine.serve()
    assert str(key) in machine.run("status").stdout
    assert str(key) in machine.run("doctor").stdout
    assert "set aside" in machine.run("person", "list").stdout


@pytest.mark.parametrize("damage", ["overwritten", "emptied", "lost"])
def test_a_lost_registry_comes_back_with_names_removals_and_the_vault(world, ann, bo, feed, damage):
    world.owner("calendar.add", source=feed.url)
    world.owner("person.remove", name="小波")
    before = world.owner("person.list")
    world.close()
    DAMAGE[damage][1](world.home.registry)
    world.restart()
    assert invitations.invite_first_person(world.household) is None
    assert world.owner("person.list") == before
    assert world.terminal("calendar.refresh")[0]["state"] == "fresh"
    assert ann("system.status")["name"] == "Ann"


def test_without_its_copy_too_people_are_found_by_their_folders(world, ann, bo, feed, machine):
    world.owner("calendar.add", source=feed.url)
    world.owner("person.remove", name="小波")
    world.close()
    world.home.registry.unlink()
    world.home.registry_copy.unlink()
    assert machine.refusal("init", owner=True)["code"] == "already_set_up"
    world.restart()
    roles = {each["id"]: each["standing"] for each in world.owner("person.list")}
    assert roles == {world.person.id: "administrator", ann.person: "member", bo.person: "removed"}
    assert world.terminal("calendar.refresh")[0]["state"] == "fresh"
    world.nobody("session.open", person=ann("system.status")["name"], passphrase=THEIR_PASSPHRASE)


def test_an_erased_members_name_leaves_the_ledgers_of_those_who_shared_with_them(world, ann):
    member(world, "Quigley")
    ann("share.set", person="Quigley", among="trial.figures", gets="trial.figures")
    world.owner("person.remove", name="Quigley", erase=True)
    assert files_holding(world.home.path, "Quigley") == []


def test_an_erasing_that_is_cut_short_can_be_repeated(world, ann, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(shutil, "rmtree", sys.exit)
        world.owner("person.remove", name="Ann", erase=True)
    world.restart()
    world.owner("person.remove", name="Ann", erase=True)
    assert not (world.home.people / ann.person).exists()
