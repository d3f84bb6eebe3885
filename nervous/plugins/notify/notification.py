"""What a supervised process is handed to send, and the ways in which that fails. No fault quotes an address."""

from dataclasses import dataclass

from nervous.plugins.notify.codes import NotifyCode
from nervous.sdk.messages import msg
from nervous.sdk.refusal import Code, Refusal

SILENCE_SECONDS = 10
# These prove that nothing arrived, so the message may take another way.
HARMLESS = ("offline", "not_accepted", "bad_address", "not_for_members", "secret_unreadable")
# These say something about the destination. A Stop or a full disk does not.
DESTINATION_FAULTS = (*HARMLESS, "no_answer", "timed_out")


@dataclass(frozen=True)
class Message:
    # One line of our own, because it becomes a header.
    title: str
    body: str
    link: str | None = None
    is_alarm: bool = False


def offline() -> Refusal:
    remedy = msg("Check the server’s name, port and certificate, and that it is running.")
    return Refusal(Code.OFFLINE, msg("The server can’t be reached, so nothing was sent."), remedy)


def not_accepted(status: int | None = None) -> Refusal:
    cause = (
        msg("The server turned the message down with status {status}.", status=status)
        if status
        else msg("The message was turned down.")
    )
    return Refusal(NotifyCode.NOT_ACCEPTED, cause, msg("Check the address, and its password or token."))


def no_answer() -> Refusal:
    cause = msg("The server gave no clear answer, so the message may or may not have arrived.")
    return Refusal(Code.NO_ANSWER, cause, msg("Look at your phone, and say in the inbox what you find."))
