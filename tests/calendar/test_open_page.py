"""What the daemon answers to a page that keeps itself current."""

import base64

from tests.support.ics import calendar, event
from tests.support.pages import signed_in_browser


def test_an_open_page_is_sent_again_only_after_a_change_or_midnight_and_does_not_count_as_use(world):
    world.owner("calendar.upload", file=base64.b64encode(calendar(event("Piano", "1600", "1700"))).decode())
    world.set_clock("2026-06-09T23:58+02:00")
    browser, revision = signed_in_browser(world), "unknown"

    def refreshed():
        nonlocal revision
        answer = browser.get("/", headers={"nervous-revision": revision})
        revision = answer.headers["nervous-revision"]
        return answer.text

    assert "Piano" in refreshed()
    world.advance(minutes=1)
    assert refreshed() == ""
    world.owner("calendar.rename", id="upload.ics", name="Lessons")
    assert "Lessons" in refreshed()
    world.advance(minutes=1)
    assert "No events" in refreshed()

    assert world.events("app.use.noted") == []
    browser.get("/")
    assert len(world.events("app.use.noted")) == 1
