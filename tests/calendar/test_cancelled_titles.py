import pytest

from tests.support.ics import brief, calendar, event

FREE, GUEST = "X-MICROSOFT-CDO-BUSYSTATUS:FREE", "ATTENDEE:mailto:me@example.com"


@pytest.mark.parametrize(
    ("title", "start", "line", "is_listed"),
    [
        ("Canceled: Review", "0900", FREE, False),
        ("Cancelled: Review", "0900", GUEST, False),
        ("Canceled: Away day", ":20260610", GUEST, False),
        ("Abgesagt: Planung", "0900", "TRANSP:TRANSPARENT", False),
        ("Annulé\u00a0: Réunion", "0900", FREE, False),
        ("已取消：周会", "0900", FREE, False),
        ("Отменено: Планёрка", "0900", FREE, False),
        ("[EXT] FW: Canceled: Review", "0900", GUEST, False),
        ("Canceled event: Review", "0900", GUEST, False),
        ("CANCELLED - Review", "0900", GUEST, False),
        ("Cancelled \u2013 Review", "0900", FREE, False),
        ("已取消-周会", "0900", FREE, False),
        ("Cancelled-flight refund", "0900", GUEST, True),
        ("Cancelled - flight, call airline", "0900", "TRANSP:OPAQUE", True),
        ("Cancelled flight: call airline", "0900", FREE, True),
        ("Cancelled: flight, call airline", "0900", "X-MICROSOFT-CDO-BUSYSTATUS:BUSY", True),
        ("Cancelled: bin collection", ":20260610", FREE, True),
        ("Why it was cancelled: a review", "0900", GUEST, True),
    ],
)
def test_a_title_prefix_cancels_a_meeting_but_not_a_personal_reminder(title, start, line, is_listed):
    assert bool(brief(calendar(event(title, start, None, line, uid="a")))["events"]) == is_listed


def test_outlooks_prefix_cancels_one_occurrence_of_a_series():
    series = event("Review", ":20260603T090000", None, "RRULE:FREQ=WEEKLY")
    data = calendar(
        series, event("Canceled: Review", "0900", None, "RECURRENCE-ID:20260610T090000", FREE, uid="Review")
    )
    assert [len(brief(data, day=day)["events"]) for day in ("2026-06-10", "2026-06-17")] == [0, 1]
