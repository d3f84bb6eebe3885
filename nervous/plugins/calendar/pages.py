"""Prepares the values that the templates show, including the timeline in which overlapping events sit side by side."""

import math
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cache, partial
from typing import Any
from zoneinfo import ZoneInfo

from nervous.plugins.calendar import dismissals, linkify
from nervous.plugins.calendar.brief.model import Brief
from nervous.plugins.calendar.brief.wording import LINES_SHOWN
from nervous.plugins.calendar.days import clock_span
from nervous.plugins.calendar.family import Family, Slot
from nervous.plugins.calendar.ics.times import instant, midnight
from nervous.plugins.calendar.operations import CalendarOverview, DayBrief, Read
from nervous.plugins.calendar.week import Week, is_carried_over
from nervous.sdk.messages import Message

_HOUR = timedelta(hours=1)
# In hours. A shorter block has no room for its title.
_SHORTEST_BLOCK = 0.45
_MOST_COLUMNS = 6


@dataclass
class Block:
    """An event's rectangle on the timeline. `top` and `height` are in hours."""

    event: int
    top: float
    height: float
    column: int = 0
    columns: int = 1


def present(answer: DayBrief) -> dict[str, Any]:
    brief = answer.brief
    day = date.fromisoformat(answer.brief.day)
    hours, blocks = _timeline(brief)
    shown = [block for block in blocks if block.column < _MOST_COLUMNS]
    return {
        "brief": brief,
        "today": answer.today,
        "tomorrow": answer.today + timedelta(days=1),
        "previous": day - timedelta(days=1),
        "next": day + timedelta(days=1),
        "day": day,
        "days_ahead": (day - answer.today).days,
        "spans": [clock_span(event.start, event.end, brief.day) for event in brief.events],
        "conflicting": {number for conflict in brief.conflicts for number in conflict.events},
        "source_names": {source.id: source.name for source in brief.sources},
        "sample_ids": {source.id for source in brief.sources if source.kind == "sample"},
        "hours": hours,
        "blocks": shown,
        "left_off": len(blocks) - len(shown),
        "lines_shown": LINES_SHOWN,
        "dismissed": answer.dismissed,
        "replacements": answer.replacements,
        "line_id": partial(dismissals.line_id, brief),
        "pieces": cache(linkify.pieces),
        "map_query": cache(linkify.map_query),
    }


def present_week(answer: Week) -> dict[str, Any]:
    first = date.fromisoformat(answer.days[0].day)
    return {
        "week": answer,
        "days": [(date.fromisoformat(brief.day), brief) for brief in answer.days],
        "is_carried_over": is_carried_over,
        "previous": first - timedelta(weeks=1),
        "next": first + timedelta(weeks=1),
        "warnings": {each.message: each for brief in answer.days for each in brief.warnings}.values(),
        "clock_span": clock_span,
    }


def present_sources(answer: CalendarOverview) -> dict[str, Any]:
    names = {source.id: source.name for source in answer.calendars}
    return {"answer": answer, "replacements": answer.replacements, "source_names": names}


def present_reads(answer: list[Read]) -> dict[str, Any]:
    # A name that is not a message is the person's own text, which must not be translated.
    return {"answer": answer, "is_message": lambda text: isinstance(text, Message)}


def present_family(answer: Family) -> dict[str, Any]:
    def span(slot: Slot) -> str:
        return clock_span(slot.start, slot.end, answer.day.isoformat())

    return {"answer": answer, "span": span}


def _timeline(brief: Brief) -> tuple[list[str], list[Block]]:
    """The hour labels and the blocks. Positions use elapsed time, so a day of 23 or 25 hours is drawn correctly."""
    zone = ZoneInfo(brief.tz)
    day = date.fromisoformat(brief.day)
    begins, ends = instant(midnight(day), zone), instant(midnight(day + timedelta(days=1)), zone)
    blocks = []
    for number, event in enumerate(brief.events):
        if not event.all_day:
            start = max(datetime.fromisoformat(event.start), begins)
            end = min(datetime.fromisoformat(event.end), ends)
            blocks.append(Block(number, (start - begins) / _HOUR, max((end - start) / _HOUR, _SHORTEST_BLOCK)))
    if not blocks:
        return [], []
    first = int(min(block.top for block in blocks))
    last = math.ceil(max(block.top + block.height for block in blocks))
    for block in blocks:
        block.top -= first
    _assign_columns(blocks)
    hours = [begins + hour * _HOUR for hour in range(first, last)]
    return [f"{hour.astimezone(zone):%H:%M}" for hour in hours], blocks


def _assign_columns(blocks: list[Block]) -> None:
    """Puts each block into the first free column. Blocks that overlap one another share the width equally."""
    group: list[Block] = []
    free_from: dict[int, float] = {}  # by column
    for block in sorted(blocks, key=lambda block: (block.top, -block.height)):
        top = block.top + 1e-9  # back to back is not an overlap, whatever the rounding
        if all(end <= top for end in free_from.values()):
            _share_width(group, len(free_from))
            group = []
            free_from = {}
        block.column = next((column for column, end in free_from.items() if end <= top), len(free_from))
        free_from[block.column] = block.top + block.height
        group.append(block)
    _share_width(group, len(free_from))


def _share_width(group: list[Block], columns: int) -> None:
    for block in group:
        block.columns = min(columns, _MOST_COLUMNS)
