import base64

import pytest

from tests.support.ics import calendar, event


@pytest.mark.parametrize(
    ("gets", "expected"),
    [
        ("calendar.shared_busy", [(None, True), (None, True)]),
        ("calendar.shared_titles", [("Birthday", False), (None, True), ("Conference", True), ("Home office", False)]),
    ],
)
def test_the_family_sees_an_all_day_event_that_is_marked_busy(world, ann, gets, expected):
    day = calendar(
        event("Birthday", ":20260610"),
        event("Clinic", ":20260610", None, "X-MICROSOFT-CDO-BUSYSTATUS:OOF", "CLASS:PRIVATE"),
        event("Conference", ":20260610", None, "TRANSP:OPAQUE"),
        event("Home office", ":20260610", None, "TRANSP:OPAQUE", "X-MICROSOFT-CDO-BUSYSTATUS:WORKINGELSEWHERE"),
    )
    ann("calendar.upload", file=base64.b64encode(day).decode())
    world.owner("inbox.approve", id="calendar")
    ann("share.set", person="admin", among="calendar.shared_*", gets=gets)
    slots = world.owner("calendar.family")["columns"][1]["day"]["slots"]
    assert [(slot["title"], slot["busy_all_day"]) for slot in slots] == expected
