"""A backup holds the whole household, and brings it back."""

import shutil
import signal
import sqlite3
import sys
import zipfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from nervous.app.core import invitations
from nervous.app.features.backups import daily
from nervous.daemon.startup import open_household
from nervous.store.home import Home
from nervous.store.registry import Registry
from tests.support.daemon import Machine, eventually
from tests.support.household import THEIR_PASSPHRASE, member
from tests.support.world import PASSPHRASE, Actor, refused
from tools import ROOT


@pytest.fixture
def disk(tmp_path):
    (tmp_path / "disk").mkdir()
    return tmp_path / "disk"


@pytest.fixture
def ann(world, disk, feed):
    world.configure('[household]\nmembers_may_reach = ["127.0.0.1"]')
    ann = member(world, "Ann")
    ann("calendar.add", source=feed.url)
    ann("task.add", title="Quigley's present")
    world.owner("backup.arrange", folder=str(disk), keep=2)
    return ann


class EmptyHome:
    def __init__(self, household):
        self.household, self.nobody = household, Actor(self, None)

    def restore(self, path, secret=PASSPHRASE, **more):
        invitation = invitations.invite_first_person(self.household) or ""
        return self.nobody("household.restore", path=str(path), passphrase=secret, invitation=invitation, **more)

    def sign_in(self, name, passphrase=THEIR_PASSPHRASE):
        return Actor(self, self.nobody("session.open", person=name, passphrase=passphrase)["token"])


@pytest.fixture
def new(world, tmp_path):
    (home := Home(tmp_path / "new")).create()
    with open_household(home, lambda: world.now) as household:
        yield EmptyHome(household)


def next_day(world):
    world.advance(days=1)
    world.tick()
    return [Path(copy["path"]) for copy in world.terminal("backup.list")["copies"]]


def titles(actor):
    return [task["title"] for task in actor("task.list")]


@contextmanager
def closed(world, person):
    world.close()
    yield world.home.people / person
    world.restart()


def test_everybody_comes_back_stopped_with_their_sign_in_and_secrets(world, ann, disk, new, feed):
    helper = world.assistant()
    member(world, "Bo")("task.add", title="Bo's own")
    world.owner("person.remove", name="Bo")
    invited = world.owner("person.invite", name="Cy")["url"].rpartition("/")[2]
    world.owner("backup.now")

    restored = new.restore(disk)

    assert (list(restored["people"]), restored["missing"]) == (["admin", "Ann"], [])
    administrator, her = new.sign_in("admin", PASSPHRASE), new.sign_in("ann")
    assert [each("system.status")["stopped"] for each in (administrator, her)] == [True, True]
    assert (titles(her), titles(administrator)) == (["Quigley's present"], [])
    her("system.resume")
    assert her("calendar.refresh")[0]["state"] == "fresh"
    assert Actor(new, helper.token)("system.status")["acting_as"] == "assistant"
    assert Actor(new, new.household.home.terminal_token.read_text())("ledger.audit")["ok"]
    administrator("person.readmit", name="Bo")
    assert titles(new.sign_in("Bo")) == ["Bo's own"]
    new.nobody("person.create", invitation=invited, passphrase=THEIR_PASSPHRASE)
    new.nobody("owner.recover", person="Ann", recovery_code=ann.recovery_code, passphrase="another one")


def test_a_backup_shows_no_name_text_or_digest(world, ann, disk, feed):
    (path,) = disk.iterdir()
    with world.person.ledger.snapshot() as snapshot:
        digests = [snapshot.credentials.of_kind(kind)[0].digest[-30:] for kind in ("passphrase", "recovery_code")]
    with zipfile.ZipFile(path) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    manifest = entries.pop("backup.json").decode()
    assert [text for text in ['"Ann"', "Quigley", feed.url, *digests] if text in manifest] == []
    assert [data[:18] for data in entries.values()] == [b"age-encryption.org"] * 3


def test_only_the_administrators_secrets_open_a_backup_and_a_refusal_leaves_nothing(world, ann, disk, new):
    for wrong in ("not the passphrase", THEIR_PASSPHRASE, ann.recovery_code):
        with refused("wrong_passphrase"):
            new.restore(disk, wrong)
    with refused("bad_invitation"):
        new.nobody("household.restore", path=str(disk), passphrase=PASSPHRASE)
    assert list(new.household.home.people.iterdir()) == []
    assert new.restore(disk, world.recovery_code.lower())["opened_by"] == "recovery_code"
    with refused("already_set_up"):
        new.restore(disk)


def test_a_new_passphrase_or_member_is_backed_up_at_once(world, ann, disk, new):
    member(world, "Bo")
    world.tick()
    world.nobody("owner.recover", recovery_code=world.recovery_code, passphrase="a new passphrase")
    world.tick()
    with refused("wrong_passphrase"):
        new.restore(disk)
    assert list(new.restore(disk, "a new passphrase")["people"]) == ["admin", "Ann", "Bo"]


def test_each_member_sees_when_they_were_backed_up_and_which_copies_hold_what_they_forget(world, ann):
    bo = member(world, "Bo")
    assert [each("backup.list")["last_at"] for each in (ann, bo)] == [world.now, None]
    ann("system.stop")
    for _ in range(3):
        kept = next_day(world)
    assert ann("backup.list") == {"folder": None, "keep": None, "is_held": False, "copies": [], "last_at": world.now}
    assert ann("content.forget", id=ann("task.list")[0]["id"])["backups"] == list(map(str, kept))


def test_the_newest_is_found_whatever_the_clock_said_and_a_damaged_one_is_named(world, ann, disk, new):
    world.advance(days=400)
    world.tick()
    world.advance(days=-400)
    world.terminal("task.add", title="Later")
    earlier, newest = next_day(world)
    whole = newest.read_bytes()
    newest.write_bytes(whole[:500] + bytes(100) + whole[600:])
    with refused("bad_bundle") as caught:
        new.restore(disk)
    assert (newest.name in caught.value.cause, list(new.household.home.people.iterdir())) == (True, [])
    newest.write_bytes(whole)
    assert new.restore(disk)["path"] == str(newest) != str(earlier)
    assert titles(new.sign_in("admin", PASSPHRASE)) == ["Later"]


def test_a_file_that_was_cut_off_is_passed_over_and_named(world, ann, disk, new):
    earlier, newest = next_day(world)
    newest.write_bytes(newest.read_bytes()[:-200])
    restored = new.restore(disk)
    assert (restored["path"], restored["passed_over"]) == (str(earlier), [str(newest)])


def test_a_damaged_member_costs_nobody_a_backup_and_their_last_copy_is_kept(world, ann, disk, new):
    (hers,) = disk.iterdir()
    with closed(world, ann.person) as folder:
        (folder / "signing.key").unlink()
    for _ in range(4):
        kept = next_day(world)
    assert (kept[0], len(kept)) == (hers, 3)
    assert [fault["code"] for fault in world.terminal("system.status")["faults"]] == [
        "backup_failed",
        "person_unavailable",
    ]
    assert new.restore(disk)["path"] == str(kept[-1])
    assert titles(new.sign_in("Ann")) == ["Quigley's present"]


@pytest.mark.parametrize("damage", ["DROP TABLE system", "DELETE FROM events WHERE seq = 3"])
def test_restoring_where_people_live_brings_back_only_the_damaged(world, ann, disk, damage):
    world.terminal("task.add", title="Since the backup")
    with closed(world, ann.person) as folder, closing(sqlite3.connect(folder / "ledger.db")) as connection, connection:
        connection.execute(damage)
    here = EmptyHome(world.household)
    with refused("wrong_passphrase"):
        here.restore(disk, THEIR_PASSPHRASE)

    assert list(here.restore(disk, person="ann")["people"]) == ["Ann"]

    her = here.sign_in("Ann")
    assert (titles(her), titles(world.terminal)) == (["Quigley's present"], ["Since the backup"])
    (replaced,) = world.home.people.glob(".unregistered-*")
    assert str(replaced) in her("content.forget", id=her("task.list")[0]["id"])["backups"]
    world.owner("person.remove", name="Ann", erase=True)
    assert not replaced.exists()


def test_somebody_who_is_served_is_replaced_only_if_named_and_damaged(world, ann, disk):
    with closed(world, ann.person) as folder:
        (folder / "checkpoint.json").write_text("")
    for named in ({}, {"person": "Ann"}, {"person": "nobody"}):
        with refused("already_set_up"):
            EmptyHome(world.household).restore(disk, **named)


def test_a_damaged_member_comes_back_from_before_a_change_of_passphrase(world, ann, disk, new):
    with closed(world, ann.person) as folder:
        (folder / "ledger.db").unlink()
    world.owner("owner.change_passphrase", passphrase=PASSPHRASE, new_passphrase="a new passphrase")
    world.tick()
    assert list(new.restore(disk, "a new passphrase")["people"]) == ["admin", "Ann"]
    assert list(EmptyHome(world.household).restore(disk, "a new passphrase")["people"]) == ["Ann"]


def test_removing_a_damaged_member_ends_the_fault(world, ann):
    with closed(world, ann.person) as folder:
        (folder / "ledger.db").unlink()
    next_day(world)
    world.owner("person.remove", name="Ann")
    world.tick()
    assert world.terminal("system.status")["faults"] == []


def test_a_trial_restores_backups_are_not_taken_for_the_real_homes(world, ann, disk, new, tmp_path):
    new.restore(disk)
    trial = new.sign_in("admin", PASSPHRASE)
    trial("system.resume")
    trial("backup.arrange", folder=str(disk))
    *_, real = next_day(world)
    (home := Home(tmp_path / "third")).create()
    with open_household(home) as household:
        with refused("bad_request") as caught:
            EmptyHome(household).restore(disk)
        assert real.name in caught.value.cause
        assert EmptyHome(household).restore(real)["path"] == str(real)


def test_a_restore_that_is_killed_before_its_last_step_can_be_repeated(world, ann, disk, new, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Registry, "fill", lambda *_: sys.exit())
        new.restore(disk)
    with open_household(new.household.home) as household:
        assert (household.names, list(household.home.people.iterdir())) == ({}, [])
        assert list(EmptyHome(household).restore(disk)["people"]) == ["admin", "Ann"]


def test_a_damaged_administrator_comes_back_and_nobody_takes_their_place(world, ann, disk):
    with closed(world, world.person.id) as folder:
        shutil.rmtree(folder)
    ann("task.add", title="Since the backup")
    assert not ann("system.status")["is_administrator"]
    with refused("person_unavailable"):
        world.nobody(
            "person.create", invitation=invitations.invite_first_person(world.household), passphrase=PASSPHRASE
        )
    assert list(EmptyHome(world.household).restore(disk)["people"]) == ["admin"]
    assert Actor(world, world.home.terminal_token.read_text())("system.status")["is_administrator"]
    assert len(titles(ann)) == 2


def test_with_the_vault_locked_backups_go_on_and_the_last_with_secrets_is_kept(world, ann, disk, new):
    (with_secrets,) = disk.iterdir()
    world.home.vault_key.unlink()
    world.restart()
    for _ in range(3):
        kept = next_day(world)
    assert (kept[0], len(kept)) == (with_secrets, 3)
    assert "secrets of “Ann”" in world.terminal("system.status")["faults"][-1]["cause"]
    restored = new.restore(disk)
    assert (restored["path"], restored["people"]["Ann"]["secrets_to_add"]) == (str(kept[-1]), [])


def test_a_backup_that_was_never_recorded_is_deleted_for_everybody(world, ann, disk, monkeypatch):
    before, append = set(disk.iterdir()), world.person.ledger.append

    def die_before_the_last_event(operation, *rest):
        if operation == "app.backup.made":
            raise SystemExit
        append(operation, *rest)

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(world.person.ledger, "append", die_before_the_last_event)
        patch.setattr(daily, "_discard_unfinished", lambda household: None)
        world.advance(hours=1)
        daily.back_up(world.household)
    assert len(set(disk.iterdir()) - before) == 1
    (disk / ".nervous-20260101-000000-abcdef.zip.new").write_text("left by release 0.1.0")
    world.restart()
    world.tick()
    assert set(disk.iterdir()) == before
    assert ann("backup.list")["last_at"] < world.now


def test_a_backup_that_is_killed_midway_leaves_nothing(machine, disk):
    machine.init()
    token = machine.serve().owner_token()
    for _ in range(4):
        steps = [{"operation": "task.add", "request": {"title": "Filler"}}] * 500
        machine.post("batch.run", token, steps=steps).raise_for_status()
    left = None
    while left is None or left.suffix != ".partial":  # on a busy machine the kill may come too late
        for finished in disk.iterdir():
            finished.unlink()
        arranging = machine.start("backup", "to", disk, NERVOUS_PASSPHRASE=PASSPHRASE)
        eventually(lambda: list(disk.iterdir()))
        machine.end(signal.SIGKILL)
        arranging.finish()
        (left,) = disk.iterdir()
        machine.serve()
    eventually(lambda: not left.exists())


def test_the_command_restores_a_folder_and_imports_a_file_of_it(ann, disk, tmp_path):
    with Machine(tmp_path / "second") as second, Machine(tmp_path / "third") as third:
        assert "Ann, as of" in second.run("restore", disk, input=f"{PASSPHRASE}\n").stdout
        third.serve().json("import", *disk.iterdir(), owner=True)
        for each in (second, third):
            tasks = each.json("task", "list", NERVOUS_PERSON="Ann", NERVOUS_PASSPHRASE=THEIR_PASSPHRASE)
            assert [task["title"] for task in tasks] == ["Quigley's present"]
        assert "nervous restore" in second.refusal("audit", *disk.iterdir())["remedy"]


def test_a_folder_of_the_first_releases_backups_is_restored(machine, disk):
    shutil.copy(ROOT / "tests/formats/1/bundle.zip", disk / "nervous-20260609-080000-abcdef.zip")
    assert machine.refusal("restore", disk, input="a typo")["code"] == "weak_passphrase"
    assert "recovery code" in machine.run("restore", disk, owner=True).stdout
    assert machine.json("recall", "会议")[0]["source"] == "a note"
