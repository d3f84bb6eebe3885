"""Time passes, the laptop sleeps, and the clock jumps and is put right."""

from tests.simulation.model import DAY, HOUR, MINUTE
from tests.simulation.registry import expect, step

JUMP_LASTS = 3
_JUMPS = (2 * HOUR, 2 * DAY, 10 * DAY, 400 * DAY)
_DORMANT_AFTER = 30 * DAY


def switch_on(world, person, plugin):
    """Approves a plugin's card, or wakes it if it went dormant."""
    card = next(each for each in _plugin_cards(world, person) if each["plugin"] == plugin)
    if not card["is_on"]:
        world.call(person.owner, "inbox.approve", id=card["id"])


@step(1.5)
def tick(world):
    world.pass_time(world.random.randint(2, 2 * MINUTE))
    world.tick()


@step(0.3)
def sleep(world):
    sleep_for(world, world.random.randint(HOUR, world.pick([3 * HOUR, 2 * DAY, 8 * DAY])))


@step(0.05, reaches=["a card aged in a real sleep"])
def sleep_for_weeks(world):
    person = world.running()
    switch_on(world, person, "graph")
    sleep_for(world, _DORMANT_AFTER + world.random.randint(DAY, 30 * DAY))
    # The daemon may wait to see whether the new time lasts.
    for _ in range(3):
        world.pass_time(HOUR)
        world.tick()
    asked_about = {item["id"] for item in world.call(person.owner, "inbox.list")}
    for card in _plugin_cards(world, person):
        expect(not card["is_on"] or card["id"] in asked_about, "An unused card ages in a real sleep.", card)
    world.reached("a card aged in a real sleep")


@step(0.2, reaches=["a jump forward was undone"])
def jump_forward(world):
    _jump(world, world.pick(_JUMPS))
    world.reached("a jump forward was undone")


@step(0.1, reaches=["a jump back was undone"])
def jump_back(world):
    _jump(world, -world.pick(_JUMPS))
    world.reached("a jump back was undone")


def sleep_for(world, seconds):
    world.calls.append(f"(asleep for {seconds} s)")
    world.pass_time(seconds)
    world.tick()
    _sign_everybody_in(world)


def _jump(world, seconds):
    world.tick()
    before = _cards_that_are_on(world)
    world.set_clock_error(seconds)
    world.tick()
    world.emit("during_jump")
    if world.chance(0.15):
        world.kill()
        world.start()
    world.pass_time(JUMP_LASTS)
    world.set_clock_error(0)
    world.tick()
    _sign_everybody_in(world)
    world.emit("jump_undone")
    after = _cards_that_are_on(world)
    expect(before <= after, "No card goes dormant through a jump that is undone.", before - after)


def _sign_everybody_in(world):
    """A session that expired stays expired."""
    for person in world.people.values():
        world.sign_in(person)


def _cards_that_are_on(world):
    people = world.people.values()
    return {
        (person.name, card["plugin"]) for person in people for card in _plugin_cards(world, person) if card["is_on"]
    }


def _plugin_cards(world, person):
    return [card for card in world.call(person.owner, "card.list") if card["kind"] == "plugin"]
