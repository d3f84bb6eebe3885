from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from nervous.plugins.calendar.ics.times import instant, wall_of
from nervous.plugins.calendar.ics.zones import Zones
from tests.support.ics import brief, calendar, event, times


def fixed_zone(name, offset):
    observance = f"BEGIN:STANDARD\nDTSTART:16010101T000000\nTZOFFSETFROM:{offset}\nTZOFFSETTO:{offset}\nEND:STANDARD"
    return f"BEGIN:VTIMEZONE\nTZID:{name}\n{observance}\nEND:VTIMEZONE"


@pytest.mark.parametrize(
    ("tzid", "in_utc"),
    [
        ("W. Europe Standard Time", "10:00"),
        ('"Pacific Daylight Time"', "19:00"),
        ("europe/london", "11:00"),
        ("America/New York", "16:00"),
        ("/citadel.org/20190914_1/Asia/Kolkata", "06:30"),
        ('"(UTC+01:00) Amsterdam, Berlin, Bern, Rome"', "10:00"),
        ("(GMT-05:00) Eastern Time (US & Canada)", "16:00"),
        ('"(UTC-07:00) La Paz, Mazatlan"', "19:00"),
        ("GMT+05:30", "06:30"),
        ("UTC-3", "15:00"),
        ("tzone://Microsoft/Utc".join('""'), "12:00"),
    ],
)
def test_zone_names_without_a_definition(tzid, in_utc):
    data = calendar(event("A", f";TZID={tzid}:20260610T120000"))
    assert times(data, tz="UTC") == [f"A {in_utc}-{in_utc}"]
    assert brief(data)["warnings"] == []


def test_two_files_may_define_one_name_differently_and_after_its_use():
    east = calendar(event("East", ";TZID=Custom:20260610T120000"), fixed_zone("Custom", "+0300"))
    west = calendar(fixed_zone("Custom", "-0300"), event("West", ";TZID=Custom:20260610T120000"))
    assert times(east, west, tz="UTC") == ["East 09:00-09:00", "West 15:00-15:00"]


def test_a_place_name_beats_an_outdated_definition_but_an_abbreviation_doesnt():
    zones = (fixed_zone("Europe/Berlin", "+0100"), fixed_zone("EST", "-0400"))
    events = (event("A", ";TZID=Europe/Berlin:20260610T120000"), event("B", ";TZID=EST:20260610T120000"))
    assert times(calendar(*zones, *events), tz="UTC") == ["A 10:00-10:00", "B 16:00-16:00"]


def test_a_files_own_rules_agree_with_the_zone_database_through_every_clock_change():
    def observance(kind, start, before, after, rule):
        return f"\nBEGIN:{kind}\nDTSTART:{start}\nTZOFFSETFROM:{before}\nTZOFFSETTO:{after}\nRRULE:{rule}\nEND:{kind}"

    block = "\nTZID:Own" + "".join(
        [
            observance("DAYLIGHT", "19810329T020000", "+0100", "+0200", "FREQ=YEARLY;BYMONTH=3;BYDAY=-1SU"),
            observance("STANDARD", "19961027T030000", "+0200", "+0100", "FREQ=YEARLY;BYMONTH=10;BYDAY=-1SU"),
            observance(
                "STANDARD",
                "19810927T030000",
                "+0200",
                "+0100",
                "FREQ=YEARLY;BYMONTH=9;BYDAY=-1SU;UNTIL=19950924T010000Z",
            ),
        ]
    )
    own, berlin = Zones([block.encode()]).find("Own"), ZoneInfo("Europe/Berlin")
    for start in (datetime(1995, 1, 1), datetime(2026, 1, 1)):
        for wall in (start + timedelta(minutes=30 * step) for step in range(48 * 365)):
            assert instant(wall, own) == instant(wall, berlin)
            assert wall_of(wall.replace(tzinfo=UTC), own) == wall_of(wall.replace(tzinfo=UTC), berlin)


def test_a_skipped_time_moves_forward_and_a_repeated_one_happens_once():
    data = calendar(event("A", ";TZID=Europe/Berlin:20260101T023000", None, "RRULE:FREQ=DAILY", "DURATION:PT10M"))
    assert times(data, day="2026-03-29") == ["A 03:30-03:40"]
    assert [e["start"] for e in brief(data, day="2026-10-25")["events"]] == ["2026-10-25T02:30:00+02:00"]


def test_a_day_follows_the_wall_clock_and_24_hours_dont():
    start = ";TZID=Europe/Berlin:20260328T120000"
    data = calendar(event("Day", start, None, "DURATION:P1D"), event("Hours", start, None, "DURATION:PT24H"))
    assert times(data, day="2026-03-29") == ["Day 12:00-12:00", "Hours 12:00-13:00"]


def test_the_two_passes_of_a_repeated_hour_dont_conflict():
    first, second = (
        event("A", ":20261025T000000Z", ":20261025T005000Z"),
        event("B", ":20261025T010000Z", ":20261025T013000Z"),
    )
    assert times(calendar(first, second), day="2026-10-25") == ["A 02:00-02:50", "B 02:00-02:30"]
    assert brief(calendar(first, second), day="2026-10-25")["conflicts"] == []


def test_an_event_two_dates_away_in_its_own_zone_is_found():
    data = calendar(event("A", ";TZID=Pacific/Kiritimati:20260612T003000"))
    assert times(data, tz="Pacific/Pago_Pago") == ["A 23:30-23:30"]
