"""Lines of the preparation list that the person has dismissed.

A dismissal is a few digests, kept as content of each calendar that holds the event, so it is erased with the calendar.
"""

import hashlib
import json
from collections import defaultdict
from dataclasses import replace

from nervous.plugins.calendar import sources
from nervous.plugins.calendar.brief.model import Brief, Event, Preparation
from nervous.sdk.host import Host, Note
from nervous.sdk.messages import msg
from nervous.sdk.refusal import Code, Refusal

_DISMISSED, _RESTORED = "line_dismissed", "line_restored"


def line_id(brief: Brief, line: Preparation) -> str:
    """The same on every day of a series."""
    return _keys(brief.events[line.event], line)[0]


def find_line(brief: Brief, id_or_words: str) -> Preparation:
    """Words may come from the line or its event's title, as the terminal shows them: "Title: line"."""
    lines = {line_id(brief, line): line for line in brief.prepare}
    if id_or_words in lines:
        return lines[id_or_words]
    words = id_or_words.casefold()
    said = [(f"{brief.events[line.event].title}: {line.text}".casefold(), line) for line in lines.values()]
    exact = [line for text, line in said if words in (text, line.text.casefold())]
    found = exact or [line for text, line in said if words in text]
    if not found:
        raise Refusal(Code.NOT_FOUND, msg("That day has no such line to prepare."), msg("Look at the brief again."))
    if len(found) > 1:
        raise Refusal(
            Code.NOT_FOUND, msg("Several lines have those words."), msg("Give more of them, as in “Title: line”.")
        )
    return found[0]


def split(host: Host, brief: Brief) -> tuple[Brief, list[Preparation]]:
    """The brief without its dismissed lines, and those lines."""
    if not brief.prepare or not (by_source := _dismissed_keys(host)):
        return brief, []
    kept, dismissed = [], []
    for line in brief.prepare:
        event = brief.events[line.event]
        keys = _keys(event, line)
        if any(by_source[source].intersection(keys) for source in event.sources):
            dismissed.append(line)
        else:
            kept.append(line)
    return replace(brief, prepare=kept), dismissed


def record(host: Host, event: Event, line: Preparation, *, undo: bool) -> None:
    event_type, content = _RESTORED if undo else _DISMISSED, {"keys": _keys(event, line)}
    notes = [Note(event_type, source, content=content) for source in event.sources]
    sources.record_about_calendars(host, *notes)


def inherited_notes(host: Host, old: str, new: str) -> list[Note]:
    """For a calendar that takes the place of another."""
    keys = sorted(_dismissed_keys(host)[old])
    return [Note(_DISMISSED, new, content={"keys": keys})] if keys else []


def _keys(event: Event, line: Preparation) -> list[str]:
    # An early start goes on to name the usual one, which drifts from week to week.
    text = line.text.partition(";")[0] if line.kind == "early_start" else line.text
    series = [f"uid {event.uid}"]
    if line.kind == "note":  # some feeds give every instance, or every download, a new UID
        series.append(f"title {event.title}")
    return [hashlib.sha256(json.dumps([each, line.kind, text, line.url]).encode()).hexdigest()[:24] for each in series]


def _dismissed_keys(host: Host) -> defaultdict[str, set[str]]:
    by_source = defaultdict[str, set[str]](set)
    for each in sources.stored_events(host, _DISMISSED, _RESTORED, in_memory=True):
        if each.type == _DISMISSED:
            by_source[each.subject].update(each.content["keys"])
        else:
            by_source[each.subject].difference_update(each.content["keys"])
    return by_source
