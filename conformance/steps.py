"""Steps with memories, tasks, requests and channels that the checks of several contracts take."""

from conformance.client import Caller
from conformance.expect import Json, eventually
from conformance.outside import Page
from conformance.world import World, unique_word

FOUR_YESES = {"supported": True, "matches": True, "nothing_left_out": True, "criteria_met": True}
EVIDENCE = {
    "claim": "The table is booked",
    "source_type": "email",
    "location": "The confirmation of 3 May",
    "supports": "It names the day and the hour",
    "confidence": "high",
}
SEND_MAIL = {"action": "mail.send", "resource": "family"}
QUESTION = {**SEND_MAIL, "summary": "Send the invitation", "details": {"to": "Ada", "text": "Come at six"}}
ASK_OWNER = {"action": "ask.owner", "resource": "question", "summary": "Tea or coffee?"}


def memory(world: World, **changes: Json) -> dict[str, Json]:
    """A request for `memory.store`."""
    return {"text": f"A note on {unique_word()}", "source": "A conversation", "scope": world.scope, **changes}


def remember(world: World, author: Caller, **changes: Json) -> str:
    return author.make("memory.store", **memory(world, **changes))


def recalled(world: World, reader: Caller, query: str = "") -> list[str]:
    return [hit["id"] for hit in reader.call("memory.recall", query=query, scope=world.scope, limit=200)]


def add_task(world: World, creator: Caller | None = None, **changes: Json) -> str:
    return (creator or world.owner).make("task.add", **{"title": "Book a table", "queue": world.queue, **changes})


def show_task(world: World, task: str) -> Json:
    return world.owner.call("task.show", id=task)


def claim(worker: Caller, task: str, **options: Json) -> dict[str, Json]:
    """Gives the `id` and `fence` that every later step cites."""
    return {"id": task, "fence": worker.call("task.claim", id=task, **options)["fence"]}


def hand_in(worker: Caller, task: str, **changes: Json) -> dict[str, Json]:
    """Claim and submit. Gives the `id` and `submission` that a verdict cites."""
    request = {"result": "It is done", "evidence": [EVIDENCE], **changes}
    return {"id": task, "submission": worker.call("task.submit", **claim(worker, task), **request)["submission"]}


def passing(work: dict[str, Json], **changes: Json) -> dict[str, Json]:
    """A request for `task.verify`."""
    return {**work, "verdict": "pass", **FOUR_YESES, **changes}


def revising(work: dict[str, Json]) -> dict[str, Json]:
    return {**work, "verdict": "revise", "note": "The hour is wrong"}


def after_checks(world: World, task: str) -> Json:
    """The task, once its checks have run."""
    return eventually("the task", lambda: show_task(world, task), "checks that end", lambda view: not view["checking"])


def posting(page: Page, **changes: Json) -> dict[str, Json]:
    """A request for `gate.perform`."""
    return {"summary": "Place the order", "effect": {"kind": "http", "url": page.url, "body": "one loaf", **changes}}


def request_state(world: World, request: str) -> str:
    return str(world.owner.call("gate.show", id=request)["state"])


def effect_outcome(world: World, request: str) -> str:
    """The state of an effect, once it is no longer under way."""
    return eventually(
        "the state of an effect",
        lambda: request_state(world, request),
        "an outcome",
        lambda state: state not in ("approved", "started"),
    )


def open_channel(world: World, page: Page, fresh_seconds: float = 3600) -> str:
    request = {"name": unique_word(), "probe_url": page.url, "fresh_seconds": fresh_seconds, "fallback": "phone"}
    channel = world.owner.make("channel.open", **request)
    if page.status == 200:
        # The daemon's own probe may follow the first at once. Each must be on record before the page changes.
        eventually(
            "probes of a new channel, and their gate.read events",
            lambda: (len(page.visits), len(world.events("gate.read", subject=channel))),
            "one event for each",
            lambda counts: counts[0] == counts[1] > 0,
        )
    return channel


def show_channel(world: World, channel: str) -> Json:
    return {listed["id"]: listed for listed in world.owner.call("channel.list")}[channel]
