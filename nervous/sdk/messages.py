"""Text that pages and notifications can translate. docs/languages.md shows how to use it."""

from datetime import datetime

from nervous.kernel.messages import Message, join, msg, pack, plural, sentences, unpack

__all__ = ["TIME_ID", "Message", "join", "msg", "pack", "plural", "sentences", "time_message", "unpack"]

# A message with this id is written by the locale's own rules for dates, and has no entry in a catalog.
TIME_ID = "{english_time}"


def time_message(at: datetime, *, weekday: bool = True, now: datetime | None = None) -> Message:
    """“Fri 1 Jan 17:00” in English. `at` must be in the reader's zone already.

    The year is shown if it isn't that of `now`. A day's last second stands for the whole day, and shows no clock.
    """
    year = now is not None and at.year != now.astimezone(at.tzinfo).year
    clock = (at.hour, at.minute, at.second) != (23, 59, 59)
    english = f"{at:%a} " * weekday + f"{at.day} {at:%b}" + f" {at.year}" * year + f" {at:%H:%M}" * clock
    shown = {"weekday": weekday, "year": year, "clock": clock}
    return Message(TIME_ID, {"english_time": english, "iso": at.isoformat(), **shown})
