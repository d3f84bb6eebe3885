import base64

import pytest

from tests.support.ics import calendar, event
from tests.support.work import hand_in
from tests.support.world import files_holding, refused

WAITING = "A question is waiting for you."


def test_a_question_is_sent_once_without_content_and_then_its_reminder(world, phone, ask):
    world.household.url = "https://home.example.org"
    assert world.owner("notify.add", address=phone.address)["state"] == "fresh"
    ask("Tell the clinic about the rash", remind_after_seconds=3_600)
    world.tick()
    world.tick()
    assert phone.messages()[-1]["click"] == "https://home.example.org/inbox"
    world.restart()
    world.tick()
    assert phone.news() == [WAITING]

    world.owner("notify.content", show=True)
    world.advance(minutes=61)
    world.tick()
    assert phone.news() == [WAITING, "A question is still unanswered.\nTell the clinic about the rash"]
    kinds = [each["type"] for each in world.events() if "action." in each["type"] or "message" in each["type"]]
    assert kinds[-3:] == ["action.requested", "plugin.notify.message_begun", "action.moved"]
    assert files_holding(world.home.path, phone.topic) == []


def test_quiet_hours_hold_messages_and_only_what_still_matters_follows(world, phone, ask):
    world.owner("notify.add", address=phone.address)
    world.owner("notify.content", show=True)
    world.owner("notify.quiet", start="9:00", end="11:30")
    answered, _, _ = ask("First"), ask("Second"), ask("第三")
    world.tick()
    world.owner("inbox.reject", id=answered)
    world.tick()
    assert phone.news() == []
    world.advance(minutes=90)
    world.tick()
    assert phone.news() == [f"{WAITING}\nSecond\n\n{WAITING}\n第三"]


@pytest.mark.long
def test_an_alarm_breaks_quiet_hours_only_by_choice(world, phone, ask):
    world.owner("notify.add", address=phone.address)
    world.owner("notify.quiet", start="22:00", end="11:00")
    ask("Can wait")
    rogue = world.assistant("rogue")
    for _ in range(10):
        with refused("no_grant"):
            rogue("gate.permit", action="delete", resource="photos")
    world.tick()
    assert phone.news() == []
    world.owner("notify.quiet", start="22:00", end="11:00", alarms_wake=True)
    world.tick()
    assert phone.news() == ["An assistant was paused."]
    assert phone.messages()[-1]["priority"] == 4


def test_stop_prevents_a_send(world, phone, ask):
    id = world.owner("notify.add", address=phone.address)["id"]
    ask("Anything")
    world.terminal("system.stop")
    world.tick()
    with refused("stopped"):
        world.owner("notify.test", id=id)
    assert len(phone.messages()) == 1
    world.owner("system.resume")
    world.tick()
    assert phone.news() == [WAITING]


@pytest.mark.long
def test_a_private_task_is_never_named(world, phone):
    world.owner("notify.add", address=phone.address)
    world.owner("notify.content", show=True)
    worker = world.assistant("worker")
    world.owner("grant.issue", principal=worker.id, actions=["task.view", "task.work"], resources=["private"])
    hand_in(worker, world.owner("task.add", title="See the lawyer", queue="private")["id"], status="blocked")
    world.tick()
    assert phone.news() == ["A task is stuck."]


@pytest.mark.long
def test_the_evening_brief_is_sent_once(world, phone):
    world.owner("calendar.upload", file=base64.b64encode(calendar()).decode())
    world.owner("notify.add", address=phone.address)
    world.set_clock("2026-06-09T18:01+02:00")
    for _ in range(3):
        world.tick()
    assert phone.news() == ["Your brief is ready."]


@pytest.mark.long
def test_another_connection_that_is_down_is_one_alarm(world, phone):
    world.owner("notify.add", address=phone.address)
    world.owner(
        "channel.open", name="Doorbell", probe_url=f"{phone.server}/no/such/page", fresh_seconds=60, fallback="knock"
    )
    for _ in range(2):
        world.tick()
        world.advance(minutes=2)
    assert phone.news() == ["A connection is down."]


@pytest.mark.long
def test_a_flood_of_questions_ends_in_one_message(world, phone, ask):
    world.owner("notify.add", address=phone.address)
    for number in range(14):
        ask(f"Question {number}")
        world.tick()
    world.advance(minutes=10)
    world.tick()
    assert phone.news() == [WAITING] * 9 + [f"{WAITING} (×5)"]


@pytest.mark.long
def test_an_idle_day_is_six_silent_probes(world, phone):
    world.owner("notify.add", address=phone.address)
    before = len(world.events())
    for _ in range(48):
        world.advance(minutes=30)
        world.tick()
    assert [each["type"] for each in world.events()[before:]] == ["gate.read"] * 6
    assert len(phone.messages()) == 1


@pytest.mark.long
def test_a_moved_ledger_repeats_nothing_and_waits_for_its_permission(world, phone, ask, tmp_path):
    world.owner("notify.add", address=phone.address)
    ask("Before the move")
    world.tick()
    with type(world)(tmp_path / "new", bundle=world.export(tmp_path / "moving.zip")) as moved:
        moved.owner("system.resume")
        moved.tick()
        assert len(moved.owner("notify.list")["messages"]) == 2
        for held in [each for each in moved.owner("inbox.list") if each["kind"] == "held"]:
            moved.owner("inbox.approve", id=held["id"])
        moved.assistant("other")("gate.request", action="send.mail", resource="x", summary="After the move")
        moved.tick()
        # A plain export holds no secret.
        assert moved.owner("notify.list")["destinations"][0]["cause"] == "secret_unreadable"
        moved.owner("notify.remove", id="ntfy")
        moved.owner("notify.add", address=phone.address)
        moved.tick()
    assert phone.news() == [WAITING, WAITING]


def test_with_content_a_private_event_is_only_busy(world, phone):
    events = [event("Clinic", "0900", "1000", "CLASS:PRIVATE"), event("Standup", "1100", "1115")]
    world.owner("calendar.upload", file=base64.b64encode(calendar(*events)).decode())
    world.owner("notify.add", address=phone.address)
    world.owner("notify.content", show=True)
    world.set_clock("2026-06-09T18:01+02:00")
    for _ in range(3):
        world.tick()
    assert phone.news()[0].splitlines()[2:] == ["09:00 busy", "11:00 Standup"]


def test_an_approved_action_that_failed_is_one_alarm_and_a_private_request_is_not_named(world, phone, feed):
    world.owner("notify.add", address=phone.address)
    world.owner("notify.content", show=True)
    feed.misbehave = lambda request: request.answer(402, b"Card declined")
    payer = world.assistant("payer")
    id = payer("gate.perform", summary="Pay the plumber", effect={"kind": "http", "url": feed.url})["id"]
    world.owner("inbox.approve", id=id)
    payer("gate.request", action="send.mail", resource="private.mail", summary="Write to the lawyer")
    for _ in range(2):
        world.tick()
        world.advance(minutes=20)
    assert phone.news() == [f"An action that you approved has failed.\nPay the plumber\n\n{WAITING}"]
