"""Text that pages and notifications can translate. docs/languages.md shows how to use it."""

from datetime import datetime

from nervous.kernel.messages import Message, join, msg, pack, plural, sentences, unpack

__all__ = ["TIME_ID", "Message", "join", "msg", "pack", "plural", "sentences", "time_message", "unpack"]

# A message with this id is written by the locale's own rules for dates, and has no entry in a catalog.
TIME_ID = "{english_time}"


def time_message(at: datetime, *, weekday: bool = True) -> Message:
    """“Fri 1 Jan 17:00” in English. `at` must be in the reader's zone already."""
    english = f"{at:%a} " * weekday + f"{at.day} {at:%b %H:%M}"
    return Message(TIME_ID, {"english_time": english, "iso": at.isoformat(), "weekday": weekday})
