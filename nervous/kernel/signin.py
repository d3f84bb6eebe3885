"""Signing in as the owner, and the throttling that follows wrong tries. See contracts/identity.md."""

import math
from dataclasses import dataclass
from typing import Literal

from nervous.kernel.codes import Code
from nervous.kernel.durations import MINUTE_MS
from nervous.kernel.events import Event
from nervous.kernel.header import Header
from nervous.kernel.messages import msg
from nervous.kernel.refusal import Refusal
from nervous.kernel.state import Record, State

Method = Literal["passphrase", "recovery_code"]

FREE_TRIES = 5
FIRST_PAUSE_MS = 15_000
LONGEST_PAUSE_MS = 15 * MINUTE_MS


@dataclass(frozen=True, slots=True)
class Attempts(Record):
    """Wrong tries in a row, by method: guessing at the passphrase doesn't lock out recovery."""

    table = "attempts"
    failures: int
    failed_at: int | None


class SigninFailed(Event):
    """A wrong passphrase or recovery code was given."""

    type = "signin.failed"
    method: Method

    def apply(self, state: State, header: Header) -> None:
        state.put(Attempts(self.method, failures(state, self.method) + 1, header.at))


class SigninSucceeded(Event):
    """The owner signed in."""

    type = "signin.succeeded"

    def apply(self, state: State, header: Header) -> None:
        state.put(Attempts("passphrase", 0, None))


class SigninEnded(Event):
    """A browser was signed out."""

    type = "signin.ended"


class OwnerRecovered(Event):
    """The recovery code was used to set a new passphrase."""

    type = "owner.recovered"

    def apply(self, state: State, header: Header) -> None:
        state.put(Attempts("passphrase", 0, None))
        state.put(Attempts("recovery_code", 0, None))


def failures(state: State, method: Method) -> int:
    attempts = state.get(Attempts, method)
    return attempts.failures if attempts else 0


def check_may_try(state: State, method: Method, now: int) -> None:
    attempts = state.get(Attempts, method)
    if attempts is None or attempts.failed_at is None or attempts.failures < FREE_TRIES:
        return
    pause = min(FIRST_PAUSE_MS << min(attempts.failures - FREE_TRIES, 10), LONGEST_PAUSE_MS)
    # A clock that was set back must not lock the owner out until it catches up.
    if attempts.failed_at <= now < attempts.failed_at + pause:
        seconds = math.ceil((attempts.failed_at + pause - now) / 1000)
        raise Refusal(
            Code.THROTTLED,
            msg("There were too many wrong tries."),
            msg("Wait {seconds} seconds, then try again.", seconds=seconds),
        )
