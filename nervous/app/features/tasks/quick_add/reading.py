"""Reads the whole line, one step after another."""

from dataclasses import dataclass, replace
from datetime import datetime, time

from nervous.app.features.tasks.quick_add import markers, repeating, times
from nervous.app.features.tasks.quick_add.line import Line
from nervous.app.features.tasks.quick_add.times import Mention
from nervous.sdk.dates import END_OF_DAY, START_OF_DAY, AmbiguousTime, moments
from nervous.sdk.dates.parsing import YEARS
from nervous.sdk.repeats import Repeat


@dataclass(frozen=True)
class QuickTask:
    """With a repeat, `due` is its first due time, and the repeat is anchored to it."""

    title: str
    due: datetime | None = None
    hard: bool = False
    at: datetime | None = None
    not_before: datetime | None = None
    estimate: int | None = None  # minutes
    priority: markers.Priority | None = None
    project: str | None = None
    tags: tuple[str, ...] = ()
    repeat: Repeat | None = None


def read_line(text: str, now: datetime) -> QuickTask:
    """Raises AmbiguousTime for a time that could be one of several, and Refusal for a repeat that can't be kept."""
    line = Line(text)
    priority = markers.take_priority(line)
    project, tags = markers.take_names(line)
    marked_hard = markers.take_hard(line)
    estimate = markers.take_estimate(line)
    repeat_phrase = repeating.take(line)

    mentions = [each for each in times.find(line) if _names_a_time(each, now)]
    due = times.choose([each for each in mentions if each.role in ("due", "deadline")])
    at = times.choose([each for each in mentions if each.role == "fixed"])
    not_before = times.choose([each for each in mentions if each.role == "not_before"])
    line.take(*((each.start, each.end) for each in (*due, *at, *not_before)))
    if marked_hard and not (due or repeat_phrase):
        line.give_back(marked_hard)

    title = line.title()
    if title == line.typed or not any(character.isalnum() or ord(character) > 0x2100 for character in title):
        return QuickTask(text.strip())
    task = QuickTask(
        title,
        hard=bool(marked_hard and (due or repeat_phrase)) or any(each.role == "deadline" for each in due),
        at=_resolve(line, at, now, START_OF_DAY),
        not_before=_resolve(line, not_before, now, START_OF_DAY),
        estimate=estimate,
        priority=priority,
        project=project,
        tags=tags,
    )
    if repeat_phrase is None:
        return replace(task, due=_resolve(line, due, now, END_OF_DAY))
    repeat, first = repeating.resolve(line, repeat_phrase, times.joined(due) if due else None, task.not_before, now)
    return replace(task, due=first, repeat=repeat)


def _resolve(line: Line, chosen: list[Mention], now: datetime, at: time) -> datetime | None:
    if not chosen:
        return None
    # Of a day and a time that stand apart, the question is about the time.
    asked = next((each.phrase for each in chosen if "clock" in each.phrase.parts), chosen[0].phrase)
    return moments.resolve(times.joined(chosen), line.typed[asked.start : asked.end], now, at)


def _names_a_time(mention: Mention, now: datetime) -> bool:
    """“30 February” names none. A date that is over, with no “due” or “by”, is a fact about the task."""
    try:
        when = moments.resolve(mention.phrase, "", now, END_OF_DAY)
    except AmbiguousTime:
        return True
    except (ValueError, OverflowError):
        return False
    return when.year in YEARS and (mention.is_cued or when.date() >= now.date())
