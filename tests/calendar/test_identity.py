"""Working out which guest is the person, when they have given no email address."""

import json
from datetime import date, time

import pytest

from nervous.plugins.calendar.brief.build import BriefRequest, build_brief
from nervous.plugins.calendar.ics.scan import scan
from tests.support.ics import brief, calendar, event

ME, PARTNER = "me@example.com", "partner@example.com"


def invitation(title, organizer, answers, start="0900", end="1000"):
    guests = [f"ATTENDEE;PARTSTAT={answer}:mailto:{address}" for address, answer in answers.items()]
    return event(title, start, end, f"ORGANIZER:mailto:{organizer}@example.org", *guests)


def earlier(organizer, *guests):
    return invitation(f"From {organizer}", organizer, dict.fromkeys(guests, "ACCEPTED"), ":20260101T090000", None)


def outcome(*files, **request):
    made = brief(*files, **request)
    return len(made["conflicts"]), made["address_candidates"]


DENTIST = event("Dentist", "0930", "1030")
REVIEW = invitation("Review", "boss", {ME: "DECLINED", "colleague@example.org": "ACCEPTED"})
HOLIDAYS = calendar(event("Holiday", ":20260610"))


@pytest.mark.parametrize("sign", [f"X-WR-CALNAME:{ME.upper()}", f'X-OWNER;CN="Me":mailto:{ME}', earlier("sam", ME)])
def test_a_calendar_that_shows_whose_it_is_needs_no_address(sign):
    mine = calendar(sign, REVIEW, DENTIST)
    assert outcome(mine) == outcome(mine, HOLIDAYS) == (0, [])


@pytest.mark.parametrize(
    "sign",
    [
        "X-WR-CALNAME:abc@group.calendar.google.com",
        earlier("boss", ME),
        earlier("sam", ME, "colleague@example.org"),
        earlier("sam", "colleague@example.org") + "\n" + earlier("kim", ME),
    ],
)
def test_with_an_unknown_owner_the_conflict_stays_and_the_brief_asks(sign):
    mine = calendar(sign, REVIEW, DENTIST)
    assert outcome(mine) == (1, [ME])
    assert outcome(mine, me=[ME]) == (0, [])
    assert outcome(mine, me=[PARTNER]) == (1, [])
    assert outcome(mine, day="2026-01-01")[1] == []


def test_what_a_partner_declined_may_still_be_the_persons_conflict():
    def partners(answers):
        return calendar(f"X-WR-CALNAME:{PARTNER}", invitation("Party", "sam", answers))

    both_invited = partners({PARTNER: "DECLINED", ME: "ACCEPTED"})
    assert outcome(calendar(DENTIST), both_invited) == (1, [PARTNER])
    assert outcome(calendar(f"X-WR-CALNAME:{ME}", DENTIST), both_invited) == (1, [PARTNER, ME])
    alone = partners({PARTNER: "DECLINED"})
    assert outcome(calendar(DENTIST, event("Party", "0900", "1000", uid="mine")), alone) == (1, [PARTNER])
    assert outcome(calendar(DENTIST), alone) == (0, [])


def test_googles_feed_names_its_owner_even_for_a_copy_from_before_that_was_noted(world, feed, tmp_path):
    def conflicts():
        return len(world.owner("calendar.brief")["brief"]["conflicts"])

    feed.body = calendar("X-WR-CALNAME:Renamed", REVIEW, DENTIST)
    address = "/".join([*feed.url.split("/")[:3], "calendar/ical/me%40example.com/private-0123456789abcdef/basic.ics"])
    world.owner("calendar.add", source=address)
    assert conflicts() == 0

    (state,) = tmp_path.rglob("state.json")
    state.write_text(json.dumps({key: value for key, value in json.loads(state.read_text()).items() if key != "owner"}))
    assert conflicts() == 1
    world.owner("calendar.refresh")
    assert ("If-None-Match" in feed.requests[-1][1], conflicts()) == (True, 0)


@pytest.mark.parametrize(
    ("user", "others", "expected"),
    [
        ("me@icloud.com", [], (0, [])),
        ("me@icloud.com", [calendar(event("Piano", "1600", "1700"))], (1, [ME])),
        (ME, [calendar(event("Piano", "1600", "1700"))], (0, [])),
    ],
)
def test_an_accounts_user_name_is_the_persons_but_may_not_be_their_only_address(user, others, expected):
    files = [calendar(REVIEW, DENTIST, earlier("hr", ME)), *others]
    request = BriefRequest(date(2026, 6, 10), "Europe/Berlin", (), 15, time(8), (user,))
    made = build_brief(
        {scan(data=data, name=f"{number}.ics"): str(number) for number, data in enumerate(files)}, request
    )
    assert (len(made.conflicts), made.address_candidates) == expected
