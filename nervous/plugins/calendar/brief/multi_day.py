"""Builds the briefs of several days. Expanding series is most of a brief's work, so that is done once for all."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, timedelta, tzinfo
from zoneinfo import ZoneInfo

from nervous.plugins.calendar import limits
from nervous.plugins.calendar.brief.build import BriefRequest, build_brief
from nervous.plugins.calendar.brief.model import Brief
from nervous.plugins.calendar.ics.agenda import Agenda, Calendars
from nervous.plugins.calendar.ics.component import Component
from nervous.plugins.calendar.ics.scan import CalendarFile
from nervous.sdk.refusal import Refusal

# An early start is judged against the days before.
_HISTORY = timedelta(days=7)


class _PreExpandedCalendars(Calendars):
    """Expands a whole range of days once, and answers for any days within it from that result."""

    def __init__(self, files: Sequence[CalendarFile], zone: tzinfo, first: date, last: date) -> None:
        super().__init__(files, zone)
        self._whole = Calendars(files, zone).agenda(first, last)
        # An event's problems depend on the day, so events that have any are expanded again for each day.
        self._uids_with_problems = {problem.component.uid for problem in self._whole.problems}

    def agenda(self, first: date, last: date) -> Agenda:
        window = self._window(first, last)
        agenda = super().agenda(first, last)
        sound = (each for each in self._whole.occurrences if each.component.uid not in self._uids_with_problems)
        agenda.occurrences += [each for each in sound if window.holds(each.start, each.end)]
        agenda.private |= self._whole.private
        return agenda

    def _components(self, uids: set[bytes]) -> Iterator[list[Component]]:
        groups = super()._components(uids) if self._uids_with_problems else ()
        return (components for components in groups if components[0].uid in self._uids_with_problems)


def build_briefs(files: dict[CalendarFile, str], requests: Sequence[BriefRequest]) -> list[Brief]:
    """The briefs for requests that differ only in their days.

    If the range exceeds a limit, each day is built separately, so that the limit is checked for each day.
    """
    if len(requests) > 1:
        days = [request.day for request in requests]
        with suppress(Refusal):
            calendars = _PreExpandedCalendars(list(files), ZoneInfo(requests[0].tz), min(days) - _HISTORY, max(days))
            briefs = [build_brief(files, request, calendars) for request in requests]
            if all(len(brief.events) <= limits.EVENTS_PER_DAY for brief in briefs):
                return briefs
    return [build_brief(files, request) for request in requests]
