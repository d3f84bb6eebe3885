"""A person exports all that is theirs, and is imported again."""

import socket
from contextlib import closing
from random import Random

from pyrage import x25519

from tests.simulation import daemon
from tests.simulation.features import memories
from tests.simulation.features.people import Names
from tests.simulation.features.stop import resume_person
from tests.simulation.registry import expect, step


def came_back(world, person):
    """After an import or a restore: everything is there, stopped, and works again once the owner says so."""
    person.is_stopped = True
    world.sign_in(person)
    world.emit("stop", person)
    world.emit("restore", person)
    world.emit("review", person)
    resume_person(world, person)
    for item in world.call(person.owner, "inbox.list"):
        if item["kind"] == "held":
            world.call(person.owner, "inbox.approve", id=item["id"])
    world.emit("resume_after_restore", person)


@step(0.5)
def export(world):
    answer = world.attempt(world.anybody().owner, "ledger.export")
    expect(answer.code is None, "An export works, stopped or not.", answer.raw)


@step(0.02, reaches=["a forget after a dropped download"])
def drop_a_download(world):
    person = world.running()
    # Enough that the daemon can't hand it all to the socket at once.
    filler = Random(0).randbytes(450_000).hex()
    bulky = [_add_bulky_request(world, person, f"{number} {filler}") for number in range(10)]
    memory = memories.remember(world, person, person.owner)
    with closing(world.daemon.connect()) as connection:
        connection.connect()
        connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4_096)
        daemon.send(connection, "ledger.export", person.owner.token, {})
        with connection.getresponse() as response:
            response.read(100)
    memories.forget_memory(world, person, memory)
    for id in bulky:
        world.call(person.owner, "content.forget", id=id)
    world.reached("a forget after a dropped download")


@step(0.08, reaches=["a member was exported and imported", "a kill during an import"])
def export_erase_and_import(world):
    member, administrator = world.member(), world.administrator.owner
    identity, path = x25519.Identity.generate(), world.folder / "export.zip.age"
    path.write_bytes(world.attempt(member.owner, "ledger.export", secrets_to=str(identity.to_public())).raw)
    world.call(administrator, "person.remove", name=member.name, erase=True)

    def import_member():
        world.call(administrator, "person.import", path=str(path), key=str(identity), name=member.name)

    if world.chance(0.6) and world.killed_during(import_member, within_writes=25):
        world.reached("a kill during an import")
    if member.id not in (each["id"] for each in world.call(administrator, "person.list")):
        left = list((world.daemon.home / "people").glob(f"*{member.id}*"))
        expect(not left, "An import that was killed leaves nothing behind.", left)
        import_member()
    invitation = world.call(administrator, "person.invite", name=member.name)["url"].rpartition("/")[2]
    member.passphrase = world.of(Names).new("a passphrase ")
    created = world.call(None, "person.create", invitation=invitation, passphrase=member.passphrase)
    member.recovery_code = created["recovery_code"]
    came_back(world, member)
    world.observer.check_files()
    world.reached("a member was exported and imported")


def _add_bulky_request(world, person, details):
    request = {"action": "send.mail", "resource": "anybody", "summary": "A long letter", "details": details}
    return world.call(person.assistants[0], "gate.request", **request)["id"]
