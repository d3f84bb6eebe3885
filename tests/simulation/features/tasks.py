"""Tasks are added, claimed, given back, finished, brought back and forgotten."""

from dataclasses import dataclass, field

from tests.simulation.registry import expect, on, step

_AFFIRMATIONS = ("supported", "matches", "nothing_left_out", "criteria_met")


@dataclass
class Task:
    id: str
    markers: list[str]
    is_private: bool
    is_done: bool = False


@dataclass
class Tasks:
    all: list[Task] = field(default_factory=list)

    @property
    def open(self):
        return [each for each in self.all if not each.is_done]


@step(8)
def add(world):
    person = world.running()
    actor = world.pick(person.actors)
    is_private = actor is person.owner and world.chance(0.6)
    markers = [world.marker(person, "task", readers=[] if is_private else None) for _ in range(2)]
    queue = {"queue": "private"} if is_private else {}
    added = world.call(actor, "task.add", title=f"Do {markers[0]}", notes=markers[1], **queue)
    person.of(Tasks).all.append(Task(added["id"], markers, is_private))


@step(3)
def claim_and_give_back(world):
    person, assistant, task, fence = _claim(world)
    world.call(assistant, "task.abort", id=task.id, fence=fence, lost=_note(world, person, task))


@step(2)
def work_and_verify(world):
    person, assistant, task, fence = _claim(world)
    submitted = world.call(assistant, "task.submit", id=task.id, fence=fence, result=_note(world, person, task))
    verdict = {"verdict": "pass", "note": _note(world, person, task)} | dict.fromkeys(_AFFIRMATIONS, True)
    world.call(person.owner, "task.verify", id=task.id, submission=submitted["submission"], **verdict)
    task.is_done = True


@step(2)
def tick_off(world):
    person = world.running()
    _tick_off(world, person, world.pick(person.of(Tasks).open))


@step(0.3, reaches=["the owner ticked a chore that was given back"])
def give_back_and_tick_off(world):
    person, assistant, task, fence = _claim(world)
    world.call(assistant, "task.abort", id=task.id, fence=fence, lost=_note(world, person, task))
    _tick_off(world, person, task)
    world.reached("the owner ticked a chore that was given back")


def _tick_off(world, person, task):
    ticked = world.call(person.owner, "task.tick", id=task.id)
    expect((ticked["state"], ticked["level"]) == ("done", "attested"), "A ticked chore is attested.", ticked)
    task.is_done = True


@step(1, reaches=["a cancel was undone"])
def cancel_and_restore(world):
    person = world.running()
    task = world.pick(person.of(Tasks).open)
    world.call(person.owner, "task.cancel", id=task.id)
    world.call(person.owner, "task.restore", id=task.id)
    world.reached("a cancel was undone")


@step(3)
def show(world):
    person, whose = world.running(), world.anybody()
    actor, task = world.pick(person.actors), world.pick(whose.of(Tasks).all)
    if whose is person and (actor is person.owner or not task.is_private):
        _check(task, world.call(actor, "task.show", id=task.id))
    else:
        world.refused(["not_found"], actor, "task.show", id=task.id)


@step(1)
def forget(world):
    person = world.anybody()
    task = world.pick(person.of(Tasks).all)
    world.call(person.owner, "content.forget", id=task.id)
    person.of(Tasks).all.remove(task)
    world.forgot(person, task.markers)


@on("review")
def acknowledged_tasks_are_there(world, person):
    listed = {each["id"]: each for each in world.call(person.owner, "task.list", limit=1_000)}
    for task in person.of(Tasks).all:
        _check(task, listed.get(task.id) or world.call(person.owner, "task.show", id=task.id))


def _check(task, shown):
    expect(task.markers[0] in shown["title"], "An acknowledged task keeps its title.", shown)
    expect(shown["state"] == ("done" if task.is_done else "open"), "A task keeps its state.", shown)


def _claim(world):
    person = world.running()
    task = world.pick(each for each in person.of(Tasks).open if not each.is_private)
    assistant = world.pick(person.assistants)
    return person, assistant, task, world.call(assistant, "task.claim", id=task.id)["fence"]


def _note(world, person, task):
    task.markers.append(world.marker(person, "note on a task"))
    return task.markers[-1]
