"""The tokens behind a message's Approve, Reject and Stop buttons, and what a tap on one does.

Issuing buttons records an event about the request. A token is that event's number, one answer, and a digest of both
under the ledger's key. So no token is stored, a restart changes nothing, and a restore, which makes a new key, voids
them all. The first tap on a genuine token records an event too, whatever comes of it, and later taps do nothing.

A token is live for `TOKEN_LIFETIME`, and only within its epoch: until a Stop, or until its plugin or the buttons'
card is switched off. Approve and Reject also end with the request's first answer. Stop outlives that answer, because
the moment after a yes is when somebody may need it.
"""

import hmac
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from nervous.app.core.execute import run_within
from nervous.app.core.operation_kinds import CommandContext, QueryContext
from nervous.app.features.growth import cards
from nervous.app.features.inbox import operations as inbox
from nervous.app.features.inbox.button_text import describe
from nervous.app.features.inbox.model import Approve, Reject
from nervous.kernel import stop
from nervous.kernel.actions import Action
from nervous.kernel.channels import CLOCK_TOLERANCE_MS
from nervous.kernel.codes import Code
from nervous.kernel.durations import MINUTE_MS
from nervous.kernel.events import Draft
from nervous.kernel.header import Header
from nervous.kernel.ledger import system
from nervous.kernel.messages import join, msg
from nervous.kernel.refusal import Refusal
from nervous.kernel.state import get_or_refuse, require
from nervous.sdk.buttons import (
    BUTTONS_CARD,
    BUTTONS_PERMISSION,
    TOKEN_LIFETIME,
    TOKEN_SHAPE,
    Button,
    ButtonMessage,
    ButtonStatus,
)
from nervous.sdk.manifest import Manifest, Permission
from nervous.store.clock import to_datetime
from nervous.store.snapshot import Filter, Snapshot

STREAM = "app.button"
ISSUED = "app.button.issued"
PRESSED = "app.button.pressed"
EVENTS = {
    ISSUED: msg("Buttons were made for a request’s notification."),
    PRESSED: msg("A button on a notification was tapped."),
}

Result = Literal["approved", "rejected", "stopped", "answered", "void", "refused"]

_LIFETIME_MS = TOKEN_LIFETIME // timedelta(milliseconds=1)
_EXPECT_A_STOP_FOR_MS = 5 * MINUTE_MS
_MAX_RECENT_EVENTS = 500
_SWITCHED_ON = (f"{cards.STREAM}.started", f"{cards.STREAM}.woken")
_LABELS = {"approve": msg("Approve"), "reject": msg("Reject"), "stop": msg("Stop")}
_RESULT_TEXTS: dict[Result, str] = {
    "approved": msg("Approved, this once."),
    "rejected": msg("Rejected."),
    "stopped": msg("Stopping everything now. To resume, sign in to nervous."),
    "answered": msg("Your tap did nothing: that request was already answered or withdrawn."),
    "void": msg("Your tap did nothing: that button no longer works. Use a newer message, or open nervous."),
    "refused": msg("Your tap did nothing: that request can’t be approved just now. See your inbox."),
}


@dataclass(frozen=True)
class Tap:
    """A genuine token that came back."""

    issued: Header
    answer: str


def status(view: QueryContext, manifest: Manifest) -> ButtonStatus:
    epoch = _epoch(view, manifest)
    if epoch is None:
        return ButtonStatus()
    recent = list(_unexpired(view, manifest))
    requests = (require(view.state, Action, each.subject) for each in recent if each.seq > epoch)
    since = view.context.now - _EXPECT_A_STOP_FOR_MS
    is_expected = any(each.state == "asked" or each.changed_at > since for each in requests)
    return ButtonStatus(True, epoch, may_be_tapped=bool(recent), is_tap_expected=is_expected)


def issue(change: CommandContext, manifest: Manifest, id: str) -> ButtonMessage | None:
    """Returns None if the request no longer waits for a yes or a no."""
    stop.check_running(change.state, change.context)
    if _epoch(change, manifest) is None:
        raise Refusal(Code.CARD_NOT_APPROVED, msg("The buttons are switched off."), msg("See it under Growth."))
    action = get_or_refuse(change.state, Action, id)
    if action.state != "asked" or action.is_for_an_answer:
        return None
    description = describe(change, action)
    change.store.append([Draft(ISSUED, id, {"plugin": manifest.name})])
    issued = change.store.appended[-1]
    answers = ("approve", "reject", "stop") if description.may_approve else ("reject", "stop")
    buttons = [_button(change, issued, answer) for answer in answers]
    return ButtonMessage(description.text, buttons, to_datetime(issued.at + _LIFETIME_MS))


def read_token(view: QueryContext, manifest: Manifest, text: str) -> Tap | None:
    """Returns None for anything but a genuine token that has not come back before."""
    if (parts := TOKEN_SHAPE.fullmatch(text)) is None:
        return None
    seq, answer = int(parts[1]), parts[2]
    if not hmac.compare_digest(text, _token(view, seq, answer)) or seq > view.store.head().seq:
        return None
    tap = Tap(view.store.event(seq), answer)
    is_its_own = tap.issued.type == ISSUED and tap.issued.data["plugin"] == manifest.name
    return tap if is_its_own and not _is_spent(view.store, tap) else None


def is_live(view: QueryContext, manifest: Manifest, tap: Tap) -> bool:
    epoch = _epoch(view, manifest)
    return epoch is not None and tap.issued.seq > epoch and _is_unexpired(view, tap.issued)


def answer(change: CommandContext, manifest: Manifest, tap: Tap) -> Result | None:
    """Gives the owner's yes or no, if the token still allows it. A Stop comes here only once it is void."""
    if _is_spent(change.store, tap):
        return None
    action = require(change.state, Action, tap.issued.subject)
    if tap.answer == "stop" or not is_live(change, manifest, tap):
        return record(change, tap, "void")
    # An approval that lapses makes the request wait again, so its state alone doesn't tell.
    later = change.store.events(Filter(subject=action.id, after=tap.issued.seq))
    if action.state != "asked" or any(each.data.get("move") == "approve" for each in later):
        return record(change, tap, "answered")
    if tap.answer == "reject":
        run_within(change, inbox.reject, Reject(id=action.id))
        return record(change, tap, "rejected")
    if not describe(change, action).may_approve:
        return record(change, tap, "refused")
    run_within(change, inbox.approve, Approve(id=action.id))
    return record(change, tap, "approved")


def record(change: CommandContext, tap: Tap, result: Result) -> Result:
    data = {"issued": tap.issued.seq, "answer": tap.answer, "result": result}
    change.store.append([Draft(PRESSED, tap.issued.subject, data)])
    return result


def receipt(view: QueryContext, tap: Tap, result: Result) -> ButtonMessage:
    """Tells the person what their tap did. A tap dismisses its message, so the receipt of a yes has Stop again."""
    if result == "stopped":
        return ButtonMessage(_RESULT_TEXTS[result], [], delays_a_stop=True)
    headline = describe(view, require(view.state, Action, tap.issued.subject)).headline
    text = join("\n", filter(None, [_RESULT_TEXTS[result], headline]))
    return ButtonMessage(text, [_button(view, tap.issued, "stop")] if result == "approved" else [])


def _epoch(view: QueryContext, manifest: Manifest) -> int | None:
    """The number of the event since which the buttons have been working. None while they are off or stopped."""
    snapshot = view.store
    plugin = cards.of_plugin(snapshot, manifest)
    option = cards.drafted(snapshot, cards.card_id(f"{manifest.name}.{BUTTONS_CARD}"))
    if option is None or not (plugin.is_on and option.is_on) or stop.is_stopped(view.state, view.context):
        return None
    if not cards.is_within([Permission(BUTTONS_PERMISSION, says="")], option.status.allowed):
        return None
    moves = (event for card in (plugin, option) for event in snapshot.events(Filter(subject=card.id)))
    # The events about the ledger itself are its creation, its imports, and each Stop and resume.
    resumed = snapshot.latest(system(view.state).ledger)
    return max(resumed.seq if resumed else 0, *(each.seq for each in moves if each.type in _SWITCHED_ON))


def _unexpired(view: QueryContext, manifest: Manifest) -> Iterator[Header]:
    events = view.store.events(Filter(stream=STREAM, limit=_MAX_RECENT_EVENTS, newest=True))
    issued = (each for each in events if each.type == ISSUED and each.data["plugin"] == manifest.name)
    return (each for each in issued if _is_unexpired(view, each))


def _is_unexpired(view: QueryContext, issued: Header) -> bool:
    return -CLOCK_TOLERANCE_MS <= view.context.now - issued.at < _LIFETIME_MS


def _is_spent(snapshot: Snapshot, tap: Tap) -> bool:
    later = snapshot.events(Filter(subject=tap.issued.subject, stream=STREAM, after=tap.issued.seq))
    return any((each.data.get("issued"), each.data.get("answer")) == (tap.issued.seq, tap.answer) for each in later)


def _button(view: QueryContext, issued: Header, answer: str) -> Button:
    return Button(_LABELS[answer], _token(view, issued.seq, answer))


def _token(view: QueryContext, seq: int, answer: str) -> str:
    # The NUL keeps this apart from the digests of requests, which the ledger shows.
    digest = view.caller.person.ledger.private_digest(f"\0button {seq} {answer}".encode())
    return f"{seq}.{answer}.{digest[:32]}"
