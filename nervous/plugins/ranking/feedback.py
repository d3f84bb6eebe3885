"""What a person says about the order, and taking a task from it. Only a person's own tap is ever a label."""

from dataclasses import dataclass
from typing import Any

from nervous.plugins.ranking import day_view, recording
from nervous.plugins.ranking.codes import RankingCode
from nervous.plugins.ranking.journal import ORDERS
from nervous.plugins.ranking.ranker import current_situation, reasons_for_caller
from nervous.plugins.ranking.state import Situation
from nervous.sdk import core_api
from nervous.sdk.host import Host, Note
from nervous.sdk.messages import msg
from nervous.sdk.operations import ANYONE, DAILY_CHANGE, Done, Id, Operation, Request
from nervous.sdk.refusal import Code, Refusal

_INSTRUCTIONS_A_DAY = 20
_PERSONS_LEASE_SECONDS = 12 * 3_600


class Which(Request):
    id: Id


class Swap(Which):
    over: Id


class Start(Request):
    id: Id | None = None
    tag: str | None = None


class Pause(Which):
    note: str = "Paused."


@dataclass(frozen=True)
class Started:
    id: str
    title: str
    fence: int


@Operation.declare("ranking.did_first", DAILY_CHANGE)
def did_first(host: Host, request: Which) -> Done:
    """Say which of the morning's tasks you did first. It is compared with the live order's best other ready one."""
    with current_situation(host) as situation:
        morning = situation.journal.morning
        _check_may_steer(host, situation, request.id, morning)
        may_see = reasons_for_caller(host, situation).may_see
        others = [id for id in morning if id != request.id and may_see(id)]
        # Passing over a task that could not have been done says nothing about either order.
        ready = [id for id in others if morning[id]["layered"] is not None]
        if others:
            over = ready[0] if ready else others[0]
            host.record(_label(host, situation, "first", request.id, over, morning))
    return Done(request.id)


@Operation.declare("ranking.swap", DAILY_CHANGE)
def swap(host: Host, request: Swap) -> Done:
    """Put one task ahead of another for today. That is also a label."""
    with current_situation(host) as situation:
        for id in (request.id, request.over):
            _check_may_steer(host, situation, id, situation.board.items)
        if request.id == request.over:
            raise Refusal(Code.BAD_REQUEST, msg("A task can't go ahead of itself."), msg("Name two tasks."))
        positions = recording.positions(situation, [request.id, request.over])
        notes = [_label(host, situation, "swap", request.id, request.over, positions)]
        if day_view.live_order(situation, host.now())[:1] == [request.over]:
            notes.append(_instruction(host, situation, request.id))
        host.record(*notes)
    return Done(request.id)


@Operation.declare("ranking.put_first", DAILY_CHANGE)
def put_first(host: Host, request: Which) -> Done:
    """Put a task first for today."""
    with current_situation(host) as situation:
        _check_may_steer(host, situation, request.id, situation.board.items)
        host.record(_instruction(host, situation, request.id))
    return Done(request.id)


@Operation.declare("ranking.veto", DAILY_CHANGE)
def veto(host: Host, request: Which) -> Done:
    """Undo a change at the top, by its receipt: the earlier task stays first today."""
    with current_situation(host) as situation:
        receipt = next((each for each in situation.journal.receipts if each.subject == request.id), None)
        before = receipt.data["before"] if receipt else ""
        _check_may_steer(host, situation, before, situation.board.items)
        host.record(Note("vetoed", request.id), _instruction(host, situation, before))
    return Done(before)


@Operation.declare("ranking.start", ANYONE)
def start(host: Host, request: Start) -> Started | None:
    """Claim a task, or the first in the live order that is ready and that the caller may work on."""
    with current_situation(host) as situation:
        _check_has_room(host, situation)
        id = request.id or _first_to_start(host, situation, request.tag)
        if id is None:
            return None
        lease: dict[str, Any] = {"lease_seconds": _PERSONS_LEASE_SECONDS} if host.serves_a_person else {}
        claimed = host.relay(core_api.task_claim, id=id, **lease)
        title = situation.mirror.records.get(id, {}).get("title", "")
        return Started(id, title, claimed["fence"])


@Operation.declare("ranking.pause", ANYONE)
def pause(host: Host, request: Pause) -> Done:
    """Leave a checkpoint and let go, so that the order may move on."""
    held = {"id": request.id, "fence": host.relay(core_api.task_show, id=request.id)["fence"]}
    if host.relay(core_api.task_checkpoint, partial_result=request.note, **held)["state"] == "claimed":
        host.relay(core_api.task_abort, lost="Nothing: it was paused at a checkpoint.", **held)
    return Done(request.id)


def _check_has_room(host: Host, situation: Situation) -> None:
    limit = 1 if host.serves_a_person else host.settings["assistant_tasks_at_once"]
    held = [task for task in situation.mirror.records.values() if task["holder"] == host.caller]
    if len(held) >= limit:
        cause = msg(
            "You are already working on “{title}” ({id}), and the limit is {limit} at once.",
            title=held[0]["title"],
            id=held[0]["id"],
            limit=limit,
        )
        raise Refusal(RankingCode.TOO_MUCH_IN_PROGRESS, cause, msg("Finish it, or pause at a checkpoint, first."))


def _first_to_start(host: Host, situation: Situation, tag: str | None) -> str | None:
    for id in day_view.live_order(situation, host.now()):
        task = situation.mirror.records[id]
        is_free = situation.board.is_ready(id) and not task["holder"]
        if is_free and tag in (None, *situation.board.items[id].tags) and host.caller_may("task.work", task["queue"]):
            return id
    return None


def _check_may_steer(host: Host, situation: Situation, id: str, among: dict[str, Any]) -> None:
    if not host.serves_a_person:
        raise Refusal(Code.OWNER_ONLY, msg("Only a person says what comes first."), msg("Leave it to the owner."))
    if id not in among or not reasons_for_caller(host, situation).may_see(id):
        raise Refusal(Code.NOT_FOUND, msg("That task is not in today's order."), msg("See `nervous next`."))


def _instruction(host: Host, situation: Situation, first: str) -> Note:
    tasks = list(dict.fromkeys([first, *situation.instructed]))[:_INSTRUCTIONS_A_DAY]
    return Note("instructed", host.new_id("ins"), {"day": situation.today, "tasks": tasks})


def _label(host: Host, situation: Situation, kind: str, chosen: str, over: str, positions: dict[str, Any]) -> Note:
    data: dict[str, object] = {"kind": kind, "day": situation.today, "chosen": chosen, "over": over}
    if kind == "swap":
        data["moved_by_hand"] = chosen
    for order in ORDERS:
        data[order] = _is_ahead(positions[chosen][order], positions[over][order])
    ours, theirs = positions[chosen]["terms"], positions[over]["terms"]
    difference = {name: ours.get(name, 0) - theirs.get(name, 0) for name in ours | theirs}
    return Note("labelled", host.new_id("lab"), data, difference)


def _is_ahead(position: int | None, other: int | None) -> bool:
    """A task that an order withheld has no position, and is behind all that it ranked."""
    return position is not None and (other is None or position < other)
