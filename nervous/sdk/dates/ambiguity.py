"""What happens when a phrase could mean more than one time."""

from datetime import date, datetime
from typing import Any, NamedTuple

from nervous.sdk.refusal import Code, Refusal


class AmbiguousTime(Refusal):
    """`phrase` is the text as it was typed, and `choices` are the times that it could mean, the earliest first."""

    def __init__(self, phrase: str, choices: tuple[datetime, ...], cause: str, remedy: str) -> None:
        super().__init__(Code.AMBIGUOUS_TIME, cause, remedy)
        self.phrase = phrase
        self.choices = choices

    def __reduce__(self) -> tuple[Any, ...]:
        return AmbiguousTime, (self.phrase, self.choices, self.cause, self.remedy)


class Either(NamedTuple):
    """The days that a part of a phrase could mean. Without a cause, the refusal just names them."""

    days: tuple[date, ...]
    cause: str | None = None
    remedy: str | None = None
