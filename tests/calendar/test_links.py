import pytest

from nervous.plugins.calendar.brief.links import is_a_call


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
