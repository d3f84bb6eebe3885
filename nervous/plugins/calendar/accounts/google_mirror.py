"""Our copy of a Google calendar's events, kept so that a read needs to download only what has changed.

The events and their sync token are one file. So the token always fits the events, whether or not the read that
fetched them was then accepted, and a file that is lost or out of date only costs a longer download.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from nervous.plugins.calendar.accounts.google_events import Event
from nervous.plugins.calendar.cache import replace_file

_FILE = "google-events.json"
_KEPT_OF_A_CANCELLED_INSTANCE = ("id", "status", "recurringEventId", "originalStartTime")


@dataclass(frozen=True)
class Mirror:
    sync_token: str | None = None
    zone: str | None = None
    access_role: str | None = None
    events: dict[str, Event] = field(default_factory=dict)  # by their ids

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            return cls(**json.loads((folder / _FILE).read_bytes()))
        except (FileNotFoundError, ValueError):
            return cls()

    def save(self, folder: Path) -> None:
        replace_file(folder / _FILE, json.dumps(vars(self)).encode())

    def updated(self, pages: Sequence[dict[str, Any]]) -> "Mirror":
        """With the pages of one events.list applied, in order: an event that is edited meanwhile can come twice."""
        events = dict(self.events)
        for event in (event for page in pages for event in page.get("items", [])):
            if event.get("status") != "cancelled":
                events[event["id"]] = event
            elif "recurringEventId" in event:  # it is a gap in its series
                events[event["id"]] = {key: event[key] for key in _KEPT_OF_A_CANCELLED_INSTANCE if key in event}
            else:
                events.pop(event["id"], None)
        return Mirror(pages[-1].get("nextSyncToken"), pages[0].get("timeZone"), pages[0].get("accessRole"), events)

    def is_doubtful_after(self, earlier: "Mirror") -> bool:
        """Whether the changes that led here may not be all that changed."""
        # A series is gone but a moved instance of it is not: it was deleted too, or is all that one is still asked to.
        gone = earlier.events.keys() - self.events.keys()
        live = (event for event in self.events.values() if event.get("status") != "cancelled")
        has_orphans = any(event.get("recurringEventId") in gone for event in live)
        # Another role shows more or less of every event.
        return has_orphans or self.access_role != earlier.access_role
