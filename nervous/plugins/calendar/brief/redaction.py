"""Hides private events from anybody but the owner, and leaves only their times."""

from dataclasses import replace

from nervous.plugins.calendar.brief.model import Brief, Caveat, Event
from nervous.sdk.messages import msg


def redacted(brief: Brief) -> Brief:
    private = {number for number, event in enumerate(brief.events) if event.private}
    return replace(
        brief,
        events=[_with_time_only(event) if event.private else event for event in brief.events],
        # A tight change says that two events are in different places.
        tight_changes=[change for change in brief.tight_changes if private.isdisjoint(change.events)],
        prepare=[line for line in brief.prepare if line.event not in private],
        warnings=[_unnamed(warning) if warning.private else warning for warning in brief.warnings],
        address_candidates=[],  # they may be a private event's guests, and only the owner can answer
        is_redacted=bool(private) or any(warning.private for warning in brief.warnings),
    )


def _with_time_only(event: Event) -> Event:
    """Builds a new event field by field, so that a field added to `Event` later is not passed on by mistake."""
    return Event(
        uid="",
        title="busy" if event.busy or event.all_day else "private",
        start=event.start,
        end=event.end,
        all_day=event.all_day,
        busy=event.busy,
        location="",
        notes="",
        response=None,
        source=event.source,
        private=True,
        sources=event.sources,
        busy_all_day=event.busy_all_day,
        out_of_office=event.out_of_office,
    )


def _unnamed(warning: Caveat) -> Caveat:
    return Caveat(warning.code, msg("A private event could not be read in full."), warning.source, private=True)
