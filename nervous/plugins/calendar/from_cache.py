"""Builds briefs from the cached calendars. It runs in a subprocess, so it imports as little as possible."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from nervous.plugins.calendar.brief.build import BriefRequest, build_brief
from nervous.plugins.calendar.brief.model import Brief, Caveat
from nervous.plugins.calendar.brief.multi_day import build_briefs
from nervous.plugins.calendar.cache import CachedCopy
from nervous.plugins.calendar.ics.scan import CalendarFile
from nervous.sdk.messages import msg, sentences
from nervous.sdk.refusal import Refusal


class CachedCalendar(NamedTuple):
    id: str
    name: str
    is_folder: bool
    copy: CachedCopy


def briefs_from_cache(copies: Sequence[CachedCalendar], requests: Sequence[BriefRequest]) -> list[Brief]:
    """One brief for each request.

    A calendar that exceeds a limit on some day is left out of that day with a warning, so that the others are still
    shown.
    """
    scanned = {each: _scanned(each) for each in copies}
    with suppress(Refusal):
        return build_briefs(_merged(scanned.values()), requests)
    return [_within_limits(dict(scanned), request) for request in requests]


def _within_limits(scanned: dict[CachedCalendar, dict[CalendarFile, str]], request: BriefRequest) -> Brief:
    caveats = []
    for each in list(scanned):
        try:
            build_brief(scanned[each], request)
        except Refusal as refusal:
            del scanned[each]
            message = sentences(msg("{name} is left out.", name=each.name), refusal.cause)
            caveats.append(Caveat(refusal.code, message, each.id, is_whole_calendar=True))
    brief = build_brief(_merged(scanned.values()), request)
    brief.warnings += caveats
    return brief


def _scanned(stored: CachedCalendar) -> dict[CalendarFile, str]:
    """A calendar's files, each with its id. Warnings name a folder's files by file name, and others by the calendar."""
    files = stored.copy.files(called=None if stored.is_folder else stored.name)
    return dict.fromkeys(files, stored.id)


def _merged(groups: Iterable[dict[CalendarFile, str]]) -> dict[CalendarFile, str]:
    return {file: source for group in groups for file, source in group.items()}
