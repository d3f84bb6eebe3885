"""Naming calendars, and replacing one only when the person says so."""

import base64

import pytest

from nervous.plugins.calendar import limits
from tests.support.ics import calendar, event, titles
from tests.support.pages import form_token, signed_in_browser
from tests.support.world import World, files_holding, refused

SHARED = event("Holiday", "0800", "0900", "DESCRIPTION:Please bring a hat.")
MINE = calendar("X-WR-CALNAME:Calendar", SHARED, event("Piano", "1600", "1700"))
THEIRS = calendar("X-WR-CALNAME:Calendar", SHARED, event("Judo", "1800", "1900"))


def upload(world, data, **options):
    return world.owner("calendar.upload", file=base64.b64encode(data).decode(), **options)


def names(world):
    return [each["name"] for each in world.terminal("calendar.list")["calendars"]]


def test_a_similar_upload_erases_nothing_and_can_be_told_apart(world):
    first, second = upload(world, MINE, file_name="me.ics")["id"], upload(world, THEIRS, file_name="sam.ics")["id"]

    day, listed = world.owner("calendar.brief"), world.owner("calendar.list")
    assert (names(world), titles(day["brief"])) == (["Calendar", "Calendar (2)"], ["Holiday", "Piano", "Judo"])
    assert day["replacements"] == [{"new": second, "old": first}]
    assert listed["file_names"] == {first: "me.ics", second: "sam.ics"}
    assert (listed["examples"][first][-1], listed["examples"][second][-1]) == ("Piano", "Judo")

    world.owner("calendar.replace", id=second, keep_both=True)
    assert world.owner("calendar.brief")["replacements"] == []
    with refused("not_found"):
        world.owner("calendar.replace", id=second)
    assert len(names(world)) == 2


@pytest.mark.parametrize("when", ["with the upload", "when asked"])
def test_a_replacement_takes_the_name_and_the_dismissed_lines(world, when):
    world.owner("calendar.rename", id=upload(world, MINE)["id"], name="Home")
    world.owner("calendar.dismiss", line="a hat")

    if when == "with the upload":
        upload(world, THEIRS, replaces="Home")
    else:
        world.owner("calendar.replace", id=upload(world, THEIRS)["id"])

    day = world.owner("calendar.brief")
    assert (names(world), len(day["dismissed"]), day["replacements"]) == (["Home"], 1, [])
    assert files_holding(world.home.path, "Piano") == []


def test_a_calendar_can_be_replaced_at_the_limit_and_a_bad_file_replaces_nothing(world, monkeypatch):
    monkeypatch.setattr(limits, "SOURCES", 1)
    upload(world, MINE)
    with refused("not_a_calendar"):
        upload(world, b"hello", replaces="Calendar")
    assert "Piano" in titles(world.owner("calendar.brief")["brief"])
    upload(world, THEIRS, replaces="Calendar")
    assert "Judo" in titles(world.owner("calendar.brief")["brief"])


def test_a_new_name_lasts_and_reaches_the_warnings(world):
    upload(world, calendar(event("Odd", ":nonsense")), name="Old")
    upload(world, MINE)
    assert "in Old" in world.owner("calendar.brief")["brief"]["warnings"][0]["message"]

    world.owner("calendar.rename", id="old", name=" School ")
    world.restart()

    assert names(world) == ["School", "Calendar"]
    assert {each["name"] for each in world.owner("channel.list")} == {"School", "Calendar"}
    assert "in School" in world.owner("calendar.brief")["brief"]["warnings"][0]["message"]
    with refused("name_taken"):
        world.owner("calendar.rename", id="School", name="calendar")
    with refused("owner_only"):
        world.terminal("calendar.rename", id="School", name="Mine")
    world.terminal("system.stop")
    with refused("stopped"):
        world.owner("calendar.rename", id="School", name="Mine")


@pytest.mark.long
def test_after_a_move_each_feed_gets_its_address_back_and_none_is_replaced_by_name(world, feed, tmp_path):
    feed.body = MINE
    first, second = (world.owner("calendar.add", source=f"{feed.url}?{who}")["id"] for who in ("me", "sam"))
    with World(tmp_path / "moved", bundle=world.export(tmp_path / "all.zip")) as moved:
        moved.owner("system.resume")
        assert moved.owner("calendar.list")["lost"] == [first, second]

        browser = signed_in_browser(moved)
        page = browser.get("/calendar/sources")
        assert page.text.count("Paste its address again") == 2
        browser.post(
            "/do/calendar.add", data={"_token": form_token(page), "source": f"{feed.url}?sam", "replaces": second}
        )
        with refused("bad_request"):
            moved.owner("calendar.add", source=f"{feed.url}?sam", replaces=first)
        again = moved.owner("calendar.add", source=f"{feed.url}?me")["id"]
        assert names(moved) == ["Calendar", "Calendar (2)", "Calendar (3)"]

        moved.owner("calendar.replace", id=again)
        assert (names(moved), moved.owner("calendar.list")["lost"]) == (["Calendar (2)", "Calendar"], [])
