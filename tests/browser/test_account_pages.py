"""Signing in to Google and CalDAV with a browser alone."""

import pytest
from playwright.sync_api import expect

from tests.support.daemon import eventually
from tests.support.dav import PASSWORD, USER, Radicale
from tests.support.google import CLIENT_SECRET, FakeGoogle, client_file, timed
from tests.support.ics import calendar, event
from tests.support.world import PASSPHRASE

pytestmark = pytest.mark.long


@pytest.fixture
def google(machine):
    with FakeGoogle() as server:
        server.put([timed("piano", "Piano", "16:00", "17:00")])
        server.put([], "club@example.com", "<b>Club</b>")
        machine.home.mkdir(0o700, exist_ok=True)
        (machine.home / "config.toml").write_text(server.addresses)
        yield server


def paste_back(page, google, look):
    link = page.get_by_role("link", name="Open Google").get_attribute("href")
    look("google-steps")
    page.get_by_label("paste the address").fill(google.consent(link))
    page.get_by_role("button", name="Finish").click()
    page.get_by_role("heading", name="Choose your calendars").wait_for()


def upload_client(page, content):
    page.locator("#google-client").set_input_files(
        {"name": "c.json", "mimeType": "application/json", "buffer": content}
    )
    page.locator("form:has(#google-client) button").click()


def test_google_from_setting_it_up_to_pasting_the_address_back_and_signing_in_again(google, signed_in, machine, look):
    page = signed_in
    page.get_by_text("Sign in with Google instead").click()
    upload_client(page, client_file("web"))
    expect(page.get_by_role("alert")).to_contain_text("That client is of type Web application")
    look("google-setup")
    upload_client(page, client_file())
    page.get_by_text("Everybody here can now sign in with Google.").wait_for()
    assert CLIENT_SECRET not in page.content()
    look("google-set-up")
    page.get_by_role("button", name="Start the Google sign-in").click()
    paste_back(page, google, look)
    page.get_by_role("button", name="Add Ada").click()
    page.get_by_role("link", name="added").wait_for()
    assert page.get_by_text("<b>Club</b>").is_visible()
    look("google-choice")
    page.goto(f"{machine.url}/?day=2026-06-10")
    assert page.get_by_role("heading", name="Piano").is_visible()

    google.revoke()
    page.goto(f"{machine.url}/calendar/sources")
    page.get_by_role("button", name="Read again now").click()
    page.get_by_role("link", name="Sign in again").wait_for()
    look("google-revoked")
    page.get_by_role("link", name="Sign in again").click()
    page.get_by_role("button", name="Sign in again with Google").click()
    paste_back(page, google, look)

    page.get_by_role("link", name="added").click()
    page.get_by_text("working").wait_for()


def test_caldav_with_a_mistyped_password_and_then_a_changed_one(signed_in, machine, look, tmp_path):
    page = signed_in
    page.set_viewport_size({"width": 360, "height": 640})
    with Radicale(tmp_path / "radicale") as radicale:
        radicale.make("Home", calendar(event("Piano", "1600", "1700")))
        page.get_by_text("Sign in to iCloud").click()
        for label, value in (("CalDAV server", radicale.url), ("User name", USER), ("App password", "mistyped")):
            page.get_by_label(label).fill(value)
        page.get_by_role("button", name="Show my calendars").click()
        expect(page.get_by_text("accept this user name and password")).to_be_in_viewport()
        expect(page.get_by_label("App password")).to_be_in_viewport()
        expect(page.get_by_label("CalDAV server")).to_be_in_viewport()
        look("caldav-form")
        assert page.get_by_label("App password").input_value() == ""
        page.get_by_label("App password").fill(PASSWORD)
        page.get_by_role("button", name="Show my calendars").click()
        page.get_by_role("button", name="Add Home").click()
        page.get_by_role("link", name="added").wait_for()

        radicale.set_password("another-one")
        page.get_by_role("button", name="Look for new calendars").click()
        page.get_by_label("New app password").fill("another-one")
        look("caldav-again")
        page.get_by_role("button", name="Sign in again").click()
        page.get_by_text("You are signed in again.").wait_for()

        page.get_by_text("Sign out…").click()
        page.get_by_role("button", name="Sign out and erase").click()
        eventually(page.get_by_text("You have not signed in to any account.").is_visible)


@pytest.mark.parametrize("locale", ["zh-CN"])
def test_setting_google_up_in_chinese(google, page, machine, look):
    machine.init()
    page.goto(machine.url)
    page.locator("[type=password]").fill(PASSPHRASE)
    page.keyboard.press("Enter")
    page.locator("details:has(#google-client) > summary").click()
    upload_client(page, b'{"type": "service_account"}')
    expect(page.get_by_role("alert")).to_contain_text("这是服务账号的密钥")
    look("google-setup-zh")
    upload_client(page, client_file())
    page.get_by_text("现在全家都可以用 Google 登录了。").wait_for()

    page.goto(f"{machine.url}/calendar/sources")
    page.locator("summary", has_text="Google 登录").click()
    page.get_by_text("重新设置 Google").click()
    look("google-again-zh")
