"""What one check works with: an installation, and names, files and a web server of its own."""

import secrets
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from pathlib import Path

from conformance import chain
from conformance.chain import Event
from conformance.client import Caller
from conformance.expect import Json, eventually
from conformance.installation import Installation
from conformance.outside import Outside


def unique_word() -> str:
    """A random word of consonants, so that no stemming or number rule of a search index changes it."""
    return "".join(secrets.choice("bcfhjkmpqrvwxz") for _ in range(14))


class World:
    def __init__(self, installation: Installation) -> None:
        self.installation = installation
        self.daemon = installation.daemon
        self.nobody = installation.nobody
        self.terminal = installation.terminal
        # A queue and a scope of its own keep a check apart from what earlier ones left behind.
        self.queue = unique_word()
        self.scope = f"shared.{unique_word()}"
        self.unseen: list[str] = []
        self._began_after = self.last_seq()
        self._cleanup = ExitStack()

    @property
    def owner(self) -> Caller:
        return self.installation.owner

    @cached_property
    def outside(self) -> Outside:
        return self._cleanup.enter_context(closing(Outside()))

    @cached_property
    def folder(self) -> Path:
        folder = self.installation.folder / unique_word()
        folder.mkdir()
        return folder

    def close(self) -> None:
        self._cleanup.close()

    def assistant(self) -> Caller:
        return self._enrol("an assistant", kind="assistant")

    def verifier(self, *, elsewhere: bool = False) -> Caller:
        return self._enrol("a verifier", kind="verifier", elsewhere=elsewhere)

    def bare_assistant(self) -> Caller:
        """An assistant without the grants that one normally starts with."""
        assistant = self.assistant()
        for grant in assistant.call("grant.list"):
            self.owner.call("grant.revoke", id=grant["id"])
        return assistant

    def grant(self, holder: Caller, action: str, resource: str = "*", **limits: Json) -> str:
        return self.owner.make("grant.issue", principal=holder.id, actions=[action], resources=[resource], **limits)

    def active_grants(self) -> dict[str, Json]:
        return {grant["id"]: grant for grant in self.owner.call("grant.list")}

    def inbox_kind(self, subject: str) -> str | None:
        """The kind of inbox item that the subject is, if it is in the inbox."""
        return next((item["kind"] for item in self.owner.call("inbox.list") if item["id"] == subject), None)

    def last_seq(self) -> int:
        return int(self.owner.call("ledger.log", limit=1)[-1]["seq"])

    def events(self, kind: str | None = None, *, after: int | None = None, **members: str) -> list[Event]:
        """The events with these header members, by default since the check began."""
        wanted = members if kind is None else {"type": kind, **members}
        events = chain.read(self.owner, self._began_after if after is None else after)
        return [event for event in events if all(event[member] == value for member, value in wanted.items())]

    def await_event(self, kind: str, subject: str) -> Event:
        return eventually(f"{kind} events of {subject}", lambda: self.events(kind, subject=subject), "one")[0]

    @contextmanager
    def stopped(self) -> Iterator[None]:
        self.terminal.call("system.stop")
        yield
        self.owner.call("system.resume")

    def crash_and_restart(self) -> None:
        self.daemon.kill()
        self.installation.start_again()

    def _enrol(self, role: str, **request: Json) -> Caller:
        enrolled = self.owner.call("principal.enrol", name=f"Agent {unique_word()}", **request)
        return self.nobody.bearing(enrolled["token"], role, enrolled["id"])
