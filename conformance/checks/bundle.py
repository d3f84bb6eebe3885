"""BN-1 to BN-5: a ledger as a file, and its import."""

import json
from pathlib import Path

from conformance import chain, contracts, steps
from conformance.bundles import events_in, export, export_with_state, read_entries, write_entries
from conformance.concurrency import in_flight, race
from conformance.destination import empty_home
from conformance.expect import equal, fields, holds, only, stays
from conformance.histories import LEDGER, OWNER, VECTORS, History, step
from conformance.keys import age_pair
from conformance.registry import check
from conformance.replayer import same_state, state_of
from conformance.tour import take_tour
from conformance.world import World, unique_word

GOOD_BUNDLE = VECTORS / "bundle.zip"
HELD_ACTIONS = ["mail.*", "sendmail", "spend", "deleted", "share.list", "effect.http", "backup.write", "mail.send"]
HELD_ACTIONS += ["file-delete", "photo_share_all"]
HARMLESS_ACTIONS = ["mail.read", "mail.resend", "mail.sender", "effective"]


@check("BN-1")
def an_export_is_of_one_moment(world: World) -> None:
    def export_or_write(racer: int) -> Path | None:
        if racer % 2:
            return export(world.owner, world.folder)
        for _ in range(5):
            # An enrolment is several events, so an export could cut it in two.
            world.assistant()
        return None

    exports = [bundle for bundle in race(range(6), export_or_write) if bundle]
    ledger = chain.read(world.owner)
    ends_of_commands = {event["command"]: event["seq"] for event in ledger}.values()
    for bundle in exports:
        entries = read_entries(bundle)
        events, checkpoint = events_in(entries), json.loads(entries["checkpoint.json"])
        equal("an export's events and content", events, ledger[: len(events)])
        equal("the seq of its checkpoint", checkpoint["seq"], len(events))
        holds("its last event", len(events), "the end of a command", len(events) in ends_of_commands)
        chain.verify_checkpoint(checkpoint, events)


@check("BN-1")
def secrets_leave_only_encrypted(world: World) -> None:
    assistant, secret, kept, forgotten = world.assistant(), unique_word(), unique_word(), unique_word()
    subject = world.owner.make("secret.set", name=unique_word(), value=secret)
    steps.remember(world, assistant, text=kept)
    world.owner.call("content.forget", id=steps.remember(world, assistant, text=forgotten))

    entries = read_entries(export(world.owner, world.folder))
    holds("the entries", list(entries), "no secrets.json", "secrets.json" not in entries)
    vault = json.loads(entries["manifest.json"])["vault"]
    holds("the manifest's vault", vault, f"to list {subject}", subject in vault)
    readable = b"\n".join([*entries.values(), *(event.body or b"" for event in events_in(entries))])
    credentials = [assistant.token, world.terminal.token, world.owner.token]
    credentials += [world.installation.passphrase, world.installation.recovery_code]
    found = [text for text in (kept, forgotten, secret, *credentials) if text.encode() in readable]
    equal("of a memory, a forgotten one, a secret and the credentials, what a bundle holds", found, [kept])

    recipient, identity = age_pair()
    encrypted = export(world.owner, world.folder, secrets_to=recipient)
    equal("how an encrypted bundle begins", encrypted.read_bytes().partition(b"\n")[0], b"age-encryption.org/v1")
    with empty_home(world) as destination:
        destination.refuses({encrypted: {"code": "key_needed", "event": None}})
        destination.restore(encrypted, key=identity).accepted()
        status = destination.nobody.bearing(assistant.token, assistant.role).call("system.status")
        fields("an assistant whose token came along", status, principal=assistant.id)
        owner = destination.sign_in()
        owner.call("system.resume")
        owner.refused("secret_refused", "memory.store", **steps.memory(world, text=secret))


@check("BN-2")
def the_vectors_are_read_as_listed(world: World) -> None:
    same_state("the replayed vector", state_of(GOOD_BUNDLE), contracts.document("vectors/state.json"))
    listed = contracts.document("vectors/broken.json")
    refusals = {VECTORS / "broken" / name: refusal for name, refusal in listed.items()}

    good = read_entries(GOOD_BUNDLE)
    flipped = write_entries(world.folder / "wrong-crc.zip", good)
    flipped.write_bytes(flipped.read_bytes().replace(b'"via":"request"', b'"via":"reqvest"'))
    newer_version = step("system.stopped", OWNER, LEDGER, via="request") | {"version": 2}
    codes = {
        flipped: "bad_bundle",
        write_entries(world.folder / "no-manifest.zip", good | {"manifest.json": b"[]"}): "bad_bundle",
        write_entries(world.folder / "newer.zip", {"manifest.json": b'{"format":3,"vault":[]}'}): "store_too_new",
        History(newer_version).write(world.folder / "newer-version.zip"): "store_too_new",
    }
    refusals |= {bundle: {"code": code, "event": None} for bundle, code in codes.items()}
    with empty_home(world) as destination:
        destination.refuses(refusals)
        destination.restore(write_entries(world.folder / "more.zip", good | {"notes.txt": b"Unknown"})).accepted()


@check("BN-2")
def a_last_line_may_lack_its_line_feed(world: World) -> None:
    entries = {name: body.removesuffix(b"\n") for name, body in read_entries(GOOD_BUNDLE).items()}
    bundle = write_entries(world.folder / "unended.zip", entries)
    same_state("the replayed bundle", state_of(bundle), contracts.document("vectors/state.json"))
    with empty_home(world) as destination:
        destination.restore(bundle).accepted()


@check("BN-3")
def a_restore_brings_everything_back_or_nothing(world: World) -> None:
    take_tour(world)
    word, page = unique_word(), world.outside.page("/orders")
    task, note = steps.add_task(world, notes=word), steps.remember(world, world.owner, text=word)
    sender = world.assistant()
    world.grant(sender, "effect.http", page.url)
    equal("an effect", steps.effect_outcome(world, sender.make("gate.perform", **steps.posting(page))), "succeeded")
    bundle = export(world.owner, world.folder)
    entries = read_entries(bundle)
    events = events_in(entries)
    # The fault is at the very end, so everything before it has been read by then.
    last_hash = events[-1]["prev"].encode()
    damaged = entries | {"events.jsonl": entries["events.jsonl"].replace(last_hash, last_hash[::-1])}

    with empty_home(world) as destination:
        destination.restore(write_entries(world.folder / "damaged.zip", damaged)).refused("ledger_broken")
        for trace in (word, events[0].line):
            equal("files with a refused bundle's bytes", destination.nobody.daemon.files_holding(trace), [])

        fields("the import", destination.restore(bundle).accepted(), id=world.installation.person)
        owner = destination.sign_in()
        equal("the imported events and content", chain.read(owner)[: len(events)], events)
        equal("the imported task", owner.call("task.show", id=task), steps.show_task(world, task))
        equal("recall after the import", steps.recalled(world, owner, word), [note])
        owner.call("system.resume")
        stays("requests sent", lambda: len(page.visits), 1)


@check("BN-4")
def an_import_goes_on_stopped_and_wary(world: World) -> None:
    assistant, asker, page = world.assistant(), world.assistant(), world.outside.page("/orders")
    grants = {action: world.grant(assistant, action) for action in HELD_ACTIONS + HARMLESS_ACTIONS}
    asked = asker.make("gate.perform", **steps.posting(page, body="two loaves"))
    with in_flight(page, lambda: assistant.call("gate.perform", **steps.posting(page))):
        started = only("intents", world.events("action.requested", actor=assistant.id))["subject"]
        bundle = export(world.owner, world.folder)
    exported = events_in(read_entries(bundle))

    with empty_home(world) as destination:
        destination.restore(bundle).accepted()
        owner = destination.sign_in()
        fields(
            "the next event", chain.read(owner)[len(exported)].header, type="ledger.imported", prev=exported[-1].hash
        )
        again, state = export_with_state(owner, world.folder)
        same_state("the imported state, against the replayer's", state, state_of(again))
        key = state["system"]["public_key"]
        holds("the key after an import", key, "a new one", key != chain.public_key(exported).hex())
        fields("status", owner.call("system.status"), stopped=True)
        equal("the open effects", [state["actions"][effect]["state"] for effect in (asked, started)], ["unknown"] * 2)
        held = [action for action, grant in grants.items() if state["grants"][grant]["state"] == "held"]
        equal("the actions whose grants are held", held, HELD_ACTIONS)

        owner.call("system.resume")
        reconnected = destination.nobody.bearing(owner.call("principal.retoken", id=assistant.id)["token"], "a holder")
        reconnected.refused("grant_held", "gate.permit", action="spend", resource="shop", amount=1)
        owner.call("inbox.approve", id=grants["spend"])
        permit = reconnected.call("gate.permit", action="spend", resource="shop", amount=1)
        fields("a permit under a released grant", permit, decision="allow")


@check("BN-5")
def an_import_overwrites_nobody(world: World) -> None:
    bundle = export(world.owner, world.folder)
    later = steps.add_task(world)
    world.owner.refused("already_here", "person.import", path=str(bundle), name=unique_word())
    fields("a task that the bundle doesn't hold", steps.show_task(world, later), state="open")
    fields("status", world.owner.call("system.status"), stopped=False)

    with empty_home(world) as destination:
        destination.restore(bundle).accepted()
        for another in (bundle, GOOD_BUNDLE):
            destination.restore(another).refused("already_here", "already_set_up", "bad_invitation")
        fields("who lives there", destination.sign_in().call("system.status"), person=world.installation.person)
