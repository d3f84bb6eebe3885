"""Gives other plugins the times at which the person is busy."""

from datetime import date, timedelta
from zoneinfo import ZoneInfo

from nervous.plugins.calendar import briefs, sources
from nervous.plugins.calendar.brief.model import Event
from nervous.plugins.calendar.days import times_of
from nervous.sdk.day import BusyTime, BusyTimes
from nervous.sdk.host import Host


def busy_times(host: Host, first: date, last: date) -> BusyTimes | None:
    """Taken from the cached briefs, so no calendar is parsed again, and private events are hidden as they are there."""
    if not sources.added_calendars(host):
        return None
    days = [first + timedelta(days=number) for number in range((last - first).days + 1)]
    found = briefs.with_dismissed_lines(host, days)
    zone = ZoneInfo(host.zone)
    times = [
        BusyTime(event.title, *times_of(event, zone))
        for brief in found
        for event in brief.events
        # An event that lasts several days is in the brief of each.
        if _leaves_no_time(event) and (brief is found[0] or event.start >= brief.day)
    ]
    warnings = [warning for brief in found for warning in brief.warnings]
    has_every_copy = all(source.age_seconds is not None for source in found[0].sources)
    return BusyTimes(
        times=times,
        caveats=list(dict.fromkeys(warning.message for warning in warnings)),
        is_complete=has_every_copy and not any(warning.is_whole_calendar for warning in warnings),
    )


def _leaves_no_time(event: Event) -> bool:
    return event.busy or event.busy_all_day or event.out_of_office
