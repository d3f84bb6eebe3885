"""One appointment in several calendars."""

import base64

import pytest

from tests.support.ics import brief, calendar, event, times, titles

UID = "planning-2026@example.com"
ME = ["me@example.com"]
ZOOM = "https://zoom.us/j/123456789"
FULL = (
    "DESCRIPTION:Please bring the figures.",
    "LOCATION:Town Hall",
    "ATTACH:https://example.com/plan.pdf",
    f"CONFERENCE:{ZOOM}",
)
DECLINED, ACCEPTED, ASKED = (
    f"ATTENDEE;PARTSTAT={answer}:mailto:me@example.com" for answer in ("DECLINED", "ACCEPTED", "NEEDS-ACTION")
)


def at_nine(title, *lines, uid):
    return event(title, "0900", "1000", *lines, uid=uid)


def two_calendars(one, other, **question):
    return brief(calendar(at_nine(*one, uid="one")), calendar(at_nine(*other, uid="other")), **question)


def version(sequence, *lines, title="Planning"):
    return at_nine(title, f"SEQUENCE:{sequence}", *lines, uid=UID)


def upload(world, *events, name):
    world.owner("calendar.upload", file=base64.b64encode(calendar(f"X-WR-CALNAME:{name}", *events)).decode())


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (["Dentist"], ["dentist!"]),
        (["Café with Jo & Al"], ["FW: Cafe  with Jo and Al ☕"]),
        (["看牙医（复诊）"], ["看牙医 (复诊)"]),
        (["Dentist", "LOCATION:Mill St"], ["Dentist"]),
        (["Dentist", "LOCATION:Mill St"], ["Dentist", "LOCATION:The surgery, mill st"]),
        (["Meeting", "LOCATION:Room 4"], ["Meeting", "LOCATION:Room 4 (and Teams)"]),
    ],
)
def test_the_same_title_and_times_in_two_calendars_are_one_event(one, other):
    made = two_calendars(one, other)
    assert [(each["source"], each["sources"]) for each in made["events"]] == [("source0", ["source0", "source1"])]
    assert made["conflicts"] == []


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (["Dentist Ann"], ["Dentist Bo"]),
        (["Dentist", "LOCATION:Mill St"], ["Dentist", "LOCATION:High St"]),
        (["Busy"], ["Busy"]),
        ([""], [""]),
        (["Call"], ["Call"]),
        (["Stand-up", f"LOCATION:{ZOOM}"], ["Stand-up", "LOCATION:https://zoom.us/j/987654321"]),
        (["Stand-up", ASKED, "ORGANIZER:mailto:a@one.example"], ["Stand-up", ASKED, "ORGANIZER:mailto:b@two.example"]),
    ],
)
def test_events_that_may_be_two_still_conflict(one, other):
    assert len(two_calendars(one, other)["conflicts"]) == 1


def test_same_titles_in_one_calendar_stay_two_and_each_merges_with_one_copy():
    first, second = (calendar(*(at_nine("Swimming", uid=f"{name}{n}") for n in range(2))) for name in "ab")
    assert [each["sources"] for each in brief(first)["events"]] == [["source0"]] * 2
    assert [each["sources"] for each in brief(first, second)["events"]] == [["source0", "source1"]] * 2


def test_merged_events_combine_their_details():
    mine = ["Review", "DESCRIPTION:Park behind.", "LOCATION:Town Hall", "TRANSP:TRANSPARENT", DECLINED]
    made = two_calendars(mine, ["Review", "DESCRIPTION:Second floor.", f"LOCATION:{ZOOM}", ACCEPTED], me=ME)
    (found,) = made["events"]
    assert (found["notes"], found["location"]) == ("Park behind.\n\nSecond floor.", "Town Hall")
    assert (found["response"], found["busy"], [each["url"] for each in made["prepare"]]) == ("accepted", True, [ZOOM])


def test_a_newer_bare_copy_gives_the_times_and_the_full_one_the_rest():
    moved = event("Busy", "1100", "1200", "SEQUENCE:1", uid=UID)
    made = brief(calendar(version(0, *FULL)), calendar(moved))
    (found,) = made["events"]
    assert (found["title"], found["start"][11:16], found["location"]) == ("Planning", "11:00", "Town Hall")
    assert [each["kind"] for each in made["prepare"]] == ["note", "attachment", "link"]
    assert found["sources"] == ["source1", "source0"]


def test_a_newer_cancellation_or_rewrite_wins():
    full = calendar(version(0, *FULL))
    assert times(full, calendar(version(1, "STATUS:CANCELLED"))) == []
    (found,) = brief(full, calendar(version(1, "DESCRIPTION:Nothing to bring.", "LOCATION:School")))["events"]
    assert (found["notes"], found["location"]) == ("Nothing to bring.", "School")


def test_an_edit_within_one_calendar_can_remove_the_notes():
    (found,) = brief(calendar(version(0, *FULL), version(1)))["events"]
    assert (found["notes"], found["location"]) == ("", "")


@pytest.mark.parametrize(
    ("newer", "response"),
    [
        (version(1), "declined"),
        (version(0, ASKED, "LAST-MODIFIED:20260601T000000Z"), "declined"),
        (version(0, ACCEPTED, "LAST-MODIFIED:20260601T000000Z"), "accepted"),
        (version(1, ASKED), "unanswered"),
    ],
)
def test_an_answer_holds_until_it_is_changed_or_asked_for_again(newer, response):
    (found,) = brief(calendar(version(0, DECLINED)), calendar(newer), me=ME)["events"]
    assert (found["response"], found["busy"]) == (response, response != "declined")


def test_a_bare_change_to_one_occurrence_keeps_the_notes_of_the_series():
    series = event("Planning", ":20260603T090000", None, "RRULE:FREQ=WEEKLY", *FULL, uid=UID)
    moved = event("Planning", "1100", None, "RECURRENCE-ID:20260610T090000", uid=UID)
    (found,) = brief(calendar(series), calendar(moved))["events"]
    assert (found["start"][11:16], found["notes"]) == ("11:00", "Please bring the figures.")


def test_unrelated_events_that_share_a_short_uid_are_not_merged():
    made = brief(calendar(event("A", "0900", None, *FULL, uid="1")), calendar(event("B", "1100", uid="1")))
    assert [(each["title"], each["location"]) for each in made["events"]] == [("A", "Town Hall"), ("B", "")]


@pytest.mark.parametrize("uid", [UID, "another"])
def test_an_event_is_private_if_any_copy_is(world, uid):
    upload(world, version(0, "CLASS:PRIVATE", *FULL, title="Therapy"), name="Mine")
    upload(
        world, at_nine("Therapy", "SEQUENCE:1", "RRULE:FREQ=DAILY", "EXDATE:sometime", DECLINED, uid=uid), name="Ours"
    )
    whole, shown = (caller("calendar.brief")["brief"] for caller in (world.owner, world.terminal))
    assert (titles(whole), len(whole["warnings"]), whole["address_candidates"]) == (["Therapy"], 1, ME)
    assert (titles(shown), len(shown["events"][0]["sources"])) == (["busy"], 2)
    assert not any(word in str(shown) for word in ("Therapy", "figures", "Town Hall", "zoom", "example.com"))


@pytest.mark.parametrize(
    ("one", "other", "events"),
    [
        ("12 High Street, London", "12 High St., London", 1),
        ("Hauptstraße 5, Berlin", "Hauptstr. 5, 10115 Berlin", 1),
        ("12 High St, London N1 2AB, UK", "12 High St, London, England", 1),
        ("协和医院", "协和医院门诊楼3层", 1),
        ("实验小学", "北京市实验小学", 1),
        ("12 High St, London", "14 High St, London", 2),
        ("Room 1, 12 High St", "Room 2, 12 High St", 2),
        ("12 High St, Room 1", "12 High St, Room 2", 2),
        ("三号楼", "十三号楼", 2),
        ("协和医院", "同仁医院", 2),
    ],
)
def test_one_place_can_be_written_in_two_ways(one, other, events):
    assert len(two_calendars(["Dentist", f"LOCATION:{one}"], ["Dentist", f"LOCATION:{other}"])["events"]) == events


@pytest.mark.parametrize(("start", "is_busy"), [("0900", False), ("0930", True)])
def test_declining_one_time_does_not_decline_the_time_that_it_is_moved_to(start, is_busy):
    newer = event("Planning", start, "1000", "SEQUENCE:1", uid=UID)
    [shown] = brief(calendar(version(0, DECLINED)), calendar(newer), me=ME)["events"]
    assert shown["busy"] == is_busy
