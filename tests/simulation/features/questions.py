"""Assistants put questions and requests to the owner. An answer stays; an approval is used once, within the hour."""

from dataclasses import dataclass, field

from tests.simulation.features.clock import sleep_for
from tests.simulation.model import HOUR, PHONE
from tests.simulation.registry import Skip, expect, on, step

_ASK_OWNER = {"action": "ask.owner", "resource": "question"}
_SEND_MAIL = {"action": "send.mail", "resource": "anybody"}
_MOST_OPEN = 10


@dataclass
class Question:
    id: str
    asker: str
    request: dict
    markers: list[str]
    state: str = "asked"
    answered_at: int = 0

    @property
    def wants_only_an_answer(self):
        return self.request["action"] == _ASK_OWNER["action"]

    def state_at(self, now):
        return "asked" if self.state == "approved" and now >= self.answered_at + HOUR else self.state


@dataclass
class Questions:
    all: list[Question] = field(default_factory=list)

    def in_state(self, state, now):
        return [each for each in self.all if each.state_at(now) == state]


@step(5)
def ask(world):
    person = world.running()
    if len(person.of(Questions).in_state("asked", world.now)) >= _MOST_OPEN:
        raise Skip
    _ask(world, person, world.pick([_ASK_OWNER, _SEND_MAIL]))


@step(3)
def approve(world):
    _approve(world, *_pick(world, "asked"))


@step(0.05, reaches=["an answer stayed for more than an hour"])
def answer_and_wait(world):
    person = world.running()
    question = _ask(world, person, _ASK_OWNER)
    _approve(world, person, question)
    sleep_for(world, 2 * HOUR)
    questions_are_as_they_were(world, person)
    world.reached("an answer stayed for more than an hour")


@step(1.5)
def reject(world):
    person, question = _pick(world, "asked")
    world.call(person.owner, "inbox.reject", id=question.id, note=_note(world, person, question))
    question.state = "rejected"
    world.refused(["not_approved"], person.assistant(question.asker), "gate.request", **question.request)


@step(1)
def use_approval(world):
    person, question = _pick(world, "approved")
    assistant = person.assistant(question.asker)
    used = world.call(assistant, "gate.request", approval=question.id, **question.request)
    expect(used["decision"] == "allow", "An approval can be used.", used)
    question.state = "used"
    world.refused(["not_approved"], assistant, "gate.request", approval=question.id, **question.request)


@step(4)
def look(world):
    person = world.running()
    question, assistant = world.pick(person.of(Questions).all), world.pick(person.assistants)
    if assistant.name != question.asker:
        world.refused(["not_found"], assistant, "gate.show", id=question.id)
        return
    _check(world, question, world.call(assistant, "gate.show", id=question.id))


@step(0.7)
def forget(world):
    person = world.anybody()
    question = world.pick(person.of(Questions).all)
    world.call(person.owner, "content.forget", id=question.id)
    person.of(Questions).all.remove(question)
    world.forgot(person, question.markers)


@on("stop")
def approvals_lapse(world, person):
    for question in person.of(Questions).in_state("approved", world.now):
        question.state = "asked"


@on("during_jump")
def approvals_that_expire_stay_expired(world):
    for person in world.people.values():
        for question in person.of(Questions).all:
            question.state = question.state_at(world.now + world.clock_error)


@on("review")
def questions_are_as_they_were(world, person):
    waiting = {item["id"] for item in world.call(person.owner, "inbox.list") if item["kind"] == "question"}
    for question in person.of(Questions).all:
        shown = world.call(person.owner, "gate.show", id=question.id)
        _check(world, question, shown)
        expect((question.id in waiting) == (shown["state"] == "asked"), "The inbox holds what is unanswered.", shown)


def _ask(world, person, kind):
    assistant = world.pick(person.assistants)
    summary = world.marker(person, "request's summary", readers=[assistant.name, PHONE])
    request, markers = {"summary": f"May I {summary}?"} | kind, [summary]
    if request["action"] == _SEND_MAIL["action"]:
        markers.append(world.marker(person, "request's detail", readers=[assistant.name]))
        request["details"] = {"text": markers[-1]}
    asked = world.call(assistant, "gate.request", **request)
    expect(asked["decision"] == "ask", "What no grant covers is put to the owner.", asked)
    person.of(Questions).all.append(Question(asked["id"], assistant.name, request, markers))
    return person.of(Questions).all[-1]


def _approve(world, person, question):
    world.call(person.owner, "inbox.approve", id=question.id, note=_note(world, person, question))
    question.state, question.answered_at = "answered" if question.wants_only_an_answer else "approved", world.now


def _check(world, question, shown):
    if question.state == "answered":
        expect(shown["state"] in ("approved", "used"), "An answered question stays answered.", shown)
        expect(shown["note"] == question.markers[-1], "The asker gets the answer.", shown)
        return
    # The daemon records a lapse at its next write, which may not have come yet.
    possible = {question.state, question.state_at(world.now)}
    expect(shown["state"] in possible, f"A request that is {question.state} stays so.", shown)


def _pick(world, state):
    person = world.running()
    return person, world.pick(person.of(Questions).in_state(state, world.now))


def _note(world, person, question):
    question.markers.append(world.marker(person, "owner's answer", readers=[question.asker]))
    return question.markers[-1]
