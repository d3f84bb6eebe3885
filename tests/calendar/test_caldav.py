"""CalDAV against a real Radicale, whose fixture fails any test that sends a request that could write."""

import pytest

from nervous.plugins.calendar.accounts import dav
from nervous.plugins.calendar.accounts.dav_session import may_have_password
from nervous.plugins.calendar.accounts.model import DavLogin, RemoteCalendar
from tests.support.dav import PASSWORD, USER, Radicale
from tests.support.feeds import FeedServer
from tests.support.ics import brief, calendar, event, titles
from tests.support.world import files_holding, refused


@pytest.fixture
def radicale(tmp_path):
    with Radicale(tmp_path / "radicale") as server:
        server.make("Home", calendar(event("Piano", "1600", "1700")))
        yield server


@pytest.fixture
def login(radicale):
    return DavLogin(radicale.url, USER, PASSWORD)


def home(login):
    return f"{login.server}/{USER}/Home/"


def test_calendars_are_found_from_any_address_of_the_server_and_reminders_are_left_out(radicale):
    radicale.make("Reminders", holds="VTODO")
    radicale.make("Empty")
    for path in ("", f"/{USER}/", "/.web/"):
        login = DavLogin(radicale.url + path, USER, PASSWORD)
        empty, found = dav.list_calendars(login).calendars
        assert (empty.name, found.name) == ("Empty", "Home")
    assert titles(brief(dav.fetch(login, empty.address, None).body)) == []


def test_events_are_asked_for_only_when_the_calendar_has_changed(radicale, login):
    version = dav.fetch(login, home(login), None).version
    assert dav.fetch(login, home(login), version).body is None
    assert radicale.methods.count("REPORT") == 1

    radicale.send("PUT", "Home/swim.ics", calendar(event("Swim", "1800", "1900")))
    assert titles(brief(dav.fetch(login, home(login), version).body)) == ["Piano", "Swim"]

    radicale.send("DELETE", "Home/")
    with refused("calendar_gone"):
        dav.fetch(login, home(login), version)


@pytest.mark.parametrize(
    ("rewrite", "code"),
    [
        (lambda body: body[:-30] if b"VEVENT" in body else body, "server_error"),
        (lambda body: body.replace(b"calendar-data", b"other"), "cut_off"),
        (lambda body: b"<html>Sign in</html>", "server_error"),
    ],
)
def test_a_damaged_answer_is_never_taken_for_an_empty_calendar(radicale, login, rewrite, code):
    radicale.rewrite = rewrite
    with refused(code):
        dav.fetch(login, home(login), None)


@pytest.mark.parametrize("name", ["%23swim.ics", "%3Fswim.ics"])
def test_an_event_is_not_taken_for_its_calendar_because_of_its_name(radicale, login, name):
    radicale.send("PUT", "Home/swim.ics", calendar(event("Swim", "1800", "1900")))
    radicale.rewrite = lambda body: body.replace(b"swim.ics", name.encode())
    assert titles(brief(dav.fetch(login, home(login), None).body)) == ["Piano", "Swim"]


def test_a_server_may_ask_for_digest_authentication(radicale, login):
    radicale.wants_digest = True
    assert titles(brief(dav.fetch(login, home(login), None).body)) == ["Piano"]
    with refused("sign_in_again"):
        dav.fetch(DavLogin(radicale.url, USER, "mistyped"), home(login), None)


def test_the_password_goes_to_no_other_server(radicale, login, feed):
    elsewhere = feed.url.replace("127.0.0.1", "localhost").encode()
    radicale.rewrite = lambda body: body.replace(f">/{USER}/<".encode(), b">" + elsewhere + b"<")
    with refused("access_denied"):  # Radicale was asked for that path instead
        dav.list_calendars(login)
    with refused("bad_redirect"):
        dav.fetch(login, feed.url, None)
    assert feed.requests == []


@pytest.mark.parametrize(
    ("server", "url", "is_allowed"),
    [
        ("https://caldav.icloud.com", "https://p42-caldav.icloud.com:443/1/calendars/", True),
        ("https://caldav.icloud.com", "http://p42-caldav.icloud.com/", False),
        ("https://caldav.icloud.com", "https://noticloud.com/", False),
        ("https://caldav.icloud.com.cn", "https://p203-caldav.icloud.com.cn:443/1/calendars/", True),
        ("https://caldav.icloud.com.cn", "https://caldav.icloud.com.cn.example.com/", False),
        ("https://dav.example.com", "https://caldav.icloud.com/", False),
        ("https://dav.example.com/a", "https://dav.example.com:443/b", True),
        ("https://dav.example.com", "http://dav.example.com/", False),
        ("https://dav.example.com", "https://other.example.com/", False),
    ],
)
def test_which_addresses_count_as_the_same_server(server, url, is_allowed):
    assert may_have_password(server, url) == is_allowed


def test_an_untrusted_certificate_gets_no_password(tmp_path):
    with FeedServer(tmp_path / "authority.pem") as server, refused("bad_certificate"):
        dav.list_calendars(DavLogin(server.url, USER, PASSWORD))
    assert server.requests == []


def test_a_server_that_is_not_caldav_says_so(radicale, login):
    radicale.rewrite = lambda body: b"<html>Welcome</html>"
    with refused("no_calendars"):
        dav.list_calendars(login)


@pytest.mark.parametrize("server", ["http://dav.invalid", "dav.invalid", f"https://ada:{PASSWORD}@dav.invalid"])
def test_an_address_that_would_expose_the_password_is_refused(world, server):
    with refused("bad_address") as caught:
        world.owner("calendar.caldav", server=server, user=USER, password=PASSWORD)
    assert PASSWORD not in str(caught.value)


def test_a_control_character_in_one_event_does_not_fail_the_calendar(radicale, login):
    radicale.rewrite = lambda body: body.replace(b"SUMMARY:Piano", b"SUMMARY:Pia\x0bno")
    assert titles(brief(dav.fetch(login, home(login), None).body)) == ["Piano"]


def test_a_calendar_that_was_stored_under_another_spelling_is_still_recognised():
    listed = RemoteCalendar("https://p42-caldav.icloud.com:443/ada@example.com/home/", "Home")
    assert listed.is_at("https://p42-caldav.icloud.com/ada%40example.com/home/")
    assert not listed.is_at("https://p42-caldav.icloud.com/ada%40example.com/work/")


@pytest.mark.long
def test_signing_in_again_fixes_a_changed_password_and_removal_erases_it(world, radicale):
    def sign_in(password):
        return world.owner("calendar.caldav", server=radicale.url, user=USER, password=password)

    with refused("sign_in_again"):
        sign_in("mistyped")
    assert world.terminal("card.show", id="calendar")["state"] == "built"
    sign_in(PASSWORD)
    assert "REPORT" not in radicale.methods
    added = world.owner("calendar.choose", account=USER, calendar="home")
    assert world.owner("calendar.choose", account=USER, calendar="Home")["id"] == added["id"]

    radicale.set_password("another-one")
    assert world.terminal("calendar.refresh")[0]["code"] == "sign_in_again"
    sign_in("another-one")
    (source,) = world.terminal("calendar.list")["calendars"]
    assert (source["id"], source["state"]) == (added["id"], "fresh")
    assert files_holding(world.home.path, "another-one") == []

    radicale.make("Choir")
    world.advance(days=1)
    world.tick()
    assert [each["name"] for each in world.terminal("calendar.accounts")[0]["calendars"]] == ["Choir", "Home"]

    world.owner("calendar.remove", id="Home")
    assert world.terminal("calendar.accounts") == []
    assert files_holding(world.home.path, radicale.url) == []


@pytest.mark.long
def test_without_its_grant_an_account_is_not_tried_at_every_tick(world, radicale):
    world.owner("calendar.caldav", server=radicale.url, user=USER, password=PASSWORD)
    (grant,) = (grant for grant in world.owner("grant.list") if grant["actions"] == ["calendar.read"])
    world.owner("grant.revoke", id=grant["id"])
    asked = len(radicale.methods)
    world.advance(days=1)
    for _ in range(3):
        world.advance(minutes=2)
        world.tick()
    assert (len(radicale.methods), world.events("request.refused")) == (asked, [])


@pytest.mark.long
def test_a_feed_of_the_same_name_does_not_take_the_place_of_an_accounts_calendar(world, radicale, feed):
    world.owner("calendar.caldav", server=radicale.url, user=USER, password=PASSWORD)
    world.owner("calendar.choose", account=USER, calendar="Home")
    feed.body = calendar("X-WR-CALNAME:Home", event("Swim", "1800", "1900"))
    world.owner("calendar.add", source=feed.url)
    assert [each["name"] for each in world.terminal("calendar.list")["calendars"]] == ["Home", "Home (2)"]
