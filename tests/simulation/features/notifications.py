"""Notifications reach a phone with their content shown. The observer reads each one for what must not be there."""

import json
from dataclasses import dataclass

from tests.simulation.features.calendars import Calendar, ensure_calendar
from tests.simulation.features.clock import sleep_for, switch_on
from tests.simulation.model import DAY, PHONE
from tests.simulation.registry import Skip, expect, step
from tests.simulation.servers import Server

_TOPIC = "simulated"


class Ntfy(Server):
    """As much of an ntfy server as the daemon uses: it takes a message, and gives the latest back."""

    reader = PHONE
    latest = "{}"

    def respond(self, request):
        self.latest = request.body or self.latest
        return 200, self.latest

    @property
    def messages(self):
        published = [json.loads(each.body) for each in self.requests if each.body]
        return [each for each in published if each["topic"] == _TOPIC]


@dataclass
class Phone:
    id: str | None = None


@step(0.04)
def add(world):
    person = world.running()
    if person.of(Phone).id:
        raise Skip
    _add(world, person)


@step(0.03, reaches=["a brief reached a phone"])
def await_the_brief(world):
    person = world.running()
    ensure_calendar(world, person)
    if not person.of(Phone).id:
        _add(world, person)
    switch_on(world, person, "notify")
    phone = world.server(person, Ntfy)
    earlier = len(phone.messages)
    sleep_for(world, DAY)
    world.tick()
    if person.of(Calendar).public in str(phone.messages[earlier:]):
        world.reached("a brief reached a phone")


@step(0.04)
def test(world):
    person = _with_phone(world)
    phone = world.server(person, Ntfy)
    earlier = len(phone.messages)
    world.call(person.owner, "notify.test", id=person.of(Phone).id)
    expect(len(phone.messages) == earlier + 1, "A notification arrives once.", phone.messages[earlier:])


@step(0.2)
def remove(world):
    person = _with_phone(world)
    world.call(person.owner, "notify.remove", id=person.of(Phone).id)
    person.of(Phone).id = None
    phone = world.server(person, Ntfy)
    earlier = len(phone.requests)
    world.tick()
    expect(len(phone.requests) == earlier, "Nothing goes to a destination that was removed.")


def _add(world, person):
    switch_on(world, person, "notify")
    added = world.call(person.owner, "notify.add_ntfy", server=world.server(person, Ntfy).url, topic=_TOPIC)
    person.of(Phone).id = added["id"]
    world.call(person.owner, "notify.content", show=True)


def _with_phone(world):
    person = world.pick(each for each in world.people.values() if each.of(Phone).id and not each.is_stopped)
    switch_on(world, person, "notify")
    return person
