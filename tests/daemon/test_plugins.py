import os
import sys
import time
from concurrent.futures import wait
from functools import partial

import pytest

from nervous.app.core.plugin_registry import PluginRegistry
from nervous.app.tick import tick
from nervous.system.calls import run_supervised
from tests.support.daemon import eventually
from tests.support.household import member
from tests.support.pages import signed_in_browser
from tests.support.work import inbox
from tests.support.world import World, refused

MANIFEST = """
name = "echo"
entry = "echo_plugin.code:plugin"
[card]
title = "Echo"
solves = "Silence."
cannot = "Anything else."
checks = ["It answers."]
cost = "Nothing."
removal = "Switch it off."
permissions = []
"""
CODE = """
from nervous.sdk.operations import DAILY_VIEW, Nothing, Operation
from nervous.sdk.plugin import EveryTick, Page, Plugin

@Operation.declare("echo.zone", DAILY_VIEW)
def zone(host, request: Nothing) -> str:
    return host.zone

def fail(host):
    raise RuntimeError("private" + " words")

page = Page("x", "X", "foot", "echo.zone", "missing.html")
plugin = Plugin(operations=[zone], jobs=[EveryTick("fail", fail)], pages=[page])
"""
HANGING = """
import threading
from nervous.sdk.plugin import EveryTick, Plugin

release = threading.Event()
plugin = Plugin(jobs=[EveryTick(f"hang{n}", lambda host: release.wait()) for n in range(20)])
"""


@pytest.fixture
def with_echo(tmp_path, monkeypatch):
    package, metadata = tmp_path / "site" / "echo_plugin", tmp_path / "site" / "echo_plugin-1.dist-info"
    for folder in (package, metadata):
        folder.mkdir(parents=True)
    (package / "__init__.py").touch()
    (package / "manifest.toml").write_text(MANIFEST)
    (package / "code.py").write_text(CODE)
    (metadata / "METADATA").write_text("Name: echo_plugin\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[nervous.plugins]\necho = echo_plugin\nlost = no_such_package\n")
    monkeypatch.syspath_prepend(tmp_path / "site")
    with World(tmp_path / "home") as world:
        yield world
    for name in ("echo_plugin", "echo_plugin.code"):
        sys.modules.pop(name, None)


def test_a_found_plugin_is_listed_but_not_imported_until_approved(with_echo, caplog):
    world = with_echo
    world.tick()
    assert world.terminal("card.show", id="echo")["solves"] == "Silence."
    with refused("card_not_approved"):
        world.owner("echo.zone")
    assert "echo_plugin" not in sys.modules

    world.owner("inbox.approve", id="echo")
    world.tick()

    assert world.terminal("echo.zone") == "Europe/Berlin"
    assert "RuntimeError" in caplog.text
    assert "private words" not in caplog.text
    world.owner("card.remove", id="echo")
    with refused("card_not_approved"):
        world.owner("echo.zone")


def test_the_kernel_runs_with_no_plugin_at_all(tmp_path):
    with World(tmp_path / "home", PluginRegistry([])) as world:
        world.tick()
        assert world.terminal("card.list") == []


def test_a_member_cannot_be_the_first_to_run_a_third_partys_code(with_echo):
    ann = member(with_echo, "Ann")
    with refused("not_for_members"):
        ann("inbox.approve", id="echo")
    with_echo.owner("inbox.approve", id="echo")
    ann("inbox.approve", id="echo")


def test_changed_code_needs_a_new_approval(with_echo, tmp_path):
    world = with_echo
    world.owner("inbox.approve", id="echo")
    (tmp_path / "site" / "echo_plugin" / "code.py").write_text(f"{CODE}# and more")
    with refused("plugin_unhealthy"):
        world.terminal("echo.zone")
    world.restart()
    with refused("card_not_approved"):
        world.terminal("echo.zone")
    assert "echo_plugin.code" not in sys.modules
    assert [item["title"] for item in inbox(world, "card")] == ["Approve “Echo” again?"]
    world.owner("inbox.approve", id="echo")
    assert world.terminal("echo.zone") == "Europe/Berlin"


@pytest.mark.parametrize("code", [CODE, "raise SystemExit", HANGING], ids=["raises", "won't import", "hangs"])
def test_a_bad_plugin_is_marked_unhealthy_and_harms_no_other(with_echo, tmp_path, code):
    world = with_echo
    (tmp_path / "site" / "echo_plugin" / "code.py").write_text(code)
    world.restart()
    for name in ("echo", "ranking"):
        world.owner("inbox.approve", id=name)
    world.owner("task.add", title="Paint the fence")
    wait(tick(world.household), 0.5)
    world.advance(minutes=6)
    assert eventually(lambda: world.terminal("card.show", id="echo")["fault"])
    assert [fault["code"] for fault in world.terminal("system.status")["faults"]] == ["plugin_unhealthy"]
    browser = signed_in_browser(world)
    assert "Paint the fence" in browser.get("/").text
    if code == HANGING:
        sys.modules["echo_plugin.code"].release.set()


def test_a_supervised_process_has_a_time_limit_and_no_passphrase(world, monkeypatch):
    monkeypatch.setenv("NERVOUS_PASSPHRASE", "secret")
    closing = world.person.runtime.closing
    assert run_supervised(partial(os.getenv, "NERVOUS_PASSPHRASE"), 60, None, closing) is None
    with refused("timed_out"):
        run_supervised(partial(time.sleep, 600), 0.5, None, closing)


SHIFTS = """
from datetime import datetime
from nervous.sdk.day import BusyTime, BusyTimes
from nervous.sdk.operations import DAILY_VIEW, Nothing, Operation
from nervous.sdk.plugin import Plugin

def busy_times(host, first, last):
    start, end = (datetime.fromisoformat(f"{first}T{hour}:00+02:00") for hour in (10, 12))
    return BusyTimes([BusyTime("Shift", start, end)], ["The rota is a week old."])

@Operation.declare("echo.plan", DAILY_VIEW)
def plan(host, request: Nothing) -> list[str]:
    found = host.day_plan(host.now().date())
    return [f"{block.start:%H:%M} {block.title}" for block in found.blocks] + found.warnings

@Operation.declare("echo.undeclared", DAILY_VIEW)
def undeclared(host, request: Nothing) -> int:
    return len(host.dated_tasks(host.now(), host.now()))

plugin = Plugin(operations=[plan, undeclared], busy_times=busy_times)
"""


def test_a_third_party_gives_busy_times_and_asks_for_the_plan_if_its_manifest_says_so(with_echo, tmp_path):
    world, package = with_echo, tmp_path / "site" / "echo_plugin"
    (package / "manifest.toml").write_text('relays = ["day_plan"]' + MANIFEST)
    (package / "code.py").write_text(SHIFTS)
    world.restart()
    for name in ("echo", "ranking"):
        world.owner("inbox.approve", id=name)
    world.terminal("task.add", title="Write")
    assert world.terminal("echo.plan") == ["10:00 Shift", "12:00 Write", "The rota is a week old."]
    with refused("internal"):
        world.terminal("echo.undeclared")
