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
    """Answers for any days within a range from one agenda of the whole range."""

    def __init__(self, files: Sequence[CalendarFile], zone: tzinfo, first: date, last: date) -> None:
        super().__init__(files, zone)
        self._whole = Calendars(files, zone).agenda(first, last)
        # Whether these have a fault depends on the day, so they are worked out for each.
        self._uids_with_problems = {problem.component.uid for problem in self._whole.problems}

    def agenda(self, first: date, last: date) -> Agenda:
        window, agenda = self._window(first, last), super().agenda(first, last)
        sound = (each for each in self._whole.occurrences if each.component.uid not in self._uids_with_problems)
        agenda.occurrences += [each for each in sound if window.holds(each.start, each.end)]
        agenda.private |= self._whole.private
        return agenda

    def _components(self, uids: set[bytes]) -> Iterator[list[Component]]:
        groups = super()._components(uids) if self._uids_with_problems else ()
        return (components for components in groups if components[0].uid in self._uids_with_problems)


def build_briefs(files: dict[CalendarFile, str], requests: Sequence[BriefRequest]) -> list[Brief]:
    """The questions differ only in their days. Past a limit, each day is built alone, and answers for itself."""
    if len(requests) > 1:
        days = [request.day for request in requests]
        with suppress(Refusal):
            calendars = _PreExpandedCalendars(list(files), ZoneInfo(requests[0].tz), min(days) - _HISTORY, max(days))
            briefs = [build_brief(files, request, calendars) for request in requests]
            if all(len(brief.events) <= limits.EVENTS_PER_DAY for brief in briefs):
                return briefs
    return [build_brief(files, request) for request in requests]
