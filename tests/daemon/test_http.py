import stat

import httpx
import pytest

from tests.support.daemon import Machine, eventually
from tests.support.pages import form_token, sign_in
from tests.support.world import PASSPHRASE


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with Machine(tmp_path_factory.mktemp("served") / "home") as machine:
        machine.serve()
        machine.init()
        yield machine


@pytest.fixture
def browser(served):
    with httpx.Client(base_url=served.url) as client:
        yield sign_in(client)


def test_every_page_and_call_needs_a_principal_on_loopback_too(served):
    for path in ("/", "/activity", "/settings", "/calendar/reads"):
        assert httpx.get(served.url + path).headers["location"].startswith("/signin")
    answer = served.post("system.status", None)
    assert (answer.status_code, answer.headers["content-type"]) == (401, "application/problem+json")
    assert {"type", "title", "status", "detail", "code", "cause", "remedy"} == answer.json().keys()
    assert served.post("system.status", served.terminal_token[:-1] + "x").status_code == 401


def test_the_terminals_token_is_no_browser_session_and_a_cookie_is_no_token(served, browser):
    (name,) = browser.cookies
    assert browser.get("/activity", headers={"cookie": f"{name}={served.terminal_token}"}).status_code == 303
    assert browser.post("/api/v1/system.status").status_code == 401


def test_another_sites_name_origin_or_form_is_refused(served, browser):
    assert browser.get("/", headers={"host": "evil.example"}).json()["code"] == "wrong_host"
    token = form_token(browser.get("/"))
    for origin in ("http://evil.example", "http://127.0.0.1:1", "null"):
        assert browser.post("/do/system.stop", data={"_token": token}, headers={"origin": origin}).status_code == 403
    assert browser.post("/do/system.stop", data={"_token": "0" * 64}).status_code == 403
    assert served.json("status")["stopped"] is False


@pytest.mark.parametrize("target", ["//evil.example", "https://evil.example", "/\\evil.example", "/\t/evil.example"])
def test_no_redirect_leaves_the_site(browser, target):
    assert browser.get("/signin", params={"then": target}).headers["location"] == browser.base_url.path


def test_pages_carry_a_strict_policy_and_a_guarded_cookie(served, browser):
    policy = browser.get("/").headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy
    assert "HttpOnly" in httpx.post(f"{served.url}/signin", data={"passphrase": PASSPHRASE}).headers["set-cookie"]


def test_bad_requests_are_refused_without_quoting_their_values(served):
    answer = served.post("session.open", None, passphrase=["hunter2"])
    assert (answer.status_code, "hunter2" in answer.text) == (400, False)
    assert served.post("session.open", None, passphrase="x" * 1_100_000).status_code == 413
    assert served.post("no.such", served.terminal_token).status_code == 404


def test_one_daemon_to_a_home_and_files_for_its_owner_alone(served):
    assert served.refusal("serve", "--port", "0")["code"] == "already_running"
    assert [p.name for p in served.home.rglob("*") if stat.S_IMODE(p.stat().st_mode) & 0o077] == []


def test_a_token_in_the_environment_beats_the_passphrase(served):
    token = served.json("assistant", "add", "helper", owner=True)["token"]
    assert served.json("status", owner=True, NERVOUS_TOKEN=token, NERVOUS_URL=served.url)["acting_as"] == "assistant"


def test_the_one_time_link_is_the_only_way_to_set_up(machine):
    machine.serve()
    assert machine.link in machine.refusal("status")["remedy"]
    assert httpx.get(f"{machine.url}/welcome/guess").status_code == 403
    assert machine.post("person.create", None, invitation="guess", passphrase=PASSPHRASE).status_code == 403


def test_a_running_daemon_keeps_its_last_good_config(machine):
    machine.init()
    machine.serve()
    config = machine.home / "config.toml"
    config.write_text("[server]\nsession_days = 0\n")
    (fault,) = eventually(lambda: machine.post("system.status", machine.terminal_token).json()["faults"])
    assert "server.session_days" in fault["cause"]
    assert machine.post("system.status", machine.owner_token()).json()["acting_as"] == "owner"
    config.write_text("")
    eventually(lambda: not machine.post("system.status", machine.terminal_token).json()["faults"])
