"""A secret is in no answer and no file. It reaches only the destination that it is for."""

from dataclasses import dataclass, field

from tests.simulation.features.memories import Memories
from tests.simulation.features.people import Names
from tests.simulation.model import DESTINATION
from tests.simulation.registry import Skip, expect, on, step

_MOST_SECRETS = 3


@dataclass
class Secrets:
    values: dict[str, str] = field(default_factory=dict)


@step(0.7)
def add(world):
    person = world.running()
    if len(person.of(Secrets).values) >= _MOST_SECRETS:
        raise Skip
    name, value = world.of(Names).new("key"), world.marker(person, "secret", readers=[DESTINATION])
    world.observer.markers[value].is_secret = True
    world.call(person.owner, "secret.set", name=name, value=value)
    person.of(Secrets).values[name] = value


@step(1)
def try_to_remember(world):
    person = world.running()
    text = f"The password is {world.pick(person.of(Secrets).values.values())}"
    world.refused(["secret_refused"], world.pick(person.actors), "memory.store", text=text, source="a note")


@step(0.2, reaches=["a remembered password was put into the vault"])
def move_from_memory(world):
    person = world.running()
    memories = person.of(Memories)
    memory = world.pick(each for each in memories.active if memories.traces_of(each) == [each])
    del memories.by_id[memory.id]
    name = world.of(Names).new("key")
    world.call(person.owner, "secret.set", name=name, value=memory.marker)
    world.forgot(person, [memory.marker])
    world.call(world.pick(person.actors), "memory.recall", query=memory.marker)
    world.reached("a remembered password was put into the vault")


@on("review")
def secrets_are_there(world, person):
    listed = {each["name"] for each in world.call(person.owner, "secret.list")}
    expect(listed >= person.of(Secrets).values.keys(), "An acknowledged secret stays.", listed)
