import sqlite3
from concurrent.futures import wait
from contextlib import ExitStack, closing
from datetime import datetime, timedelta

from nervous.app.core import invitations
from nervous.app.core.auth import open_session
from nervous.app.tick import tick
from nervous.daemon import in_process
from nervous.daemon.startup import open_household, reload_config
from nervous.store.clock import millis, to_datetime
from nervous.store.home import Home
from tests.support.kernel import refused as refused

PASSPHRASE = "correct horse battery"
START = "2026-06-09T10:00+02:00"


def files_holding(folder, text):
    return [path.name for path in folder.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


class Actor:
    def __init__(self, world, token, id=None):
        self.world, self.token, self.id = world, token, id

    def __call__(self, operation, /, **arguments):
        return in_process.call(self.world.household, operation, arguments, self.token, None)


class World:
    def __init__(self, path, plugins=None, bundle=None, later=None):
        self.home = Home(path)
        self.home.create()
        self.plugins = plugins
        self.set_clock(START)
        self.advance(**later or {})
        self._open()
        self.nobody = Actor(self, None)
        entering = {"invitation": invitations.invite_first_person(self.household), "passphrase": PASSPHRASE}
        if bundle:
            self.arrived = self.nobody("person.restore", path=str(bundle), **entering)
        else:
            self.recovery_code = self.nobody("person.create", tz="Europe/Berlin", **entering)["recovery_code"]
        self.owner = Actor(self, open_session(self.person, days=30), self.person.owner)
        self.terminal = Actor(self, self.home.terminal_token.read_text(), self.person.terminal)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.close()

    def _open(self):
        self._stack = ExitStack()
        self.household = self._stack.enter_context(open_household(self.home, lambda: self.now, self.plugins))

    def close(self):
        self._stack.close()

    def restart(self):
        self.close()
        self._open()

    def sign_in(self, passphrase=PASSPHRASE):
        self.owner = Actor(self, self.nobody("session.open", passphrase=passphrase)["token"], self.person.owner)

    @property
    def person(self):
        return self.household.person()

    def assistant(self, name="helper", kind="assistant"):
        added = self.owner("principal.enrol", name=name, kind=kind)
        return Actor(self, added["token"], added["id"])

    def actor(self, token):
        return Actor(self, token)

    def export(self, path):
        path.write_bytes(b"".join(self.owner("ledger.export")))
        return path

    def configure(self, text):
        self.home.config.write_text(text)
        reload_config(self.household)
        assert self.household.config_fault is None

    def allow_a_flood(self):
        self.configure("[server]\nrequests_per_second = 1000000")

    def set_clock(self, text):
        self.now = millis(datetime.fromisoformat(text))

    def advance(self, **span):
        self.now = millis(to_datetime(self.now) + timedelta(**span))

    def later(self, **span):
        return (to_datetime(self.now) + timedelta(**span)).isoformat()

    def tick(self):
        wait(tick(self.household))
        for person in self.household.people.values():
            person.threads.wait_for_background_tasks()

    def events(self, type=None):
        return [event for event in self.terminal("ledger.log", limit=10_000) if type in (None, event["type"])]

    def tamper(self, sql, *values):
        """Edit the ledger file behind the daemon's back."""
        path = self.person.ledger.folder / "ledger.db"
        self.close()
        with closing(sqlite3.connect(path)) as connection, connection:
            connection.execute(sql, values)
        self._open()
