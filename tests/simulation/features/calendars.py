"""A calendar feed has public and private events. Only the owner reads the titles of the private ones."""

from dataclasses import dataclass, field

from tests.simulation.features.clock import switch_on
from tests.simulation.registry import expect, on, step
from tests.simulation.servers import Server

_EVENT = """BEGIN:VEVENT
UID:{visibility}
DTSTAMP:20200101T000000Z
DTSTART:20200101T100000
DTEND:20200101T104500
RRULE:FREQ=DAILY
CLASS:{visibility}
SUMMARY:Meet {title}
LOCATION:{place}
DESCRIPTION:Please bring your {title} papers.
END:VEVENT
"""


class Feed(Server):
    reader = "calendar feed"
    text = ""

    def respond(self, request):
        return 200, self.text


@dataclass
class Calendar:
    id: str | None = None
    public: str = ""
    private: str = ""
    private_place: str = ""
    names: list[str] = field(default_factory=list)
    is_dismissed: bool = False


def ensure_calendar(world, person):
    switch_on(world, person, "calendar")
    calendar, feed = person.of(Calendar), world.server(person, Feed)
    if calendar.id:
        return
    calendar.public = world.marker(person, "event")
    calendar.private, calendar.private_place = (world.marker(person, "event", readers=[]) for _ in range(2))
    events = [
        _EVENT.format(visibility="PUBLIC", title=calendar.public, place="The club"),
        _EVENT.format(visibility="PRIVATE", title=calendar.private, place=calendar.private_place),
    ]
    feed.text = f"BEGIN:VCALENDAR\nVERSION:2.0\n{''.join(events)}END:VCALENDAR\n"
    calendar.id = world.call(person.owner, "calendar.add", source=f"{feed.url}/feed.ics", name="Mine")["id"]


@step(0.06, reaches=["the terminal read a day with a private event"])
def read_brief(world):
    person = world.running_administrator()
    ensure_calendar(world, person)
    calendar = person.of(Calendar)
    brief = str(world.call(person.terminal, "calendar.brief"))
    expect(calendar.public in brief, "The brief shows the day's events.", brief)
    brief = str(world.call(person.owner, "calendar.brief"))
    expect(calendar.private in brief, "The owner sees a private event.", brief)
    world.reached("the terminal read a day with a private event")


@step(0.04, reaches=["busy times were shared"])
def share_busy_times(world):
    person = world.running()
    viewer = world.pick(each for each in world.people.values() if each is not person and not each.is_stopped)
    ensure_calendar(world, person)
    among = "calendar.shared_*"
    world.call(person.owner, "share.set", person=viewer.id, among=among, gets="calendar.shared_busy")
    switch_on(world, viewer, "calendar")
    family = world.call(viewer.owner, "calendar.family")
    expect(person.name in str(family["columns"]), "A share shows that the other is busy.", family)
    world.call(person.owner, "share.set", person=viewer.id, among=among)
    world.reached("busy times were shared")


@step(0.04, reaches=["a calendar was renamed and a line dismissed"])
def rename_and_dismiss(world):
    person = world.running()
    ensure_calendar(world, person)
    calendar = person.of(Calendar)
    day = world.call(person.owner, "calendar.brief")
    expect(bool(day["dismissed"]) == calendar.is_dismissed, "A line stays dismissed until it is put back.", day)
    name = calendar.names[-1] if calendar.names else "Mine"
    expect(day["brief"]["sources"][0]["name"] == name, "A calendar keeps its latest name.", day)
    calendar.names.append(world.marker(person, "event"))
    world.call(person.owner, "calendar.rename", id=calendar.id, name=calendar.names[-1])
    world.call(person.owner, "calendar.dismiss", line=f"{calendar.public} papers", undo=calendar.is_dismissed)
    calendar.is_dismissed = not calendar.is_dismissed
    world.reached("a calendar was renamed and a line dismissed")


@step(0.2)
def remove(world):
    person = world.pick(each for each in world.people.values() if each.of(Calendar).id and not each.is_stopped)
    switch_on(world, person, "calendar")
    calendar = person.of(Calendar)
    world.call(person.owner, "calendar.remove", id=calendar.id)
    calendar.id = None
    world.forgot(person, [calendar.public, calendar.private, calendar.private_place, *calendar.names])
    calendar.names, calendar.is_dismissed = [], False


@on("resume_after_restore")
def the_feed_is_read_again(world, person):
    """A feed's address is a secret, so this shows that the vault is whole."""
    if person.of(Calendar).id:
        feed = world.server(person, Feed)
        reads = len(feed.requests)
        switch_on(world, person, "calendar")
        refreshed = world.call(person.owner, "calendar.refresh")
        expect(len(feed.requests) > reads, "A calendar's address is kept.", refreshed)
