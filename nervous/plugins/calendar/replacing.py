"""Replacing one calendar with another. A likely replacement is suggested, and happens only if the person agrees."""

from dataclasses import dataclass

from nervous.plugins.calendar import dismissals, line_tasks, names, sources
from nervous.plugins.calendar.sources import AddedCalendar
from nervous.sdk.host import Host, Note
from nervous.sdk.messages import msg
from nervous.sdk.refusal import Code, Refusal

_SUGGESTED = "replacement_suggested"
_DECLINED = "replacement_declined"


@dataclass(frozen=True)
class Replacement:
    """The ids of two calendars, of which the new one seems to be a later copy of the old."""

    new: str
    old: str


def suggestion(new: str, old: str) -> Note:
    return Note(_SUGGESTED, new, content={"old": old})


def suggested(host: Host) -> list[Replacement]:
    """The suggested replacements that the person has not answered yet."""
    latest = {each.subject: each for each in sources.stored_events(host, _SUGGESTED, _DECLINED)}
    unanswered = [Replacement(new, each.content["old"]) for new, each in latest.items() if each.type == _SUGGESTED]
    present = {each.id for each in sources.added_calendars(host)} if unanswered else set()
    return [each for each in unanswered if each.old in present]


def answer(host: Host, id_or_name: str, *, keep_both: bool) -> AddedCalendar:
    """Applies the person's answer to a suggested replacement, and returns the new calendar."""
    with host.exclusive("adding"):
        new = sources.find(host, id_or_name)
        pair = next((each for each in suggested(host) if each.new == new.id), None)
        if pair is None:
            raise Refusal(
                Code.NOT_FOUND, msg("That calendar is not waiting to replace another."), msg("Nothing was changed.")
            )
        if keep_both:
            sources.record_about_calendars(host, Note(_DECLINED, new.id, content={"old": pair.old}))
        else:
            old = sources.find(host, pair.old)
            inherited = [names.renaming(new.id, old.name), *inherited_notes(host, old.id, new.id)]
            sources.record_about_calendars(host, *inherited)
            host.forget(old.id)
        return sources.find(host, new.id)


def find_replaceable(host: Host, id_or_name: str | None) -> AddedCalendar | None:
    old = sources.find(host, id_or_name) if id_or_name else None
    if old and old.account:
        raise Refusal(
            Code.BAD_REQUEST, msg("That calendar belongs to an account."), msg("Remove it, and then add the new one.")
        )
    return old


def inherited_notes(host: Host, old: str, new: str) -> list[Note]:
    """The events that give a calendar the dismissed lines, and the lines' tasks, of the calendar that it replaces."""
    return [*dismissals.inherited_notes(host, old, new), *line_tasks.inherited_notes(host, old, new)]
