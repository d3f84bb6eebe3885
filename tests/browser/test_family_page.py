from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from tests.support.ics import calendar, event

pytestmark = pytest.mark.long


def test_an_all_day_event_that_is_marked_busy_reads_busy_all_day(signed_in, machine, tmp_path):
    day = datetime.now(ZoneInfo("Europe/Berlin")) + timedelta(days=1)
    away = event("Clinic", f":{day:%Y%m%d}", None, "TRANSP:OPAQUE", "CLASS:PRIVATE")
    (file := tmp_path / "mine.ics").write_bytes(calendar(away))
    machine.json("calendar", "add", file, owner=True)
    signed_in.goto(f"{machine.url}/calendar/family")
    expect(signed_in.locator(".lines li")).to_have_text(["busy all day"])
