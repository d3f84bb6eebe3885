import shutil

import pytest

from nervous.sdk.refusal import Refusal
from tests.support.ics import calendar, event, tomorrow
from tests.support.world import refused

NOTES = "DESCRIPTION:Please bring a towel.\\nPlease bring your goggles."


def swimming(uid="swimming-lessons", title="Swimming"):
    return calendar(
        event(title, "1600", "1700", NOTES, "RRULE:FREQ=WEEKLY", uid=uid),
        event("Beach", ":20260611T100000", None, NOTES),
    )


def lines(world, day="2026-06-10"):
    return [each["text"] for each in world.terminal("calendar.brief", day=day)["brief"]["prepare"]]


@pytest.fixture
def dismissed(world, feed):
    feed.body = swimming()
    world.owner("calendar.add", source=feed.url, name="Club")
    world.owner("calendar.dismiss", line="towel")


def test_a_line_stays_dismissed_for_its_series_until_it_is_put_back(world, dismissed):
    world.restart()
    shutil.rmtree(world.person.ledger.folder / "cache")
    world.terminal("calendar.refresh")
    assert lines(world) == lines(world, "2026-06-17") == ["Please bring your goggles."]
    assert len(lines(world, "2026-06-11")) == 2  # the same words, for another event

    world.owner("calendar.dismiss", line="towel", day="2026-06-17", undo=True)
    assert len(lines(world)) == 2
    world.owner("calendar.dismiss", line="Swimming: Please bring a towel.")
    assert len(lines(world)) == 1


@pytest.mark.parametrize("change", [{"uid": "made-up-anew"}, {"title": "Swimming, level 2"}])
def test_a_line_stays_dismissed_when_the_feed_changes_the_uid_or_the_title(world, feed, dismissed, change):
    feed.body = swimming(**change)
    world.terminal("calendar.refresh")
    assert lines(world) == ["Please bring your goggles."]


def test_a_dismissal_is_erased_with_its_calendar(world, feed, dismissed):
    world.owner("calendar.remove", id="Club")
    world.owner("calendar.add", source=feed.url)
    assert len(lines(world)) == 2


def test_only_the_owner_dismisses_and_only_one_line_and_not_after_a_stop(world, dismissed):
    for words in ("bring", "flippers"):
        with refused("not_found"):
            world.owner("calendar.dismiss", line=words)
    with refused("owner_only"):
        world.terminal("calendar.dismiss", line="goggles")
    world.terminal("system.stop")
    with refused("stopped"):
        world.owner("calendar.dismiss", line="goggles")
    assert lines(world) == ["Please bring your goggles."]


def test_ambiguous_words_list_the_matching_lines_with_ids_that_dismiss_them(world, dismissed):
    with pytest.raises(Refusal) as raised:
        world.owner("calendar.dismiss", line="bring")
    matches = dict(row.split(maxsplit=1) for row in raised.value.cause.splitlines()[1:])
    assert list(matches.values()) == ["Swimming: Please bring a towel.", "Swimming: Please bring your goggles."]

    world.owner("calendar.dismiss", line=list(matches)[1])
    assert lines(world) == []


@pytest.mark.long
def test_the_commands_dismiss_list_and_put_back(machine, tmp_path):
    (tmp_path / "a.ics").write_bytes(calendar(tomorrow("Swimming", "1600", "1700", NOTES)))
    machine.init()
    machine.json("calendar", "add", tmp_path / "a.ics", owner=True)
    machine.json("calendar", "dismiss", "a", "towel", owner=True)
    said = machine.run("brief").stdout
    assert ("towel" in said, "goggles" in said, "1 dismissed line" in said) == (False, True, True)
    assert machine.run("calendar", "dismiss").stdout == "Swimming: Please bring a towel.\n"
    machine.json("calendar", "dismiss", "towel", "--undo", owner=True)
    assert "towel" in machine.run("brief").stdout
