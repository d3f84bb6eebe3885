"""A daily job, and backups, through sleep and changes of the clock. The person lives in Berlin."""

import base64
from datetime import timedelta

import pytest

from nervous.store.clock import to_datetime
from tests.support.ics import calendar, event

NEVER_DORMANT = "[growth]\ndormant_after_days = 100000\n"


@pytest.fixture
def daily(world):
    world.configure(NEVER_DORMANT)
    world.owner("calendar.upload", file=base64.b64encode(calendar(event("Piano", "1600", "1700"))).decode())
    return world


def runs_at(world, when):
    """Tick at this time, and return the day and the `missed` flag of each run that results."""
    before = len(world.events("app.job.ran"))
    world.set_clock(when)
    world.tick()
    world.tick()
    return [(run["data"]["day"], run["data"]["missed"]) for run in world.events("app.job.ran")[before:]]


def test_a_long_sleep_brings_one_run_which_is_recorded_as_missed(daily):
    assert runs_at(daily, "2026-09-01T07:00+02:00") == [(20260831, True)]
    daily.restart()
    assert runs_at(daily, "2026-09-01T07:01+02:00") == []
    assert runs_at(daily, "2026-09-01T18:00+02:00") == [(20260901, False)]


def test_the_hour_that_comes_twice_runs_it_once(daily):
    daily.configure(NEVER_DORMANT + '[calendar]\nbrief_at = "02:30"')
    assert runs_at(daily, "2026-10-25T02:30+02:00") == [(20261025, False)]
    assert runs_at(daily, "2026-10-25T02:10+01:00") == []
    assert runs_at(daily, "2026-10-25T02:30+01:00") == []


def test_the_hour_that_never_comes_runs_it_once(daily):
    daily.configure(NEVER_DORMANT + '[calendar]\nbrief_at = "02:30"')
    runs_at(daily, "2027-03-27T02:30+01:00")
    assert runs_at(daily, "2027-03-28T03:00+02:00") == []
    assert runs_at(daily, "2027-03-28T03:30+02:00") == [(20270328, False)]


@pytest.mark.long
def test_a_clock_set_back_by_weeks_repeats_no_day(daily):
    for day in range(9, 21):
        assert runs_at(daily, f"2026-06-{day:02}T18:00+02:00") == [(20260600 + day, False)]
    assert runs_at(daily, "2026-06-09T18:00+02:00") == []


def test_a_clock_that_was_years_ahead_does_not_silence_it(daily):
    runs_at(daily, "2031-01-01T18:00+01:00")
    assert runs_at(daily, "2026-06-10T18:00+02:00") == [(20260610, False)]


def test_travelling_west_does_not_repeat_the_evening(daily):
    runs_at(daily, "2026-06-09T18:00+02:00")
    daily.owner("person.choose_zone", tz="America/New_York")
    assert runs_at(daily, "2026-06-09T18:00-04:00") == []


def test_backups_are_made_once_after_sleep_and_ignore_summer_time(world, tmp_path):
    def made_at(when):
        runs_at(world, when)
        return [to_datetime(each["at"]) for each in world.events("app.backup.made")][1:]

    (tmp_path / "disk").mkdir()
    world.owner("backup.arrange", folder=str(tmp_path / "disk"))
    assert len(made_at("2026-10-25T02:30+02:00")) == 1
    assert len(made_at("2026-10-25T02:30+01:00")) == 1
    first, second = made_at("2026-10-26T01:30+01:00")
    assert second - first == timedelta(days=1)
