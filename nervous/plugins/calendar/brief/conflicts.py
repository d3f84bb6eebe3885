"""Busy events that overlap, or that leave too little time to get from one place to the next."""

import math
from bisect import bisect_left
from datetime import datetime, timedelta
from typing import NamedTuple

from nervous.plugins.calendar import limits
from nervous.plugins.calendar.brief.model import Conflict, TightChange
from nervous.plugins.calendar.brief.places import is_same_place, place_of
from nervous.plugins.calendar.codes import CalendarCode
from nervous.sdk.messages import msg
from nervous.sdk.refusal import Refusal


class Slot(NamedTuple):
    event: int
    start: datetime
    end: datetime
    location: str


def find_conflicts(slots: list[Slot]) -> list[Conflict]:
    """Every pair of slots that overlap. `slots` must be sorted by start."""
    conflicts: list[Conflict] = []
    running: list[Slot] = []
    for slot in slots:
        if slot.end == slot.start:
            continue
        running = [other for other in running if other.end > slot.start]
        conflicts += [
            Conflict((other.event, slot.event), _minutes(min(other.end, slot.end) - slot.start)) for other in running
        ]
        if len(conflicts) > limits.CONFLICTS_PER_DAY:
            raise Refusal(
                CalendarCode.TOO_MANY_OVERLAPS,
                msg(
                    "More than the limit of {limit:,} pairs of events overlap on this day.",
                    limit=limits.CONFLICTS_PER_DAY,
                ),
                msg("Leave out the calendar that holds them, such as one for rooms or a whole team."),
            )
        running.append(slot)
    return conflicts


def find_tight_changes(slots: list[Slot], at_most: timedelta) -> list[TightChange]:
    """Compares each event that has a place with the next one that has. Calls are skipped: they need no travel."""
    placed = [(slot, place) for slot in slots if (place := place_of(slot.location))]
    starts = [slot.start for slot, _ in placed]
    changes = []
    for position, (slot, place) in enumerate(placed):
        following = max(bisect_left(starts, slot.end), position + 1)
        if following < len(placed):
            other, other_place = placed[following]
            if other.start - slot.end <= at_most and not is_same_place(place, other_place):
                changes.append(TightChange((slot.event, other.event), _minutes(other.start - slot.end)))
    return changes


def _minutes(span: timedelta) -> int:
    return math.ceil(span / timedelta(minutes=1))
