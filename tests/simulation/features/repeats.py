"""A repeating task is ticked, un-ticked, skipped and forgotten, and always has one open instance."""

from dataclasses import dataclass

from tests.simulation.registry import expect, on, step


@dataclass
class Series:
    marker: str | None = None


@step(2)
def add_or_advance(world):
    person = world.running()
    series = person.of(Series)
    if series.marker is None:
        marker = world.marker(person, "repeating task")
        rule = world.pick(["every day", "every tuesday at 2:30am", "3 days after completion"])
        world.call(person.owner, "task.add", title=marker, repeat=rule)
        series.marker = marker
        return
    id = _open_instance(world, person)
    if world.chance(0.2):
        world.call(person.owner, "task.postpone", id=id)
        return
    world.call(person.owner, "task.tick", id=id)
    if world.chance(0.3):
        world.call(person.owner, "task.restore", id=id)


@step(0.3)
def forget_the_series(world):
    person = world.anybody()
    series = person.of(Series)
    if series.marker is not None:
        world.call(person.owner, "content.forget", id=_open_instance(world, person))
        world.forgot(person, [series.marker])
        series.marker = None


@on("review")
def one_instance_is_open(world, person):
    if person.of(Series).marker is not None:
        _open_instance(world, person)


def _open_instance(world, person):
    found = world.call(person.owner, "task.search", text=person.of(Series).marker)["tasks"]
    expect(len(found) == 1, "A repeating task has one open instance.", found)
    return found[0]["id"]
