"""ID-9, ID-10 and ID-12: Stop."""

from conformance import contracts
from conformance.client import Caller
from conformance.expect import equal, fields, only, stays
from conformance.moments import milliseconds
from conformance.registry import check
from conformance.samples import request_for
from conformance.steps import (
    ASK_OWNER,
    QUESTION,
    SEND_MAIL,
    add_task,
    claim,
    posting,
    remember,
    request_state,
    show_task,
)
from conformance.world import World


@check("ID-9")
def anybody_may_stop(world: World) -> None:
    guest = world.installation.sign_in()
    guest.call("session.close")
    for caller in (world.bare_assistant(), world.verifier(), world.terminal, guest, world.owner):
        before = world.last_seq()
        fields(f"Stop by {caller.role}", caller.call("system.stop"), stopped=True)
        fields("status", world.owner.call("system.status"), stopped=True)
        only("system.stopped events", world.events("system.stopped", after=before))
        world.owner.call("system.resume")


@check("ID-9")
def stop_closes_the_gate_and_leaves_the_owner_in_charge(world: World) -> None:
    assistant, page = world.assistant(), world.outside.page("/orders")
    grant = world.grant(assistant, "mail.send")
    world.grant(assistant, "effect.http", world.outside.url)
    note = remember(world, assistant)
    assistant.call("gate.permit", **SEND_MAIL)
    with world.stopped():
        for caller in (assistant, world.owner):
            caller.refused("stopped", "gate.permit", **SEND_MAIL)
            caller.refused("stopped", "gate.perform", **posting(page))
        fields("an assistant's status", assistant.call("system.status"), stopped=True)
        world.terminal.call("task.list")
        world.owner.call("memory.show", id=note)
        world.owner.call("grant.revoke", id=grant)
        world.owner.call("memory.revoke", id=note)
        world.owner.call("content.forget", id=note)
        world.owner.call("principal.revoke", id=assistant.id)
    equal("requests sent while stopped", page.visits, [])


@check("ID-9")
def operations_close_as_they_declare(world: World) -> None:
    assistant = world.assistant()
    for action in ("daily.view", "daily.change", "ledger.view"):
        world.grant(assistant, action)
    with world.stopped():
        for operation in contracts.operations():
            shut_out: list[Caller] = []
            if operation.while_stopped == "nobody":
                shut_out.append(world.owner)
            if operation.while_stopped != "anyone" and operation.needs != "owner":
                shut_out.append(assistant)
            for caller in shut_out:
                caller.refused("stopped", operation.name, **request_for(operation))
            if operation.while_stopped == "owner and terminal":
                answer = world.owner.attempt(operation.name, **request_for(operation))
                if answer.outcome == "stopped":
                    raise answer.mismatch("open to the owner while stopped")


@check("ID-10")
def only_the_owners_later_resume_ends_stop(world: World) -> None:
    assistant = world.assistant()
    world.grant(assistant, "mail.send")
    assistant.call("system.stop")
    world.crash_and_restart()
    stays("stopped, after a restart", lambda: assistant.call("system.status")["stopped"], True)
    assistant.refused("stopped", "gate.permit", **SEND_MAIL)
    for caller in (assistant, world.terminal):
        caller.refused(("owner_only", "stopped"), "system.resume")

    # The owner decides to resume, and somebody presses Stop again before that arrives.
    status = world.owner.call("system.status")
    first_stop = milliseconds(status["stopped_at"])
    world.owner.refused("stopped_again", "system.resume", decided_at=first_stop - 1)
    world.terminal.call("system.stop")
    world.owner.refused("stopped_again", "system.resume", decided_at=first_stop + 1)
    equal("resumes so far", world.events("system.resumed"), [])

    now = world.owner.call("system.status")["now"]
    fields("the owner's resume", world.owner.call("system.resume", decided_at=now + 1), stopped=False)
    equal("who resumed", only("system.resumed events", world.events("system.resumed"))["actor"], world.owner.id)
    assistant.call("gate.permit", **SEND_MAIL)


@check("ID-12")
def a_resume_revives_no_lease_and_no_approval(world: World) -> None:
    assistant, task = world.assistant(), add_task(world)
    lease = claim(assistant, task)
    question = assistant.make("gate.request", **QUESTION)
    world.owner.call("inbox.approve", id=question)
    answered = assistant.make("gate.request", **ASK_OWNER)
    world.owner.call("inbox.approve", id=answered, note="Tea")
    with world.stopped():
        equal("an answered question after Stop", request_state(world, answered), "approved")
        fields("a claimed task after Stop", show_task(world, task), state="open", holder=None)
        equal("an unused approval after Stop", request_state(world, question), "asked")

    released = only("task.released events", world.events("task.released", subject=task))
    fields("the release", released["data"], reason="stopped")
    assistant.refused("stale_fence", "task.renew", **lease)
    assistant.refused("stale_fence", "task.submit", **lease, result="It is done")
    assistant.refused("not_approved", "gate.request", **QUESTION, approval=question)
    equal("the question in the inbox", world.inbox_kind(question), "question")
