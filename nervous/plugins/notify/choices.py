"""A person's quiet hours, and what their messages may show."""

from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

from nervous.sdk.host import Notice


@dataclass(frozen=True)
class Choices:
    # As HH:MM on the person's own clock. Both or neither.
    quiet_from: str | None = None
    quiet_until: str | None = None
    alarms_wake: bool = False
    show_content: bool = False

    def is_quiet(self, now: datetime, zone: str) -> bool:
        if self.quiet_from is None or self.quiet_until is None:
            return False
        clock = f"{now.astimezone(ZoneInfo(zone)):%H:%M}"
        if self.quiet_from < self.quiet_until:
            return self.quiet_from <= clock < self.quiet_until
        return clock >= self.quiet_from or clock < self.quiet_until

    def holds(self, notice: Notice, now: datetime, zone: str) -> bool:
        """Whether the notice must wait until quiet hours are over."""
        return self.is_quiet(now, zone) and not (self.alarms_wake and notice.kind == "alarm")
