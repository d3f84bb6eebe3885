"""Added calendars: the card, the gate, health and the last good copy."""

import base64
import shutil
from urllib.parse import quote

import pytest

from nervous.plugins.calendar import feed as feed_module
from nervous.plugins.calendar import limits
from nervous.plugins.calendar.cache import CopyState
from tests.support.daemon import eventually
from tests.support.feeds import SECRET, FeedServer
from tests.support.ics import calendar, event, titles
from tests.support.world import files_holding, refused

WEEK = calendar(event("Piano", "1600", "1700"), *(event(f"Later {n}", f":2026061{n}T090000") for n in range(1, 6)))


CROWDED = calendar(*(event(f"Crowd {n}", "0900", "1700") for n in range(400)))


def tomorrow(world, **options):
    return world.terminal("calendar.brief", **options)["brief"]


def upload(world, data, **options):
    return world.owner("calendar.upload", file=base64.b64encode(data).decode(), **options)


@pytest.fixture
def added(world, feed):
    feed.body = WEEK
    return world.owner("calendar.add", source=feed.url)


def test_nothing_is_read_until_the_owner_adds_a_calendar_which_approves_the_card(world, feed):
    with refused("card_not_approved"):
        tomorrow(world)
    with refused("owner_only"):
        world.terminal("calendar.add", source=feed.url)
    assert feed.requests == []

    world.owner("calendar.add", source=feed.url)

    assert world.terminal("card.show", id="calendar")["state"] == "on_trial"
    with refused("owner_only"):
        world.terminal("calendar.add", source=feed.url)
    with refused("no_grant"):
        world.assistant()("calendar.brief")


def test_each_read_is_one_conditional_get_and_one_small_event(world, feed, added):
    before = len(world.events())
    world.advance(minutes=29)
    world.tick()
    assert len(feed.requests) == 1

    world.advance(minutes=1)
    world.tick()

    assert [(method, "If-None-Match" in headers) for method, headers in feed.requests] == [
        ("GET", False),
        ("GET", True),
    ]
    (read,) = world.events()[before:]
    assert (read["type"], read["data"]["outcome"], read["content"]) == ("gate.read", "unchanged", None)
    assert read["data"]["grant"] is not None
    assert tomorrow(world)["headline"] == "No conflicts"


def test_the_address_is_in_no_file_answer_or_error(world, feed, caplog):
    feed.body = calendar(
        f"X-WR-CALNAME:{feed.url}", event("A", "0900", None, f"DESCRIPTION:From {quote(feed.url, safe='')} /{SECRET}")
    )
    first = world.owner("calendar.add", source=feed.url)
    assert world.owner("calendar.add", source=f" <{feed.url}> ")["id"] == first["id"]
    feed.close()
    world.terminal("calendar.refresh")
    with refused("offline") as refusal:
        world.owner("calendar.add", source=feed.url + "?other")
    assert SECRET not in repr([tomorrow(world), world.owner("calendar.list"), world.events(), refusal, caplog.text])
    assert files_holding(world.home.path, SECRET) == []


FAILURES = {
    "server_error": lambda request: request.answer(503),
    "access_denied": lambda request: request.answer(401),
    "web_page": lambda request: request.answer(200, b"<html><form>Sign in</form></html>"),
    "cut_off": lambda request: request.answer(200, WEEK[:200], **{"Content-Length": len(WEEK)}),
    "calendar_too_large": lambda request: request.answer(200, **{"Content-Length": limits.CALENDAR_BYTES + 1}),
    "bad_redirect": lambda request: request.answer(302, Location=request.path),
    "too_many_overlaps": lambda request: request.answer(200, CROWDED),
    "events_vanished": lambda request: request.answer(200, calendar(event("Later 1", ":20260611T090000"))),
}


def test_a_failing_feed_gives_its_last_good_copy_with_age_and_cause(world, feed, added):
    world.advance(hours=2)
    for code, feed.misbehave in FAILURES.items():
        (source,) = world.terminal("calendar.refresh")
        made = tomorrow(world)
        assert (source["state"], source["code"], titles(made)) == ("failing", code, ["Piano"])
        assert made["headline"] == "No conflicts in the last good copy, which may be out of date"
        assert source["cause"] in made["warnings"][0]["message"]
        assert "2 hours ago" in made["warnings"][0]["message"]
    feed.misbehave = None
    world.terminal("calendar.refresh")
    assert tomorrow(world)["headline"] == "No conflicts"


def test_only_the_owner_accepts_that_events_are_really_gone(world, feed, added):
    feed.body = calendar()
    assert world.terminal("calendar.refresh")[0]["code"] == "events_vanished"
    with refused("owner_only"):
        world.terminal("calendar.accept", id=added["id"])
    world.owner("calendar.accept", id=added["id"])
    assert tomorrow(world)["headline"] == "No events"


def test_events_that_pass_into_the_past_do_not_count_as_vanished(world, feed, added):
    world.advance(days=10)
    feed.body = calendar(event("New", ":20260701T090000"))
    assert world.terminal("calendar.refresh")[0]["state"] == "fresh"


def test_retries_back_off(world, feed, added):
    feed.misbehave = FAILURES["server_error"]
    world.terminal("calendar.refresh")
    tried = []
    for minute in range(1, 9):
        before = len(feed.requests)
        world.advance(minutes=1)
        world.tick()
        tried += [minute] * (len(feed.requests) - before)
    assert tried == [1, 3, 7]


def test_a_calendar_that_nobody_has_read_lately_is_stale(world, added):
    world.advance(hours=4)
    assert tomorrow(world)["warnings"][0]["code"] == "source_stale"
    assert tomorrow(world, read_first=True)["warnings"] == []


def test_after_a_stop_the_brief_names_the_stop_and_not_sleep(world, added):
    def cause():
        return tomorrow(world)["sources"][0]["cause"]

    world.terminal("system.stop")
    world.advance(hours=4)
    assert cause() == "Everything is stopped."
    world.owner("system.resume")
    assert cause() == "It was not read while everything was stopped."
    world.tick()
    assert cause() is None
    world.advance(hours=4)
    assert "asleep" in cause()


def test_a_silent_server_times_out(feed, monkeypatch):
    monkeypatch.setattr(limits, "FEED_SILENCE_SECONDS", 0.2)
    feed.hang()
    with refused("timed_out"):
        feed_module.fetch(feed.url, CopyState())


def test_webcal_is_https_with_a_checked_certificate_and_no_downgrade(world, feed, tmp_path, monkeypatch):
    with FeedServer(tmp_path / "authority.pem") as secure:
        webcal = secure.url.replace("https://", "webcal://")
        with refused("bad_certificate"):
            world.owner("calendar.add", source=webcal)
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
        assert world.owner("calendar.add", source=webcal)["state"] == "fresh"
        secure.misbehave = lambda request: request.answer(302, Location=feed.url)
        assert world.terminal("calendar.refresh")[0]["code"] == "bad_redirect"
    assert feed.requests == []


@pytest.mark.parametrize("address", ["http://example.com/a.ics", "file:///etc/passwd", "https://", "https://a:b/"])
def test_other_addresses_are_refused_before_any_request(address):
    with refused("bad_address"):
        feed_module.checked_address(address)


def test_a_watched_file_is_followed_through_saves_by_renaming(world, tmp_path):
    path, draft = tmp_path / "own.ics", tmp_path / "own.tmp"
    path.write_bytes(WEEK)
    world.owner("calendar.add", source=str(path))
    world.tick()
    for title in ("Violin", "Cello"):
        draft.write_bytes(WEEK.replace(b"Piano", title.encode()))
        draft.replace(path)
        eventually(lambda title=title: titles(tomorrow(world)) == [title])
    eventually(lambda: len(world.events("plugin.calendar.brief_made")) == 3)
    path.unlink()
    eventually(lambda: tomorrow(world)["sources"][0]["code"] == "file_missing")
    assert titles(tomorrow(world)) == ["Cello"]


def test_a_folder_names_a_stray_file_and_keeps_one_that_breaks(world, tmp_path):
    folder = tmp_path / "calendars"
    (folder / "work").mkdir(parents=True)
    (folder / "stray.ics").write_text("hello")
    (folder / "a.ics").write_bytes(WEEK)
    world.owner("calendar.add", source=str(folder))
    world.tick()
    (folder / "work" / "b.ICS").write_bytes(calendar(event("Call", "1630", "1730")))
    eventually(lambda: tomorrow(world)["headline"] == "1 conflict in what could be read")
    assert "stray.ics" in tomorrow(world)["warnings"][0]["message"]
    (folder / "a.ics").write_bytes(WEEK[:100])
    eventually(lambda: tomorrow(world)["sources"][0]["code"] == "cut_off")
    assert titles(tomorrow(world)) == ["Piano", "Call"]


def test_one_calendar_of_a_folder_cant_vanish_unnoticed(world, tmp_path):
    (tmp_path / "both").mkdir()
    (tmp_path / "both" / "work.ics").write_bytes(WEEK)
    (tmp_path / "both" / "home.ics").write_bytes(calendar(*(event(f"H{n}", ":20260701T090000") for n in range(9))))
    world.owner("calendar.add", source=str(tmp_path / "both"))
    (tmp_path / "both" / "work.ics").write_bytes(calendar())
    assert "work.ics suddenly has 0" in world.terminal("calendar.refresh")[0]["cause"]


def test_a_calendar_that_is_past_a_days_limit_doesnt_hide_the_others(world):
    world.advance(days=-5)
    upload(world, CROWDED, name="Rooms")
    upload(world, WEEK, name="Mine")
    made = tomorrow(world, day="2026-06-10")
    assert (titles(made), made["headline"]) == (["Piano"], "No conflicts in what could be read")
    assert made["warnings"][0]["message"].startswith("Rooms is left out")


def test_an_upload_shows_its_age_outlives_the_cache_and_can_be_replaced(world):
    world.owner("calendar.sample")
    upload(world, WEEK, file_name="mine.ics")
    world.advance(days=3)
    shutil.rmtree(world.person.ledger.folder / "cache")
    made = tomorrow(world, day="2026-06-10")
    assert (titles(made), made["headline"]) == (["Piano"], "No conflicts, going by the copy uploaded 3 days ago")
    world.advance(days=5)
    assert tomorrow(world)["warnings"][0]["code"] == "source_stale"

    upload(world, WEEK.replace(b"Piano", b"Violin"), file_name="new.ics", replaces="mine.ics")

    assert [source["name"] for source in tomorrow(world)["sources"]] == ["mine.ics"]
    assert files_holding(world.home.path, "Piano") == []


def test_added_calendars_give_the_same_brief_as_their_files(world, machine, tmp_path):
    declined = event("B", "1630", "1730", "ATTENDEE;PARTSTAT=DECLINED:mailto:me@example.com")
    path = tmp_path / "a.ics"
    path.write_bytes(
        calendar(event("A", "1600", "1700", "DESCRIPTION:Bring tea"), declined, event("C", "1645", "1800"))
    )
    source = world.owner("calendar.add", source=str(path), me="me@example.com")
    direct = machine.json("brief", path, "--day", "2026-06-10", "--tz", "Europe/Berlin", "--me", "me@example.com")
    direct["events"] = [each | {"source": source["id"], "sources": [source["id"]]} for each in direct["events"]]
    assert tomorrow(world) | {"sources": None} == direct | {"sources": None}
    assert len(direct["conflicts"]) == 1


@pytest.mark.parametrize("how", ["calendar.remove", "content.forget", "card.remove"])
def test_removing_leaves_no_trace_of_the_calendar_and_ends_its_reads(world, feed, how):
    feed.body = calendar("X-WR-CALNAME:Therapy", event("Therapy", "1600", "1700"))
    source = world.owner("calendar.add", source=feed.url)
    assert files_holding(world.home.path, "Therapy")

    world.owner(how, **({"id": "calendar", "forget": True} if how == "card.remove" else {"id": source["id"]}))

    world.advance(days=1)
    world.tick()
    assert (files_holding(world.home.path, "Therapy"), len(feed.requests)) == ([], 1)
    assert world.terminal("channel.list") == []
    assert world.terminal("ledger.audit")["ok"]


def test_without_its_grant_the_plugin_reads_nothing(world, feed, added):
    (grant,) = (grant for grant in world.owner("grant.list") if grant["actions"] == ["calendar.read"])
    world.owner("grant.revoke", id=grant["id"])
    for _ in range(3):
        world.advance(hours=1)
        world.tick()
        world.tick()
    assert len(feed.requests) == 1
    assert len(world.events("request.refused")) <= 3
    with refused("no_grant"):
        world.terminal("calendar.refresh")


def test_the_brief_is_made_each_evening_and_once_on_waking(world):
    def made():
        world.tick()
        world.tick()
        briefs = world.events("plugin.calendar.brief_made")
        return [(b["data"]["reason"], b["data"]["day"]) for b in briefs if b["data"]["reason"] != "change"]

    upload(world, WEEK)
    world.set_clock("2026-06-09T17:59+02:00")
    assert made() == []
    world.set_clock("2026-06-09T18:00+02:00")
    assert made() == [("evening", 20260610)]
    world.set_clock("2026-06-13T07:00+02:00")
    world.restart()
    assert made()[1:] == [("waking", 20260613)]
    assert [run["data"]["missed"] for run in world.events("app.job.ran")] == [False, True]
    world.set_clock("2026-06-09T18:01+02:00")
    assert len(made()) == 2
