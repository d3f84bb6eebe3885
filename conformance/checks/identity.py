"""ID-1 to ID-8 and ID-11: credentials, grants and delegation."""

import re

from conformance import contracts
from conformance.client import Caller
from conformance.expect import Json, equal, fields, holds, only
from conformance.moments import in_seconds, milliseconds
from conformance.registry import check
from conformance.samples import request_for
from conformance.steps import QUESTION, SEND_MAIL, add_task, hand_in, memory, passing, remember
from conformance.world import World

TOKEN = re.compile(rb"nrv_[0-9a-f]{20}_[0-9a-f]{48}")
STRIKES_TO_SPARE = 8


def pairs(actions: str, *resources: str) -> set[tuple[str, str]]:
    return {(action, resource) for action in actions.split() for resource in resources}


def granted(world: World, holder: Caller) -> set[tuple[str, str]]:
    grants = [grant for grant in world.active_grants().values() if grant["principal"] == holder.id]
    return {(action, resource) for grant in grants for action in grant["actions"] for resource in grant["resources"]}


def passing_on(parent: str, receiver: Caller, **changes: Json) -> dict[str, Json]:
    return {"parent": parent, "principal": receiver.id, "actions": ["mail.send"], "resources": ["family"], **changes}


@check("ID-1")
def every_operation_needs_a_credential(world: World) -> None:
    for operation in contracts.operations():
        world.nobody.refused("unauthenticated", operation.name, **request_for(operation))

    assistant = world.assistant()
    fields("status", assistant.call("system.status"), principal=assistant.id, acting_as="assistant")
    nearly = assistant.token[:-1] + ("1" if assistant.token.endswith("0") else "0")
    for token in (nearly, assistant.token[:-1], "nrv_" + "0" * 20 + "_" + "0" * 48, "nonsense"):
        world.nobody.bearing(token, f"the bearer of {token}").refused("unauthenticated", "system.status")

    world.owner.call("principal.revoke", id=assistant.id)
    assistant.refused("unauthenticated", "system.status")
    assistant.refused("unauthenticated", "system.stop")


@check("ID-2")
def each_kind_starts_with_its_grants(world: World) -> None:
    working = pairs("status.view task.view task.add task.work task.verify gate.ask", "*")
    remembering = pairs("memory.read memory.write", "shared", "shared.*")
    equal("an assistant's grants", granted(world, world.assistant()), working | remembering)
    equal("a verifier's grants", granted(world, world.verifier()), pairs("status.view task.view task.verify", "*"))


@check("ID-2")
def a_grant_must_cover_action_and_resource(world: World) -> None:
    assistant = world.assistant()
    assistant.refused("no_grant", "gate.permit", **SEND_MAIL)
    grant = world.grant(assistant, "mail.send", "family")
    world.grant(assistant, "door.*", "garden.*")
    world.grant(assistant, "diary.read", "*")
    for action, resource in (("mail.send", "family"), ("door.open", "garden.shed"), ("diary.read", "work")):
        fields("a permit", assistant.call("gate.permit", action=action, resource=resource), decision="allow")
    for action, resource in (
        ("mail.delete", "family"),
        ("mail.send", "family.ada"),
        ("mail.send", "garden.shed"),
        ("door.open", "house"),
        ("diary.read", "private.health"),
    ):
        assistant.refused("no_grant", "gate.permit", action=action, resource=resource)

    world.grant(assistant, "diary.read", "private*")
    assistant.call("gate.permit", action="diary.read", resource="private.health")
    world.owner.call("grant.revoke", id=grant)
    assistant.refused("no_grant", "gate.permit", **SEND_MAIL)
    fields("the owner's permit", world.owner.call("gate.permit", **SEND_MAIL), decision="allow")


@check("ID-2")
def an_operation_needs_its_action_on_its_name(world: World) -> None:
    for operation in contracts.operations():
        if operation.needs not in ("owner", "anyone"):
            world.bare_assistant().refused("no_grant", operation.name, **request_for(operation))
    assistant = world.assistant()
    world.grant(assistant, "ledger.view", "ledger.log")
    assistant.call("ledger.log")
    assistant.refused("no_grant", "ledger.checkpoint")


@check("ID-3")
def no_grant_gives_the_owners_operations(world: World) -> None:
    operations = [operation for operation in contracts.operations() if operation.needs == "owner"]
    for first in range(0, len(operations), STRIKES_TO_SPARE):
        # A new assistant takes over before the last would be suspended.
        assistant = world.assistant()
        for operation in operations[first : first + STRIKES_TO_SPARE]:
            for action in ("*", "owner", operation.name):
                # Refusing to issue such a grant keeps the clause as well as ignoring it does.
                world.owner.attempt("grant.issue", principal=assistant.id, actions=[action])
            assistant.refused("owner_only", operation.name, **request_for(operation))
            world.terminal.refused("owner_only", operation.name, **request_for(operation))


@check("ID-3")
def only_the_passphrase_makes_an_owner(world: World) -> None:
    installation = world.installation
    world.nobody.with_passphrase(world.terminal.token).refused("wrong_passphrase", "ledger.read")
    world.nobody.with_passphrase(installation.passphrase, installation.person).call("ledger.read", limit=1)

    equal("files that hold the passphrase", world.daemon.files_holding(installation.passphrase), [])
    equal("files that hold the recovery code", world.daemon.files_holding(installation.recovery_code), [])
    for token in {token for stored in world.daemon.files().values() for token in TOKEN.findall(stored)}:
        bearer = world.nobody.bearing(token.decode(), "the bearer of a token found in the home")
        bearer.refused(("owner_only", "unauthenticated"), "ledger.read")

    session = installation.sign_in()
    session.call("session.close")
    session.refused("owner_only", "ledger.read")


@check("ID-4")
def delegation_only_narrows(world: World) -> None:
    giver, receiver = world.assistant(), world.assistant()
    expiry = in_seconds(3600)
    parent = world.grant(giver, "mail.*", "family*", expires_at=expiry)
    world.grant(giver, "door.open", "garden")
    narrow = passing_on(parent, receiver, expires_at=expiry)
    for widening in (
        {"actions": ["mail.send", "door.open"]},
        {"actions": ["m*"]},
        {"resources": ["family", "garden"]},
        {"resources": ["*"]},
        {"expires_at": in_seconds(7200)},
    ):
        giver.refused("wider_than_parent", "grant.issue", **narrow | widening)
    not_its_own = ("wider_than_parent", "no_grant", "not_found", "owner_only")
    receiver.refused(not_its_own, "grant.issue", **narrow)
    receiver.refused(not_its_own, "grant.issue", **narrow | {"parent": None})
    receiver.refused("no_grant", "gate.permit", **SEND_MAIL)

    giver.call("grant.issue", **narrow)
    receiver.call("gate.permit", **SEND_MAIL)
    receiver.refused("no_grant", "gate.permit", action="mail.delete", resource="family")

    # Leaving the expiry out may be refused or may inherit it, but must not lift it.
    open_ended = giver.attempt("grant.issue", **passing_on(parent, receiver))
    if open_ended.outcome != "wider_than_parent":
        ends = world.active_grants()[open_ended.accepted()["id"]]["expires_at"]
        holds(
            "a delegated expiry", ends, f"{expiry} at the latest", ends and milliseconds(ends) <= milliseconds(expiry)
        )

    everything_public = world.grant(giver, "mail.send", "*")
    giver.refused("wider_than_parent", "grant.issue", **passing_on(everything_public, receiver, resources=["private"]))
    world.owner.call("grant.revoke", id=parent)
    giver.refused(not_its_own, "grant.issue", **narrow)


@check("ID-4")
def a_grant_is_passed_on_seven_times_at_most(world: World) -> None:
    holder = world.assistant()
    grant = world.grant(holder, "mail.send", "family")
    for _ in range(7):
        receiver = world.assistant()
        grant, holder = holder.make("grant.issue", **passing_on(grant, receiver)), receiver
    holder.call("gate.permit", **SEND_MAIL)
    holder.refused("too_deep", "grant.issue", **passing_on(grant, world.assistant()))


@check("ID-5")
def revoking_reaches_all_that_was_delegated(world: World) -> None:
    for operation in ("grant.revoke", "principal.revoke"):
        first, second, third = world.assistant(), world.assistant(), world.assistant()
        root = world.grant(first, "mail.send", "family")
        child = first.make("grant.issue", **passing_on(root, second))
        grandchild = second.make("grant.issue", **passing_on(child, third))
        third.call("gate.permit", **SEND_MAIL)

        world.owner.call(operation, id=root if operation == "grant.revoke" else first.id)
        for delegate in (second, third):
            delegate.refused("no_grant", "gate.permit", **SEND_MAIL)
            delegate.call("system.status")
        for grant in (root, child, grandchild):
            only(f"grant.revoked events of {grant} after {operation}", world.events("grant.revoked", subject=grant))


@check("ID-6")
def expiry_is_recorded_and_allows_nothing(world: World) -> None:
    assistant = world.assistant()
    world.grant(assistant, "door.open", expires_at=in_seconds(3600))
    expiry = in_seconds(1)
    grant = world.grant(assistant, "mail.send", expires_at=expiry)
    expired = world.await_event("grant.expired", grant)
    holds("the time of grant.expired", expired["at"], f"not before {expiry}", expired["at"] >= milliseconds(expiry))
    assistant.refused("grant_expired", "gate.permit", **SEND_MAIL)
    equal("the expired grant among the active ones", world.active_grants().get(grant), None)
    assistant.call("gate.permit", action="door.open", resource="garden")


@check("ID-7", spoils=True)
def five_wrong_passphrases_throttle(world: World) -> None:
    passphrase = world.installation.passphrase
    # A success starts the count again, so this failure is not one of the five.
    world.nobody.refused("wrong_passphrase", "session.open", passphrase="not the passphrase")
    world.nobody.call("session.open", passphrase=passphrase)
    for _ in range(4):
        world.nobody.refused("wrong_passphrase", "session.open", passphrase="not the passphrase")
    world.nobody.with_passphrase("not the passphrase").refused("wrong_passphrase", "system.status")

    world.nobody.refused("throttled", "session.open", passphrase=passphrase)
    world.nobody.with_passphrase(passphrase).refused("throttled", "system.status")
    world.daemon.kill()
    world.daemon.start()
    world.nobody.refused("throttled", "session.open", passphrase=passphrase)


@check("ID-8", spoils=True)
def the_recovery_code_works_once(world: World) -> None:
    installation, old_session, assistant = world.installation, world.owner, world.assistant()
    old_passphrase, old_code = installation.passphrase, installation.recovery_code
    kept = remember(world, world.owner, text="The spare key is with Ada")
    world.owner.call("secret.set", name="mailbox", value="a value worth keeping")

    installation.passphrase = "another long and quiet passphrase"
    recovered = world.nobody.call("owner.recover", recovery_code=old_code, passphrase=installation.passphrase)
    old_session.refused(("unauthenticated", "owner_only"), "ledger.read")
    world.nobody.refused("wrong_recovery_code", "owner.recover", recovery_code=old_code, passphrase=old_passphrase)
    world.nobody.refused("wrong_passphrase", "session.open", passphrase=old_passphrase)

    owner = installation.sign_in()
    fields("a memory after recovery", owner.call("memory.show", id=kept), text="The spare key is with Ada")
    # Recognising the value shows that the vault can still be read.
    assistant.refused("secret_refused", "memory.store", **memory(world, text="It is a value worth keeping"))
    world.nobody.call("owner.recover", recovery_code=recovered["recovery_code"], passphrase=old_passphrase)


@check("ID-8", spoils=True)
def the_passphrase_changes_itself_and_the_code(world: World) -> None:
    installation, owner = world.installation, world.owner
    other_session, old, new = installation.sign_in(), installation.passphrase, "another long and quiet passphrase"
    owner.refused("wrong_passphrase", "owner.change_passphrase", passphrase=new, new_passphrase=new)
    owner.call("owner.change_passphrase", passphrase=old, new_passphrase=new)
    other_session.refused("owner_only", "ledger.read")
    world.nobody.refused("wrong_passphrase", "session.open", passphrase=old)

    owner.refused("wrong_passphrase", "owner.replace_recovery_code", passphrase=old)
    code = owner.call("owner.replace_recovery_code", passphrase=new)["recovery_code"]
    world.nobody.refused(
        "wrong_recovery_code", "owner.recover", recovery_code=installation.recovery_code, passphrase=old
    )
    world.nobody.call("owner.recover", recovery_code=code, passphrase=old)
    fields("Stop by a session that a recovery ended", owner.call("system.stop"), stopped=True)


@check("ID-11")
def the_terminal_is_not_the_owner(world: World) -> None:
    terminal, assistant = world.terminal, world.assistant()
    fields("status", terminal.call("system.status"), acting_as="terminal")
    daily = "status.view ledger.view daily.view daily.change memory.read memory.write task.view task.add task.tick"
    daily += " task.amend"
    equal("the terminal's grants", granted(world, terminal), pairs(daily, "*"))
    added = only("task.added events", world.events("task.added", subject=add_task(world, terminal)))
    holds("the actor", added["actor"], "the terminal", added["actor"] == terminal.id != world.owner.id)

    terminal.refused("owner_only", "task.verify", **passing(hand_in(assistant, add_task(world))))
    terminal.refused("owner_only", "inbox.approve", id=assistant.make("gate.request", **QUESTION))

    words = f"Unshared {world.queue}"
    private_memory = remember(world, world.owner, text=words, scope="private.health")
    private_task = add_task(world, title=words, queue="private.shopping")
    terminal.refused("not_found", "memory.show", id=private_memory)
    terminal.refused("not_found", "task.show", id=private_task)
    # A blocked task is in the inbox, which is one more place where its title could show.
    hand_in(world.owner, private_task, status="blocked")
    for operation in ("memory.recall", "task.list", "inbox.list", "ledger.log"):
        answer = terminal.attempt(operation)
        if words in str(answer.accepted()):
            raise answer.mismatch(f"nothing private, such as {words!r}")


@check("ID-11")
def a_step_of_a_run_is_for_the_owner_and_its_workers(world: World) -> None:
    worker, words = world.assistant(), f"Unshared {world.queue}"
    step = add_task(world, queue=f"run.{world.queue}", notes=words)
    world.terminal.refused("owner_only", "task.amend", id=step, queue=world.queue)
    work = hand_in(worker, step, result=words)
    for reader in (world.owner, worker):
        fields(f"the step, to {reader.role}", reader.call("task.show", id=step), notes=words, is_redacted=False)
    other = world.assistant()
    other.refused("owner_only", "task.verify", **passing(work))
    answers = [reader.call("task.show", id=step) for reader in (world.terminal, other)]
    for answer in (*answers, world.terminal.call("inbox.list"), world.terminal.call("ledger.log")):
        holds("what others see", answer, f"nothing of {words!r}", words not in str(answer))
