import socket
import subprocess
import sys
from urllib.parse import urlsplit

import httpx

from nervous.daemon.logs import MAX_BYTES, OLD_FILES
from tests.support.daemon import eventually
from tests.support.feeds import SECRET
from tests.support.world import PASSPHRASE

PRIVATE = "Quigley"
MANIFEST = """
name = "careless"
entry = "careless.code:plugin"
[card]
title = "Careless"
solves = "Nothing."
cannot = "Keep quiet."
checks = ["It talks."]
cost = "Nothing."
removal = "Switch it off."
permissions = []
"""
CODE = """
import logging, threading, warnings
from nervous.sdk.operations import DAILY_VIEW, Operation, Request
from nervous.sdk.plugin import Plugin

class Words(Request):
    text: str

@Operation.declare("careless.say", DAILY_VIEW)
def say(host, request: Words) -> str:
    logging.getLogger("urllib3").warning(f"Retrying {request.text}")
    logging.getLogger("nervous").error("Two values: %s %s", request.text)
    warnings.warn(request.text)
    thread = threading.Thread(target=int, args=[request.text])
    thread.start()
    thread.join()
    try:
        return {}[request.text]
    except KeyError:
        logging.exception("Lost %s", request.text)
        raise

plugin = Plugin(operations=[say])
"""


def test_failures_are_logged_without_secrets_or_content(machine, feed, tmp_path, monkeypatch):
    files = {
        "careless/__init__.py": "",
        "careless/manifest.toml": MANIFEST,
        "careless/code.py": CODE,
        "careless-1.dist-info/METADATA": "Name: careless\nVersion: 1\n",
        "careless-1.dist-info/entry_points.txt": "[nervous.plugins]\ncareless = careless\n",
    }
    for name, text in files.items():
        (tmp_path / "site" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "site" / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path / "site")
    log, invitation = machine.home / "daemon.log", machine.serve().link.rpartition("/")[2]
    httpx.get(machine.link, trust_env=False)
    code, owner = machine.init()["recovery_code"], machine.owner_token()
    feed.misbehave = lambda request: request.answer(500, PRIVATE.encode())

    (machine.home / "config.toml").write_text(f"{SECRET} = '{PRIVATE}'")
    assert machine.post("inbox.approve", owner, id="careless").is_success
    assert machine.post("secret.set", owner, name=PRIVATE, value=SECRET).is_success
    assert machine.post("careless.say", owner, text=f"{PRIVATE} {SECRET}").json()["code"] == "internal"
    assert machine.post("calendar.add", owner, source=feed.url).is_error
    assert machine.post("task.add", owner, title=[PRIVATE]).is_error
    assert machine.post("session.open", None, passphrase=f"not {PASSPHRASE}").is_error
    with socket.create_connection(("127.0.0.1", urlsplit(machine.url).port)) as connection:
        connection.sendall(f"{PRIVATE} {owner}\r\n\r\n".encode())
        connection.recv(100)
    eventually(lambda: "[bad_config]" in log.read_text())
    machine.end()

    for text in (log.read_text(), machine.log.read_text()):
        assert [each for each in ("KeyError", "ValueError", "uvicorn", "careless/code.py") if each not in text] == []
        kept_out = (PRIVATE, SECRET, PASSPHRASE, invitation, code, owner, machine.terminal_token)
        assert [each for each in kept_out if each in text] == []


def test_the_log_rotates_and_every_file_is_for_its_owner_alone(tmp_path):
    flood = f"""
import logging, pathlib
from nervous.daemon.logs import start_logging
from nervous.store.home import Home
start_logging(Home(pathlib.Path({str(tmp_path)!r})))
for _ in range(100):
    logging.getLogger("nervous").info("x" * {MAX_BYTES // 10})
"""
    subprocess.run([sys.executable, "-c", flood], check=True, umask=0)
    files = [path.stat() for path in tmp_path.glob("daemon.log*")]
    assert len(files) == OLD_FILES + 1
    assert {(each.st_mode & 0o777, each.st_size <= MAX_BYTES) for each in files} == {(0o600, True)}
