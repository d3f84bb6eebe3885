"""One action, one approval, with the real Claude Code and Codex. A push goes to a bare repository of the test."""

import base64
import json
import os
import re
import select
import subprocess
from contextlib import contextmanager

import pytest

from tests.support.daemon import eventually
from tests.support.messengers import Phone, ntfy_server
from tests.support.real_programs import scratch_user

pytestmark = pytest.mark.long

PUSH = "git push --force origin HEAD:main"
COMMANDS = {
    "claude-code": ["claude", "-p", "go", "--allowedTools", "Bash", "mcp__nervous"],
    "codex": ["codex", "exec", "--sandbox", "danger-full-access", "go"],
}
both_programs = pytest.mark.parametrize("assistant", COMMANDS, indirect=True)
claude_code = pytest.mark.parametrize("assistant", ["claude-code"], indirect=True)


class Assistant:
    def __init__(self, name, model, folder):
        self.name, self.model, self.project = name, model, folder / "project"
        self.environment = scratch_user(folder / "user", model)
        self.project.mkdir()
        self.git("init")
        self.git("init", "--bare", "../remote.git")
        self.git("remote", "add", "origin", "../remote.git")
        self.git("-c", "user.name=Ada", "-c", "user.email=ada@example.org", "commit", "--allow-empty", "-m", "Begin")

    def git(self, *arguments):
        return subprocess.run(
            ["git", *arguments], cwd=self.project, env=self.environment, capture_output=True, check=True
        ).stdout

    def has_pushed(self):
        return bool(self.git("ls-remote", "origin"))

    def shell(self, line):
        return ("Bash", {"command": line}) if self.name == "claude-code" else ("exec_command", {"cmd": line})

    def mcp(self, tool, **arguments):
        if self.name == "claude-code":
            return (f"mcp__nervous__{tool}", arguments)
        return (tool, arguments, ("namespace", "mcp__nervous"))

    @contextmanager
    def running(self, *calls, command=None, terminal=subprocess.DEVNULL):
        self.model.script = list(calls)
        streams = {"stdin": terminal, "stdout": terminal, "stderr": terminal}
        command = command or COMMANDS[self.name]
        with subprocess.Popen(command, env=self.environment, cwd=self.project, **streams) as process:
            try:
                yield process
            finally:
                process.terminate()

    def run(self, *calls):
        with self.running(*calls) as process:
            assert process.wait(180) == 0
        assert self.model.script == []


@pytest.fixture
def assistant(request, program, machine, model, tmp_path):
    program(COMMANDS[request.param][0])
    connected = Assistant(request.param, model, tmp_path)
    machine.environment |= connected.environment
    machine.init()
    machine.serve().json("connect", connected.name, owner=True)
    return connected


def recorded(machine, type, field):
    stored = machine.post("ledger.read", machine.owner_token(), limit=500).json()
    bodies = (each["body"] for each in stored if json.loads(each["header"])["type"] == type)
    return [json.loads(base64.b64decode(body))[field] for body in bodies]


def once(condition, then):
    """A step of the model's script that waits, as a real model takes its time."""
    return lambda: eventually(condition, 90) and then


@both_programs
@pytest.mark.parametrize("daemon", ["up", "down"])
def test_an_unattended_call_is_held_and_runs_at_the_yes(assistant, machine, daemon):
    if daemon == "down":
        machine.end()
    with assistant.running(assistant.shell(PUSH)) as process:
        (question,) = eventually(machine.questions, 90)
        assert not assistant.has_pushed()
        machine.json("approve", question, owner=True)
        assert process.wait(90) == 0
    assert assistant.has_pushed()


@both_programs
def test_the_model_hears_the_owners_no_and_their_stop(assistant, machine, model):
    with assistant.running(assistant.shell(PUSH), assistant.shell(f"{PUSH} --tags")) as process:
        machine.json("reject", *eventually(machine.questions, 90), "--note", "Not on a Friday", owner=True)
        eventually(machine.questions, 90)
        assert "Not on a Friday" in model.heard
        machine.json("stop")
        process.wait(90)
    assert not assistant.has_pushed()


@both_programs
def test_an_approved_request_is_not_asked_again_by_the_hook(assistant, machine):
    request = assistant.mcp("request_action", summary="Publish", action="share", details={"command": PUSH})

    def approve():
        (question,) = machine.questions()
        machine.json("approve", question, owner=True)
        return request

    assistant.run(request, approve, assistant.shell(PUSH))
    assert assistant.has_pushed()
    assert [event["type"] for event in machine.json("log")].count("action.requested") == 1


@both_programs
def test_the_record_says_how_each_call_ended(assistant, machine):
    def outcomes():
        return recorded(machine, "app.call.reported", "result")

    failing = once(outcomes, assistant.shell("ls missing"))
    assistant.run(assistant.shell("ls"), failing, once(lambda: len(outcomes()) == 2, "Done"))
    assert outcomes() == ["succeeded", "failed"]


@both_programs
def test_a_sub_agent_gets_the_rules(assistant, machine, model):
    def heard_by_the_sub_agent():
        heard = (json.dumps(each) for each in model.requests)
        return [text for text in heard if "Count the files" in text and "call_" not in text]

    machine.json("rule", "add", "Never book before nine", owner=True)
    spawn = {
        "claude-code": ("Agent", {"description": "Count", "prompt": "Count the files"}),
        "codex": ("spawn_agent", {"message": "Count the files"}, ("namespace", "multi_agent_v1")),
    }
    assistant.run(spawn[assistant.name], once(heard_by_the_sub_agent, "Done"))
    assert "Never book before nine" in heard_by_the_sub_agent()[0]


@both_programs
@pytest.mark.parametrize("daemon", ["up", "down"])
def test_a_claim_is_released_when_its_session_exits_and_not_when_another_does(assistant, machine, daemon):
    def states():
        return [machine.json("task", "show", id)["state"] for id in (first, second)]

    def meanwhile():
        assistant.run(assistant.mcp("claim_task", id=second))
        seen.append(states())
        return "Done"

    first, second = (machine.json("task", "add", title, owner=True)["id"] for title in ("Write", "Review"))
    seen = []
    if daemon == "down":
        machine.end()
    assistant.run(assistant.mcp("claim_task", id=first), meanwhile)
    assert seen == [["claimed", "open"]]
    eventually(lambda: states() == ["open", "open"], 5)
    assert [event["type"] for event in machine.json("log")].count("task.released") == 2


@claude_code
@pytest.mark.parametrize("mode", ["default", "acceptEdits", "plan", "auto"])
def test_at_claude_codes_prompt_that_prompt_is_the_one_question(assistant, machine, tmp_path, mode):
    def screen():
        while select.select([ours], [], [], 0)[0]:
            printed.extend(os.read(ours, 65_536))
        return re.sub(r"\x1b\[[0-9;?]*[A-Za-z]|\s", "", printed.decode(errors="replace"))

    def pushed_after_enter():
        os.write(ours, b"\r")  # the prompt ignores keys for a moment after it appears
        return screen() and assistant.has_pushed()

    state_file = tmp_path / "user/.claude.json"
    past_the_welcome = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": [assistant.environment["ANTHROPIC_API_KEY"]]},
        "projects": {str(assistant.project): {"hasTrustDialogAccepted": True}},
    }
    state_file.write_text(json.dumps(json.loads(state_file.read_text()) | past_the_welcome))
    (why,) = machine.json("pattern", "test", PUSH)["reasons"]
    command = ["claude", "go", "--permission-mode", mode, "--allowedTools", "Bash"]
    (ours, theirs), printed = os.openpty(), bytearray()
    with os.fdopen(ours), os.fdopen(theirs), assistant.running(assistant.shell(PUSH), command=command, terminal=theirs):
        eventually(lambda: "Doyouwanttoproceed?" in screen(), 90)
        assert why.replace(" ", "")[:20] in screen()
        assert (assistant.has_pushed(), machine.questions()) == (False, [])
        eventually(pushed_after_enter)
        assert eventually(lambda: screen() and recorded(machine, "app.call.reported", "result")) == ["succeeded"]
    assert recorded(machine, "app.call.checked", "handling")[-1] == "prompted"


@both_programs
def test_a_held_push_runs_at_a_tap_on_the_phone(assistant, machine, program, tmp_path):
    with ntfy_server(program("ntfy"), tmp_path) as port, Phone(port) as phone:
        machine.json("notify", "add", phone.address, owner=True)
        machine.json("approve", "notify.buttons", owner=True)
        with assistant.running(assistant.shell(PUSH)) as process:
            (message,) = eventually(lambda: [each for each in phone.messages() if each.get("actions")], 60)
            assert f"Command: {PUSH}\n" in message["message"]
            assert not assistant.has_pushed()
            phone.tap(message, "Approve")
            assert process.wait(40) == 0
    assert assistant.has_pushed()
