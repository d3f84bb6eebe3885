"""The plugin's own events, folded into a person's destinations, choices and sent messages."""

import hashlib
import json
import threading
from dataclasses import dataclass
from datetime import datetime

from nervous.plugins.notify.addresses import Kind
from nervous.plugins.notify.choices import Choices
from nervous.plugins.notify.ntfy_replies import Readiness
from nervous.sdk.host import Host, Recorded
from nervous.sdk.messages import msg
from nervous.sdk.refusal import Code, Refusal


@dataclass(frozen=True)
class Destination:
    id: str
    kind: Kind
    name: str

    @property
    def is_read_back(self) -> bool:
        """Whether a probe can prove this destination. Any other kind is proved when the person confirms a code."""
        return self.kind == "ntfy"


@dataclass(frozen=True)
class Attempt:
    """An attempt to send a message. `host.outcome(effect)` tells how it ended."""

    effect: str
    destination: str
    at: datetime
    about: str
    code: str | None


class Journal:
    """Follows the plugin's events by cursor. The host discards it whenever anything is forgotten."""

    def __init__(self) -> None:
        self.destinations: list[Destination] = []
        self.choices = Choices()
        self.messages: list[Attempt] = []
        self.by_notice: dict[str, list[Attempt]] = {}  # by the digest of the notice's key
        self.readiness: dict[str, Readiness] = {}  # for buttons, by the destination's id
        self._cursor = 0
        self._lock = threading.Lock()

    def catch_up(self, host: Host) -> None:
        with self._lock:
            for event in host.events(after=self._cursor):
                self._apply(host, event)
                self._cursor = event.seq

    @property
    def ready_for_buttons(self) -> list[Destination]:
        return [each for each in self.destinations if self.readiness.get(each.id) == "ready"]

    def find(self, id_or_name: str) -> Destination:
        for each in self.destinations:
            if id_or_name.casefold() in (each.id, each.name.casefold()):
                return each
        raise Refusal(Code.NOT_FOUND, msg("No destination has that id or name."), msg("See `nervous notify list`."))

    def _apply(self, host: Host, event: Recorded) -> None:
        data = event.data
        if event.type == "message_begun":
            attempt = Attempt(data["effect"], event.subject, event.at, data["about"], data["code"])
            self.messages.append(attempt)
            for key in data["news"]:
                self.by_notice.setdefault(key, []).append(attempt)
        elif event.type == "destination_preferred":
            self.destinations = sorted(self.destinations, key=lambda each: each.id != event.subject)
        elif event.type == "buttons_checked":
            self.readiness[event.subject] = data["readiness"]
        elif event.type == "choices_set":
            self.choices = Choices(**json.loads(host.content(event.seq) or b"{}"))
        elif event.type == "destination_added" and (content := host.content(event.seq)):
            added = Destination(event.subject, data["kind"], json.loads(content)["name"])
            self.destinations = [*self.destinations, added]


def journal_of(host: Host) -> Journal:
    journal = host.kept(Journal)
    journal.catch_up(host)
    return journal


def digest(text: str) -> str:
    """Hashes a notice's key or a confirmation code, because an event's data is kept for ever."""
    return hashlib.sha256(text.encode()).hexdigest()[:16]
