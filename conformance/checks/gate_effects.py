"""GT-10 to GT-12: effects that the daemon performs."""

from collections import Counter

from conformance.client import ACCEPTED, Caller
from conformance.concurrency import in_flight, race
from conformance.expect import Json, equal, only, stays
from conformance.registry import check
from conformance.steps import SEND_MAIL, effect_outcome, posting, request_state
from conformance.world import World, unique_word


def sender(world: World) -> Caller:
    assistant = world.assistant()
    world.grant(assistant, "effect.http", world.outside.url)
    return assistant


@check("GT-10")
def an_effect_ends_as_its_answer_says(world: World) -> None:
    assistant = sender(world)
    outcomes = {200: "succeeded", 303: "succeeded", 402: "failed", 307: "unknown", 500: "unknown", 503: "unknown"}
    for status, outcome in outcomes.items():
        page = world.outside.page(f"/{status}", status)
        equal(
            f"an effect answered with {status}",
            effect_outcome(world, assistant.make("gate.perform", **posting(page))),
            outcome,
        )
        only("requests sent", page.visits)

    silent = world.outside.page("/silent")
    silent.hangs_up = True
    effect = assistant.make("gate.perform", **posting(silent))
    equal("an effect without an answer", effect_outcome(world, effect), "unknown")
    equal("the effect in the inbox", world.inbox_kind(effect), "unknown")
    world.owner.call("gate.settle", id=effect, happened=False)
    equal("an effect that did not happen", request_state(world, effect), "failed")
    only("requests sent", silent.visits)


@check("GT-10")
def a_command_that_a_signal_ends_is_unknown(world: World) -> None:
    command = {"kind": "command", "run": ["sh", "-c", "kill -9 $$"], "folder": str(world.folder)}
    effect = world.owner.make("gate.perform", summary="Run the job", effect=command)
    equal("a command that was killed", effect_outcome(world, effect), "unknown")


@check("GT-10")
def an_approved_effect_that_fails_is_in_the_inbox_until_it_is_dismissed(world: World) -> None:
    assistant, page = world.assistant(), world.outside.page("/payments", 402)
    effect = assistant.make("gate.perform", **posting(page))
    world.owner.call("inbox.approve", id=effect)
    equal("the refused payment", (effect_outcome(world, effect), world.inbox_kind(effect)), ("failed", "failed"))
    world.terminal.refused("owner_only", "gate.dismiss", id=effect)
    world.owner.call("gate.dismiss", id=effect)
    equal("the dismissed failure", (request_state(world, effect), world.inbox_kind(effect)), ("failed", None))
    only("requests sent", page.visits)


@check("GT-10")
def an_effect_cut_off_by_a_kill_is_unknown(world: World) -> None:
    assistant, page = sender(world), world.outside.page("/orders")
    with in_flight(page, lambda: assistant.call("gate.perform", **posting(page))):
        effect = only("intents during the effect", world.events("action.requested", actor=assistant.id))["subject"]
        equal("an effect under way", request_state(world, effect), "started")
        world.daemon.kill()
    world.installation.start_again()

    equal("the effect after a kill", effect_outcome(world, effect), "unknown")
    equal("the effect in the inbox", world.inbox_kind(effect), "unknown")
    stays("requests sent", lambda: len(page.visits), 1)
    assistant.refused("owner_only", "gate.settle", id=effect, happened=True)
    world.owner.call("gate.settle", id=effect, happened=True)
    equal("the settled effect", (request_state(world, effect), world.inbox_kind(effect)), ("succeeded", None))
    only("requests sent", page.visits)


@check("GT-11")
def the_same_effect_is_not_done_twice(world: World) -> None:
    asker, asked = world.assistant(), world.outside.page("/asked")
    asker.call("gate.perform", **posting(asked))
    asker.refused("duplicate", "gate.perform", **posting(asked))

    assistant, page = sender(world), world.outside.page("/orders")
    with in_flight(page, lambda: assistant.call("gate.perform", **posting(page))):
        assistant.refused("duplicate", "gate.perform", **posting(page))
    effect = only("intents", world.events("action.requested", actor=assistant.id))["subject"]
    equal("the first effect", effect_outcome(world, effect), "succeeded")
    assistant.refused("duplicate", "gate.perform", **posting(page))
    only("requests sent", page.visits)

    another = posting(page, body="two loaves")
    outcomes = race([assistant] * 8, lambda caller: caller.attempt("gate.perform", **another).outcome)
    equal("another effect, 8 times at once", dict(Counter(outcomes)), {ACCEPTED: 1, "duplicate": 7})
    page.await_visits(2)

    silent = world.outside.page("/silent")
    silent.hangs_up = True
    equal("an unanswered effect", effect_outcome(world, assistant.make("gate.perform", **posting(silent))), "unknown")
    assistant.refused("duplicate", "gate.perform", **posting(silent))

    failing = world.outside.page("/failing", status=400)
    world.grant(assistant, "mail.send")
    for _ in range(2):
        equal("a failing effect", effect_outcome(world, assistant.make("gate.perform", **posting(failing))), "failed")
        assistant.call("gate.permit", **SEND_MAIL)


@check("GT-12")
def a_command_is_bound_to_its_script(world: World) -> None:
    assistant = world.assistant()
    ways: list[tuple[list[str], str]] = [
        (["./job.sh"], "job.sh"),
        (["sh", "job.sh"], "job.sh"),
        (["sh", "-e", "job.sh"], "job.sh"),
        (["sh", "job.sh"], "settings"),
    ]
    for run, bound_file in ways:
        for is_edited in (False, True):
            folder = world.folder / unique_word()
            folder.mkdir()
            (folder / "settings").write_text("colour=red\n")
            (folder / "job.sh").write_text('#!/bin/sh\nprintf %s "$1" > mark\n')
            (folder / "job.sh").chmod(0o700)
            command: dict[str, Json] = {"kind": "command", "run": [*run, "two words; $HOME"], "folder": str(folder)}
            if bound_file == "settings":
                command["pins"] = [str(folder / bound_file)]
            effect = assistant.make("gate.perform", summary="Run the job", effect=command)
            if is_edited:
                with (folder / bound_file).open("a") as edited:
                    edited.write("# edited\n")
            world.owner.call("inbox.approve", id=effect)

            outcome = effect_outcome(world, effect)
            mark = (folder / "mark").read_text() if (folder / "mark").exists() else None
            expected = ("failed", None) if is_edited else ("succeeded", "two words; $HOME")
            equal(f"the outcome and mark of {run}, {bound_file} edited: {is_edited}", (outcome, mark), expected)
