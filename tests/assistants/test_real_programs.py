"""The real Claude Code and Codex, in scratch homes, against a fake model."""

import subprocess
from collections import namedtuple

import pytest

from tests.support.real_programs import scratch_user

pytestmark = pytest.mark.long

Program = namedtuple("Program", "name command shell recall")
PROGRAMS = [
    Program(
        "claude-code",
        ["claude", "-p", "go", "--allowedTools", "Bash"],
        lambda line: ("Bash", {"command": line}),
        ("mcp__nervous__recall", {"query": "dentist"}),
    ),
    Program(
        "codex",
        ["codex", "exec", "--skip-git-repo-check", "--sandbox", "danger-full-access", "go"],
        lambda line: ("exec_command", {"cmd": line}),
        ("recall", {"query": "dentist"}, ("namespace", "mcp__nervous")),
    ),
]


@pytest.fixture
def user(machine, model, tmp_path):
    environment = scratch_user(tmp_path / "user", model)
    machine.environment |= environment
    machine.init()
    machine.serve()
    return environment


@pytest.mark.parametrize("real", PROGRAMS, ids=lambda real: real.name)
def test_a_tool_runs_until_stop_also_while_the_daemon_is_down(real, program, machine, model, user, tmp_path):
    def run(*calls):
        model.script = list(calls)
        subprocess.run(real.command, env=user, cwd=tmp_path, stdin=subprocess.DEVNULL, capture_output=True, timeout=120)
        assert model.script == [], "the program never asked the model"

    def touches(name):
        run(real.shell(f"touch {name}"))
        return (tmp_path / name).exists()

    program(real.command[0])
    machine.json("rule", "add", "Never book before nine", owner=True)
    machine.json("remember", "The dentist is Dr Okafor", "--source", "a card")
    assert machine.json("connect", real.name, owner=True)["gated"]

    assert touches("before")
    assert "Never book before nine" in model.heard
    run(real.recall)
    assert "Dr Okafor" in model.heard
    assert [item for item in machine.json("inbox") if item["kind"] == "question"] == []

    machine.json("stop")
    assert not touches("stopped")
    machine.json("resume", owner=True)
    machine.end()
    assert touches("down")
    machine.json("stop")
    assert not touches("down_and_stopped")

    machine.json("disconnect", real.name)
    assert touches("disconnected")


def test_the_hook_does_not_skip_claude_codes_own_permission_prompt(program, machine, model, user, tmp_path):
    machine.json("connect", "claude-code", owner=True)
    model.script = [("Bash", {"command": "touch unasked"})]
    subprocess.run(
        [program("claude"), "-p", "go"], env=user, cwd=tmp_path, stdin=subprocess.DEVNULL, capture_output=True
    )
    permitted = [event["data"]["resource"] for event in machine.json("log") if event["type"] == "gate.permitted"]
    assert permitted == ["bash"]
    assert not (tmp_path / "unasked").exists()
