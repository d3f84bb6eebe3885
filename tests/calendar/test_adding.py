"""Adding a feed from Microsoft 365, and what the forms keep when adding fails."""

import html
import re

import httpx

from nervous.plugins.calendar import feed as feeds
from nervous.plugins.calendar.cache import CopyState
from tests.support.feeds import SECRET
from tests.support.google import FakeGoogle
from tests.support.household import THEIR_PASSPHRASE, member
from tests.support.pages import form_token, signed_in_browser
from tests.support.world import files_holding


def submit(browser, operation, back="/", **fields):
    fields["_token"] = form_token(browser.get(back))
    return browser.post(f"/do/{operation}", params={"back": back}, data=fields)


def value_of(page, id):
    field = re.search(rf'<input id="{id}"[^>]*>', page.text)[0]
    return html.unescape("".join(re.findall(r'value="([^"]*)"', field)))


def test_microsoft_365_takes_our_user_agent(feed):
    feed.refuse_like_microsoft()
    assert httpx.get(feed.url, follow_redirects=True, trust_env=False).status_code == 500
    assert feeds.fetch(feed.url, CopyState()).body == feed.body


def test_a_refused_feed_is_shown_again_once_and_reaches_no_address_log_or_file(world, feed, caplog):
    feed.misbehave = lambda request: request.answer(404)
    browser, typed = signed_in_browser(world), f'{feed.url}?a="><b>&amp;'

    page = submit(browser, "calendar.add", source=typed, me="ada@example.com")

    assert "There is no calendar at this address" in page.text
    assert (value_of(page, "source"), value_of(page, "me")) == (typed, "ada@example.com")
    assert page.headers["cache-control"] == "no-store"
    assert SECRET not in f"{page.url} {page.headers} {page.history[0].headers} {caplog.text}"
    assert files_holding(world.home.path, SECRET) == []
    assert SECRET not in browser.get("/").text


def test_a_refused_rename_keeps_the_name_that_was_typed(world, feed):
    _, school = (world.owner("calendar.add", source=f"{feed.url}?{name}", name=name) for name in ("Work", "School"))
    page = submit(signed_in_browser(world), "calendar.rename", id=school["id"], name="WORK", back="/calendar/sources")
    assert page.text.count('value="WORK"') == 1


def test_a_member_is_not_offered_files_on_the_server(world):
    member(world, "Ann")
    mine, hers = signed_in_browser(world, person="admin"), signed_in_browser(world, THEIR_PASSPHRASE, person="Ann")
    assert ["full path of an .ics file" in browser.get("/").text for browser in (mine, hers)] == [True, False]


def test_what_was_typed_is_shown_to_nobody_else(world):
    member(world, "Ann")
    mine, hers = signed_in_browser(world, person="admin"), signed_in_browser(world, THEIR_PASSPHRASE, person="Ann")
    mine.post("/do/calendar.add", data={"_token": form_token(mine.get("/")), "source": SECRET}, follow_redirects=False)
    assert SECRET not in hers.get("/").text
    assert value_of(mine.get("/"), "source") == SECRET


def test_a_refused_account_keeps_its_form_open_and_filled_but_for_passwords(world):
    browser = signed_in_browser(world)
    fields = {"server": "https://ada:hunter1@dav.invalid/ada@home", "user": "ada", "password": "hunter2"}
    browser.post("/do/calendar.caldav", data=fields | {"_token": form_token(browser.get("/"))}, follow_redirects=False)

    page = browser.get("/")

    assert (value_of(page, "dav-server"), value_of(page, "dav-user")) == ("https://ada@dav.invalid/ada@home", "ada")
    assert re.findall(r"<details open>\s*<summary>(.{17})", page.text) == ["Sign in to iCloud"]
    assert "hunter" not in page.text


def test_a_wrong_address_pasted_back_from_google_is_kept(world):
    with FakeGoogle() as google:
        world.configure(google.config)
        world.owner("calendar.google")
        page = submit(signed_in_browser(world), "calendar.google_finish", "/calendar/google", address="127.0.0.1/?cod")
    assert value_of(page, "address") == "127.0.0.1/?cod"
