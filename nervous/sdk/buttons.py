"""What a plugin needs to put Approve, Reject and Stop buttons on a message. `Host` has the three calls.

The daemon makes and checks the tokens. The plugin only carries them to the person and back.
"""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta

# Buttons work while the card that the plugin offered under this key is on. The card must list the permission.
BUTTONS_CARD = "buttons"
BUTTONS_PERMISSION = "request.carry_answer"

TOKEN_LIFETIME = timedelta(hours=12)
TOKEN_SHAPE = re.compile(r"([1-9][0-9]{0,14})\.(approve|reject|stop)\.[0-9a-f]{32}")


@dataclass(frozen=True)
class Button:
    label: str
    token: str


@dataclass(frozen=True)
class ButtonMessage:
    """A text to send whole, and its buttons. The text and the labels need `Host.translate`."""

    text: str
    buttons: list[Button]
    expires_at: datetime | None = None
    # Nothing is sent during a Stop, so its receipt goes first. Give up on that after a few seconds.
    delays_a_stop: bool = False


@dataclass(frozen=True)
class ButtonStatus:
    is_on: bool = False
    # Changes whenever all tokens become void, as after a Stop. Requests that still wait then need new buttons.
    epoch: int = 0
    # A message's buttons have not expired yet, so somebody may tap one.
    may_be_tapped: bool = False
    # Its request still waits, or was answered a moment ago, so a tap must be noticed at once.
    is_tap_expected: bool = False
