"""A local copy of a Google calendar's events, which lets a read download only what has changed.

The events and their sync token are saved in one file, so the token always matches the events, even if the read that
fetched them was then refused. If the file is lost or out of date, the next download is just longer.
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
        """A mirror with the pages of one events.list applied in order. An event edited meanwhile can come twice."""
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
        """Whether Google's list of changes since `earlier` may be incomplete, so that a full download is needed."""
        # A moved instance remains of a deleted series. It may be deleted too, or the person may be invited to it alone.
        gone = earlier.events.keys() - self.events.keys()
        live = (event for event in self.events.values() if event.get("status") != "cancelled")
        has_orphans = any(event.get("recurringEventId") in gone for event in live)
        # A different access role changes how much of every event is visible.
        return has_orphans or self.access_role != earlier.access_role
