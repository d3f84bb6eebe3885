"""Describes an event that counts as friction, for a card or the list of friction."""

from dataclasses import dataclass

from nervous.app.core.event_text import entry
from nervous.app.core.operation_kinds import QueryContext
from nervous.app.features.growth import friction
from nervous.sdk.text import FORGOTTEN


@dataclass(frozen=True)
class Occurrence:
    id: str
    at: int
    who: str
    text: str


def occurrence(view: QueryContext, seq: int) -> Occurrence:
    header = view.store.event(seq)
    told = entry(view, header)
    text = (
        view.store.fields(seq).get("text", FORGOTTEN) if header.type == friction.NOTED else f"{told.says} {told.about}"
    )
    return Occurrence(header.subject, header.at, told.who, text.strip())
