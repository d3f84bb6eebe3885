"""A backup brings everybody back after a dead disk, and one member back after damage to their files."""

import shutil
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path

from tests.simulation.features import memories
from tests.simulation.features.moving import came_back
from tests.simulation.features.people import erase_member, read_terminal_token
from tests.simulation.registry import expect, on, step
from tests.simulation.world import ADMINISTRATOR


@dataclass
class Backups:
    folder: Path | None = None
    files: set[Path] = field(default_factory=set)
    # The model as it was at the latest backup.
    people: dict = field(default_factory=dict)


@step(0.2)
def back_up(world):
    _back_up(world)


@step(0.08, reaches=["a kill during a backup"])
def kill_while_backing_up(world):
    _back_up(world)
    owner = world.administrator.owner
    if world.killed_during(lambda: world.call(owner, "backup.now"), within_writes=12):
        world.reached("a kill during a backup")
    earlier = world.of(Backups).files
    _back_up(world)
    named = {Path(copy["path"]) for copy in world.call(owner, "backup.list")["copies"]}
    unnamed = world.of(Backups).files - earlier - named
    expect(not unnamed, "A backup that was killed leaves nothing that is not named.", unnamed)
    world.review()


@step(0.07, reaches=["the household was restored after a dead disk", "a kill during a restore"])
def lose_the_disk(world):
    backups = world.of(Backups)
    if not backups.people:
        _back_up(world)
    world.kill()
    shutil.rmtree(world.daemon.home)
    world.people.clear()
    world.people.update(deepcopy(backups.people))
    world.start()

    def restore():
        proof = {"invitation": world.daemon.invitation or "", "passphrase": world.administrator.passphrase}
        answer = world.attempt(None, "household.restore", path=str(backups.folder), **proof)
        # Once is enough, if a kill came only after the work was done.
        expect(answer.code in (None, "already_set_up"), "A backup can be restored.", answer.raw)

    if world.chance(0.5) and world.killed_during(restore, within_writes=30 * len(world.people)):
        world.reached("a kill during a restore")
    restore()
    read_terminal_token(world)
    names = [each["name"] for each in world.call(world.administrator.terminal, "person.list")]
    expect(sorted(names) == sorted(world.people), "A backup brings everybody back.", names)
    for person in world.people.values():
        came_back(world, person)
    world.observer.check_files()
    world.reached("the household was restored after a dead disk")


@step(0.05, reaches=["a damaged member was set aside and restored"])
def damage_a_member(world):
    member, backups = world.member(), world.of(Backups)
    # A backup opens only with the passphrase that the administrator had when it was made.
    if member.name not in backups.people or backups.people[ADMINISTRATOR].passphrase != world.administrator.passphrase:
        _back_up(world)
    world.kill()
    world.pick([_overwrite_ledger, _delete_ledger, _delete_signing_key])(world.daemon.home / "people" / member.id)
    world.start()
    world.refused(["person_unavailable"], world.pick(member.actors), "system.status")
    for other in world.people.values():
        if other is not member:
            world.emit("review", other)
    world.command("restore", backups.folder, NERVOUS_PASSPHRASE=world.administrator.passphrase)
    world.people[member.name] = deepcopy(backups.people[member.name])
    came_back(world, world.people[member.name])
    world.reached("a damaged member was set aside and restored")
    world.observer.check_step()  # what has arrived so far was sent before the member is erased
    _deal_with_the_damaged_folder(world, world.people[member.name])


@step(0.03, reaches=["a lost registry was rebuilt"])
def lose_the_registry(world):
    world.kill()
    for path in world.daemon.home.glob("registry.db*"):
        path.unlink()
    world.start()
    expect(not world.daemon.invitation, "A home that lost its registry doesn't look new.")
    for person in world.people.values():
        world.sign_in(person)
    world.review()
    world.reached("a lost registry was rebuilt")


@on("tick")
def note_a_new_backup(world):
    backups = world.of(Backups)
    files = set(backups.folder.iterdir()) if backups.folder else set()
    for path in files - backups.files:
        world.observer.check_encrypted(path)
        backups.people = deepcopy(world.people)
    backups.files = files


def _back_up(world):
    backups, administrator = world.of(Backups), world.running_administrator()
    world.pass_time(1)
    if backups.folder:
        world.call(administrator.owner, "backup.now")
    else:
        backups.folder = world.folder / "backups"
        backups.folder.mkdir()
        world.call(administrator.owner, "backup.arrange", folder=str(backups.folder), keep=3)
    expect(set(backups.folder.iterdir()) - backups.files, "A backup makes a file.")
    note_a_new_backup(world)


def _deal_with_the_damaged_folder(world, member):
    """A restore keeps it. Erasing the member must erase it too, and a forget must name it as a copy."""
    if world.chance(0.2):
        erase_member(world, member)
        return
    folders = [path for path in (world.daemon.home / "people").glob(f"*{member.id}*") if path.name != member.id]
    for memory in member.of(memories.Memories).active[:1]:
        named = world.call(member.owner, "content.forget", id=memory.id)["backups"]
        expect(set(map(str, folders)) <= set(named), "A forget names the copies that it leaves.", named)
        memories.drop_traces(member, memory)
    for folder in folders:
        shutil.rmtree(folder)
    world.observer.check_files()


def _overwrite_ledger(folder):
    _delete_ledger(folder)
    (folder / "ledger.db").write_bytes(b"not a database " * 1_000)


def _delete_ledger(folder):
    for path in folder.glob("ledger.db*"):
        path.unlink()


def _delete_signing_key(folder):
    (folder / "signing.key").unlink()
