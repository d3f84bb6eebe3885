"""The hook as a process: when it asks at the prompt, how it holds a call, and what it does without a daemon."""

import json
import os
import signal
import subprocess
import time

import pytest

from tests.support.daemon import NERVOUS, eventually

pytestmark = pytest.mark.long

PUSH = {"tool_name": "Bash", "tool_input": {"command": "git push --force"}, "permission_mode": "default"}
LIST = {"tool_name": "Bash", "tool_input": {"command": "ls"}}
AT_THE_PROMPT = {"CLAUDE_CODE_ENTRYPOINT": "cli", "CLAUDE_CODE_SESSION_ATTENDED": "1"}
BRIEFLY = 5.5


class Hook:
    def __init__(self, machine, program="claude-code", **record):
        self.machine, self.file = machine, machine.home / "connections" / f"{program}.json"
        tools = ["Bash", "mcp__notes__*"]
        token = machine.post("tool.connect", machine.owner_token(), name=program, tools=tools).json()["token"]
        self.file.parent.mkdir(exist_ok=True)
        fields = {"program": program, "token": token, "url": None, "edits": [], "switches": []}
        self.file.write_text(json.dumps(fields | record))

    def start(self, event, timeout=60, **variables):
        options = ["--timeout", timeout] if timeout else []
        return self.machine.start("hook", "--connection", self.file, *options, input=json.dumps(event), **variables)

    def run(self, event, timeout=60, **variables):
        return said(self.start(event, timeout, **variables))


def said(process):
    done = process.finish()
    assert done.returncode == 0, done.stderr
    if not done.stdout:
        return "silent"
    output = json.loads(done.stdout)["hookSpecificOutput"]
    return f"{output['permissionDecision']}: {output['permissionDecisionReason']}"


def the_question(machine):
    (id,) = eventually(machine.questions)
    return id


@pytest.fixture
def hook(machine):
    machine.init()
    return Hook(machine.serve())


def test_a_no_ends_the_hold_and_passes_the_note_on(machine, hook):
    held = hook.start(PUSH)
    machine.json("reject", the_question(machine), "--note", "Open a pull request", owner=True)
    reason = said(held)
    assert reason.startswith("deny: nervous: The owner has said no")
    assert reason.endswith("Their note: Open a pull request")


@pytest.mark.parametrize("daemon", ["up", "down"])
def test_stop_ends_the_hold_at_once(machine, hook, daemon):
    if daemon == "down":
        machine.end()
    held = hook.start(PUSH)
    the_question(machine)
    machine.json("stop")
    stopped_at = time.monotonic()
    assert "stopped everything" in said(held)
    assert time.monotonic() - stopped_at < 10


def test_an_unanswered_call_is_not_called_refused_and_a_later_yes_counts_once(machine, hook):
    reason = hook.run(PUSH, BRIEFLY)
    assert reason.startswith("deny") and "not answered yet" in reason and "refused" not in reason
    assert "`nervous inbox --private`" in reason
    machine.json("approve", the_question(machine), owner=True)
    assert hook.run(PUSH, BRIEFLY) == "silent"
    assert "not answered yet" in hook.run(PUSH, BRIEFLY)


def test_one_yes_lets_one_of_two_held_calls_run(machine, hook):
    held = [hook.start(PUSH), hook.start(PUSH)]
    first = the_question(machine)
    machine.json("approve", first, owner=True)
    machine.json("reject", the_question(machine), owner=True)
    assert sorted(said(each)[:4] for each in held) == ["deny", "sile"]


def test_a_new_tool_runs_at_the_yes(machine, hook):
    held = hook.start({"tool_name": "Teleport", "tool_input": {}})
    machine.json("approve", the_question(machine), owner=True)
    assert said(held) == "silent"


def test_a_hold_outlasts_a_restart_of_the_daemon(machine, hook):
    held = hook.start(PUSH)
    question = the_question(machine)
    machine.end(signal.SIGKILL)
    machine.serve().json("approve", question, owner=True)
    assert said(held) == "silent"


def test_a_yes_is_not_spent_on_a_call_whose_assistant_has_gone(machine, hook):
    command = [*NERVOUS, "hook", "--connection", hook.file, "--timeout", "300"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as held:
        print(json.dumps(PUSH | {"cwd": "/work"}), file=held.stdin)
        held.stdin.close()
        question = the_question(machine)
        held.stdout.close()
        machine.json("approve", question, owner=True)
        held.wait(30)
    assert hook.run(PUSH | {"cwd": "/work"}, BRIEFLY) == "silent"


def test_openclaws_plugin_from_the_first_release_gets_its_answer_in_time(machine, hook):
    began = time.monotonic()
    assert "not answered yet" in Hook(machine, "openclaw").run(PUSH, timeout=None)
    assert 5 < time.monotonic() - began < 12


def test_only_claude_code_with_a_person_at_its_prompt_is_told_to_ask(machine, hook):
    assert hook.run(PUSH, **AT_THE_PROMPT).startswith("ask: nervous: ")
    assert machine.questions() == []
    others = [
        (Hook(machine, "codex"), "default", AT_THE_PROMPT),
        (hook, "bypassPermissions", AT_THE_PROMPT),
        (hook, "dontAsk", AT_THE_PROMPT),
        (hook, "default", AT_THE_PROMPT | {"CLAUDE_CODE_SESSION_ATTENDED": "0"}),
        (hook, "default", AT_THE_PROMPT | {"CLAUDE_CODE_ENTRYPOINT": "sdk-py"}),
    ]
    for number, (other, mode, variables) in enumerate(others):
        event = PUSH | {"permission_mode": mode, "cwd": f"/work/{number}"}  # a waiting question is never prompted
        assert "not answered yet" in other.run(event, BRIEFLY, **variables)


def test_the_recorded_annotations_and_the_assistants_home_reach_the_gate(machine, hook):
    tidy = {"tool_name": "mcp__notes__tidy", "tool_input": {}, "permission_mode": "default"}
    assert hook.run(tidy, **AT_THE_PROMPT) == "silent"
    annotated = Hook(machine, annotations={"mcp__notes__tidy": {"read_only": False, "destructive": True}})
    assert annotated.run(tidy, **AT_THE_PROMPT).startswith("ask")
    peek = {"tool_name": "Bash", "tool_input": {"command": f"cat ~/{machine.home.name}/terminal.token"}}
    assert "own home" in annotated.run(peek, HOME=str(machine.home.parent))


def test_without_a_daemon_several_hooks_decide_at_once(machine, hook):
    machine.end()
    held = hook.start(PUSH)
    assert [said(each) for each in [hook.start(LIST) for _ in range(6)]] == ["silent"] * 6
    machine.json("approve", the_question(machine), owner=True)
    assert said(held) == "silent"


def test_a_hung_daemon_denies(machine, hook):
    os.kill(machine.daemon.pid, signal.SIGSTOP)
    assert hook.run(LIST, timeout=3).startswith("deny: nervous: The gate can't be asked")


def test_a_daemon_elsewhere_that_is_down_denies(machine, hook):
    elsewhere = Hook(machine, url=machine.url)
    machine.end()
    assert "The daemon doesn't answer" in elsewhere.run(LIST)


def test_openclaws_plugin_holds_a_call_and_reports_its_end(machine, program, tmp_path):
    driver = f"""import plugin from "{machine.home}/connections/openclaw/index.js";
        const on = {{}}, call = {{toolName: "exec", params: {{command: "git push --force"}}, toolCallId: "c1"}};
        plugin.register({{on: (name, handle) => (on[name] = handle)}});
        console.log(JSON.stringify(await on.before_tool_call(call) ?? null));
        on.after_tool_call(call);"""
    machine.environment["HOME"] = str(tmp_path)
    machine.init()
    machine.serve().json("connect", "openclaw", owner=True)
    with subprocess.Popen([program("node"), "--input-type=module", "-e", driver], stdout=subprocess.PIPE) as node:
        machine.json("approve", the_question(machine), owner=True)
        assert json.loads(node.communicate(timeout=60)[0]) is None
    assert "app.call.reported" in [event["type"] for event in machine.json("log")]
