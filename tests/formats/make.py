"""Writes the newest format's home and bundle: python -m tests.formats.make. Never for a released format."""

import base64
import json
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from nervous.app.features.growth import programs
from nervous.kernel.ledger import FORMAT
from nervous.kernel.refusal import Refusal
from tests.support.feeds import FeedServer
from tests.support.graphs import Running, node
from tests.support.growth import build, instance_of, program_files, suggested
from tests.support.household import member
from tests.support.ics import calendar
from tests.support.messengers import MailServer
from tests.support.story import Story
from tests.support.tasks import import_text
from tests.support.work import hand_in, inbox
from tests.support.world import PASSPHRASE, World


def identity(world):
    with suppress(Refusal):
        world.nobody("session.open", passphrase="not this one")
    world.nobody("owner.recover", recovery_code=world.arrived["recovery_code"], passphrase=PASSPHRASE)
    world.sign_in()
    world.owner("session.close")
    world.sign_in()
    remote = world.actor(world.owner("principal.enrol", name="far", kind="verifier", elsewhere=True)["token"])
    remote("principal.name_key", public_key=Ed25519PrivateKey.generate().public_key().public_bytes_raw().hex())
    remote("ledger.alarm")
    world.owner("principal.retoken", id="far")
    world.owner("principal.revoke", id="far")
    rogue = world.assistant("rogue")
    for _ in range(10):
        with suppress(Refusal):
            rogue("gate.permit", action="delete", resource="photos")
    world.owner("inbox.approve", id=rogue.id)
    world.owner(
        "grant.issue",
        principal="rogue",
        actions=["read"],
        expires_at=world.later(minutes=1),
        max_count=5,
        period_seconds=9,
    )
    rogue("gate.permit", action="read", resource="news")


def memory_and_work(world):
    worker = world.assistant("worker")
    world.owner("secret.set", name="bank", value="tangerine-dream-77")
    world.owner("memory.store", text="请把会议加到日历里", source="a note", is_rule=True)
    world.owner("memory.revoke", id=world.owner("memory.store", text="A mistake", source="a note")["id"])
    first, second = (world.owner("task.add", title=title)["id"] for title in ("First", "Second"))
    world.owner(
        "dependency.withdraw", id=world.owner("dependency.add", task=second, needs=first, source="a plan")["id"]
    )
    world.owner("task.cancel", id=first)
    bins = world.owner("task.add", title="Bins", repeat="every tuesday")["id"]
    world.owner("task.tick", id=bins)
    world.owner("task.restore", id=bins)
    parent = None
    for level in range(5):
        parent = world.owner("task.add", title=f"Level {level}", parent=parent)["id"]
    checked = world.owner("task.add", title="Checked", checks=[{"kind": "event", "type": "task.claimed"}])["id"]
    hand_in(worker, checked)
    world.owner("task.recheck", id=checked)
    held = {"id": parent, "fence": worker("task.claim", id=parent)["fence"]}
    worker("task.renew", **held)
    world.owner("task.preempt", id=parent)
    worker("task.checkpoint", partial_result="Half.", **held)
    hand_in(worker, parent, status="blocked")
    world.owner("inbox.approve", id=parent)


def channels_and_backups(world, scratch):
    with FeedServer() as feed:
        id = world.owner("channel.open", name="Doorbell", probe_url=feed.url, fresh_seconds=60, fallback="knock")["id"]
        world.owner("channel.heartbeat", id=id)
    world.advance(minutes=2)
    world.owner("content.forget", id=id)
    (scratch / "disk").mkdir()
    world.owner("backup.arrange", folder=str(scratch / "disk"), keep=1)
    world.owner("backup.now")
    shutil.rmtree(scratch / "disk")
    with suppress(Refusal):
        world.owner("backup.now")
    world.owner("backup.end")


def assistants(world):
    coder = world.actor(world.owner("tool.connect", name="coder", tools=["Bash"])["token"])
    world.owner("pattern.add", pattern="git push", then="deny")
    coder("tool.check", tool="Bash", input={"command": "git push"})
    coder("process.end", id=coder("process.begin", name="make")["id"], reason="exited", status=0)
    coder("friction.add", text="I can't read PDFs")


def calendar_plugin(world):
    world.owner("inbox.reject", id="calendar")
    world.owner("calendar.upload", file=base64.b64encode(calendar()).decode(), me="me@example.com")
    world.advance(days=1)
    world.tick()
    world.owner("card.remove", id="calendar")


def ranking_plugin(world, scratch):
    world.owner("ranking.hours", hours="mon-sun 8-20")
    (scratch / "todo.txt").write_text("(A) Sand due:today +hard @next\nPaint\nVarnish")
    world.owner("ranking.follow", path=str(scratch / "todo.txt"))
    world.terminal("task.add", title="Fire", priority="H", due="2026-01-01", tags=["next"])
    day = world.terminal("ranking.next")
    world.terminal("ranking.veto", id=day["receipts"][0]["id"])
    world.terminal("ranking.swap", id=day["tasks"][2]["id"], over=day["tasks"][1]["id"])
    world.terminal("task.tick", id=next(task["id"] for task in world.terminal("task.list") if task["title"] == "Paint"))
    import_text(world, "(A) Sand due:today +hard @next", str(scratch / "todo.txt"))
    world.advance(days=2)
    world.terminal("ranking.propose")
    world.owner("ranking.unfollow", id=day["lists"][0]["id"])


def notify_plugin(world):
    with MailServer() as mail:
        id = world.owner("notify.add", address=mail.address)["id"]
        world.owner("notify.confirm", code=mail.latest_code())
    world.owner("notify.prefer", id=id)
    world.owner("notify.quiet", start="22:00", end="07:00")
    world.owner("notify.remove", id=id)
    world.owner("card.remove", id="notify")


def household(world):
    ann = member(world, "Ann")
    world.owner("share.set", person="Ann", among="trial.figures", gets="trial.figures")
    world.owner("trial.answer", correct=True, helped_at_first=0, helped_later=0, it_read="calendars", to_stop="stop")
    world.owner("person.choose_language", locale="zh_CN")
    ann("share.set", person="admin", among="trial.figures", gets="trial.figures")
    world.owner("trial.report")
    ann("task.add", title="Hers")
    world.terminal("household.stop")
    world.owner("system.resume")


def growth(world):
    world.configure("[growth]\ntask_pile = 1\ncards_a_week = 9")
    for _ in range(3):
        world.advance(days=1)
        world.tick()
    card = suggested(world, "Receipts pile up in the drawer")
    world.owner("inbox.reject", id=card["id"])
    build(world, card["id"], program_files("print('filed')"))
    programs._run(world.person, instance_of(world, card["id"]), "http://127.0.0.1")
    world.owner("inbox.approve", id="ranking")
    world.owner("ranking.next")
    for days in (8, 23):
        world.advance(days=days)
        world.sign_in()
        world.tick()
    for item in inbox(world, "dormant") + inbox(world, "unused"):
        world.owner("inbox.approve", id=item["id"])


def graphs_plugin(world):
    nodes = {
        "ok": node("human"),
        "send": node("function", "ok", effect="send"),
        "b": node("command", "send", run=["false"], effect="none"),
    }
    for item in inbox(world, "question"):
        world.owner("inbox.reject", id=item["id"])
    run = Running(world, Path("/"), nodes)
    world.owner("graph.modify", id=run.id, **run.version(nodes))
    world.owner("inbox.reject", id=world.terminal("graph.modify", id=run.id, **run.version(nodes))["question"])
    run.answer()
    run.answer()
    run.show()
    world.owner("graph.end", id=run.id)
    world.owner("card.remove", id="graph")


def make(target, scratch):
    with World(scratch / "first") as first:
        Story(first).play_many(150, seed=1)
        first.owner("system.resume")
        first.owner("grant.issue", principal=first.assistant("payer").id, actions=["spend"], max_amount=500)
        moving = first.export(scratch / "moving.zip")
    with World(scratch / "home", bundle=moving, later={"hours": 2}) as world:
        world.owner("system.resume")
        world.owner("inbox.approve", id=inbox(world, "held")[0]["id"])
        identity(world)
        memory_and_work(world)
        channels_and_backups(world, scratch)
        assistants(world)
        household(world)
        growth(world)
        calendar_plugin(world)
        ranking_plugin(world, scratch)
        notify_plugin(world)
        graphs_plugin(world)
        # With nothing left to lapse, the state stays the same whenever it is opened.
        for item in inbox(world, "question"):
            world.owner("inbox.reject", id=item["id"])
        world.advance(days=20)
        world.owner("system.stop")
        world.export(target / "bundle.zip")
        (target / "state.json").write_text(json.dumps(world.terminal("ledger.state"), separators=(",", ":")) + "\n")
    for cache in world.home.people.glob("*/cache"):
        shutil.rmtree(cache)
    shutil.make_archive(target / "home", "zip", world.home.path)


if __name__ == "__main__":
    os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"
    folder = Path(__file__).with_name(str(FORMAT))
    folder.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as temporary:
        make(folder, Path(temporary))
