"""Rules in other calendars, and SKIP (RFC 7529)."""

import subprocess
import sys
from datetime import UTC, date, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nervous.plugins.calendar.ics.agenda import Calendars
from nervous.plugins.calendar.ics.rules import parse_rule
from nervous.plugins.calendar.ics.scan import scan
from nervous.plugins.calendar.ics.times import parse_stamp
from tests.support.ics import calendar, event, times


def days(start, rule, last_year):
    file = scan("a.ics", calendar(event("A", f":{start}", None, f"RRULE:{rule}")))
    agenda = Calendars([file], UTC).agenda(date.fromisoformat(start), date(last_year, 12, 31))
    assert agenda.problems == []
    return " ".join(sorted(f"{each.start:%Y%m%d}" for each in agenda.occurrences))


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        # The four examples in section 4.3 of the RFC
        ("RSCALE=CHINESE;FREQ=YEARLY", "20130210 20140131 20150219 20160208 20170128"),
        ("RSCALE=ETHIOPIC;FREQ=MONTHLY;BYMONTH=13", "20130906 20140906 20150906 20160906 20170906"),
        (
            "RSCALE=HEBREW;FREQ=YEARLY;BYMONTH=5L;BYMONTHDAY=8;SKIP=FORWARD",
            "20140208 20150227 20160217 20170306 20180223",
        ),
        ("RSCALE=GREGORIAN;FREQ=YEARLY;SKIP=FORWARD", "20120229 20130301 20140301 20150301 20160229 20170301"),
        # Chinese New Year, Mid-Autumn, New Year's Eve, Passover, Rosh Hashanah and Ethiopian New Year
        ("RSCALE=CHINESE;FREQ=YEARLY", "20260217 20270206 20280126 20290213 20300203"),
        ("rscale=chinese;freq=yearly;bymonth=8;bymonthday=15", "20240917 20251006 20260925 20270915"),
        ("RSCALE=CHINESE;FREQ=YEARLY;SKIP=BACKWARD", "20240209 20250128 20260216"),
        ("RSCALE=CHINESE;FREQ=YEARLY;BYYEARDAY=-1", "20240209 20250128 20260216"),
        ("RSCALE=HEBREW;FREQ=YEARLY", "20230406 20240423 20250413 20260402 20270422"),
        ("RSCALE=HEBREW;FREQ=YEARLY;INTERVAL=2", "20230916 20250923 20271002"),
        ("RSCALE=ETHIOPIC;FREQ=YEARLY", "20220911 20230912 20240911"),
        # Born in the leap sixth month of 2017, which came again in 2025
        ("RSCALE=CHINESE;FREQ=YEARLY", "20170723 20250725"),
        ("RSCALE=CHINESE;FREQ=YEARLY;SKIP=BACKWARD", "20250725 20260714"),
        ("RSCALE=CHINESE;FREQ=YEARLY;SKIP=FORWARD", "20250725 20260813"),
        # 30 Adar I moves to Adar, which has no 30th, and so on to 1 Nisan
        ("RSCALE=HEBREW;FREQ=YEARLY;SKIP=FORWARD", "20140302 20150321 20160310"),
        ("RSCALE=CHINESE;FREQ=MONTHLY;COUNT=4", "20250527 20250625 20250725 20250823"),
        ("RSCALE=HEBREW;FREQ=MONTHLY;INTERVAL=2;UNTIL=20240601", "20240111 20240311 20240509"),
        ("RSCALE=HEBREW;FREQ=MONTHLY;BYDAY=1SA;COUNT=3", "20250927 20251025 20251122"),
        ("RSCALE=HEBREW;FREQ=WEEKLY;COUNT=2", "20250927 20251004"),
        ("RSCALE=GREGORIAN;FREQ=MONTHLY;SKIP=BACKWARD;COUNT=4", "20260131 20260228 20260331 20260430"),
        ("RSCALE=GREGORIAN;FREQ=MONTHLY;SKIP=FORWARD;BYMONTHDAY=1,31;COUNT=4", "20260131 20260201 20260301 20260331"),
    ],
)
def test_a_rule_falls_on_its_known_days(rule, expected):
    last_year = int(expected[-8:-4]) + ("COUNT" in rule or "UNTIL" in rule)
    assert days(expected[:8], rule, last_year) == expected


def test_exclusions_and_overrides_apply_at_the_local_time():
    rule = "RRULE:RSCALE=CHINESE;FREQ=YEARLY"
    data = calendar(
        event("Dinner", ";TZID=Asia/Shanghai:19500926T180000", None, rule, "EXDATE:20251006T100000Z"),
        event("Lunch", ":20260926T040000Z", None, "RECURRENCE-ID:20260925T100000Z", uid="Dinner"),
    )
    asked = ("2025-10-06", "2026-09-25", "2026-09-26", "2027-09-15")
    found = [times(data, day=day, tz="Asia/Shanghai") for day in asked]
    assert found == [[], [], ["Lunch 12:00-12:00"], ["Dinner 18:00-18:00"]]


@settings(max_examples=100, deadline=None)
@given(
    st.sampled_from(["MONTHLY", "YEARLY"]),
    st.sampled_from(["", "BYMONTH=2,11", "INTERVAL=2", "COUNT=7"]),
    st.sampled_from(["", "BYMONTHDAY=3,-2", "BYDAY=2TU,-1FR", "BYDAY=MO;BYMONTHDAY=1,2,3", "BYYEARDAY=40,-40"]),
    st.sampled_from(["", "BYHOUR=8,20", "BYHOUR=8,20;BYSETPOS=2,-1"]),
)
def test_where_nothing_is_skipped_the_days_are_dateutils(frequency, months, chosen_days, hours):
    def walls(skip):
        text = f"RSCALE=GREGORIAN;SKIP={skip};FREQ={frequency};{months};{chosen_days};{hours}"
        rule = parse_rule(text, parse_stamp("20200115T090000"), UTC)
        return list(rule.between(datetime(2023, 5, 1), datetime(2027, 1, 1)))

    assert walls("FORWARD") == walls("OMIT")


def test_the_libraries_are_not_imported_for_a_plain_brief():
    program = (
        "import sys; from tests.support.ics import *;"
        "brief(calendar(event('A', ':20240229', None, 'RRULE:RSCALE=GREGORIAN;FREQ=YEARLY;SKIP=FORWARD')));"
        "print({'borax', 'pyluach'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
