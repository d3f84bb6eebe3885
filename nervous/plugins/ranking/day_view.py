"""The day's view. It shows only the live order, since seeing the other would sway the labels."""

from dataclasses import dataclass
from datetime import datetime

from nervous.plugins.ranking import file_sync, hints
from nervous.plugins.ranking.mirror import SHELVED
from nervous.plugins.ranking.order.layered import Place
from nervous.plugins.ranking.order.reasons import Reasons, Withheld
from nervous.plugins.ranking.ranker import reasons_for_caller
from nervous.plugins.ranking.state import Situation
from nervous.sdk.host import Host, Recorded

_RECEIPTS_SHOWN = 5
_HINTED = 3
_MOST_LISTED = 50
_BECAUSE = {
    "deadline": "{} has a hard deadline that needs the time",
    "late": "{} has a hard deadline that no longer fits",
    "instruction": "you put {} first",
    "inherited": "it holds up {}",
    "score": "its score is now higher",
    "current": "its score is now higher",
}


@dataclass
class Entry:
    id: str
    title: str
    score: float
    why: str
    due: str | None
    is_overdue: bool
    obstacle: str | None
    is_started: bool
    is_chore: bool
    hint: str | None = None


@dataclass(frozen=True)
class Receipt:
    id: str
    at: datetime
    who: str
    says: str
    waits_until: datetime | None
    can_veto: bool


@dataclass(frozen=True)
class Choice:
    id: str
    title: str


@dataclass(frozen=True)
class Day:
    order: str
    tasks: list[Entry]
    total: int
    warnings: list[str]
    receipts: list[Receipt]
    quarantined: list[Withheld]
    candidates: list[Choice]
    shelved: list[Choice]
    morning: list[Choice]
    has_labelled: bool
    hours: str
    lists: list[Choice]

    @property
    def is_result(self) -> bool:
        return bool(self.tasks)


def live_order(situation: Situation, now: datetime) -> list[str]:
    """What the person has started stays first until they pause. So does a task whose successor may yet be vetoed."""
    board, order = situation.board, situation.orders[situation.live]
    started = [id for id in order if situation.mirror.records[id]["is_held_by_a_person"]]
    if situation.is_promoted:
        latest = _live_receipts(situation)[:1]
        ahead = [each.data["before"] for each in latest if _waits_until(each, situation, now)]
    else:
        ahead = [id for id in situation.instructed if id in board.items]
    order = list(dict.fromkeys([*started, *ahead, *order]))
    # A swap for the first place is an instruction. Further down it only changes two places.
    for day, chosen, over in situation.journal.swaps:
        if day == situation.today and chosen in order and over in order[1 : order.index(chosen)]:
            order.remove(chosen)
            order.insert(order.index(over), chosen)
    return order


def day(host: Host, situation: Situation, limit: int) -> Day:
    journal, now = situation.journal, host.now()
    reasons = reasons_for_caller(host, situation)
    order = [id for id in live_order(situation, now) if reasons.may_see(id)]
    places = {place.id: place for place in situation.layered.places} if situation.is_promoted else {}
    tasks = [_entry(situation, reasons, id, places.get(id)) for id in order[:limit]]
    for entry in tasks[:_HINTED]:
        entry.hint = hints.hint_for(situation.mirror, entry.id, reasons.may_see)

    def choices(ids: list[str]) -> list[Choice]:
        return [Choice(id, situation.mirror.records[id]["title"]) for id in ids if reasons.may_see(id)][:_MOST_LISTED]

    return Day(
        order=situation.live,
        tasks=tasks,
        total=len(order),
        warnings=[
            *(reasons.warnings(situation.layered) if situation.is_promoted else ()),
            *file_sync.caveats(host, journal),
        ],
        receipts=[_receipt(each, situation, reasons, now) for each in _live_receipts(situation)[:_RECEIPTS_SHOWN]],
        quarantined=reasons.quarantined()[:_MOST_LISTED],
        candidates=choices([each["id"] for each in situation.candidates]),
        shelved=choices([each["id"] for each in reversed(situation.mirror.unfinished_in(SHELVED))]),
        morning=choices(list(journal.morning) if journal.day == situation.today else []),
        has_labelled=journal.knows_what_was_done_first(situation.today),
        hours=journal.hours,
        lists=[Choice(each.id, each.path) for each in journal.followed.values()] if host.serves_a_person else [],
    )


def _entry(situation: Situation, reasons: Reasons, id: str, place: Place | None) -> Entry:
    task, item = situation.mirror.records[id], situation.board.items[id]
    line = reasons.layered(place) if place else reasons.weighted(id)
    why = line.why
    if id in situation.instructed and not place:  # the weighted order doesn't know of instructions
        why = f"you put it first today; {why}"
    due = None
    if item.due:
        due = f"{reasons.when(item.due)}, hard" if item.hard else reasons.when(item.due)
    return Entry(
        id=id,
        title=line.title,
        score=line.score,
        why=why,
        due=due,
        is_overdue=item.due is not None and item.due < situation.board.now,
        obstacle=reasons.obstacle(id),
        is_started=task["is_held_by_a_person"],
        is_chore=task["is_chore"],
    )


def _live_receipts(situation: Situation) -> list[Recorded]:
    receipts = reversed(situation.journal.receipts)
    return [each for each in receipts if each.data["order"] == situation.live and each.data["is_seen"]]


def _can_veto(receipt: Recorded, situation: Situation) -> bool:
    is_open = receipt.subject not in situation.journal.vetoed and situation.board.is_ready(receipt.data["before"])
    return is_open and receipt is _live_receipts(situation)[0]


def _waits_until(receipt: Recorded, situation: Situation, now: datetime) -> datetime | None:
    until = datetime.fromtimestamp(receipt.data["from"] / 1000, now.tzinfo)
    return until if receipt.at <= now < until and _can_veto(receipt, situation) else None


def _receipt(receipt: Recorded, situation: Situation, reasons: Reasons, now: datetime) -> Receipt:
    def name(id: str) -> str:
        # A receipt's tasks may have left the board since.
        return f"“{situation.mirror.records[id]['title']}”" if reasons.may_see(id) else "another task"

    data = receipt.data
    source = "it" if data["source"] == data["after"] else name(data["source"])
    why = _BECAUSE[data["layer"]].format(source)
    return Receipt(
        id=receipt.subject,
        at=receipt.at,
        who="You" if data["layer"] == "instruction" else "The ranking",
        says=f"{name(data['after'])} goes ahead of {name(data['before'])}, because {why}.",
        waits_until=_waits_until(receipt, situation, now),
        can_veto=_can_veto(receipt, situation),
    )
