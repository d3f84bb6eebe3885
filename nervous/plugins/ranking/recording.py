"""Records what the experiment needs: the orders, each change at the top, and what the person was seen to do."""

from collections.abc import Iterator
from typing import Any

from nervous.plugins.ranking.journal import ORDERS
from nervous.plugins.ranking.matching import origin_of
from nervous.plugins.ranking.mirror import Mirror, Record
from nervous.plugins.ranking.order.layered import Place
from nervous.plugins.ranking.state import Situation
from nervous.sdk.host import Host, Note

TOP = 3
_MORNING_TASKS = 40
_LONGEST_VETO_MINUTES = 30


def record(host: Host, situation: Situation) -> None:
    notes = [
        *_observed(host, situation),
        *_missed(host, situation),
        *_receipts(host, situation),
        *_ordered(host, situation),
    ]
    if notes:
        host.record(*notes)
        situation.journal.follow(host)
    situation.is_recorded = True


def positions(situation: Situation, ids: list[str]) -> dict[str, Any]:
    """All that a label needs to know of these tasks, even after they are done."""
    places = {order: {id: n for n, id in enumerate(listed)} for order, listed in situation.unprompted.items()}
    return {id: {"terms": situation.terms(id)} | {order: places[order].get(id) for order in ORDERS} for id in ids}


def _ordered(host: Host, situation: Situation) -> Iterator[Note]:
    journal, board = situation.journal, situation.board
    heads = {order: listed[:TOP] for order, listed in situation.orders.items()}
    withheld = {id for id, item in board.items.items() if not item.held and not board.is_ready(id)}
    questions = {id for id in board.items if board.is_quarantined(id)}
    questions.update(record["id"] for record in situation.candidates)
    content: dict[str, Any] = {
        "withheld": sorted(withheld - journal.withheld),
        "released": sorted(journal.withheld - withheld),
        "questions": sorted(questions - journal.questions),
    }
    # The day's order is made again until there is a choice in it.
    may_offer_more = len(journal.morning) < TOP and heads != journal.heads
    if board.items and (journal.day != situation.today or may_offer_more):
        listed = [*situation.unprompted[situation.live], *board.by_weight()]
        content["morning"] = positions(situation, list(dict.fromkeys(listed))[:_MORNING_TASKS])
    if any(content.values()) or heads != journal.heads:
        yield Note("ordered", host.new_id("ord"), {"day": situation.today}, content | {"heads": heads})


def _receipts(host: Host, situation: Situation) -> Iterator[Note]:
    for order in ORDERS:
        before = situation.journal.first_in(order)
        after = next(iter(situation.orders[order]), None)
        if before and after and after != before and situation.board.is_ready(before):
            yield _receipt(host, situation, order, before, after)


def _receipt(host: Host, situation: Situation, order: str, before: str, after: str) -> Note:
    place = situation.layered.places[0] if order == "layered" else Place(after, "score", after)
    is_flip = place.layer != "instruction"
    takes_effect = host.now().timestamp()
    if order == "layered" and situation.is_promoted and is_flip:
        takes_effect += 60 * _veto_minutes(situation)
    data = {
        "order": order,
        "before": before,
        "after": after,
        "layer": place.layer,
        "source": place.source,
        "is_seen": order == "layered" or not situation.instructed,  # an instruction hides weighted's top
        "is_flip": is_flip,
        "from": int(takes_effect * 1000),
    }
    return Note("reordered", host.new_id("ror"), data)


def _veto_minutes(situation: Situation) -> float:
    """A quarter of the slack, so that waiting for an objection never costs a deadline."""
    slack = situation.layered.slack
    return _LONGEST_VETO_MINUTES if slack is None else min(max(slack / 4, 0), _LONGEST_VETO_MINUTES)


def _observed(host: Host, situation: Situation) -> Iterator[Note]:
    journal, mirror = situation.journal, situation.mirror
    if journal.began is None:
        return
    since = journal.began.timestamp() * 1000
    for id, task in mirror.records.items():
        if task["state"] == "done" and task["is_chore"] and task["moved_at"] >= since and id not in journal.observed:
            data = {"task": id, "was_withheld": id in journal.withheld and _was_done_early(mirror, id)}
            yield Note("observed", host.new_id("obs"), data | {order: id in journal.heads[order] for order in ORDERS})


def _was_done_early(mirror: Mirror, id: str) -> bool:
    """A task that is ticked together with its prerequisite shows nothing, so that must still be open."""
    item = mirror.as_item(id)
    if mirror.records[id]["moved_at"] < item.starts * 1000:
        return True
    return any(mirror.is_ranked(needed) for needed in (*item.needs, *item.unconfirmed))


def _missed(host: Host, situation: Situation) -> Iterator[Note]:
    """A deadline that had passed when it arrived is not counted. Nor is an appointment, which is ticked afterwards."""
    mirror, now = situation.mirror, situation.board.now
    began = situation.journal.began.timestamp() if situation.journal.began else now
    for id, task in mirror.records.items():
        is_done = task["state"] == "done"
        if not task["plan"].get("hard") or not (is_done or mirror.is_ranked(id)):
            continue
        known = max(began, task["added_at"] / 1000)
        ended = _finished_at(task) if is_done else now
        is_missed = known < (mirror.as_item(id).due or 0) < ended
        was_missed = id in situation.journal.missed
        # While a task is open, moving its deadline takes no miss back.
        if is_missed != was_missed and (is_missed or is_done):
            yield Note("missed", host.new_id("mis"), {"task": id, "stands": is_missed})


def _finished_at(task: Record) -> float:
    """A list may say only later that it was finished in time."""
    return float(origin_of(task).get("ended") or task["moved_at"] / 1000)
