"""People and their assistants come and go, and nobody reaches what is another's."""

from dataclasses import dataclass

from tests.simulation.model import OWNER, TERMINAL, Actor, Person
from tests.simulation.registry import Skip, expect, on, step
from tests.simulation.world import ADMINISTRATOR

_MOST_PEOPLE, _MOST_ASSISTANTS = 4, 3
_ZONES = ("Europe/Berlin", "Asia/Shanghai", "America/Los_Angeles")


@dataclass
class Names:
    given: int = 0

    def new(self, stem):
        self.given += 1
        return f"{stem}{self.given}"


def found_household(world):
    world.start()
    _join(world, ADMINISTRATOR, world.daemon.invitation)
    read_terminal_token(world)
    invite(world)


def read_terminal_token(world):
    world.administrator.terminal = Actor(ADMINISTRATOR, TERMINAL, (world.daemon.home / "terminal.token").read_text())


def erase_member(world, member):
    world.call(world.administrator.owner, "person.remove", name=member.name, erase=True)
    del world.people[member.name]
    world.observer.check_files()
    _keep_a_member(world)


def _keep_a_member(world):
    """Many steps need a second person."""
    if len(world.people) == 1:
        invite(world)


def _join(world, name, invitation):
    passphrase = world.of(Names).new("a passphrase ")
    created = world.call(None, "person.create", invitation=invitation, passphrase=passphrase, tz=world.pick(_ZONES))
    person = Person(name, created["id"], passphrase, created["recovery_code"], Actor(name, OWNER))
    world.people[name] = person
    world.sign_in(person)
    for _ in range(2):
        _connect(world, person)


def _connect(world, person):
    name = world.of(Names).new("assistant")
    connected = world.call(person.owner, "tool.connect", name=name, tools=["Bash"])
    person.assistants.append(Actor(person.name, name, connected["token"], connected["id"]))


@step(0.4)
def invite(world):
    if len(world.people) >= _MOST_PEOPLE:
        raise Skip
    name = world.of(Names).new("member")
    link = world.call(world.administrator.owner, "person.invite", name=name)["url"]
    _join(world, name, link.rpartition("/")[2])


@step(1)
def connect_assistant(world):
    person = world.running()
    if len(person.assistants) >= _MOST_ASSISTANTS:
        raise Skip
    _connect(world, person)


@step(0.5)
def replace_token(world):
    person = world.running()
    assistant = world.pick(person.assistants)
    token = world.call(person.owner, "principal.retoken", id=assistant.id)["token"]
    world.refused(["unauthenticated"], assistant, "system.status")
    assistant.token = token


@step(0.5)
def recover(world):
    person, passphrase = world.anybody(), world.of(Names).new("a passphrase ")
    code = person.recovery_code
    recovered = world.call(None, "owner.recover", person=person.name, recovery_code=code, passphrase=passphrase)
    world.refused(["wrong_passphrase"], None, "session.open", person=person.name, passphrase=person.passphrase)
    person.passphrase, person.recovery_code = passphrase, recovered["recovery_code"]
    world.sign_in(person)


@step(0.2, reaches=["a member was removed and readmitted"])
def remove_and_readmit(world):
    member, administrator = world.member(), world.administrator.owner
    world.call(administrator, "person.remove", name=member.name)
    member.is_stopped = True
    world.refused(["unauthenticated"], world.pick(member.actors), "system.status")
    world.call(administrator, "person.readmit", name=member.name)
    world.emit("stop", member)
    world.sign_in(member)
    world.emit("review", member)
    world.reached("a member was removed and readmitted")


@step(0.1, reaches=["a member was erased"])
def erase(world):
    erase_member(world, world.member())
    world.reached("a member was erased")


@step(0.04, reaches=["a kill while a member was erased"])
def kill_while_erasing(world):
    member, administrator = world.member(), world.administrator.owner
    if world.killed_during(lambda: world.call(administrator, "person.remove", name=member.name, erase=True), 10):
        world.reached("a kill while a member was erased")
    if member.id in (each["id"] for each in world.call(administrator, "person.list")):
        world.call(administrator, "person.remove", name=member.name, erase=True)
    del world.people[member.name]
    world.review()
    _keep_a_member(world)


@step(1)
def member_tries_to_administer(world):
    operation, arguments = world.pick([("household.stop", {}), ("person.remove", {"name": ADMINISTRATOR})])
    world.refused(["administrator_only"], world.member().owner, operation, **arguments)


@on("review")
def everybody_is_who_they_were(world, person):
    for actor in person.actors:
        status = world.call(actor, "system.status")
        expect((status["person"], status["name"]) == (person.id, person.name), "A token keeps its person.", status)
        expect(status["is_administrator"] == (person is world.administrator), "The administrator stays.", status)


@on("review")
def the_audit_passes(world, person):
    expect(world.call(person.owner, "ledger.audit")["ok"], "The audit passes.")
