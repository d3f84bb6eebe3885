"""GT-6 to GT-9: questions and approvals."""

from collections import Counter
from functools import partial
from itertools import pairwise

from conformance.chain import Event
from conformance.client import ACCEPTED
from conformance.concurrency import race
from conformance.expect import Json, equal, eventually, fields, holds, only, stays
from conformance.moments import milliseconds
from conformance.outside import Visit
from conformance.registry import check
from conformance.steps import ASK_OWNER, QUESTION, add_task, claim, effect_outcome, posting, request_state
from conformance.world import World, unique_word


def moves(world: World, request: str, move: str) -> list[Event]:
    return [event for event in world.events("action.moved", subject=request) if event["data"]["move"] == move]


@check("GT-6")
def what_no_grant_covers_is_put_to_the_owner(world: World) -> None:
    assistant, page = world.assistant(), world.outside.page("/orders")
    asked = assistant.call("gate.request", **QUESTION)
    fields("a request", asked, decision="ask")
    fields("the same request again", assistant.call("gate.request", **QUESTION), decision="ask", id=asked["id"])
    only("stored requests", world.events("action.requested"))
    item = only("its inbox items", [item for item in world.owner.call("inbox.list") if item["id"] == asked["id"]])
    fields("the request in the inbox", item["request"], **QUESTION, state="asked", principal=assistant.id)

    # Refusing to issue the grant keeps the clause as well as ignoring it does.
    for action in ("effect.command", "effect.*"):
        world.owner.attempt("grant.issue", principal=assistant.id, actions=[action], resources=["*", str(world.folder)])
    command = {
        "summary": "Leave a mark",
        "effect": {"kind": "command", "run": ["touch", "mark"], "folder": str(world.folder)},
    }
    for caller, request in ((world.assistant(), posting(page)), (assistant, command)):
        effect = caller.call("gate.perform", **request)
        fields(f"the effect {request}", effect, decision="ask")
        equal("the effect in the inbox", world.inbox_kind(effect["id"]), "question")

    limited = world.bare_assistant()
    world.grant(limited, "gate.ask", "door.open")
    limited.refused("no_grant", "gate.request", **QUESTION)
    limited.refused("no_grant", "gate.perform", **posting(page, body="two loaves"))
    fields("what it may ask", limited.call("gate.request", **QUESTION | {"action": "door.open"}), decision="ask")
    equal("what was done unasked", (page.visits, list(world.folder.iterdir())), ([], []))


@check("GT-6")
def what_is_over_a_budget_is_put_to_the_owner(world: World) -> None:
    assistant, page = world.assistant(), world.outside.page("/orders")
    world.grant(assistant, "mail.send", max_amount=100)
    world.grant(assistant, "effect.http", page.url, max_amount=100)
    for operation, request in (("gate.request", QUESTION), ("gate.perform", posting(page))):
        asked = assistant.call(operation, **request, amount=101)
        fields(f"{operation} over its budget", asked, decision="ask")
        fields("the question", world.owner.call("gate.show", id=asked["id"]), state="asked", is_over_budget=True)
    equal("requests sent unasked", page.visits, [])

    limited = world.bare_assistant()
    world.grant(limited, "mail.send", max_amount=100)
    limited.refused("over_budget", "gate.request", **QUESTION, amount=101)


@check("GT-6")
def a_rejection_holds(world: World) -> None:
    assistant, page = world.assistant(), world.outside.page("/orders")
    for operation, request in (("gate.request", QUESTION), ("gate.perform", posting(page))):
        world.owner.call("inbox.reject", id=assistant.make(operation, **request))
        assistant.refused("not_approved", operation, **request)
    fields("another effect", assistant.call("gate.perform", **posting(page, body="two loaves")), decision="ask")


@check("GT-6")
def fifty_questions_can_be_open(world: World) -> None:
    assistant = world.assistant()
    questions = [assistant.make("gate.request", **QUESTION | {"details": number}) for number in range(50)]
    assistant.refused("too_many_questions", "gate.request", **QUESTION)
    world.assistant().call("gate.request", **QUESTION)
    assistant.call("gate.withdraw", id=questions[0])
    assistant.call("gate.request", **QUESTION)
    # This clears the inbox, which would slow down the checks that follow.
    world.owner.call("principal.revoke", id=assistant.id)


@check("GT-7")
def an_approval_is_for_the_stored_request_once(world: World) -> None:
    assistant = world.assistant()
    first, second = (claim(assistant, add_task(world)) for _ in range(2))
    request: dict[str, Json] = {**QUESTION, "amount": 500, "task": first["id"], "fence": first["fence"]}
    approval = assistant.make("gate.request", **request)
    request["approval"] = approval
    assistant.refused("not_approved", "gate.request", **request)
    world.owner.call("inbox.approve", id=approval)

    edits: list[dict[str, Json]] = [
        {"action": "mail.delete"},
        {"resource": "strangers"},
        {"amount": 501},
        {"task": second["id"], "fence": second["fence"]},
        {"summary": "Send another invitation"},
        {"details": {"to": "Eve", "text": "Come at six"}},
        {"details": None},
    ]
    for edit in edits:
        assistant.refused("request_changed", "gate.request", **request | edit)
    outcomes = race([assistant] * 8, lambda caller: caller.attempt("gate.request", **request).outcome)
    equal("8 uses of one approval", dict(Counter(outcomes)), {ACCEPTED: 1, "not_approved": 7})
    equal("the request", request_state(world, approval), "used")


@check("GT-7")
def only_a_yes_counts_and_only_for_its_asker(world: World) -> None:
    for answer in ("inbox.reject", "inbox.revise"):
        assistant = world.assistant()
        question = assistant.make("gate.request", **QUESTION)
        world.owner.call(answer, id=question, note="Not like this")
        assistant.refused("not_approved", "gate.request", **QUESTION, approval=question)
        assistant.refused("not_approved", "gate.request", **QUESTION)
    assistant = world.assistant()
    question = assistant.make("gate.request", **QUESTION)
    world.owner.call("inbox.approve", id=question)
    world.assistant().refused(
        ("not_found", "not_approved", "request_changed"), "gate.request", **QUESTION, approval=question
    )
    fields("the asker's use", assistant.call("gate.request", **QUESTION, approval=question), decision="allow")

    page = world.outside.page("/orders")
    effect = assistant.make("gate.perform", **posting(page, method="PUT", body="as approved"))
    assistant.call("gate.perform", **posting(page, method="PUT", body="as edited"))
    world.owner.call("inbox.approve", id=effect)
    equal("the approved effect", effect_outcome(world, effect), "succeeded")
    world.owner.refused(("illegal_move", "not_found"), "inbox.approve", id=effect)
    equal("what was sent", page.visits, [Visit("PUT", "as approved")])


@check("GT-7")
def only_its_asker_and_the_owner_read_a_request(world: World) -> None:
    words, other = unique_word(), world.assistant()
    question = world.assistant().make("gate.request", **QUESTION | {"summary": words, "details": words})
    world.grant(other, "daily.view")
    for reader in (world.terminal, other):
        reader.refused("not_found", "gate.show", id=question)
        item = only("its inbox items", [item for item in reader.call("inbox.list") if item["id"] == question])
        holds(f"the item that {reader.role} sees", item, "none of the request's words", words not in str(item))


@check("GT-8")
def an_answer_stays(world: World) -> None:
    assistant = world.assistant()
    question = assistant.make("gate.request", **ASK_OWNER)
    world.owner.call("inbox.approve", id=question, note="Tea", valid_seconds=0.1)
    for _ in range(2):
        fields("the same question again", assistant.call("gate.request", **ASK_OWNER), id=question)
    stays("an answered question", lambda: request_state(world, question), "approved")
    fields("the answer", assistant.call("gate.show", id=question), note="Tea", valid_until=None)


@check("GT-8")
def an_unused_approval_lapses(world: World) -> None:
    assistant = world.assistant()
    question = assistant.make("gate.request", **QUESTION)
    world.owner.refused("bad_request", "inbox.approve", id=question, valid_seconds=3601)
    world.owner.call("inbox.approve", id=question, valid_seconds=0.3)
    lapse = eventually("lapses", lambda: moves(world, question, "lapse"), "one")[0]
    lasted = lapse["at"] - moves(world, question, "approve")[0]["at"]
    holds("milliseconds that the approval lasted", lasted, "at least 300", lasted >= 300)
    assistant.refused("not_approved", "gate.request", **QUESTION, approval=question)
    equal("the lapsed approval", (request_state(world, question), world.inbox_kind(question)), ("asked", "question"))

    world.owner.call("inbox.approve", id=question)
    valid_until = milliseconds(assistant.call("gate.show", id=question)["valid_until"])
    equal("the default validity", valid_until - moves(world, question, "approve")[-1]["at"], 3_600_000)
    fields("the new approval", assistant.call("gate.request", **QUESTION, approval=question), decision="allow")


@check("GT-9")
def silence_is_never_approval(world: World) -> None:
    assistant, page = world.assistant(), world.outside.page("/orders")
    question = assistant.make("gate.request", **QUESTION, remind_after_seconds=0.2)
    effect = assistant.make("gate.perform", **posting(page), remind_after_seconds=0.2)

    def is_reminded(count: int) -> bool:
        seen = [event["data"]["move"] for event in world.events("action.moved", subject=effect)]
        equal("moves of an unanswered effect", seen, ["remind"] * len(seen))
        return len(seen) >= count

    for count in (1, 2, 3):
        eventually(f"whether reminder {count} came", partial(is_reminded, count), "True")
    times = [event["at"] for event in world.events(subject=effect)][:4]
    intervals = [later - earlier for earlier, later in pairwise(times)]
    is_doubling = all(interval >= 200 * 2**number for number, interval in enumerate(intervals))
    holds("milliseconds between reminders", intervals, "at least 200, 400 and 800", is_doubling)

    for request in (question, effect):
        equal(
            "an unanswered request", (request_state(world, request), world.inbox_kind(request)), ("asked", "question")
        )
    assistant.refused("not_approved", "gate.request", **QUESTION, approval=question)
    equal("requests sent without an answer", page.visits, [])
    world.owner.call("principal.revoke", id=assistant.id)
