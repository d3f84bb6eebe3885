"""One entry in the table of kinds is enough for every way into the inbox."""

import shlex
import sqlite3
from functools import partial

import click
import pytest
from click.testing import CliRunner

from nervous.app.features.inbox.kinds import KINDS, records, yes_or_no
from nervous.app.features.inbox.model import Details, Inbox, Kind, NoticeText
from nervous.cli.main import nervous
from nervous.kernel.actions import Action
from nervous.kernel.events import Draft
from nervous.kernel.messages import msg
from nervous.store.snapshot import Filter
from tests.support.messengers import Phone, ntfy_server
from tests.support.pages import form_token, signed_in_browser
from tests.support.world import PASSPHRASE, refused


def unanswered_notes(inbox):
    noted = [each.subject for each in inbox.snapshot.events(Filter(stream="app.friction"))]
    return [id for id in noted if not inbox.snapshot.latest(id, "app.triage")]


def record(answer):
    def handle(change, request):
        change.store.append([Draft(f"app.triage.{answer}", request.id, {})])

    return handle


TRIAGE = Kind(
    id_prefix="frc_",
    find=unanswered_notes,
    describe=lambda view, inbox, id: Details(id, msg("Look into “{text}”?", text=view.store.name_of(id))),
    approve=record("accepted"),
    reject=record("dropped"),
    heading=msg("Something got in the way"),
    buttons=yes_or_no(msg("Look into it"), msg("Let it go")),
    advice=("To look into it: nervous approve {id}",),
    notice=NoticeText("question", msg("A note is waiting.")),
)


@pytest.fixture
def note(world, monkeypatch):
    monkeypatch.setitem(KINDS, "triage", TRIAGE)
    return world.terminal("friction.add", text="The printer jams")["id"]


def answers(world):
    with world.person.ledger.snapshot() as snapshot:
        return [(each.type, each.subject) for each in snapshot.events(Filter(stream="app.triage"))]


@pytest.mark.parametrize(("operation", "answer"), [("inbox.approve", "accepted"), ("inbox.reject", "dropped")])
def test_a_new_kind_is_listed_counted_and_answered_through_the_api(world, note, operation, answer):
    [item] = world.owner("inbox.list")
    assert (item["id"], item["kind"], item["title"]) == (note, "triage", "Look into “The printer jams”?")
    assert world.terminal("system.status")["waiting"] == 1

    assert world.owner(operation, id=note) == {"id": note}
    assert answers(world) == [(f"app.triage.{answer}", note)]
    assert (world.owner("inbox.list"), world.terminal("system.status")["waiting"]) == ([], 0)


def test_a_new_kind_is_shown_and_answered_on_the_page(world, note):
    browser = signed_in_browser(world)
    page = browser.get("inbox")
    for text in ("Something got in the way", "Look into “The printer jams”?", "Look into it", "Let it go"):
        assert f">{text}<" in page.text
    assert "/do/inbox.reject" in page.text and f'name="id" value="{note}"' in page.text

    after = browser.post("do/inbox.reject?back=/inbox", data={"_token": form_token(page), "id": note})
    assert "Nothing is waiting for you." in after.text
    assert answers(world) == [("app.triage.dropped", note)]


def test_a_new_kind_is_shown_and_answered_on_the_command_line(world, note):
    world.close()
    runner = CliRunner(env={"NERVOUS_HOME": str(world.home.path), "NERVOUS_PASSPHRASE": PASSPHRASE})
    # Click keeps the first help option that it builds, and `-h` would then reach this process's command reference.
    invoke = partial(runner.invoke, nervous, help_option_names=["--help"])
    listed = invoke(["inbox"]).output.splitlines()
    assert listed[:2] == ["Triage: Look into “The printer jams”?", f"  → To look into it: nervous approve {note}"]

    assert "Approved." in invoke(["approve", note]).output
    world.restart()
    assert answers(world) == [("app.triage.accepted", note)]


def test_a_new_kind_is_sent_to_the_phone(world, note, program, tmp_path_factory):
    with ntfy_server(program("ntfy"), tmp_path_factory.mktemp("ntfy")) as port, Phone(port) as phone:
        world.owner("notify.add", address=phone.address)
        world.owner("notify.content", show=True)
        world.tick()
        assert phone.news() == ["A note is waiting.\nLook into “The printer jams”?"]


def test_a_new_kind_can_share_its_id_prefix_with_another(world, monkeypatch):
    stale, other = (world.owner("task.add", title=title)["id"] for title in ("Stale", "Other"))
    kind = Kind(**vars(TRIAGE) | {"id_prefix": "tsk_", "find": lambda inbox: [stale]})
    monkeypatch.setitem(KINDS, "stale", kind)

    world.owner("inbox.reject", id=stale)
    world.owner("inbox.reject", id=other)
    assert answers(world) == [("app.triage.dropped", stale)]
    assert [world.owner("task.show", id=id)["state"] for id in (stale, other)] == ["open", "cancelled"]


def test_a_title_that_a_person_wrote_is_not_translated(world):
    world.assistant()("gate.request", summary="Inbox", action="send.mail", resource="x")
    page = signed_in_browser(world).get("inbox", headers={"accept-language": "zh-CN"})
    assert 'lang="zh-CN"' in page.text and "<bdi>Inbox</bdi>" in page.text


@pytest.mark.parametrize("line", sorted({line for kind in KINDS.values() for line in kind.advice}))
def test_each_line_of_advice_ends_in_a_command_that_can_be_pasted(line):
    words = shlex.split(line.format(id="tsk_" + "0" * 20).partition("nervous ")[2])
    command = nervous
    while isinstance(command, click.Group):
        command = command.get_command(click.Context(command), words.pop(0))

    assert command is not None
    if words != ["--help"]:
        command.make_context("nervous", words)  # raises if the arguments don't fit


@pytest.mark.parametrize("operation", ["inbox.approve", "inbox.reject"])
@pytest.mark.parametrize("id", ["xyz_" + "0" * 20, "calender"])
def test_an_id_of_no_kind_is_refused_as_not_in_the_inbox(world, operation, id):
    with refused("not_found") as caught:
        world.owner(operation, id=id)

    assert caught.value.cause.startswith("Nothing in the inbox has that id")


def test_every_finder_runs_and_a_misspelt_field_is_an_error(world):
    with world.person.ledger.snapshot() as snapshot:
        inbox = Inbox(snapshot, world.household.plugins)
        assert [id for kind in KINDS.values() for id in kind.find(inbox)] == []
        with pytest.raises(sqlite3.OperationalError, match="no such column: stat"):
            list(records(Action, stat="asked")(inbox))
