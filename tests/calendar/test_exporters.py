"""Files as real programs write them must give the same day as clean ones."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nervous.kernel.refusal import Refusal
from tests.support.ics import brief, calendar, event, times, titles

CLEAN = calendar(
    event("Café Müller", ";TZID=Europe/Berlin:20260610T090000", ";TZID=Europe/Berlin:20260610T100000"),
    event("Choir", ":20260603T073000Z", ":20260603T083000Z", "RRULE:FREQ=WEEKLY", "DESCRIPTION:Bring a pencil."),
)
NAMES = (
    b"BEGIN:VEVENT",
    b"END:VEVENT",
    b"BEGIN:VCALENDAR",
    b"END:VCALENDAR",
    b"DTSTART",
    b"RRULE:FREQ=WEEKLY",
    b"TZID",
)


def lower_case_names(data):
    for name in NAMES:
        data = data.replace(name, name.lower())
    return data


def folded(data, width, indent=b" "):
    lines = data.split(b"\r\n")
    return b"\r\n".join((b"\r\n" + indent).join(x[i : i + width] for i in range(0, len(x), width)) for x in lines)


SPELLINGS = {
    "line feeds": lambda data: data.replace(b"\r\n", b"\n"),
    "carriage returns": lambda data: data.replace(b"\r\n", b"\r"),
    "doubled carriage returns": lambda data: folded(data, 20).replace(b"\r\n", b"\r\r\n"),
    "byte order mark": lambda data: b"\xef\xbb\xbf" + data,
    "utf-16": lambda data: data.decode().encode("utf-16"),
    "utf-16 without a mark": lambda data: data.decode().encode("utf-16-be"),
    "windows-1252": lambda data: data.decode().encode("cp1252"),
    "folded inside characters": lambda data: folded(data, 3),
    "folded with tabs": lambda data: folded(data, 11, b"\t"),
    "lower-case names": lower_case_names,
    "trailing spaces": lambda data: data.replace(b"\r\n", b"  \r\n"),
    "indented by a template": lambda data: data.replace(b"\r\n", b"\r\n    "),
    "a server's warning first": lambda data: b"Warning: date() is deprecated\n" + data,
    "padding after the end": lambda data: data.rstrip() + b"\0\0\x1a",
    "padding after values": lambda data: data.replace(b"0\r\n", b"0\0\r\n").replace(b"pencil.", b"pencil.\0"),
    "a lost END:VEVENT": lambda data: data.replace(b"END:VEVENT\r\n", b""),
    "a lost BEGIN:VEVENT": lambda data: data.replace(b"END:VEVENT\r\nBEGIN:VEVENT", b"END:VEVENT"),
    "a lost line end": lambda data: data.replace(b"END:VEVENT\r\nBEGIN", b"END:VEVENTBEGIN"),
    "indented inside events": lambda data: data.replace(b"\r\n", b"\r\n  ").replace(b"  BEGIN:VEVENT", b"BEGIN:VEVENT"),
    "saved twice over": lambda data: data.rstrip() + data,
    "ISO punctuation": lambda data: data.replace(b"20260603T073000Z", b"2026-06-03T09:30:00+02:00"),
    "no seconds": lambda data: data.replace(b"T090000", b"T0900"),
    "junk lines": lambda data: data.replace(b"DTEND", b"no colon here\r\n:\r\nDTEND"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_file_gives_the_same_brief_however_it_was_saved(spelling):
    assert times(CLEAN) == ["Café Müller 09:00-10:00", "Choir 09:30-10:30"]
    assert brief(SPELLINGS[spelling](CLEAN)) == brief(CLEAN)


@pytest.mark.parametrize(("title", "encoding"), [("项目会议 带上电脑", "gbk"), ("定例会議の予定表", "shift_jis")])
def test_east_asian_windows_encodings_are_read(title, encoding):
    assert titles(brief(calendar(event(title, "0900", uid="a")).decode().encode(encoding))) == [title]


def test_escapes_and_unescaped_line_breaks_are_both_read():
    lines = (r"LOCATION:Hall\, floor 2\; left", "DESCRIPTION:First\\nsecond C:\\\\new\nthird\nSummary: fourth")
    (found,) = brief(calendar(event("A", "0900", "1000", *lines)))["events"]
    assert (found["location"], found["notes"]) == (
        "Hall, floor 2; left",
        "First\nsecond C:\\new\nthird\nSummary: fourth",
    )


@pytest.mark.parametrize("text", ["See END:VEVENTBEGIN:VCALENDAR", "See END:VCALENDARBEGIN:VCALENDAR"])
def test_structure_words_in_a_text_stay_text(text):
    (found,) = brief(calendar(event("A", "0900", "1000", f"DESCRIPTION:{text}")))["events"]
    assert found["notes"] == text


def test_quoted_printable_from_old_phones():
    data = calendar(event("x", "0900")).replace(
        b"SUMMARY:x", b"SUMMARY;ENCODING=QUOTED-PRINTABLE:Caf=C3=A9 =\r\nau lait"
    )
    assert titles(brief(data)) == ["Café au lait"]


def test_an_alarms_properties_are_not_taken_for_the_events():
    alarm = "BEGIN:VALARM\nUID:alarm\nSUMMARY:Ring\nDURATION:PT5H\nEND:VALARM"
    data = calendar(f"BEGIN:VEVENT\n{alarm}\nUID:real\nSUMMARY:Real\nDTSTART:20260610T090000\nEND:VEVENT")
    assert times(data) == ["Real 09:00-09:00"]
    assert brief(data)["events"][0]["uid"] == "real"


def test_events_without_a_uid_or_with_a_shared_one_are_all_kept():
    shared = calendar(event("A", "0900", uid="1"), event("B", "1000", uid="1"))
    assert titles(brief(shared)) == titles(brief(shared.replace(b"UID:1\r\n", b""))) == ["A", "B"]


@pytest.mark.parametrize(
    ("start", "end", "more", "expected"),
    [
        ("2300", ":20260610T240000", "", "23:00-00:00"),
        (":20260610", ":20260610", "", "all day"),
        (";VALUE=DATE:20260610T000000", None, "", "all day"),
        (";VALUE=DATE:20260609", ":20260610T235900", "", "all day"),
        ("0000", ":20260611T000000", "X-MICROSOFT-CDO-ALLDAYEVENT:TRUE", "all day"),
        (":20260609T220000Z", ":20260610T220000Z", "X-MICROSOFT-CDO-ALLDAYEVENT:TRUE", "all day"),
        (";VALUE=DATE:20260609T220000Z", None, "", "all day"),
        (":20260501T090000", None, "DURATION:P6W", "09:00-09:00"),
        ("0900", None, "DURATION:P1H", "09:00-10:00"),
        (":20200101", ":99991231", "", "all day"),
        (";TZID=Asia/Tokyo:20260610T170000", ";TZID=Europe/London:20260610T150000", "", "10:00-16:00"),
    ],
)
def test_odd_starts_and_ends(start, end, more, expected):
    assert times(calendar(event("A", start, end, more))) == [f"A {expected}"]


@pytest.mark.parametrize(
    ("broken", "still_shown"),
    [
        (event("Odd", ":20261345T090000"), False),
        (event("Odd", ":20260231T090000"), False),
        (event("Odd", ":"), False),
        (event("Odd", "0900", ":soon"), True),
        (event("Odd", "0900", "0800"), True),
        (event("Odd", "0800", None, "DTSTART:20260610T090000"), True),
        ("X-WR-TIMEZONE:Eastern\n" + event("Odd", ":20260610T090000"), True),
        (event("Odd", ";TZID=Mars/Olympus:20260610T090000"), True),
        (event("Odd", ":20260101T090000", None, "RRULE:FREQ=FORTNIGHTLY"), False),
        (event("Odd", ":20260101T090000", None, "RRULE:FREQ=DAILY;INTERVAL=0"), False),
        (event("Odd", ":20200101", None, "RRULE:RSCALE=MARTIAN;FREQ=YEARLY"), False),
        (event("Odd", ":16040101", None, "RRULE:RSCALE=CHINESE;FREQ=YEARLY"), False),
        (event("Odd", ":20200101", None, "RRULE:RSCALE=CHINESE;FREQ=YEARLY;BYMONTH=13L"), False),
        (event("Odd", ":20200101", None, "RRULE:RSCALE=HEBREW;FREQ=YEARLY;SKIP=SIDEWAYS"), False),
        (event("Odd", ":20200101", None, "RRULE:RSCALE=HEBREW;FREQ=DAILY;BYMONTH=1"), False),
        (event("Odd", ":20260101T090000", None, "RRULE:FREQ=DAILY", "EXDATE:sometime"), True),
        (event("Odd", ":20000101T090000", None, "RRULE:FREQ=SECONDLY"), False),
    ],
)
def test_a_faulty_event_is_named_and_spoils_nothing_else(broken, still_shown):
    made = brief(calendar(broken, event("Good", ":20260610T120000Z")))
    assert titles(made) == ["Odd"] * still_shown + ["Good"]
    assert ["“Odd”" in warning["message"] for warning in made["warnings"]] == [True]


def test_two_scripts_that_both_count_from_one_lose_no_event():
    first = calendar(event("Dentist", "0900", None, "DTSTAMP:20260501T100000Z", uid="1"))
    second = calendar(event("Match", ":20260920T090000", None, "DTSTAMP:20260502T100000Z", uid="1"))
    assert titles(brief(first, second)) == ["Dentist"]


def test_a_file_of_many_pieces_is_unfolded_across_their_edges():
    data = folded(calendar(*(event(f"Event {n}", ":20200101T090000") for n in range(9_000)), event("Last", "0900")), 13)
    made = brief(data)
    assert (titles(made), made["warnings"]) == (["Last"], [])


def test_an_old_event_with_a_small_fault_doesnt_nag_every_day():
    assert brief(calendar(event("Old", ":20150101T090000", ":soon")))["warnings"] == []


@settings(max_examples=300, deadline=None)
@given(st.lists(st.tuples(st.integers(0, len(CLEAN)), st.integers(0, 6), st.binary(max_size=4)), max_size=5))
def test_any_damage_gives_a_brief_or_a_refusal_that_names_the_file(edits):
    data = CLEAN
    for position, dropped, inserted in edits:
        data = data[:position] + inserted + data[position + dropped :]
    try:
        assert len(brief(data)["events"]) <= 3
    except Refusal as refusal:
        assert "file0.ics" in refusal.cause
