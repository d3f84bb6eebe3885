"""What keeps getting in the way: what people and assistants say, and what the ledger shows again and again."""

import re
import threading
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from nervous.kernel.actions import Action
from nervous.kernel.durations import DAY_MS
from nervous.kernel.header import Header, decode
from nervous.kernel.messages import msg
from nervous.kernel.state import require
from nervous.store.snapshot import Filter, Snapshot

NOTED = "app.friction.noted"
PILED_UP = "app.friction.tasks_piled_up"
EVENTS = {
    PILED_UP: msg("Many tasks were open."),
    NOTED: msg("Something got in the way."),
}

Kind = Literal["need", "approval", "denial", "reorder", "channel_failure", "tasks_piling_up"]

# After a start, the ledger is read again from no further back than this.
_EVENTS_LOOKED_BACK = 50_000
_MOST_KEPT = 20
_NEEDS_COMPARED = 500
_SHARED_WORDS = 0.4
_MARKERS = re.compile(rb'"move":"approve"|"code":"no_grant"|"outcome":"failed"|"moved_by_hand"|tasks_piled_up')
_CJK = "\u3040-\u30ff\u3400-\u9fff"
_SAYS_NOTHING = frozenset(
    re.findall(
        r"\w+",
        """the and for that this with again always keep have has had was were are not can cannot don didn doesn
        you your they them what when where which how why every each time about from into too very just still need
        want would like there then than but any all out get got way really""",
    )
)


class Occurrence(NamedTuple):
    seq: int
    at: int


@dataclass
class Friction:
    kind: Kind
    about: tuple[str, ...]
    occurrences: list[Occurrence] = field(default_factory=list)

    def since(self, at: int) -> list[Occurrence]:
        return [each for each in self.occurrences if each.at > at]


class FrictionTracker:
    """Follows one ledger by a cursor. All of it can be worked out again, so it is kept only in memory."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._cursor = 0
        self._seen: dict[tuple[Kind, tuple[str, ...]], list[Occurrence]] = defaultdict(list)

    def frictions(self, snapshot: Snapshot) -> list[Friction]:
        with self._lock:
            self._read_new_events(snapshot)
            counted = [Friction(kind, about, list(seen)) for (kind, about), seen in self._seen.items()]
        return [*_needs(snapshot), *counted]

    def _read_new_events(self, snapshot: Snapshot) -> None:
        head = snapshot.head().seq
        for line in filter(_MARKERS.search, snapshot.lines(after=max(self._cursor, head - _EVENTS_LOOKED_BACK))):
            header = decode(line)
            if key := _key_of(snapshot, header):
                seen = self._seen[key]
                # A feed that is down fails at every try, and is one trouble a day.
                if not (key[0] == "channel_failure" and seen and header.at - seen[-1].at < DAY_MS):
                    seen[:] = [*seen, Occurrence(header.seq, header.at)][-_MOST_KEPT:]
        self._cursor = max(self._cursor, head)


def words_in(text: str) -> set[str]:
    """Stems, roughly. Chinese and Japanese have no spaces, and are taken in pairs of characters."""
    text = unicodedata.normalize("NFKC", text).casefold()
    spaced = (word for word in re.findall(rf"[^\W{_CJK}]{{3,}}", text) if word not in _SAYS_NOTHING)
    stems = {re.sub(r"t?ing$|ed$|e?s$|e$", "", word)[:5] for word in spaced}
    pairs = set(re.findall(rf"(?=([{_CJK}]{{2}}))", text))
    return stems | pairs


class _Need(NamedTuple):
    friction: Friction
    signs: list[set[str]]  # the words of each of its notes, and their topics

    def resembles(self, signs: list[set[str]]) -> bool:
        return any(_are_alike(one, other) for one in signs for other in self.signs)


def _needs(snapshot: Snapshot) -> list[Friction]:
    """Notes are of one kind if they were given one topic, or share enough words with one that is."""
    needs: list[_Need] = []
    for header in snapshot.events(Filter(stream="app.friction", limit=_NEEDS_COMPARED, newest=True)):
        if header.type != NOTED or not (said := snapshot.fields(header.seq)):
            continue
        signs = [words_in(said["text"]) or {said["text"]}]
        if said["about"]:
            signs.append({f"about {said['about'].casefold()}"})
        need = next((each for each in needs if each.resembles(signs)), None)
        if need is None:
            need = _Need(Friction("need", (header.subject,)), [])
            needs.append(need)
        need.friction.occurrences.append(Occurrence(header.seq, header.at))
        need.signs.extend(signs)
    return [need.friction for need in needs]


def _are_alike(one: set[str], other: set[str]) -> bool:
    return 2 * len(one & other) >= _SHARED_WORDS * (len(one) + len(other))


def _key_of(snapshot: Snapshot, header: Header) -> tuple[Kind, tuple[str, ...]] | None:
    if header.type == "action.moved":
        action = require(snapshot.state, Action, header.subject)
        return "approval", (action.principal, action.action, action.resource)
    if header.type == "request.refused":
        return "denial", (header.actor, header.data["operation"])
    if header.type == "gate.read" and not header.subject.startswith("tsk_"):
        return "channel_failure", (header.subject,)
    if header.type == PILED_UP:
        return "tasks_piling_up", ()
    return ("reorder", (header.data["moved_by_hand"],)) if "moved_by_hand" in header.data else None
