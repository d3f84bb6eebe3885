"""The command as it is typed: completion, titles, typos and progress."""

import os
import pty
import select
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support.daemon import NERVOUS, eventually
from tests.support.world import PASSPHRASE


@pytest.fixture(autouse=True)
def on_path(monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


def tab(machine, line, **variables):
    words = {"COMP_WORDS": line, "COMP_CWORD": str(line.count(" ")), "_NERVOUS_COMPLETE": "bash_complete"}
    done = machine.run(**words, **variables)
    assert done.stderr == ""
    return [each.removeprefix("plain,") for each in done.stdout.split()]


def test_tab_offers_commands_and_options_with_nothing_set_up(machine):
    assert tab(machine, "nervous br") == ["brief"]
    assert tab(machine, "nervous task im") == ["import"]
    assert tab(machine, "nervous brief --d") == ["--day"]
    assert tab(machine, "nervous --v") == ["--version"]
    assert tab(machine, "nervous task done ") == []
    assert not machine.home.exists()


def test_tab_offers_ids_but_never_acts_as_an_assistant(machine):
    machine.init()
    task = machine.json("task", "add", "Water\nthe plants")["id"]
    token = machine.json("assistant", "add", "planner", owner=True)["token"]
    events = machine.json("status")["events"]

    assert tab(machine, "nervous task done ") == [task]
    assert tab(machine, "nervous card show cal") == ["calendar"]
    assert tab(machine, "nervous approve ", NERVOUS_TOKEN=token) == []
    assert machine.json("status")["events"] == events


def test_bash_completes_with_the_printed_script(program):
    typed = "COMP_WORDS=(nervous calendar cald); COMP_CWORD=2; _nervous_completion nervous"
    script = f'eval "$(nervous completion bash)"; {typed}; echo "${{COMPREPLY[@]}}"'
    assert subprocess.run([program("bash"), "-c", script], capture_output=True, text=True).stdout == "caldav\n"


def test_a_slow_command_shows_progress_on_a_terminal_and_wipes_it(machine):
    machine.init()
    machine.serve()
    screen, terminal = pty.openpty()
    os.set_blocking(screen, False)
    drawn = bytearray()

    def has_drawn(text):
        time.sleep(0.05)
        try:
            drawn.extend(os.read(screen, 4_096))
        except BlockingIOError:
            return False
        return text in drawn

    machine.daemon.send_signal(signal.SIGSTOP)
    with subprocess.Popen([*NERVOUS, "task", "list"], stdout=subprocess.PIPE, stderr=terminal) as command:
        try:
            eventually(lambda: has_drawn("Working…".encode()))
        finally:
            machine.daemon.send_signal(signal.SIGCONT)
        assert command.stdout.read() == b"There are none.\n"
    eventually(lambda: has_drawn(b"\r\x1b[K"))
    os.close(screen)
    os.close(terminal)


def test_a_task_goes_by_its_title_unless_that_is_ambiguous(machine):
    machine.init()
    soil = machine.json("task", "add", "Buy soil")["id"]
    plant = machine.json("task", "add", "Plant", "--needs", "buy soil")["id"]
    assert machine.json("task", "show", "Plant")["waits_for"] == [soil]
    assert machine.json("task", "claim", "Buy soil", owner=True)["id"] == soil

    machine.json("task", "add", "plant")
    assert machine.refusal("task", "done", "Plant")["cause"].startswith("Several")
    assert machine.json("task", "show", plant)["state"] == "open"


def test_a_mistyped_command_gets_a_suggestion(machine):
    assert "'brief'" in machine.run("breif").stderr


def test_progress_waits_while_a_passphrase_is_asked_for(machine):
    machine.init()
    screen, terminal = pty.openpty()
    streams = {"stdin": terminal, "stdout": subprocess.PIPE, "stderr": terminal}
    as_a_member = os.environ | {"NERVOUS_PERSON": "admin"}
    with subprocess.Popen([*NERVOUS, "audit"], env=as_a_member, start_new_session=True, **streams) as command:
        drawn = b""
        while b"Passphrase" not in drawn:
            drawn += os.read(screen, 4_096)
        time.sleep(2)  # twice the time after which progress is first drawn
        later = os.read(screen, 4_096) if select.select([screen], [], [], 0)[0] else b""
        os.write(screen, f"{PASSPHRASE}\n".encode())
        assert b"The record is whole" in command.stdout.read()
    assert b"Checking" not in later
    os.close(screen)
    os.close(terminal)
