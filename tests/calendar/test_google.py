"""The real Google client against a simulated Google. No live account is used."""

from urllib.parse import parse_qs, urlsplit

import pytest

from nervous.plugins.calendar import limits
from nervous.plugins.calendar.accounts import google_api, google_consent
from nervous.plugins.calendar.accounts.google_events import as_icalendar
from nervous.plugins.calendar.accounts.model import GoogleClient, GoogleLogin
from tests.support.google import CLIENT_ID, CLIENT_SECRET, ME, FakeGoogle, error, timed
from tests.support.ics import brief, titles
from tests.support.world import files_holding, refused

PIANO = timed("piano", "Piano", "16:00", "17:00")
SWIM = timed("swim", "Swim", "18:00", "19:00")
DAILY = timed("daily", "Stand-up", "09:00", "09:30", recurrence=["RRULE:FREQ=DAILY"])
INSTANCE = {"id": "daily_10", "recurringEventId": "daily", "originalStartTime": DAILY["start"]}
MOVED = timed("daily", "Late stand-up", "10:00", "10:30") | INSTANCE


@pytest.fixture
def google():
    with FakeGoogle() as server:
        server.put([PIANO])
        yield server


@pytest.fixture
def client(google, monkeypatch):
    for name in ("OAUTHLIB_INSECURE_TRANSPORT", "OAUTHLIB_RELAX_TOKEN_SCOPE"):
        monkeypatch.setenv(name, "")  # so that they are put back: here the child's code runs in this process
    return GoogleClient(CLIENT_ID, CLIENT_SECRET, *(f"{google.url}/{end}" for end in ("auth", "token", "calendar/v3/")))


@pytest.fixture
def login(google, client):
    return GoogleLogin(client, token_from(google, client))


@pytest.fixture
def fetch(login, tmp_path):
    return lambda version=None, calendar=ME: google_api.fetch(login, calendar, version, tmp_path)


@pytest.fixture
def sleeps(monkeypatch):
    slept = []
    monkeypatch.setattr("googleapiclient.http.random.random", lambda: 1)
    monkeypatch.setattr("googleapiclient.http.time", type("Clock", (), {"sleep": slept.append}))
    return slept


def token_from(google, client):
    consent = google_consent.start(client, "http://127.0.0.1:47437/")
    code = parse_qs(urlsplit(google.consent(consent.link)).query)["code"][0]
    return google_consent.refresh_token_for(client, consent, code)


def sign_in(owner, google):
    return owner("calendar.google_finish", address=google.consent(owner("calendar.google")["link"]))


@pytest.mark.long
def test_a_revoked_sign_in_says_so_and_signing_in_again_carries_on(world, google):
    world.configure(google.config)
    sign_in(world.owner, google)
    added = world.owner("calendar.choose", account=ME, calendar="Ada")
    google.revoke()

    world.advance(minutes=30)
    world.tick()

    made = world.terminal("calendar.brief")["brief"]
    assert (titles(made), made["sources"][0]["code"]) == (["Piano"], "sign_in_again")
    assert "Sign in again" in made["warnings"][0]["message"]
    assert world.terminal("calendar.accounts")[0]["must_sign_in_again"]
    asked = len(google.requests)
    world.advance(minutes=59)
    world.tick()
    assert len(google.requests) == asked

    again = sign_in(world.owner, google)

    assert world.terminal("calendar.accounts") == [again]
    assert (again["must_sign_in_again"], again["calendars"][0]["source"]) == (False, added["id"])
    assert world.terminal("calendar.brief")["brief"]["headline"] == "No conflicts"
    assert sum(channel["health"] != "closed" for channel in world.terminal("channel.list")) == 2
    assert [name for secret in google.issued for name in files_holding(world.home.path, secret)] == []

    world.owner("card.remove", id="calendar", forget=True)
    assert (world.terminal("channel.list"), files_holding(world.home.path, ME)) == ([], [])


def test_only_the_owner_signs_in_and_only_through_the_administrators_client(world, google):
    with refused("google_not_set_up"):
        world.owner("calendar.google")
    world.configure(google.config.replace("http://localhost", "http://google.invalid"))
    with refused("google_not_set_up"):
        world.owner("calendar.google")
    world.configure(google.config)
    with refused("bad_request"):
        world.owner("calendar.google", google_token_url=google.url)
    with refused("owner_only"):
        world.terminal("calendar.google")
    assert world.terminal("card.show", id="calendar")["state"] == "built"


def test_a_wrong_or_late_address_is_refused_before_google_is_asked(world, google):
    world.configure(google.config)
    link = world.owner("calendar.google")["link"]
    ended = google.consent(link)
    assert [scope.rpartition("/")[2] for scope in google.requests[0][2]["scope"].split()] == [
        "calendar.events.readonly",
        "calendar.calendarlist.readonly",
    ]

    for wrong in (link, "hello", ended.replace("state=", "state=é"), "127.0.0.1:47437/?error=access_denied"):
        with refused("sign_in_failed"):
            world.owner("calendar.google_finish", address=wrong)
    world.advance(minutes=31)
    with refused("sign_in_failed"):
        world.owner("calendar.google_finish", address=ended)

    assert len(google.requests) == 1


def test_an_unticked_box_is_named(google, client):
    google.withheld_scope = google_consent.SCOPES[0]
    with refused("sign_in_failed") as caught:
        token_from(google, client)
    assert "tick both boxes" in caught.value.remedy


def test_a_wrong_oauth_client_is_referred_to_the_administrator(google, client, login):
    wrong = GoogleClient(**vars(client) | {"secret": "mistyped"})
    with refused("google_not_set_up"):
        token_from(google, wrong)
    with refused("google_not_set_up"):
        google_api.list_calendars(GoogleLogin(wrong, login.refresh_token))


def test_every_page_is_read_even_after_an_empty_one(google, login, fetch):
    for number in range(4):
        google.put([timed(f"e{n}", f"Event {n}", "09:00", "10:00") for n in range(5)], f"#{number}@group", "Club")

    listing = google_api.list_calendars(login)

    assert (listing.user, len(listing.calendars), listing.calendars[0].name) == (ME, 5, "Ada")
    assert titles(brief(fetch(calendar="#3@group").body)) == [f"Event {n}" for n in range(5)]


def test_only_what_changed_is_downloaded_until_the_token_expires(google, fetch):
    history = [timed(f"old{n}", "Old", "2020-01-01T09:00:00Z", "2020-01-01T10:00:00Z") for n in range(5)]
    google.put([*history, PIANO])
    token = fetch().version
    google.sent.clear()
    assert fetch(token).body is None

    google.put([*history, PIANO, SWIM])
    changed = fetch(token)
    assert (titles(brief(changed.body)), google.sent) == (["Piano", "Swim"], ["swim"])
    assert titles(brief(changed.body, day="2020-01-01")) == ["Old"] * 5

    google.put([SWIM])
    google.oldest_sync = 100
    after = fetch(changed.version).body
    assert (titles(brief(after)), titles(brief(after, day="2020-01-01"))) == (["Swim"], [])


def test_after_each_kind_of_change_the_calendar_is_as_a_whole_download_gives_it(google, login, fetch, tmp_path_factory):
    version = fetch().version
    for events, expected in [
        ([PIANO | {"summary": "Violin"}, DAILY], ["Stand-up", "Violin"]),
        ([DAILY, MOVED], ["Late stand-up"]),
        ([DAILY, INSTANCE | {"status": "cancelled"}], []),
        ([DAILY, MOVED, SWIM], ["Late stand-up", "Swim"]),
        ([SWIM], ["Swim"]),
    ]:
        google.put(events)
        answer = fetch(version)
        version = answer.version
        assert titles(brief(answer.body)) == expected
        assert answer.body == google_api.fetch(login, ME, None, tmp_path_factory.mktemp("empty")).body


def test_a_moved_instance_is_dropped_when_google_reports_only_its_series_as_deleted(google, fetch):
    google.put([DAILY, MOVED])
    version = fetch().version
    google.calendars[ME] = ("Ada", [DAILY])
    google.put([])
    assert titles(brief(fetch(version).body)) == []


def test_a_change_is_given_again_until_it_is_accepted_and_a_lost_cache_loses_nothing(google, fetch, tmp_path):
    accepted = fetch().version
    google.put([PIANO, SWIM])
    assert fetch(accepted).body == fetch(accepted).body is not None

    (tmp_path / "google-events.json").write_text('{"sync_to')
    assert titles(brief(fetch(accepted).body)) == ["Piano", "Swim"]


def test_a_free_busy_calendar_gives_busy_times_and_details_go_when_they_are_no_longer_shared(google, login, fetch):
    google.put([timed("visit", "Clinic", "09:00", "10:00", location="Ward 4")], "sam@example.com", "Sam")
    version = fetch(calendar="sam@example.com").version
    google.roles["sam@example.com"] = "freeBusyReader"

    assert [each.name for each in google_api.list_calendars(login).calendars] == ["Ada", "Sam"]
    (made,) = brief(fetch(version, "sam@example.com").body)["events"]
    assert (made["title"], made["busy"], made["location"], made["start"][11:16]) == ("Busy", True, "", "09:00")


@pytest.mark.parametrize("kind", ["focusTime", "outOfOffice"])
def test_focus_time_and_out_of_office_are_listed_but_are_not_meetings(google, fetch, kind):
    details = {"description": "Please bring the plan.", "hangoutLink": "https://meet.google.com/abc-defg-hij"}
    google.put([PIANO, timed("away", "Prepare the slides", "06:00", "18:00", eventType=kind, **details)])
    made = brief(fetch().body)
    assert (titles(made), made["conflicts"], made["prepare"]) == (["Prepare the slides", "Piano"], [], [])
    assert made["events"][0]["out_of_office"] == (kind == "outOfOffice")


@pytest.mark.long
def test_the_daemon_downloads_only_changes_also_after_a_restart_and_a_refused_read(world, google):
    world.configure(google.config)
    google.put([PIANO, DAILY])
    sign_in(world.owner, google)
    world.owner("calendar.choose", account=ME, calendar="Ada")
    world.restart()
    google.sent.clear()

    google.put([PIANO, DAILY, SWIM])
    world.owner("calendar.refresh")
    assert (titles(world.owner("calendar.brief")["brief"]), google.sent) == (["Stand-up", "Piano", "Swim"], ["swim"])

    google.put([])
    assert [world.owner("calendar.refresh")[0]["code"] for _ in range(2)] == ["events_vanished"] * 2
    world.owner("calendar.accept", id="Ada")
    assert titles(world.owner("calendar.brief")["brief"]) == []
    assert len(google.sent) == 4


def test_temporary_errors_are_retried_with_doubling_pauses(google, fetch, sleeps):
    google.faults = [error(429, "rateLimitExceeded"), error(503, "backendError"), error(403, "userRateLimitExceeded")]
    assert titles(brief(fetch().body)) == ["Piano"]
    assert sleeps == [2, 4, 8]


@pytest.mark.parametrize(
    ("fault", "code", "is_retried"),
    [
        (error(403, "rateLimitExceeded"), "rate_limited", True),
        (error(500, "backendError"), "server_error", True),
        (error(403, "forbidden"), "access_denied", False),
        (error(403, "accessNotConfigured"), "google_not_set_up", False),
        (error(401, "authError"), "sign_in_again", False),
        (error(404, "notFound"), "calendar_gone", False),
        ((200, "Welcome to the hotel"), "server_error", False),
    ],
)
def test_a_permanent_error_has_its_own_refusal(google, fetch, sleeps, fault, code, is_retried):
    google.faults = [fault] * 9
    with refused(code):
        fetch()
    assert len(sleeps) == limits.GOOGLE_RETRIES * is_retried


def test_the_owner_of_a_shared_calendar_is_not_taken_for_me():
    theirs = {"email": "sam@example.com", "self": True, "responseStatus": "declined"}
    shared = PIANO | {"attendees": [theirs, {"email": ME, "responseStatus": "accepted"}]}
    (made,) = brief(as_icalendar([shared], None), me=[ME])["events"]
    assert (made["response"], made["busy"]) == ("accepted", True)


def test_text_stays_text_and_an_unreadable_event_is_named():
    text = "C:\\New; a, b\nEND:VEVENT"
    odd = timed("odd", "Odd", "T?", "10:00", recurrence=["RRULE:FREQ=DAILY\nSUMMARY:Other"])
    made = brief(as_icalendar([PIANO | {"description": text}, odd], None))
    assert [event["notes"] for event in made["events"]] == [text]
    assert "“Odd”" in made["warnings"][0]["message"]
