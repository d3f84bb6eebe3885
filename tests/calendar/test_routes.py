"""One calendar by feed, by Google and by CalDAV: the same brief, for a member and from the command too."""

import re

import httpx
import pytest

from tests.support.daemon import eventually
from tests.support.dav import PASSWORD, USER, Radicale
from tests.support.google import ME, FakeGoogle, timed
from tests.support.ics import calendar, event, titles
from tests.support.world import PASSPHRASE, files_holding, refused


def berlin(stamp):
    return f";TZID=Europe/Berlin:2026{stamp}00"


def written(id, title, start, end, *lines):
    start, end = (berlin(f"0610T{each}") if each.isdigit() else each for each in (start, end))
    return event(title, start, end, *lines, uid=f"{id}@example.com")


def invited(answer):
    return {"organizer": {"email": "sam@example.com"}, "attendees": [{"email": ME, "responseStatus": answer}]}


def instance(day, **more):
    original = {"dateTime": f"2026-06-{day}T09:00:00+02:00", "timeZone": "Europe/Berlin"}
    return more | {"id": f"daily_{day}", "recurringEventId": "daily", "originalStartTime": original}


FROM_SAM = "ORGANIZER:mailto:sam@example.com"
CALL, SLIDES = "https://meet.google.com/abc-defg-hij", "https://drive.example.com/1"
# The series begins in winter, so an offset in the place of its zone would be an hour out in June.
OBJECTS = [
    [
        written("daily", "Stand-up", berlin("0105T0900"), berlin("0105T0930"), "RRULE:FREQ=DAILY")
        .replace("END:VEVENT", f"EXDATE{berlin('0611T0900')}\nEND:VEVENT"),
        written("daily", "Late stand-up", "1000", "1030", f"RECURRENCE-ID{berlin('0610T0900')}"),
    ],
    [
        written(
            *("review", "Review\\, 第二", "1015", "1100", "LOCATION:Room 4"),
            "DESCRIPTION:Please bring the plan.\\nThanks",
            *(FROM_SAM, f"ATTENDEE;PARTSTAT=NEEDS-ACTION:mailto:{ME}", f"X-GOOGLE-CONFERENCE:{CALL}"),
            f"ATTACH;FILENAME=Slides:{SLIDES}",
        )
    ],
    [written("dentist", "Dentist", ":20260610T091000Z", ":20260610T100000Z", "LOCATION:High Street", "CLASS:PRIVATE")],
    [written("lunch", "Lunch", "1130", "1230", FROM_SAM, f"ATTENDEE;PARTSTAT=DECLINED:mailto:{ME}")],
    [written("parcel", "Parcel", "0800", "1800", "TRANSP:TRANSPARENT")],
    [written("fair", "Fair", ";VALUE=DATE:20260610", ";VALUE=DATE:20260612", "TRANSP:OPAQUE")],
    [written("off", "Called off", "1000", "1100", "STATUS:CANCELLED")],
]  # fmt: skip
ALL_DAY = {"start": {"date": "2026-06-10"}, "end": {"date": "2026-06-12"}}
AT_GOOGLE = [
    instance(11, status="cancelled"),
    timed("daily", "Stand-up", "2026-01-05T08:00:00Z", "2026-01-05T08:30:00Z", recurrence=["RRULE:FREQ=DAILY"]),
    instance(10, **timed("daily", "Late stand-up", "10:00", "10:30")),
    timed("review", "Review, 第二", "10:15", "11:00", location="Room 4", description="Please bring the plan.\nThanks")
    | invited("needsAction")
    | {"hangoutLink": CALL, "attachments": [{"title": "Slides", "fileUrl": SLIDES}]},
    timed("dentist", "Dentist", "11:10", "12:00", location="High Street", visibility="private"),
    timed("lunch", "Lunch", "11:30", "12:30", **invited("declined")),
    timed("parcel", "Parcel", "08:00", "18:00", transparency="transparent", updated="2026-06-01T10:00:00.123Z"),
    {"id": "fair", "iCalUID": "fair@example.com", "summary": "Fair", **ALL_DAY},
    {"id": "off", "status": "cancelled"},
    {"id": "where", "summary": "Office", "eventType": "workingLocation", **ALL_DAY},
]


@pytest.fixture
def google():
    with FakeGoogle() as server:
        server.put(AT_GOOGLE)
        server.put([timed("other", "Not chosen", "09:00", "17:00")], "team@example.com", "Team")
        yield server


@pytest.fixture
def radicale(tmp_path):
    with Radicale(tmp_path / "radicale") as server:
        server.make("Ada", *(calendar(*each) for each in OBJECTS))
        yield server


def by_google(owner, google):
    ended = google.consent(owner("calendar.google")["link"])
    # As a phone's address bar gives it.
    account = owner("calendar.google_finish", address=f" {ended.removeprefix('http://')}\n")
    return owner("calendar.choose", account=account["id"], calendar="Ada")


def by_caldav(owner, radicale):
    account = owner("calendar.caldav", server=radicale.url, user=USER, password=PASSWORD)
    return owner("calendar.choose", account=account["id"], calendar="Ada")


@pytest.mark.long
def test_one_calendar_gives_the_same_brief_by_all_three_routes(world, feed, google, radicale):
    def briefs_of(source):
        made = [world.owner("calendar.brief", day=f"2026-06-{day}")["brief"] for day in (10, 11, 12)]
        world.owner("calendar.remove", id=source["id"])
        return [b | {"sources": [], "events": [e | {"source": "", "sources": []} for e in b["events"]]} for b in made]

    world.configure(google.config)
    feed.body = calendar(*(part for each in OBJECTS for part in each))

    # Google's sign-in says which address is mine. That is erased with the account, so the other routes are told.
    from_google = briefs_of(by_google(world.owner, google))
    world.owner("calendar.me", me=ME)
    from_caldav = briefs_of(by_caldav(world.owner, radicale))
    from_feed = briefs_of(world.owner("calendar.add", source=feed.url))

    assert from_google == from_feed
    assert from_caldav == from_feed
    day, next_day, last = from_feed
    assert titles(day) == ["Fair", "Parcel", "Late stand-up", "Review, 第二", "Dentist", "Lunch"]
    assert (len(day["conflicts"]), len(day["tight_changes"]), day["warnings"]) == (1, 1, [])
    assert [each["kind"] for each in day["prepare"]] == ["invitation", "note", "attachment", "link"]
    assert (titles(next_day), last["events"][0]["start"]) == (["Fair"], "2026-06-12T09:00:00+02:00")
    assert "REPORT" in radicale.methods
    assert not any("team@" in path for _, path, _ in google.requests)
    assert [name for each in (PASSWORD, *google.issued) for name in files_holding(world.home.path, each)] == []


@pytest.mark.long
def test_a_member_reaches_a_private_address_only_if_the_household_allows_it(world, google, radicale):
    world.configure(google.config)
    invitation = world.owner("person.invite", name="Kim")["url"].rpartition("/")[2]
    id = world.nobody("person.create", invitation=invitation, passphrase=PASSPHRASE, tz="Europe/Berlin")["id"]
    member = world.actor(world.nobody("session.open", passphrase=PASSPHRASE, person=id)["token"])

    with refused("not_for_members"):
        by_google(member, google)
    with refused("not_for_members"):
        by_caldav(member, radicale)
    assert ([path for _, path, _ in google.requests], radicale.methods) == (["/auth"], [])

    world.configure(google.config + '[household]\nmembers_may_reach = ["127.0.0.1/32", "::1/128"]')
    assert [by_google(member, google)["state"], by_caldav(member, radicale)["state"]] == ["fresh", "fresh"]


@pytest.mark.long
def test_both_sign_ins_work_from_the_command_line(machine, google, radicale, tmp_path):
    machine.init()
    (machine.home / "config.toml").write_text(google.config)
    told = tmp_path / "told"
    told.touch()

    signing_in = machine.start("calendar", "google", errors=told, NERVOUS_PASSPHRASE=PASSPHRASE)
    link = eventually(lambda: re.search(r"http://\S+(?=\n)", told.read_text()))[0]
    assert "close this tab" in httpx.get(link, follow_redirects=True, trust_env=False).text
    assert "Team" in signing_in.finish().stdout
    machine.json("calendar", "choose", ME, "Team", owner=True)
    machine.json("calendar", "caldav", radicale.url, USER, input=f"{PASSWORD}\n", owner=True)
    machine.json("calendar", "choose", USER, "Ada", owner=True)

    assert {"Not chosen", "Dentist"} <= set(titles(machine.json("brief", "--day", "2026-06-10", owner=True)))
    assert machine.run("calendar", "accounts").stdout.count("added") == 2
    machine.json("calendar", "sign-out", ME, owner=True)
    assert [each["name"] for each in machine.json("calendar", "list")] == ["Ada"]
    assert not any(secret in told.read_text() for secret in google.issued)
