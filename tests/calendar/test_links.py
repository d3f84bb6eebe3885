from urllib.parse import quote

import pytest

from nervous.plugins.calendar.brief.links import is_a_call
from tests.support.ics import brief, calendar, event

ZOOM = "https://acme.zoom.us/j/812?pwd=a.1"
TEAMS = "https://teams.microsoft.com/l/meetup-join/19%3ameeting_x/0"


@pytest.mark.parametrize(
    "location",
    [
        "Microsoft Teams Meeting",
        "Microsoft Teams-Besprechung",
        "Réunion Microsoft Teams",
        "Reunión de Microsoft Teams",
        "Zoom (link to follow)",
        "Zoom, Meeting ID: 812 0000 0001, Passcode: a1B2",
        "Anna's Zoom room",
        "Online via Webex",
        "Phone - Dr Lee will call you",
        "Call with Anna",
        "+1 555 123 4567",
        "020 7946 0000",
        "meet.google.com/abc-defg-hij",
        "https://video.example.org/room/7",
        "飞书会议",
        "钉钉视频会议",
        "线上（腾讯会议 123-456-789）",
        "Zoom会议",
        "telefonisch",
        "En visioconférence",
        "Por videollamada",
    ],
)
def test_a_location_without_a_place_is_a_call(location):
    assert is_a_call(location)


@pytest.mark.parametrize(
    "location",
    [
        "",
        "Town Hall (also on Microsoft Teams)",
        "School; Microsoft Teams Meeting",
        "Room 4 or Zoom",
        "4.12 / Teams",
        "Conference room",
        "Phone booth 2",
        "Signal Hill",
        "Meet at the gate",
        "Mill Street surgery, +44 20 7946 0000",
        "https://maps.app.goo.gl/abc",
        "腾讯大厦",
        "三楼会议室（腾讯会议同步）",
        "会议室",
    ],
)
def test_a_location_with_a_place_is_no_call(location):
    assert not is_a_call(location)


def links(notes, *lines):
    made = brief(calendar(event("A", "1200", "1300", "DESCRIPTION:" + notes.replace("\n", "\\n"), *lines)))
    return [(item["text"], item["url"]) for item in made["prepare"] if item["kind"] == "link"]


def safe_link(url):
    return f"https://eur01.safelinks.protection.outlook.com/?url={quote(url, safe='')}&data=05"


@pytest.mark.parametrize(
    "notes",
    [
        '<a href="https://www.google.com/url?q=https://acme.zoom.us/j/812?pwd%3Da.1&amp;sa=D">call</a>',
        f"https://www.google.co.uk/url?sa=D&q={quote(ZOOM)}",
        f"https://urldefense.com/v3/__{ZOOM}__;!!Ab!cd$",
        "https://urldefense.com/v3/__https:/acme.zoom.us/j/812*pwd*a.1__;Pz0!!Ab!cd$",
        "https://urldefense.proofpoint.com/v2/url?u=https-3A__acme.zoom.us_j_812-3Fpwd-3Da.1&d=Dw",
        f"https://linkprotect.cudasvc.com/url?a={quote(ZOOM, safe='')}&c=E",
        f"https://secure-web.cisco.com/1abc/{quote(ZOOM, safe='')}",
        safe_link(f"https://urldefense.com/v3/__{ZOOM}__;!!Ab!cd$"),
        f"链接：{ZOOM}，请准时",
        "Dial acme.zoom.us/j/812?pwd=a.1.",
        f"Call: https://acme.zoom.us/j/812\nFull link: {ZOOM}",
        f"{ZOOM} or https://zoom.us/j/812",
    ],
)
def test_a_call_has_one_link_unwrapped_and_with_its_passcode(notes):
    assert links(notes) == [("Join on Zoom", ZOOM)]


def test_different_calls_are_all_offered_with_the_calendars_own_first():
    notes = f"{ZOOM}\n{TEAMS}\nhttps://teams.microsoft.com/meetingOptions/?id=1"
    assert links(notes, f"X-MICROSOFT-SKYPETEAMSMEETINGURL:{TEAMS}") == [
        ("Join on Teams", TEAMS),
        ("Join on Zoom", ZOOM),
    ]


@pytest.mark.parametrize(
    ("before", "url", "service"),
    [
        ("", "https://agency.zoomgov.com/j/160", "Zoom"),
        ("", "https://meeting.dingtalk.com/j/abc", "DingTalk"),
        ("Video link\n", "https://clinic.example/r/7", "clinic.example"),
        ("Join the call: ", "https://clinic.example/r/7", "clinic.example"),
        ("会议链接：", "https://clinic.example/r/7", "clinic.example"),
        ("", "https://cloud.example/call/abc", "cloud.example"),
    ],
)
def test_other_services_are_offered(before, url, service):
    assert links(before + url) == [(f"Join on {service}", url)]


@pytest.mark.parametrize(
    "notes",
    [
        "Agenda: https://docs.example/1",
        "Join our mailing list: https://news.example/1",
        "https://zoom.us.example.com/j/1",
        "https://zoom.us@example.com/j/1",
        "https://www.google.com/url?q=javascript:alert(1)",
        safe_link("https://zoom.us@example.com/j/1"),
        "https://urldefense.com/v3/__https://zoom.us/j/*__;a!!",
    ],
)
def test_other_addresses_are_not_offered(notes):
    assert links(notes, "LOCATION:https://maps.example/town-hall") == []
