"""Memories are stored, derived, corrected, recalled and forgotten."""

from dataclasses import dataclass, field

from tests.simulation.registry import expect, on, step

_SOURCE = "the simulation"


@dataclass
class Memory:
    id: str
    marker: str
    is_private: bool
    parent: str | None = None
    corrects: str | None = None
    is_corrected: bool = False


@dataclass
class Memories:
    by_id: dict[str, Memory] = field(default_factory=dict)

    @property
    def active(self):
        return [each for each in self.by_id.values() if not each.is_corrected]

    def traces_of(self, memory):
        """Its versions, and all that was derived from any of them."""
        found = {memory.id: memory}
        while more := [each for each in self.by_id.values() if each.id not in found and _follows(each, found)]:
            found |= {each.id: each for each in more}
        return list(found.values())


def _follows(memory, found):
    is_earlier_version = any(each.corrects == memory.id for each in found.values())
    return is_earlier_version or memory.parent in found or memory.corrects in found


def remember(world, person, actor, is_private=False, **links):
    marker = world.marker(person, "memory", readers=[] if is_private else None)
    scope = "private" if is_private else "shared"
    stored = world.call(actor, "memory.store", text=f"Remember {marker}", source=_SOURCE, scope=scope, **links)
    memory = Memory(stored["id"], marker, is_private, links.get("parents", [None])[0], links.get("supersedes"))
    person.of(Memories).by_id[memory.id] = memory
    return memory


def drop_traces(person, memory):
    """Changes the model as a forget of this memory does."""
    memories = person.of(Memories)
    for each in memories.traces_of(memory):
        del memories.by_id[each.id]
        person.forgotten.add(each.marker)


def forget_memory(world, person, memory):
    world.call(person.owner, "content.forget", id=memory.id)
    drop_traces(person, memory)
    world.observer.check_files()


@step(10)
def store(world):
    person = world.running()
    actor = world.pick(person.actors)
    remember(world, person, actor, is_private=actor is person.owner and world.chance(0.6))


@step(6)
def derive(world):
    person = world.running()
    parent = world.pick(person.of(Memories).active)
    actor = person.owner if parent.is_private else world.pick(person.actors)
    remember(world, person, actor, parent.is_private, parents=[parent.id])


@step(4)
def correct(world):
    person = world.running()
    old = world.pick(person.of(Memories).active)
    remember(world, person, person.owner, old.is_private, supersedes=old.id)
    old.is_corrected = True


@step(10)
def recall(world):
    person = world.running()
    actor, memory = world.pick(person.actors), world.pick(person.of(Memories).by_id.values())
    found = [each["id"] for each in world.call(actor, "memory.recall", query=memory.marker)]
    is_visible = not memory.is_corrected and (actor is person.owner or not memory.is_private)
    expect(found == ([memory.id] if is_visible else []), "Recall gives what is active and may be read.", found)


@step(3)
def look_for_another_persons(world):
    person, other = world.running(), world.anybody()
    memory = world.pick(other.of(Memories).by_id.values() if other is not person else [])
    actor = world.pick(person.actors)
    world.refused(["not_found"], actor, "memory.show", id=memory.id)
    expect(not world.call(actor, "memory.recall", query=memory.marker), "Nobody recalls another person's memory.")


@step(2)
def forget(world):
    person = world.anybody()
    forget_memory(world, person, world.pick(person.of(Memories).active))


@step(0.1, reaches=["a corrected memory was forgotten with its traces"])
def forget_a_correction(world):
    person = world.running()
    first = remember(world, person, person.owner)
    remember(world, person, world.pick(person.assistants), parents=[first.id])
    forget_memory(world, person, remember(world, person, person.owner, supersedes=first.id))
    world.reached("a corrected memory was forgotten with its traces")


@step(0.08, reaches=["a kill during a forget"])
def kill_while_forgetting(world):
    person = world.anybody()
    memory = world.pick(person.of(Memories).active)
    if world.killed_during(lambda: world.call(person.owner, "content.forget", id=memory.id), within_writes=4):
        world.reached("a kill during a forget")
        # It happened wholly or not at all. If the text no longer shows, nothing may be left of it.
        is_forgotten = world.call(person.owner, "memory.show", id=memory.id)["text"] is None
    else:
        is_forgotten = True
    if is_forgotten:
        drop_traces(person, memory)
    world.review()


@step(0.05, reaches=["a kill during a write"])
def kill_while_storing(world):
    person = world.running()

    def store_several():
        for _ in range(3):
            remember(world, person, person.owner)

    if world.killed_during(store_several, within_writes=6):
        world.reached("a kill during a write")
    world.review()


@on("review")
def acknowledged_memories_are_there(world, person):
    for memory in person.of(Memories).by_id.values():
        shown = world.call(person.owner, "memory.show", id=memory.id)
        expect(memory.marker in (shown["text"] or ""), "An acknowledged memory keeps its text.", shown)
        expect(
            shown["state"] == ("superseded" if memory.is_corrected else "active"), "A memory keeps its state.", shown
        )
