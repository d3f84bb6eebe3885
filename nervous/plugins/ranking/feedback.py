"""Operations by which a person corrects the order. Labels come only from a person, never from an assistant."""

from collections.abc import Container
from typing import Any

from nervous.plugins.ranking import day_view, recording
from nervous.plugins.ranking.journal import ORDERS
from nervous.plugins.ranking.ranker import current_state, reasons_for_caller
from nervous.plugins.ranking.state import RankingState
from nervous.sdk.host import Host, Note
from nervous.sdk.messages import msg
from nervous.sdk.operations import DAILY_CHANGE, Done, Id, Operation, Request
from nervous.sdk.refusal import Code, Refusal

_MAX_INSTRUCTIONS_A_DAY = 20


class RankingTarget(Request):
    id: Id


class Swap(RankingTarget):
    over: Id


@Operation.declare("ranking.did_first", DAILY_CHANGE)
def did_first(host: Host, request: RankingTarget) -> Done:
    """Say which of the morning's tasks you did first. The label compares it with the best other ready task."""
    with current_state(host) as state:
        morning = state.journal.morning
        _check_may_reorder(host, state, request.id, morning)
        may_see = reasons_for_caller(host, state).may_see
        others = [id for id in morning if id != request.id and may_see(id)]
        # Passing over a task that could not have been done says nothing about either order.
        ready = [id for id in others if morning[id]["layered"] is not None]
        if others:
            over = ready[0] if ready else others[0]
            host.record(_label(host, state, "first", request.id, over, morning))
    return Done(request.id)


@Operation.declare("ranking.swap", DAILY_CHANGE)
def swap(host: Host, request: Swap) -> Done:
    """Put one task ahead of another for today. That is also a label."""
    with current_state(host) as state:
        for id in (request.id, request.over):
            _check_may_reorder(host, state, id, state.board.items)
            if not state.board.is_ready(id):  # it has no place in either order
                obstacle = reasons_for_caller(host, state).obstacle(id)
                raise Refusal(Code.BAD_REQUEST, msg("Only ready tasks can be swapped."), obstacle or "")
        if request.id == request.over:
            raise Refusal(Code.BAD_REQUEST, msg("A task can't go ahead of itself."), msg("Name two tasks."))
        positions = recording.positions(state, [request.id, request.over])
        notes = [_label(host, state, "swap", request.id, request.over, positions)]
        if day_view.live_order(state, host.now())[:1] == [request.over]:
            notes.append(_instruction(host, state, request.id))
        host.record(*notes)
    return Done(request.id)


@Operation.declare("ranking.put_first", DAILY_CHANGE)
def put_first(host: Host, request: RankingTarget) -> Done:
    """Put a task first for today."""
    with current_state(host) as state:
        _check_may_reorder(host, state, request.id, state.board.items)
        host.record(_instruction(host, state, request.id))
    return Done(request.id)


@Operation.declare("ranking.veto", DAILY_CHANGE)
def veto(host: Host, request: RankingTarget) -> Done:
    """Undo a change at the top, by its receipt: the earlier task stays first today."""
    with current_state(host) as state:
        receipt = next((each for each in state.journal.receipts if each.subject == request.id), None)
        before = receipt.data["before"] if receipt else ""
        _check_may_reorder(host, state, before, state.board.items)
        host.record(Note("vetoed", request.id), _instruction(host, state, before))
    return Done(before)


def _check_may_reorder(host: Host, state: RankingState, id: str, among: Container[str]) -> None:
    if not host.serves_a_person:
        raise Refusal(Code.OWNER_ONLY, msg("Only a person says what comes first."), msg("Leave it to the owner."))
    if id not in among or not reasons_for_caller(host, state).may_see(id):
        raise Refusal(Code.NOT_FOUND, msg("That task is not in today's order."), msg("See `nervous next`."))


def _instruction(host: Host, state: RankingState, first: str) -> Note:
    tasks = list(dict.fromkeys([first, *state.instructed]))[:_MAX_INSTRUCTIONS_A_DAY]
    return Note("instructed", host.new_id("ins"), {"day": state.today, "tasks": tasks})


def _label(host: Host, state: RankingState, kind: str, chosen: str, over: str, positions: dict[str, Any]) -> Note:
    data: dict[str, object] = {"kind": kind, "day": state.today, "chosen": chosen, "over": over, "shown": state.live}
    if kind == "swap":
        data["moved_by_hand"] = chosen
    for order in ORDERS:
        data[order] = _is_ahead(positions[chosen][order], positions[over][order])
    ours = positions[chosen]["terms"]
    theirs = positions[over]["terms"]
    difference = {name: ours.get(name, 0) - theirs.get(name, 0) for name in ours | theirs}
    return Note("labelled", host.new_id("lab"), data, difference)


def _is_ahead(position: int | None, other: int | None) -> bool:
    """A task that an order withheld has no position, and is behind all that it ranked."""
    return position is not None and (other is None or position < other)
