"""A made-up calendar whose tomorrow shows each thing that a brief can find."""

from datetime import date, timedelta

from nervous.sdk.messages import msg

NAME = msg("Sample calendar")


def sample_calendar(today: date) -> bytes:
    tomorrow = today + timedelta(days=1)
    week_before = tomorrow - timedelta(weeks=1)
    day_after = tomorrow + timedelta(days=1)
    draft = "ATTACH;FILENAME=Draft budget.pdf:https://example.com/draft-budget.pdf"
    events = [
        _event("Morning check-in", week_before, "0900", "0915", "https://meet.google.com/sample", repeats="DAILY"),
        _event("Swimming lesson", tomorrow, "0715", "0815", "Leisure centre", "Bring a towel and goggles."),
        [*_event("Budget review", tomorrow, "1000", "1130", "Office", "Please read the draft before we meet."), draft],
        _event("Dentist", tomorrow, "1100", "1200", "Dental practice", "Remember to bring your insurance card."),
        _event("Lunch", tomorrow, "1210", "1310", "Station café"),
        _event("Parents' evening", tomorrow, "1500", "1630", "School hall"),
        _event("Library", day_after, "1400", "1530", "Town library", "Return the two overdue books."),
    ]
    lines = ["BEGIN:VCALENDAR", "VERSION:2.0", "PRODID:-//nervous//sample//EN"]
    for number, event in enumerate(events):
        lines += ["BEGIN:VEVENT", f"UID:sample-{number}@example.com", *event, "END:VEVENT"]
    return "\r\n".join([*lines, "END:VCALENDAR", ""]).encode()


def _event(
    title: str, day: date, start: str, end: str, location: str, notes: str = "", repeats: str = "WEEKLY"
) -> list[str]:
    """An event's lines. Its times have no zone, so they suit every reader."""
    return [
        f"SUMMARY:{title}",
        f"DTSTART:{day:%Y%m%d}T{start}00",
        f"DTEND:{day:%Y%m%d}T{end}00",
        f"RRULE:FREQ={repeats}",
        f"LOCATION:{location}",
        f"DESCRIPTION:{notes}",
    ]
