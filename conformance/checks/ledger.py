"""LG-1 to LG-8 and LG-10: the chain of events."""

import json
import re
from collections.abc import Callable, Iterator
from functools import cache

from jsonschema import Draft202012Validator

from conformance import chain, contracts
from conformance.bundles import export
from conformance.chain import Event
from conformance.concurrency import race
from conformance.expect import Json, equal, fields, holds, only
from conformance.registry import check
from conformance.replayer import state_of
from conformance.steps import SEND_MAIL, add_task, memory, open_channel, recalled, remember, request_state, show_task
from conformance.tour import take_tour
from conformance.world import World, unique_word

MEMBERS = ["seq", "prev", "at", "type", "version", "actor", "subject", "command", "data", "content"]
HEADER_STRING = re.compile(r"[a-z0-9_.*-]{1,128}")
ID = re.compile(r"[a-z]{3}_[0-9a-f]{20}")


@cache
def data_schema(kind: str) -> Draft202012Validator:
    schema = contracts.document("events.schema.json")
    holds("an event's type", kind, "one in events.schema.json", kind in schema["properties"])
    return Draft202012Validator({"$defs": schema["$defs"], **schema["properties"][kind]})


@check("LG-1")
def headers_have_one_form(world: World) -> None:
    take_tour(world)
    events = chain.read(world.owner)
    chain.verify_links(events)
    header_schema = Draft202012Validator(contracts.document("header.schema.json"))
    for event in events:
        line = event.line
        holds("a header", line, "ASCII without white space", re.fullmatch(r"[!-~]{1,16384}", line))
        equal(f"the members of {line}", [name for name, _ in json.loads(line, object_pairs_hook=list)], MEMBERS)
        holds("a header", line, "a version from 1", event["version"] >= 1)
        faults = list(header_schema.iter_errors(event.header))
        if event.is_kernel:
            faults += data_schema(event["type"]).iter_errors(event["data"])
        equal(f"faults in {line}", [fault.message for fault in faults], [])

    actors = {event["subject"] for event in events if event["type"] == "principal.enrolled"} | {chain.SYSTEM}
    equal("actors that are no principal", {event["actor"] for event in events} - actors, set())


@check("LG-1")
def a_header_says_when_who_and_by_which_command(world: World) -> None:
    began = world.owner.call("system.status")["now"]
    assistant = world.assistant()
    task = add_task(world, assistant)
    ended = world.owner.call("system.status")["now"]

    enrolled = only("principal.enrolled events", world.events("principal.enrolled", subject=assistant.id))
    added = only("task.added events", world.events("task.added", subject=task, actor=assistant.id))
    equal(
        "the commands of an enrolment",
        {grant["command"] for grant in world.events("grant.issued")},
        {enrolled["command"]},
    )
    holds("the next command's id", added["command"], "another", added["command"] != enrolled["command"])
    holds("the time of an event", added["at"], f"from {began} to {ended}", began <= added["at"] <= ended)


def leaves(value: Json) -> Iterator[Json]:
    """Every member name and plain value."""
    if isinstance(value, dict):
        yield from value
        yield from leaves(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from leaves(item)
    else:
        yield value


@check("LG-2")
def headers_hold_no_text(world: World) -> None:
    word = take_tour(world)
    assistant = world.assistant()
    assistant.refused("bad_request", "gate.permit", **SEND_MAIL, amount=2**53)
    assistant.refused("unknown_operation", word)
    for event in chain.read(world.owner):
        holds("a header", event.line, f"no name, path, address or text, such as {word}", word not in event.line)
        for member in ("actor", "subject", "command"):
            holds(f"the {member} of {event.line}", event[member], "an id", ID.fullmatch(event[member]))
        for leaf in leaves(event.header):
            if isinstance(leaf, str):
                holds(f"a string in {event.line}", leaf, HEADER_STRING.pattern, HEADER_STRING.fullmatch(leaf))
            elif leaf is not None:
                is_small_integer = isinstance(leaf, int) and abs(leaf) < 2**53
                holds(f"a number in {event.line}", leaf, "an integer below 2^53", is_small_integer)


def published_events() -> list[Event]:
    def unhex(digits: str | None) -> bytes | None:
        return None if digits is None else bytes.fromhex(digits)

    vectors = contracts.document("vectors/ledger.json")["events"]
    return [Event.parse(vector["header"], unhex(vector["salt"]), unhex(vector["body"])) for vector in vectors]


@check("LG-3")
def hashes_link_the_stored_bytes(world: World) -> None:
    published = [vector["hash"] for vector in contracts.document("vectors/ledger.json")["events"]]
    equal("the suite's hashes of the vectors", [event.hash for event in published_events()], published)

    take_tour(world)
    events = chain.read(world.owner)
    chain.verify_links(events)
    equal("where ledger.created is", [event["seq"] for event in events if event["type"] == "ledger.created"], [1])
    fields("ledger.created", events[0]["data"], format=2, owner=world.owner.id)
    equal("the ledger's id", events[0]["subject"], world.owner.call("ledger.checkpoint")["ledger"])
    equal("bytes in the public key", len(chain.public_key(events)), 32)


@check("LG-4")
def content_is_salted_and_digested(world: World) -> None:
    chain.verify_contents(published_events())

    take_tour(world)
    twins = [add_task(world, title="Café 助手") for _ in range(2)]
    events = chain.read(world.owner)
    chain.verify_contents(events)
    salts = [event.salt for event in events if event.salt is not None]
    equal("distinct salts", len(set(salts)), len(salts))
    for event in events:
        if event.is_kernel and event.body is not None:
            holds(f"the content of {event.line}", event.body, "a JSON object", isinstance(event.content, dict))
    for task in twins:
        added = only("task.added events", world.events("task.added", subject=task))
        fields("the content of task.added", added.content, title="Café 助手")


@check("LG-5")
def changes_refusals_and_reads_are_appended_for_good(world: World) -> None:
    earlier = [event.line for event in chain.read(world.owner)]
    assistant = world.assistant()
    only("events of a stored memory", world.events("memory.stored", subject=remember(world, assistant)))
    probes = world.events("gate.read", subject=open_channel(world, world.outside.page("/feed")))
    equal("the outcome of a recorded read", probes[0]["data"]["outcome"], "read")

    assistant.refused("no_grant", "gate.permit", **SEND_MAIL)
    assistant.refused("owner_only", "ledger.read")
    assistant.refused("not_found", "task.show", id=assistant.id)
    steps = [
        {"operation": "task.add", "request": {"title": "Half"}},
        {"operation": "memory.store", "request": {"text": "Half"}},
    ]
    assistant.refused("no_source", "batch.run", steps=steps)
    equal(
        "recorded refusals",
        [
            (event["data"]["operation"], event["data"]["code"])
            for event in world.events("request.refused", actor=assistant.id)
        ],
        [
            ("gate.permit", "no_grant"),
            ("ledger.read", "owner_only"),
            ("task.show", "not_found"),
            ("batch.run", "no_source"),
        ],
    )
    equal("events of a command that failed halfway", world.events("task.added"), [])

    answered = race([assistant] * 8, lambda creator: add_task(world, creator))
    world.crash_and_restart()
    equal("tasks after a kill", {event["subject"] for event in world.events("task.added")}, set(answered))
    events = chain.read(world.owner)
    chain.verify_links(events)
    for line, event in zip(earlier, events, strict=False):
        equal("an earlier header", event.line, line)


@check("LG-6")
def a_retry_gets_the_first_answer(world: World) -> None:
    key = unique_word()
    assistant, other = (world.assistant().with_header("Idempotency-Key", key) for _ in range(2))
    request = {"title": "Water the plants", "queue": world.queue}
    first, *retries = race([assistant] * 4, lambda caller: caller.call("task.add", **request))
    equal("answers to retries", [*retries, assistant.call("task.add", **request)], [first] * 4)
    only("events of a retried command", world.events(actor=assistant.id))
    assistant.refused("key_reused", "task.add", **request | {"title": "Feed the cat"})
    assistant.refused("key_reused", "memory.store", **memory(world))
    theirs = other.make("task.add", **request)
    holds("another principal's answer under the same key", theirs, "a task of its own", theirs != first["id"])

    # Only a success is kept, so a refused command can be tried again.
    hopeful = assistant.with_header("Idempotency-Key", unique_word())
    hopeful.refused("no_grant", "gate.permit", **SEND_MAIL)
    world.grant(assistant, "mail.send")
    hopeful.call("gate.permit", **SEND_MAIL)

    owner = world.owner.with_header("Idempotency-Key", key)
    enrolled, again = (owner.call("principal.enrol", name=key) for _ in range(2))
    equal("a retried enrolment's id and token", (again["id"], again.get("token")), (enrolled["id"], None))
    equal("files that hold a token", world.daemon.files_holding(enrolled["token"]), [])

    world.crash_and_restart()
    equal("the answer to a retry after a restart", assistant.call("task.add", **request), first)


@check("LG-7")
def forgetting_deletes_content_and_keeps_the_chain(world: World) -> None:
    word, value = unique_word(), unique_word()
    source = remember(world, world.owner, text=f"First {word}")
    derived = remember(world, world.owner, text=f"Second {word}", parents=[source])
    task, kept = add_task(world, title=word), add_task(world, title="To be kept")
    secret = world.owner.make("secret.set", name=unique_word(), value=value)
    before = world.events()
    for subject in (source, task, secret):
        world.owner.call("content.forget", id=subject)

    forgotten = (source, derived, task, secret)
    for subject in forgotten:
        only(f"content.forgotten events of {subject}", world.events("content.forgotten", subject=subject))
    for old, new in zip(before, world.events(), strict=False):
        equal("a header after forgetting", new.line, old.line)
        if old["subject"] in forgotten:
            equal(f"the salt and body of {new.line}", (new.salt, new.body), (None, None))
    equal("files that hold forgotten text", world.daemon.files_holding(word), [])
    equal("the forgotten secret", [item for item in world.owner.call("secret.list") if item["id"] == secret], [])
    # A value that is still in the vault would be refused.
    remember(world, world.owner, text=value)
    fields("another subject", show_task(world, kept), title="To be kept")

    events = chain.read(world.owner)
    chain.verify_links(events)
    chain.verify_contents(events)
    fields("the audit", world.owner.call("ledger.audit"), ok=True)


@check("LG-8")
def checkpoints_are_signed_between_commands(world: World) -> None:
    vectors = contracts.document("vectors/ledger.json")
    chain.verify_checkpoint(vectors["checkpoint"], published_events())
    equal("the suite's fingerprint", chain.fingerprint(bytes.fromhex(vectors["public_key"])), vectors["fingerprint"])

    def write_and_sign(_: int) -> Json:
        world.assistant()
        written = world.last_seq()
        checkpoint = world.owner.call("ledger.checkpoint")
        holds("a checkpoint's seq", checkpoint["seq"], f"at least {written}", checkpoint["seq"] >= written)
        return checkpoint

    checkpoints = race(range(8), write_and_sign)
    audit = world.owner.call("ledger.audit", checkpoint=checkpoints[0])
    events = chain.read(world.owner)
    last_of_command = {event["command"]: event["seq"] for event in events}.values()
    for checkpoint in (*checkpoints, audit["checkpoint"]):
        chain.verify_checkpoint(checkpoint, events)
        holds("a checkpoint's seq", checkpoint["seq"], "the end of a command", checkpoint["seq"] in last_of_command)
    equal("the key's fingerprint", audit["fingerprint"], chain.fingerprint(chain.public_key(events)))


def views_agree(world: World, replayed: Json) -> None:
    """The operations say what the replayer does, of all that this check's events are about."""
    owner, subjects = world.owner, {event["subject"] for event in world.events()}
    listed = {principal["id"]: principal["state"] for principal in owner.call("principal.list")}
    views: dict[str, Callable[[str], str]] = {
        "principals": lambda principal: listed.get(principal, "revoked"),
        "memories": lambda stored: owner.call("memory.show", id=stored)["state"],
        "tasks": lambda task: show_task(world, task)["state"],
        "actions": lambda request: request_state(world, request),
    }
    for table, view in views.items():
        for subject in subjects & replayed[table].keys():
            equal(f"the state of {subject}, against the replayer's", view(subject), replayed[table][subject]["state"])
    active = {grant for grant, record in replayed["grants"].items() if record["state"] == "active"}
    equal("the active grants, against the replayer's", subjects & world.active_grants().keys(), subjects & active)


@check("LG-10")
def the_state_follows_from_the_headers(world: World) -> None:
    take_tour(world)
    # Without its content, a task's state can only come from headers.
    ticked = add_task(world)
    world.owner.call("task.tick", id=ticked)
    world.owner.call("content.forget", id=ticked)

    replayed = state_of(export(world.owner, world.folder))
    views_agree(world, replayed)
    fields("the audit", world.owner.call("ledger.audit"), ok=True)
    tasks = [event["subject"] for event in world.events("task.added")]

    def details() -> Json:
        return [show_task(world, task) for task in tasks], recalled(world, world.owner)

    before = details()
    world.owner.call("ledger.rebuild")
    views_agree(world, replayed)
    equal("tasks and recall after a rebuild", details(), before)
    fields("the audit after a rebuild", world.owner.call("ledger.audit"), ok=True)
