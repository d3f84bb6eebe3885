"""Assistants make tool calls. A risky one waits for the owner, unless a standing permission covers it.

The calls are only ever classified. Each leaves a record, which is erased when it is old or when the owner says so.
"""

from dataclasses import dataclass, field

from tests.simulation.features.clock import sleep_for
from tests.simulation.model import DAY, PHONE
from tests.simulation.registry import expect, on, step

_ERASED_WITHIN = 31 * DAY
_PLAIN_FOLDER = "/projects/plain"


@dataclass
class Standing:
    grant: str
    assistant: str
    folder: str


@dataclass
class Stored:
    """A marker in the record of a call, or in an answered question about one."""

    marker: str
    assistant: str
    at: int


@dataclass
class ToolCalls:
    standing: list[Standing] = field(default_factory=list)
    stored: list[Stored] = field(default_factory=list)


@step(3)
def write_a_file(world):
    _write_a_file(world, *_pick_assistant(world))


@step(2, reaches=["a tool call was approved across a kill"])
def push_and_be_answered(world):
    person, assistant = _pick_assistant(world)
    call, question = _ask(world, person, assistant, _PLAIN_FOLDER)
    is_killed = world.chance(0.1)
    if is_killed:
        world.kill()
        world.start()
        expect(_check(world, assistant, call)["id"] == question, "A call that is repeated is one question.")
    if not is_killed and world.chance(0.4):
        world.call(person.owner, "inbox.reject", id=question)
        _expect_decision(world, assistant, call, "deny", "A rejected call is denied.")
        _expect_latest(world, person, assistant, "denied", None)
        return
    world.call(person.owner, "inbox.approve", id=question)
    _expect_decision(world, assistant, call, "allow", "An approved call runs.")
    world.call(assistant, "tool.report", call_id=call["call_id"], outcome="succeeded")
    _expect_latest(world, person, assistant, "ran", "owner")
    again = _expect_decision(world, assistant, call, "ask", "An approval lets one call through.")
    world.call(person.owner, "inbox.reject", id=again["id"])
    if is_killed:
        world.reached("a tool call was approved across a kill")


@step(0.7)
def allow_always(world):
    _allow_always(world, *_pick_assistant(world))


@step(2, reaches=["a standing permission spared a question"])
def push_with_a_standing_permission(world):
    person, assistant, standing = _pick_standing(world)
    _expect_decision(
        world, assistant, _push(world, standing.folder), "allow", "A standing permission spares a question."
    )
    _expect_latest(world, person, assistant, "allowed", "standing")
    world.reached("a standing permission spared a question")
    other = world.pick(person.assistants)
    if other is not assistant:
        _expect_a_question(world, person, other, standing.folder)


@step(0.4, reaches=["a standing permission was taken back"])
def take_back(world):
    person, assistant, standing = _pick_standing(world)
    world.call(person.owner, "grant.revoke", id=standing.grant)
    person.of(ToolCalls).standing.remove(standing)
    _expect_a_question(world, person, assistant, standing.folder)
    world.reached("a standing permission was taken back")


@step(0.4, reaches=["an assistant's calls were forgotten"])
def forget_calls(world):
    person = world.anybody()
    assistant = world.pick(person.assistants)
    world.call(person.owner, "assistant.forget_calls", id=assistant.id)
    _erased(world, person, [each for each in person.of(ToolCalls).stored if each.assistant == assistant.name])
    world.reached("an assistant's calls were forgotten")


@step(0.03, reaches=["the record of a call grew old"])
def write_and_wait_a_month(world):
    person, assistant = _pick_assistant(world)
    marker = _write_a_file(world, person, assistant)
    sleep_for(world, _ERASED_WITHIN)
    expect(marker in person.forgotten, "The observer has looked for the old call in every file.")
    world.reached("the record of a call grew old")


@on("tick")
def old_calls_are_erased(world):
    limit = world.now + world.clock_error - _ERASED_WITHIN
    for person in world.people.values():
        old = [each for each in person.of(ToolCalls).stored if each.at <= limit]
        if old and not person.is_stopped:
            world.settle()
            _erased(world, person, old)


@on("restore")
def standing_permissions_are_on_hold(world, person):
    held = {item["id"] for item in world.call(person.owner, "inbox.list") if item["kind"] == "held"}
    for standing in _usable(person):
        expect(standing.grant in held, "After a restore, a standing permission waits for the owner.", standing)


def _pick_assistant(world):
    person = world.running()
    return person, world.pick(person.assistants)


def _pick_standing(world):
    person = world.running()
    if not _usable(person):
        _allow_always(world, person, world.pick(person.assistants))
    standing = world.pick(_usable(person))
    return person, person.assistant(standing.assistant), standing


def _allow_always(world, person, assistant):
    folder = f"/projects/{world.marker(person, 'folder of a standing permission')}"
    question = _ask(world, person, assistant, folder)[1]
    grant = world.call(person.owner, "tool.allow_always", id=question, where="folder")["id"]
    person.of(ToolCalls).standing.append(Standing(grant, assistant.name, folder))


def _usable(person):
    return [each for each in person.of(ToolCalls).standing if person.assistant(each.assistant)]


def _write_a_file(world, person, assistant):
    file = _stored_marker(world, person, assistant, "file of a tool call")
    # As a secret, it may be in no file and no answer.
    argument = world.marker(person, "argument of an ordinary call")
    world.observer.markers[argument].is_secret = True
    call = _call(world, f"echo {argument} > {file}", _PLAIN_FOLDER)
    _expect_decision(world, assistant, call, "allow", "An ordinary call runs unasked.")
    world.call(assistant, "tool.report", call_id=call["call_id"], outcome="failed")
    latest = _expect_latest(world, person, assistant, "failed", None)
    expect(latest["files"] == [f"{_PLAIN_FOLDER}/{file}"], "The record names the call's files.", latest)
    if person.terminal:
        world.call(person.terminal, "assistant.show", id=assistant.id)
    return file


def _ask(world, person, assistant, folder):
    branch = _stored_marker(world, person, assistant, "argument of a risky call", PHONE)
    call = _call(world, f"git push origin {branch}", folder)
    asked = _expect_decision(world, assistant, call, "ask", "A risky call waits for the owner.")
    _expect_latest(world, person, assistant, "waiting", None)
    return call, asked["id"]


def _expect_a_question(world, person, assistant, folder):
    world.call(person.owner, "inbox.reject", id=_ask(world, person, assistant, folder)[1])


def _stored_marker(world, person, assistant, what, *other_readers):
    marker = world.marker(person, what, readers=[assistant.name, *other_readers])
    person.of(ToolCalls).stored.append(Stored(marker, assistant.name, world.now))
    return marker


def _erased(world, person, some):
    calls = person.of(ToolCalls)
    calls.stored = [each for each in calls.stored if each not in some]
    world.forgot(person, [each.marker for each in some])


def _push(world, folder):
    return _call(world, "git push", folder)


def _call(world, command, folder):
    return {"tool": "Bash", "input": {"command": command}, "folder": folder, "call_id": str(world.random.random())}


def _check(world, assistant, call):
    return world.call(assistant, "tool.check", **call)


def _expect_decision(world, assistant, call, decision, promise):
    ruling = _check(world, assistant, call)
    expect(ruling["decision"] == decision, promise, ruling)
    return ruling


def _expect_latest(world, person, assistant, outcome, allowed_by):
    (latest,) = world.call(person.owner, "assistant.show", id=assistant.id, limit=1)["calls"]
    expect((latest["outcome"], latest["allowed_by"]) == (outcome, allowed_by), "The record says what happened.", latest)
    return latest
