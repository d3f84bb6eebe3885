import signal
import threading

import httpx
import pytest

from nervous.app.plugin_host.host import PluginHost
from tests.support.daemon import eventually
from tests.support.ics import calendar, event, titles
from tests.support.world import refused


def event_types(machine):
    return [each["type"] for each in machine.json("log")]


def test_stop_with_the_daemon_running_holds_across_a_crash_until_the_passphrase(machine, feed):
    machine.init()
    machine.serve()
    machine.json("calendar", "add", "-", owner=True, input=feed.url)

    assert machine.json("stop", NERVOUS_PASSPHRASE="not the passphrase")["stopped"] is True

    machine.end(signal.SIGKILL)
    machine.serve()
    assert machine.json("status")["stopped"] is True
    assert machine.refusal("calendar", "refresh")["code"] == "stopped"
    assert machine.json("brief")["sources"][0]["state"] == "stopped"
    assert machine.refusal("resume")["code"] == "owner_only"
    assert machine.refusal("resume", NERVOUS_PASSPHRASE="not the passphrase")["code"] == "wrong_passphrase"
    assert len(feed.requests) == 1
    machine.json("resume", owner=True)
    machine.json("calendar", "refresh")
    assert len(feed.requests) == 2
    assert machine.end() == 0


def test_stop_with_the_daemon_hung(machine):
    machine.init()
    machine.serve()
    token = machine.owner_token()
    machine.daemon.send_signal(signal.SIGSTOP)

    assert machine.json("stop") == {"stopped": True, "recorded": False, "not_gated": []}

    machine.daemon.send_signal(signal.SIGCONT)
    assert machine.post("gate.permit", token, action="a", resource="b").json()["code"] == "stopped"
    assert event_types(machine).count("system.stopped") == 1


def test_stop_with_the_daemon_down_and_the_config_and_token_broken(machine):
    machine.init()
    (machine.home / "config.toml").write_text("[[[")
    (machine.home / "terminal.token").unlink()

    assert machine.json("stop") == {"stopped": True, "recorded": False, "not_gated": []}

    (machine.home / "config.toml").unlink()
    assert machine.json("status")["stopped"] is True
    assert event_types(machine)[-1] == "system.stopped"


def test_stop_with_the_daemon_down_and_its_address_in_the_environment(machine):
    machine.init()
    machine.serve().end()
    assert machine.json("stop", NERVOUS_URL=machine.url)["stopped"] is True
    assert machine.json("status")["stopped"] is True


def test_a_resume_that_was_held_up_doesnt_undo_a_later_stop(world):
    world.terminal("system.stop")
    decided_at = world.now
    world.advance(seconds=1)
    world.terminal("system.stop")
    with refused("stopped_again"):
        world.owner("system.resume", decided_at=decided_at)
    assert world.owner("system.resume", decided_at=world.now) == {"stopped": False}


def test_a_crash_during_a_first_read_leaves_its_event_and_no_copy(machine, feed):
    machine.init()
    token = machine.serve().owner_token()
    feed.hang()
    with pytest.raises(httpx.ReadTimeout):
        machine.post("calendar.add", token, timeout=0.1, source=feed.url)
    eventually(lambda: feed.requests)
    machine.end(signal.SIGKILL)
    assert [e["data"]["cause"] for e in machine.json("log") if e["type"] == "gate.read"] == ["interrupted"]
    assert list(machine.home.glob("people/*/cache/*/src_*")) == []


def test_putting_the_latch_back_by_hand_resumes_nothing(world):
    world.terminal("system.stop")
    world.person.ledger.latch.clear()
    world.restart()
    with refused("stopped"):
        world.owner("gate.permit", action="a", resource="b")


def test_a_lost_latch_means_stopped(world):
    (world.person.ledger.folder / "running").unlink()
    assert world.terminal("system.status")["stopped"] is True
    assert world.owner("system.resume") == {"stopped": False}


def test_while_stopped_the_owner_can_read_revoke_and_forget_but_not_grant(world):
    helper = world.assistant()
    grant = world.owner("grant.issue", principal=helper.id, actions=["*"])
    helper("system.stop")
    assert helper("system.status")["stopped"] is True
    with refused("stopped"):
        helper("ledger.log")
    with refused("stopped"):
        world.owner("grant.issue", principal=helper.id, actions=["a"])
    world.owner("grant.revoke", **grant)
    world.owner("content.forget", id=helper.id)
    assert world.owner("ledger.audit")["ok"]


def test_stop_ends_a_read_in_flight_and_no_job_or_watch_reads_after_it(world, feed, tmp_path):
    path = tmp_path / "a.ics"
    path.write_bytes(calendar(event("Before", "0900")))
    world.owner("calendar.add", source=str(path))
    source = world.owner("calendar.add", source=feed.url)
    world.tick()
    eventually(lambda: len(world.events("gate.read")) == 3)
    feed.hang()
    outcome = []

    def refresh():
        with refused("interrupted"):
            world.terminal("calendar.refresh", id=source["id"])
        outcome.append("interrupted")

    reading = threading.Thread(target=refresh)
    reading.start()
    eventually(lambda: len(feed.requests) == 2)

    world.terminal("system.stop")

    reading.join()
    assert (outcome, world.events("gate.read")[-1]["data"]["outcome"]) == (["interrupted"], "discarded")
    path.write_bytes(calendar(event("After", "0900")))
    world.advance(days=1)
    world.tick()
    assert titles(world.terminal("calendar.brief", day="2026-06-10", read_first=True)["brief"]) == ["Before"]
    assert (len(world.events("gate.read")), len(feed.requests)) == (4, 2)


def test_a_file_that_changed_during_a_stop_between_two_ticks_is_read(world, tmp_path, monkeypatch):
    (path := tmp_path / "a.ics").write_bytes(calendar(event("Before", "0900")))
    world.owner("calendar.add", source=str(path))
    world.tick()
    eventually(lambda: len(world.events("gate.read")) == 2)
    dropped = threading.Event()
    world.terminal("system.stop")
    with monkeypatch.context() as patch:
        patch.setattr(PluginHost, "is_stopped", lambda host: dropped.set() or True)
        path.write_bytes(calendar(event("After", "0900")))
        assert dropped.wait(30)
    world.owner("system.resume")
    world.tick()
    eventually(lambda: titles(world.terminal("calendar.brief", day="2026-06-10")["brief"]) == ["After"])
