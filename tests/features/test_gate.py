from tests.support.work import inbox
from tests.support.world import refused

MAIL = {"action": "send.mail", "resource": "school", "summary": "Write to the school", "details": {"body": "Hello"}}


def post(actor, feed, body="pay 5"):
    return actor("gate.perform", summary="Pay", effect={"kind": "http", "url": feed.url, "body": body})["id"]


def test_a_year_of_silence_approves_nothing_and_the_tick_sends_a_reminder(world, feed):
    id = post(world.assistant(), feed)
    world.advance(hours=1)
    world.tick()
    assert len(reminders(world)) == 1

    world.advance(days=365)
    world.sign_in()
    world.tick()
    assert ([item["id"] for item in inbox(world, "question")], feed.posted) == ([id], [])


def reminders(world):
    return [event for event in world.events("action.moved") if event["data"]["move"] == "remind"]


def test_an_approval_is_a_question_again_after_an_hour(world):
    helper = world.assistant()
    id = helper("gate.request", **MAIL)["id"]
    world.owner("inbox.approve", id=id)
    world.advance(minutes=60)

    assert helper("gate.request", **MAIL) == {"id": id, "decision": "ask"}
    world.advance(minutes=-59)
    with refused("not_approved"):
        helper("gate.request", approval=id, **MAIL)


def test_one_assistants_approval_is_no_use_to_another(world):
    asker, other = world.assistant("asker"), world.assistant("other")
    id = asker("gate.request", **MAIL)["id"]
    world.owner("inbox.approve", id=id)
    with refused("not_found"):
        other("gate.request", approval=id, **MAIL)
    assert other("gate.request", **MAIL)["decision"] == "ask"


def test_the_same_effect_may_be_repeated_only_after_the_window(world, feed):
    post(world.owner, feed)
    world.advance(minutes=9)
    with refused("duplicate"):
        post(world.owner, feed)
    world.advance(minutes=2)
    post(world.owner, feed)
    assert feed.posted == ["pay 5", "pay 5"]


def test_an_effect_with_no_answer_is_unknown_until_the_owner_settles_it(world, feed):
    feed.misbehave = lambda request: request.connection.close()
    id = post(world.owner, feed)
    world.advance(days=1)
    world.tick()

    assert [item["id"] for item in inbox(world, "unknown")] == [id]
    with refused("duplicate"):
        post(world.owner, feed)
    world.owner("gate.settle", id=id, happened=True)
    assert (inbox(world, "unknown"), feed.posted) == ([], ["pay 5"])


def test_a_redirect_is_not_followed(world, feed):
    feed.misbehave = lambda request: request.answer(307, Location="/elsewhere")
    assert world.owner("gate.show", id=post(world.owner, feed))["result"].startswith("HTTP 307")
    assert len(feed.requests) == 1


def test_an_effect_whose_lease_ended_while_it_waited_cannot_be_approved(world, feed):
    helper, task = world.assistant(), world.owner("task.add", title="Pay")["id"]
    helper("task.claim", id=task, lease_seconds=60)
    id = helper("gate.perform", summary="Pay", effect={"kind": "http", "url": feed.url}, task=task, fence=1)["id"]
    world.advance(minutes=2)
    with refused("stale_fence"):
        world.owner("inbox.approve", id=id)
    assert feed.posted == []


def test_asking_again_after_a_no_gives_the_owners_note_and_no_new_question(world):
    helper = world.assistant()
    world.owner("inbox.revise", id=helper("gate.request", **MAIL)["id"], note="Use the other address")
    with refused("not_approved") as caught:
        helper("gate.request", **MAIL)
    assert "Use the other address" in caught.value.cause
    assert inbox(world, "question") == []
