"""Works several days out in one process, which scans each stored copy once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from nervous.plugins.calendar.brief.build import Question
from nervous.plugins.calendar.brief.model import Brief
from nervous.plugins.calendar.copies import Copy
from nervous.plugins.calendar.from_copies import Stored, brief_from_copies
from nervous.plugins.calendar.ics.scan import CalendarFile


@dataclass(frozen=True)
class _ScannedOnce(Copy):
    _scanned: dict[str | None, list[CalendarFile]] = field(default_factory=dict, compare=False)

    def files(self, called: str | None = None) -> Iterator[CalendarFile]:
        if called not in self._scanned:
            self._scanned[called] = list(super().files(called))
        return iter(self._scanned[called])


def briefs_from_copies(copies: Sequence[Stored], questions: Sequence[Question]) -> list[Brief]:
    copies = [stored._replace(copy=_ScannedOnce(stored.copy.folder)) for stored in copies]
    return [brief_from_copies(copies, question) for question in questions]
