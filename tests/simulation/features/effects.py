"""An effect reaches its destination at most once, and its recorded outcome is what the destination saw."""

import threading
from dataclasses import dataclass, field

from tests.simulation.daemon import PATIENCE_SECONDS, wait_until
from tests.simulation.features.kills import cut_short_by_kill, cut_short_by_stop
from tests.simulation.features.stop import press_stop
from tests.simulation.features.vault import Secrets
from tests.simulation.model import DESTINATION, PHONE
from tests.simulation.registry import expect, on, step
from tests.simulation.servers import Server

_OUTCOMES = {"200": "succeeded", "402": "failed", "500": "unknown", "drop": "unknown"}


class Destination(Server):
    """The path says how it answers: with a status, by dropping the connection, or only once it is released."""

    reader = DESTINATION

    def __init__(self, report):
        self.released = threading.Event()
        super().__init__(report)

    def respond(self, request):
        behaviour = request.path.strip("/")
        if behaviour == "hang":
            self.released.wait(PATIENCE_SECONDS)
            return 200, "At last"
        return None if behaviour == "drop" else (int(behaviour), "Noted")

    def arrivals(self, effect):
        return [each for each in self.requests if each.body == effect.body]


@dataclass
class Effect:
    id: str
    asker: str
    request: dict
    markers: list[str]
    behaviour: str
    secret: str | None
    state: str = "asked"

    @property
    def body(self):
        return self.request["effect"]["body"]


@dataclass
class Effects:
    all: list[Effect] = field(default_factory=list)

    def in_state(self, *states):
        return [each for each in self.all if each.state in states]


@step(1.2)
def request(world):
    _request(world, world.running(), world.pick(_OUTCOMES))


@step(0.25, reaches=[f"an effect ended with {behaviour}" for behaviour in _OUTCOMES])
def approve(world):
    person = world.running()
    effect = world.pick(person.of(Effects).in_state("asked") or [_request(world, person, world.pick(_OUTCOMES))])
    _approve(world, person, effect)
    _ended(world, person, effect, _OUTCOMES[effect.behaviour])
    kinds = [item["kind"] for item in world.call(person.owner, "inbox.list") if item["id"] == effect.id]
    is_told = kinds == ([] if effect.state == "succeeded" else [effect.state])
    expect(is_told, "The owner is told of an approved effect that didn't succeed.", kinds)
    world.reached(f"an effect ended with {effect.behaviour}")


@step(0.08)
def send_under_a_grant(world):
    person = world.running()
    assistant, behaviour = world.pick(person.assistants), world.pick(_OUTCOMES)
    terms = {"actions": ["effect.http"], "resources": [world.server(person, Destination).url + "/"]}
    grant = world.call(person.owner, "grant.issue", principal=assistant.id, **terms)
    effect = _request(world, person, behaviour, granted=assistant)
    _ended(world, person, effect, _OUTCOMES[behaviour])
    world.call(person.owner, "grant.revoke", id=grant["id"])


@step(0.5)
def reject(world):
    person, effect = _pick(world, "asked")
    world.call(person.owner, "inbox.reject", id=effect.id)
    effect.state = "rejected"
    world.refused(["not_approved"], person.assistant(effect.asker), "gate.perform", **effect.request)


@step(2)
def retry(world):
    person, effect = _pick(world, "asked", "unknown")
    world.refused(["duplicate"], person.assistant(effect.asker), "gate.perform", **effect.request)


@step(0.3)
def settle(world):
    person, effect = _pick(world, "unknown")
    happened = bool(world.server(person, Destination).arrivals(effect))
    world.call(person.owner, "gate.settle", id=effect.id, happened=happened)
    effect.state = "succeeded" if happened else "failed"


@step(0.3)
def forget(world):
    person = world.anybody()
    effect = world.pick(person.of(Effects).all)
    world.call(person.owner, "content.forget", id=effect.id)
    person.of(Effects).all.remove(effect)
    world.forgot(person, effect.markers)


@step(0.05, reaches=["a kill during an effect"])
def kill_while_sending(world):
    person, effect = _hanging(world, world.running())
    cut_short_by_kill(world, person)
    _release(world, person, effect, "unknown")
    world.review()
    world.reached("a kill during an effect")


@step(0.05, reaches=["Stop during an effect"])
def stop_while_sending(world):
    person, effect = _hanging(world, world.running())
    cut_short_by_stop(world, person)
    _release(world, person, effect, "unknown")
    world.reached("Stop during an effect")


@step(0.05, reaches=["another person's Stop during an effect"])
def somebody_else_stops_while_sending(world):
    person = world.running()
    other = world.pick(each for each in world.people.values() if each is not person)
    person, effect = _hanging(world, person)
    press_stop(world, other)
    _release(world, person, effect, "succeeded")
    world.reached("another person's Stop during an effect")


@step(0.05, reaches=["a kill around an approval"])
def kill_while_approving(world):
    person = world.running()
    effect = _request(world, person, world.pick(_OUTCOMES))

    def approve_and_wait():
        _approve(world, person, effect)
        world.settle()

    if world.killed_during(approve_and_wait, within_writes=4):
        world.reached("a kill around an approval")
    effect.state = world.call(person.owner, "gate.show", id=effect.id)["state"]
    has_arrived = bool(world.server(person, Destination).arrivals(effect))
    possible = ["unknown", _OUTCOMES[effect.behaviour] if has_arrived else "asked"]
    expect(effect.state in possible, "After a kill, an outcome is true or unknown.", effect)
    world.review()


@on("restore")
def waiting_effects_may_have_happened(world, person):
    for effect in person.of(Effects).in_state("asked"):
        effect.state = "unknown"


@on("resume_after_restore")
def a_secret_can_be_used_again(world, person):
    if person.of(Secrets).values:
        effect = _request(world, person, "200")
        _approve(world, person, effect)
        _ended(world, person, effect, "succeeded")


@on("step")
def nothing_arrives_twice_or_unapproved(world):
    for person in world.people.values():
        for effect in person.of(Effects).all:
            arrivals = world.server(person, Destination).arrivals(effect)
            expect(len(arrivals) <= 1, "No effect arrives twice.", effect)
            expect(not arrivals or effect.state not in ("asked", "rejected"), "No effect goes unapproved.", effect)


@on("review")
def outcomes_stay(world, person):
    for effect in person.of(Effects).all:
        _check_outcome(world, person, effect)


def _request(world, person, behaviour, granted=None):
    assistant = granted or world.pick(person.assistants)
    summary = world.marker(person, "effect's summary", readers=[assistant.name, PHONE])
    body = world.marker(person, "effect's body", readers=[assistant.name, DESTINATION])
    effect = {"kind": "http", "method": "POST", "url": f"{world.server(person, Destination).url}/{behaviour}"}
    secrets, secret = person.of(Secrets).values, None
    if secrets and not granted:
        name, secret = world.pick(secrets.items())
        effect["headers"] = {"x-key": "{{" + name + "}}"}
    request = {"summary": f"Send {summary}", "effect": effect | {"body": body}}
    answer = world.call(assistant, "gate.perform", **request)
    expect(answer["decision"] == ("allow" if granted else "ask"), "An effect needs a grant or an approval.", answer)
    person.of(Effects).all.append(Effect(answer["id"], assistant.name, request, [summary, body], behaviour, secret))
    return person.of(Effects).all[-1]


def _approve(world, person, effect):
    world.call(person.owner, "inbox.approve", id=effect.id)


def _hanging(world, person):
    destination = world.server(person, Destination)
    destination.released.clear()
    effect = _request(world, person, "hang")
    _approve(world, person, effect)
    expect(wait_until(lambda: destination.arrivals(effect)), "An approved effect is sent.", effect)
    return person, effect


def _release(world, person, effect, outcome):
    world.server(person, Destination).released.set()
    _ended(world, person, effect, outcome)


def _ended(world, person, effect, outcome):
    world.settle()
    effect.state = outcome
    _check_outcome(world, person, effect)
    keys = [each.headers.get("x-key") for each in world.server(person, Destination).arrivals(effect)]
    expect(keys == [effect.secret], "An approved effect arrives once, with its secret.", keys)


def _check_outcome(world, person, effect):
    shown = world.call(person.owner, "gate.show", id=effect.id)
    expect(shown["state"] == effect.state, f"An effect that met “{effect.behaviour}” is {effect.state}.", shown)


def _pick(world, *states):
    person = world.running()
    return person, world.pick(person.of(Effects).in_state(*states))
