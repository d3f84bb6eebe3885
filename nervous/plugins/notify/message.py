"""What a supervised process is handed to send, and the ways in which that fails. No fault quotes an address."""

from dataclasses import dataclass

from nervous.sdk.refusal import Refusal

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
    remedy = "Check the server’s name, port and certificate, and that it is running."
    return Refusal("offline", "The server can’t be reached, so nothing was sent.", remedy)


def not_accepted(status: int | None = None) -> Refusal:
    cause = f"The server turned the message down with status {status}." if status else "The message was turned down."
    return Refusal("not_accepted", cause, "Check the address, and its password or token.")


def no_answer() -> Refusal:
    cause = "The server gave no clear answer, so the message may or may not have arrived."
    return Refusal("no_answer", cause, "Look at your phone, and say in the inbox what you find.")
