"""What an assistant is told of its requests, through the Python client and through MCP."""

import httpx2
import mcp
import pytest
from mcp.client.streamable_http import streamable_http_client

from nervous.client import Refused
from nervous.client.assistant import Assistant
from tests.assistants.test_mcp import call, run
from tests.support.daemon import eventually


@pytest.fixture
def token(machine):
    machine.serve().init()
    return machine.json("assistant", "add", "helper", owner=True)["token"]


def test_the_client_reads_an_answer_after_a_stop_and_is_told_of_a_rejection(machine, token, feed):
    assistant, owner = Assistant(machine.url, token), machine.owner_token()
    asked = assistant.ask_owner("Tea or coffee?")
    assert machine.json("approve", asked.id, "--note", "Tea", owner=True)["says"] == "Your answer was passed on."
    machine.post("system.stop", token).raise_for_status()
    machine.post("system.resume", owner).raise_for_status()
    answered = assistant.ask_owner("Tea or coffee?")
    assert (asked.state, answered.id, answered.state, answered.note) == ("asked", asked.id, "approved", "Tea")

    machine.post("inbox.reject", owner, id=assistant.send(feed.url, "Pay").id).raise_for_status()
    with pytest.raises(Refused, match="not_approved"):
        assistant.send(feed.url, "Pay")


@pytest.mark.long
def test_a_model_is_told_not_to_repeat_an_unknown_effect_and_gets_its_answer(machine, token, feed):
    owner = machine.owner_token()
    feed.misbehave = lambda request: request.answer(503)

    async def work():
        bearer = httpx2.AsyncClient(headers={"authorization": f"Bearer {token}"}, timeout=60)
        async with mcp.Client(streamable_http_client(f"{machine.url}/mcp", http_client=bearer)) as model:
            id = (await call(model, "request_action", summary="Pay", http={"url": feed.url}))["id"]
            machine.post("inbox.approve", owner, id=id).raise_for_status()
            eventually(lambda: machine.post("gate.show", owner, id=id).json()["state"] == "unknown")
            assert "Don't send it again" in (await call(model, "request_status", id=id))["next"]
            assert "duplicate" in await call(model, "request_action", summary="Pay", http={"url": feed.url})

            id = (await call(model, "ask_owner", question="Tea or coffee?"))["id"]
            machine.post("inbox.approve", owner, id=id, note="Tea").raise_for_status()
            for _ in range(2):
                answer = await call(model, "ask_owner", question="Tea or coffee?")
                assert answer == {"id": id, "state": "approved", "note": "Tea"}

    run(work())
