"""Announces the evening's brief as a notice, which a notification plugin can deliver."""

from datetime import date, datetime
from functools import partial

from nervous.plugins.calendar import briefs, sync
from nervous.plugins.calendar.brief.model import Event
from nervous.plugins.calendar.brief.wording import LINES_SHOWN
from nervous.sdk.host import Host
from nervous.sdk.messages import join, msg
from nervous.sdk.plugin import Notice

_EVENTS_SEARCHED = 50


def brief_notices(host: Host) -> list[Notice]:
    """A notice of the latest evening brief, until that brief's day is over."""
    made = [each.data for each in host.events(newest=_EVENTS_SEARCHED) if each.type == "brief_made"]
    days = [date.fromisoformat(str(each["day"])) for each in made if each["reason"] != "change"]
    if not days or days[-1] < sync.today(host):
        return []
    day = days[-1]
    return [
        Notice(f"brief.{day}", "brief", msg("Your brief is ready."), partial(_brief_text, host, day), f"/?day={day}")
    ]


def _brief_text(host: Host, day: date) -> str:
    brief = briefs.brief_for(host, day)
    # No person is asking, so the brief has no tasks, and a conflict with one isn't known.
    heading = msg("{day}, in your calendars: {headline}", day=day, headline=brief.headline)
    return join("\n", [heading, *map(_event_line, brief.events[:LINES_SHOWN])])


def _event_line(event: Event) -> str:
    return event.title if event.all_day else f"{datetime.fromisoformat(event.start):%H:%M} {event.title}"
