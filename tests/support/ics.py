from dataclasses import asdict
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from nervous.plugins.calendar.brief.build import BriefRequest, build_brief
from nervous.plugins.calendar.ics.scan import scan


def event(title, start, end=None, *lines, uid=None):
    """A time is "0900" on 10 June 2026 in the reader's zone, or whatever follows the property's name."""

    def stamp(name, value):
        return f"{name}:20260610T{value}00" if value.isdigit() else name + value

    own = [f"UID:{uid or title}", f"SUMMARY:{title}", stamp("DTSTART", start), *([stamp("DTEND", end)] if end else [])]
    return "\n".join(["BEGIN:VEVENT", *own, *lines, "END:VEVENT"])


def tomorrow(title, start, end, *lines):
    day = datetime.now(ZoneInfo("Europe/Berlin")) + timedelta(days=1)
    return event(title, f":{day:%Y%m%d}T{start}00", end and f":{day:%Y%m%d}T{end}00", *lines)


def calendar(*parts):
    text = "\n".join(["BEGIN:VCALENDAR", "VERSION:2.0", *parts, "END:VCALENDAR", ""])
    return text.replace("\n", "\r\n").encode()


def brief(*files, day="2026-06-10", tz="Europe/Berlin", me=()):
    scanned = {scan(f"file{number}.ics", data): f"source{number}" for number, data in enumerate(files)}
    return asdict(build_brief(scanned, BriefRequest(date.fromisoformat(day), tz, tuple(me), 15, time(8))))


def times(*files, **request):
    """Each event as "title 09:00-10:00"."""
    events = brief(*files, **request)["events"]
    return [
        f"{e['title']} " + ("all day" if e["all_day"] else f"{e['start'][11:16]}-{e['end'][11:16]}") for e in events
    ]


def titles(made):
    return [event["title"] for event in made["events"]]
