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
from nervous.sdk.messages import join, msg
from nervous.sdk.refusal import Code, Refusal

_DISMISSED = "line_dismissed"
_RESTORED = "line_restored"
_MATCHES_LISTED = 10


def line_id(brief: Brief, line: Preparation) -> str:
    """An id for a preparation line, which is the same on every day of a repeating event."""
    return keys_of(brief.events[line.event], line)[0]


def find_line(brief: Brief, id_or_words: str) -> Preparation:
    """Finds a line by its id, or by words from "Title: line", which is how the terminal shows it."""
    lines = {line_id(brief, line): line for line in brief.prepare}
    if id_or_words in lines:
        return lines[id_or_words]
    words = id_or_words.casefold()
    labels = {id: f"{brief.events[line.event].title}: {line.text}" for id, line in lines.items()}
    exact = [id for id, label in labels.items() if words in (label.casefold(), lines[id].text.casefold())]
    found = exact or [id for id, label in labels.items() if words in label.casefold()]
    if not found:
        raise Refusal(Code.NOT_FOUND, msg("That day has no such line to prepare."), msg("Look at the brief again."))
    if len(found) > 1:
        raise _ambiguous({id: labels[id] for id in found})
    return lines[found[0]]


def _ambiguous(labels: dict[str, str]) -> Refusal:
    # The ids are listed too, because two lines can read the same.
    rows = [f"  {id}  {label}" for id, label in labels.items()][:_MATCHES_LISTED]
    if len(labels) > len(rows):
        rows.append(msg("  and {count:,} more", count=len(labels) - len(rows)))
    cause = join("\n", [msg("Several lines have those words:"), *rows])
    return Refusal(Code.NOT_FOUND, cause, msg("Give more of the line's words, or its id."))


def split(host: Host, brief: Brief) -> tuple[Brief, list[Preparation]]:
    """The brief without its dismissed lines, and those lines."""
    if not brief.prepare or not (by_source := _dismissed_keys(host)):
        return brief, []
    kept = []
    dismissed = []
    for line in brief.prepare:
        event = brief.events[line.event]
        keys = keys_of(event, line)
        if any(by_source[source].intersection(keys) for source in event.sources):
            dismissed.append(line)
        else:
            kept.append(line)
    return replace(brief, prepare=kept), dismissed


def record(host: Host, event: Event, line: Preparation, *, undo: bool) -> None:
    event_type = _RESTORED if undo else _DISMISSED
    content = {"keys": keys_of(event, line)}
    notes = [Note(event_type, source, content=content) for source in event.sources]
    sources.record_about_calendars(host, *notes)


def inherited_notes(host: Host, old: str, new: str) -> list[Note]:
    """The events that copy the dismissals of calendar `old` to the calendar that replaces it."""
    keys = sorted(_dismissed_keys(host)[old])
    return [Note(_DISMISSED, new, content={"keys": keys})] if keys else []


def keys_of(event: Event, line: Preparation) -> list[str]:
    """The digests that identify a line. The line is dismissed if any of them has been recorded."""
    # After its semicolon, an early start names the usual start, which changes from week to week.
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
