"""The administrator uploads the OAuth client's file. Google is simulated; no live account is used."""

import base64
import json

import pytest

from nervous.plugins.calendar.accounts.google_setup import settings_in
from tests.support.google import CLIENT_ID, CLIENT_SECRET, ME, FakeGoogle, client_file
from tests.support.household import THEIR_PASSPHRASE, member
from tests.support.pages import signed_in_browser
from tests.support.world import PASSPHRASE, World, files_holding, refused

START, SET_UP = "/do/calendar.google?", "/do/calendar.google_setup?"


@pytest.fixture
def google(world):
    with FakeGoogle() as server:
        world.configure(f'# Mine\n{server.addresses}\n[household]\nmembers_may_reach = ["127.0.0.1/32", "::1/128"]\n')
        yield server


def set_up(actor, content=None):
    return actor("calendar.google_setup", file=base64.b64encode(content or client_file()).decode())


def signs_in(actor, google):
    return actor("calendar.google_finish", address=google.consent(actor("calendar.google")["link"]))["user"] == ME


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (client_file("web"), "Web application"),
        (json.dumps({"type": "service_account", "private_key": CLIENT_SECRET}).encode(), "service account"),
        (client_file(client_secret=None), "no client secret"),
        (client_file(client_id='"\n[server]'), "not the JSON file"),
        *((each, "not the JSON file") for each in (b"", b"\xff\xd8\xff", b"[1]", b'{"installed": 1}', b"[" * 50_000)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_file_is_named_and_not_quoted(content, named):
    with refused("bad_client_file") as caught:
        settings_in(content)
    assert named in caught.value.cause and "Desktop app" in caught.value.remedy
    assert CLIENT_SECRET not in str(caught.value)


def test_members_are_offered_google_only_once_it_is_set_up_and_nobody_is_shown_the_secret(world, google, caplog):
    ann = member(world, "Ann")
    hers, mine = signed_in_browser(world, THEIR_PASSPHRASE, person="Ann"), signed_in_browser(world, person="admin")
    assert [form in hers.get("/").text for form in (START, SET_UP)] == [False, False]
    assert [form in mine.get("/").text for form in (START, SET_UP)] == [False, True]
    with refused("administrator_only"):
        set_up(ann)
    with refused("owner_only"):
        set_up(world.terminal)

    assert set_up(world.owner) == {"id": CLIENT_ID}

    assert [form in hers.get("/").text for form in (START, SET_UP)] == [True, False]
    assert len(world.events("plugin.calendar.google_set_up")) == 1
    shown = [mine.get(path).text for path in ("/", "/calendar/sources", "/calendar/google", "/activity")]
    assert CLIENT_SECRET not in "".join([*shown, caplog.text])
    assert files_holding(world.home.path, CLIENT_SECRET) == ["config.toml"]


@pytest.mark.long
def test_the_setup_works_for_a_member_after_a_restart_and_after_a_restore(world, google, tmp_path):
    ann = member(world, "Ann")
    set_up(world.owner)
    world.restart()
    assert signs_in(ann, google)

    (tmp_path / "disk").mkdir()
    world.owner("backup.arrange", folder=str(tmp_path / "disk"))
    with World(tmp_path / "restored", bundle=next((tmp_path / "disk").iterdir())) as restored:
        restored.owner("system.resume")
        assert signs_in(restored.owner, google)


def test_a_new_file_replaces_the_client_in_config_toml_and_the_rest_stays_as_written(world):
    before = '# Mine\n[calendar]\ngoogle_client_id = "old"  # 2026\nbrief_at = "19:00"\ngoogle_client_secret = "s3"\n'
    world.configure(before)
    set_up(world.owner)
    assert world.home.config.read_text() == before.replace("old", CLIENT_ID).replace("s3", CLIENT_SECRET)


@pytest.mark.parametrize("text", ["[calendar", "calendar = 1", "[calendar]\nbrief_at = 18"])
def test_a_config_with_a_mistake_is_left_alone(world, text):
    world.home.config.write_text(text)
    with refused("bad_config"):
        set_up(world.owner)
    assert world.home.config.read_text() == text


def test_nothing_is_set_up_while_stopped(world):
    world.owner("system.stop")
    with refused("stopped"):
        set_up(world.owner)
    assert not world.home.config.exists()


def test_the_command_takes_the_file(machine, tmp_path):
    machine.init()
    (tmp_path / "client.json").write_bytes(client_file())
    told = machine.run("calendar", "google-setup", str(tmp_path / "client.json"), NERVOUS_PASSPHRASE=PASSPHRASE)
    assert "Everybody here can now sign in" in told.stdout
    assert CLIENT_SECRET in (machine.home / "config.toml").read_text()
