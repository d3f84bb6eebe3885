"""Works a brief out from stored copies. It runs in a process of its own, so it imports little."""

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
    """A calendar that is past a limit on a day is named and left out of it, so that it doesn't hide the others."""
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
            caveats.append(Caveat(refusal.code, message, each.id))
    brief = build_brief(_merged(scanned.values()), request)
    brief.warnings += caveats
    return brief


def _scanned(stored: CachedCalendar) -> dict[CalendarFile, str]:
    """A warning names a folder's file by its own name, and any other by its calendar's."""
    files = stored.copy.files(called=None if stored.is_folder else stored.name)
    return dict.fromkeys(files, stored.id)


def _merged(groups: Iterable[dict[CalendarFile, str]]) -> dict[CalendarFile, str]:
    return {file: source for group in groups for file, source in group.items()}
