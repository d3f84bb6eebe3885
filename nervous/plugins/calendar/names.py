"""The names of calendars. No two of a person's calendars have the same name."""

import re
from collections import Counter
from collections.abc import Sequence

from nervous.plugins.calendar.sources import AddedCalendar, added_calendars, find, record_about_calendars
from nervous.sdk.host import Host, Note
from nervous.sdk.messages import msg
from nervous.sdk.refusal import Code, Refusal

_NUMBER = re.compile(r" \(\d+\)$")


def unique(name: str, others: Sequence[AddedCalendar]) -> str:
    """`name`, with a number after it if another calendar already has it."""
    taken = {other.name.casefold() for other in others}
    candidates = [name, *(f"{name} ({number})" for number in range(2, len(others) + 2))]
    return next(candidate for candidate in candidates if candidate.casefold() not in taken)


def stem(name: str) -> str:
    """The name without its number or case, so that “Calendar” and “calendar (2)” give the same."""
    return _NUMBER.sub("", name).casefold()


def namesakes(calendars: Sequence[AddedCalendar]) -> list[AddedCalendar]:
    """The calendars whose name differs from another's only by a number."""
    counts = Counter(stem(each.name) for each in calendars)
    return [each for each in calendars if counts[stem(each.name)] > 1]


def rename(host: Host, id_or_name: str, name: str) -> AddedCalendar:
    with host.exclusive("adding"):
        source = find(host, id_or_name)
        if unique(name, [each for each in added_calendars(host) if each.id != source.id]) != name:
            raise Refusal(
                Code.NAME_TAKEN, msg("Another of your calendars has that name."), msg("Choose a different one.")
            )
        if name != source.name:
            record_about_calendars(host, renaming(source.id, name))
        return find(host, source.id)


def renaming(id: str, name: str) -> Note:
    return Note("source_renamed", id, content={"name": name})
