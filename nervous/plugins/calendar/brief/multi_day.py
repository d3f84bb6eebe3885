"""Builds the briefs of several days. Expanding series is most of a brief's work, so that is done once for all."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, timedelta, tzinfo
from zoneinfo import ZoneInfo

from nervous.plugins.calendar import limits
from nervous.plugins.calendar.brief.build import Question, build_brief
from nervous.plugins.calendar.brief.model import Brief
from nervous.plugins.calendar.ics.agenda import Agenda, Calendars
from nervous.plugins.calendar.ics.component import Component
from nervous.plugins.calendar.ics.scan import CalendarFile
from nervous.sdk.refusal import Refusal

# An early start is judged against the days before.
_LOOKING_BACK = timedelta(days=7)


class _Expanded(Calendars):
    """Answers for any days within a range from one agenda of the whole range."""

    def __init__(self, files: Sequence[CalendarFile], zone: tzinfo, first: date, last: date) -> None:
        super().__init__(files, zone)
        self._whole = Calendars(files, zone).agenda(first, last)
        # Whether these have a fault depends on the day, so they are worked out for each.
        self._doubtful = {fault.component.uid for fault in self._whole.faults}

    def agenda(self, first: date, last: date) -> Agenda:
        window, agenda = self._window(first, last), super().agenda(first, last)
        sound = (each for each in self._whole.occurrences if each.component.uid not in self._doubtful)
        agenda.occurrences += [each for each in sound if window.holds(each.start, each.end)]
        agenda.private |= self._whole.private
        return agenda

    def _components(self, uids: set[bytes]) -> Iterator[list[Component]]:
        groups = super()._components(uids) if self._doubtful else ()
        return (components for components in groups if components[0].uid in self._doubtful)


def build_briefs(files: dict[CalendarFile, str], questions: Sequence[Question]) -> list[Brief]:
    """The questions differ only in their days. Past a limit, each day is built alone, and answers for itself."""
    if len(questions) > 1:
        days = [question.day for question in questions]
        with suppress(Refusal):
            calendars = _Expanded(list(files), ZoneInfo(questions[0].tz), min(days) - _LOOKING_BACK, max(days))
            briefs = [build_brief(files, question, calendars) for question in questions]
            if all(len(brief.events) <= limits.EVENTS_PER_DAY for brief in briefs):
                return briefs
    return [build_brief(files, question) for question in questions]
