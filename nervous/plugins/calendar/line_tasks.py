"""Tasks that are made from lines of the preparation list.

The link is a digest of the line and the task's id. It is content of the event's calendars, and is erased with them.
"""

from dataclasses import dataclass, replace
from datetime import timedelta
from zoneinfo import ZoneInfo

from nervous.plugins.calendar import dismissals, sources
from nervous.plugins.calendar.brief.model import Brief, Preparation
from nervous.plugins.calendar.days import times_of
from nervous.sdk import core_api
from nervous.sdk.host import Host, Note
from nervous.sdk.messages import msg
from nervous.sdk.queues import MAIN, PRIVATE
from nervous.sdk.refusal import Refusal
from nervous.sdk.text import FORGOTTEN

_MADE = "line_made_a_task"
_DUE_BEFORE_THE_EVENT = timedelta(minutes=15)
_LONGEST_LINE = 700
_LONGEST_EVENT_TITLE = 200


@dataclass(frozen=True)
class LineTask:
    """`is_new` is false if the line was a task already."""

    id: str
    title: str
    is_new: bool


def make(host: Host, brief: Brief, line: Preparation) -> LineTask:
    """Adds the task in the caller's name, unless the line has one."""
    event = brief.events[line.event]
    keys = _keys(brief, line)
    with host.exclusive("line_tasks"):
        if task := _task_of(host, _links(host), keys):
            return LineTask(task["id"], task["title"], is_new=False)
        text = line.text if line.kind == "note" else host.translate(line.text)
        named = msg(
            "{line} (for {event})", line=text[:_LONGEST_LINE].rstrip(".。"), event=event.title[:_LONGEST_EVENT_TITLE]
        )
        title = str(host.translate(named))
        start, _ = times_of(event, ZoneInfo(brief.tz))
        added = host.relay(
            core_api.task_add,
            title=title,
            notes=line.url or "",
            due=(start - _DUE_BEFORE_THE_EVENT).isoformat(),
            queue=PRIVATE if event.private else MAIN,
        )
        content = {"keys": keys, "task": added["id"]}
        sources.record_about_calendars(host, *(Note(_MADE, source, content=content) for source in event.sources))
    return LineTask(added["id"], title, is_new=True)


def marked(host: Host, brief: Brief) -> Brief:
    """The brief, with each line's task if it has one that the caller may see."""
    if not brief.prepare or not host.caller_may("task.view", MAIN) or not (links := _links(host)):
        return brief
    lines = []
    for line in brief.prepare:
        task = _task_of(host, links, _keys(brief, line))
        lines.append(replace(line, task=task["id"], is_done=task["state"] == "done") if task else line)
    return replace(brief, prepare=lines)


def inherited_notes(host: Host, old: str, new: str) -> list[Note]:
    """The events that copy the links of calendar `old` to the calendar that replaces it."""
    return [
        Note(_MADE, new, content=each.content) for each in sources.stored_events(host, _MADE) if each.subject == old
    ]


def _keys(brief: Brief, line: Preparation) -> list[str]:
    """With the event's date, because each instance of a repeating event needs its own preparation."""
    event = brief.events[line.event]
    return [f"{key} {event.start.partition('T')[0]}" for key in dismissals.keys_of(event, line)]


def _links(host: Host) -> dict[str, str]:
    made = sources.stored_events(host, _MADE, in_memory=True)
    return {key: each.content["task"] for each in made for key in each.content["keys"]}


def _task_of(host: Host, links: dict[str, str], keys: list[str]) -> core_api.TaskView | None:
    """None also if the task was cancelled or forgotten, so that the line can become a task again."""
    id = next((links[key] for key in keys if key in links), None)
    if id is None:
        return None
    try:
        task = host.relay(core_api.task_show, id=id)
    except Refusal:  # the caller may not see it
        return None
    return None if task["state"] == "cancelled" or task["title"] == FORGOTTEN else task
