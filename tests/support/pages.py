"""Using the pages as a browser without JavaScript does."""

import re

from starlette.testclient import TestClient

from nervous.daemon.serve import application
from tests.support.world import PASSPHRASE


def form_token(response):
    return re.search(r'name="_token" value="(\w+)"', response.text)[1]


def sign_in(client, passphrase=PASSPHRASE, **fields):
    """From then on the client's paths are under its prefix."""
    answer = client.post("/signin", data={"passphrase": passphrase, **fields}, follow_redirects=False)
    assert answer.status_code == 303, answer.text
    client.base_url = client.base_url.join(answer.headers["location"])
    return client


def signed_in_browser(world, passphrase=PASSPHRASE, **fields):
    return sign_in(TestClient(application(world.household), "http://127.0.0.1"), passphrase, **fields)
