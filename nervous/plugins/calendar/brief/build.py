"""From calendar files to one day's brief."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from nervous.plugins.calendar import limits
from nervous.plugins.calendar.brief.conflicts import Slot, find_conflicts, find_tight_changes
from nervous.plugins.calendar.brief.model import Brief, Caveat, Event, Preparation, Response
from nervous.plugins.calendar.brief.notes import plain_text
from nervous.plugins.calendar.brief.prepare import preparations
from nervous.plugins.calendar.ics.agenda import Agenda, Calendars
from nervous.plugins.calendar.ics.lines import Properties
from nervous.plugins.calendar.ics.scan import CalendarFile
from nervous.plugins.calendar.ics.series import Occurrence
from nervous.sdk.refusal import Refusal

_RESPONSES: dict[str, Response] = {
    "ACCEPTED": "accepted",
    "TENTATIVE": "tentative",
    "DECLINED": "declined",
    "DELEGATED": "declined",
    "NEEDS-ACTION": "unanswered",
}
_YEARS = range(1900, 3000)
_NAMED_FAULTS = 50
_DAYS_OF_HABIT = 7
_FEWEST_DAYS_OF_HABIT = 3
_EARLIER_THAN_USUAL = timedelta(hours=1)
_NEVER_EARLY_FROM = time(9)


@dataclass(frozen=True)
class Question:
    """Everything but the calendars that a brief depends on."""

    day: date
    tz: str
    me: tuple[str, ...]
    tight_change_minutes: int
    early_before: time

    def __post_init__(self) -> None:
        if self.day.year not in _YEARS:
            raise Refusal("bad_day", f"{self.day} is out of range.", f"Choose a year from {_YEARS[0]} to {_YEARS[-1]}.")


def build_brief(files: dict[CalendarFile, str], question: Question) -> Brief:
    """Each file comes with the id of its source. The caller adds the sources and the headline."""
    zone = ZoneInfo(question.tz)
    calendars = Calendars(list(files), zone)
    agenda = calendars.agenda(question.day, question.day)
    occurrences = sorted(agenda.occurrences, key=lambda o: (o.dates is None, o.start, o.end, o.component.uid))
    events = [_event(each, files[each.component.context.file], question, agenda) for each in occurrences]
    slots = [
        Slot(number, occurrence.start, occurrence.end, event.location)
        for number, (occurrence, event) in enumerate(zip(occurrences, events, strict=True))
        if event.busy
    ]
    brief = Brief(question.day.isoformat(), question.tz, events=events, conflicts=find_conflicts(slots))
    brief.tight_changes = find_tight_changes(slots, timedelta(minutes=question.tight_change_minutes))
    brief.prepare += _early_start(slots, calendars, question)
    for number, (occurrence, event) in enumerate(zip(occurrences, events, strict=True)):
        brief.prepare += preparations(number, event, occurrence.component.texts)
    brief.warnings += _caveats(agenda, files)
    return brief


def _event(occurrence: Occurrence, source: str, question: Question, agenda: Agenda) -> Event:
    zone, texts = ZoneInfo(question.tz), occurrence.component.texts
    start, end = occurrence.dates or (occurrence.start.astimezone(zone), occurrence.end.astimezone(zone))
    return Event(
        uid=occurrence.component.uid,
        title=occurrence.component.title or occurrence.master.title or "(no title)",
        start=start.isoformat(),
        end=end.isoformat(),
        all_day=occurrence.dates is not None,
        busy=_is_busy(occurrence, question.me),
        location=", ".join(texts.text("LOCATION")[: limits.TITLE_CHARACTERS].splitlines()),
        notes=plain_text(texts.text("DESCRIPTION") or texts.text("X-ALT-DESC")),
        response=_response(texts, question.me),
        source=source,
        private=occurrence.component in agenda.private or occurrence.master in agenda.private,
    )


def _is_busy(occurrence: Occurrence, me: tuple[str, ...]) -> bool:
    lines = occurrence.component.lines
    shown_as = lines.text("TRANSP") or lines.text("X-MICROSOFT-CDO-BUSYSTATUS")
    is_free = shown_as.upper() in ("TRANSPARENT", "FREE")
    return occurrence.dates is None and not is_free and _response(lines, me) != "declined"


def _response(lines: Properties, me: tuple[str, ...]) -> Response | None:
    mine = {_address(address) for address in me}
    for attendee in lines["ATTENDEE"] if mine else ():
        parameters = attendee.parameters
        # iCloud gives an opaque value, and the address as a parameter.
        if mine & {_address(attendee.value), _address(parameters.get("EMAIL", ""))}:
            response = _RESPONSES.get(parameters.get("PARTSTAT", "NEEDS-ACTION").upper())
            is_my_own = _address(lines.text("ORGANIZER")) in mine
            return None if is_my_own and response == "unanswered" else response
    return None


def _address(text: str) -> str:
    return text.strip().lower().removeprefix("mailto:").strip()


def _early_start(slots: list[Slot], calendars: Calendars, question: Question) -> Iterator[Preparation]:
    zone = ZoneInfo(question.tz)
    first = next((slot for slot in slots if slot.start.astimezone(zone).date() == question.day), None)
    if first is None:
        return
    start = first.start.astimezone(zone).time()
    if start >= max(_NEVER_EARLY_FROM, question.early_before):
        return
    usual = _usual_start(calendars, question)
    if usual is None:
        if start < question.early_before:
            yield Preparation("early_start", f"Early start at {start:%H:%M}", first.event)
    elif datetime.combine(question.day, usual) - datetime.combine(question.day, start) >= _EARLIER_THAN_USUAL:
        text = f"Early start at {start:%H:%M}; your days usually begin at {usual:%H:%M}"
        yield Preparation("early_start", text, first.event)


def _usual_start(calendars: Calendars, question: Question) -> time | None:
    zone = ZoneInfo(question.tz)
    since = question.day - timedelta(days=_DAYS_OF_HABIT)
    try:
        week = calendars.agenda(since, question.day - timedelta(days=1))
    except Refusal:  # a crowded week before must not cost today its brief
        return None
    starts = [each.start.astimezone(zone) for each in week.occurrences if _is_busy(each, question.me)]
    firsts: dict[date, time] = {}
    for start in sorted(starts):
        if start.date() >= since:
            firsts.setdefault(start.date(), start.time())
    if len(firsts) < _FEWEST_DAYS_OF_HABIT:
        return None
    return sorted(firsts.values())[(len(firsts) - 1) // 2]  # the lower median


def _caveats(agenda: Agenda, files: dict[CalendarFile, str]) -> Iterator[Caveat]:
    faults = agenda.faults
    for component, reason, is_left_out in faults[:_NAMED_FAULTS]:
        file, uid, private = component.context.file, component.uid, component in agenda.private
        named = f"“{component.title or uid[:80]}” in {file.name}"
        if is_left_out:
            yield Caveat("unreadable_event", f"{named} could not be read: {reason}.", files[file], uid, private)
        else:
            yield Caveat("doubtful_event", f"Check {named}: {reason}.", files[file], uid, private)
    if len(faults) > _NAMED_FAULTS:
        yield Caveat("unreadable_event", f"{len(faults) - _NAMED_FAULTS:,} more events could not be read in full.")
