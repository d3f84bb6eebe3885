"""Operations that show the orders and the experiment, and set the working hours."""

from dataclasses import dataclass
from zoneinfo import ZoneInfo

from pydantic import Field

from nervous.plugins.ranking import cards, day_view, report
from nervous.plugins.ranking.day_view import DayOrder
from nervous.plugins.ranking.diagram import dependency_diagram
from nervous.plugins.ranking.importing import file_sync
from nervous.plugins.ranking.order.hours import Hours
from nervous.plugins.ranking.orders import Orders, both_orders
from nervous.plugins.ranking.ranker import current_state, reasons_for_caller
from nervous.plugins.ranking.replay import comparison, histories
from nervous.plugins.ranking.replay.comparison import Comparison
from nervous.plugins.ranking.report import Report
from nervous.sdk.drawing import Drawing
from nervous.sdk.host import Note, ProgramHost
from nervous.sdk.operations import (
    ANYONE,
    DAILY_CHANGE,
    DAILY_VIEW,
    Done,
    Nothing,
    Operation,
    Request,
    WhileStopped,
)

_REPLAY_SECONDS = 150


class Next(Request):
    limit: int = Field(10, ge=1, le=10_000)


class SetHours(Request):
    hours: str = Field(max_length=100)


class Replay(Request):
    runs: int = Field(20, ge=1, le=200)
    seed: int = 1


@dataclass(frozen=True)
class RankingOverview:
    day: DayOrder
    picture: Drawing


@Operation.declare("ranking.next", ANYONE, WhileStopped.OWNER_AND_TERMINAL)
def next_tasks(host: ProgramHost, request: Next) -> DayOrder:
    """What to do next by the live order, and why, among the tasks that the caller may see."""
    with current_state(host) as state:
        return day_view.day(host, state, request.limit)


@Operation.declare("ranking.overview", DAILY_VIEW, WhileStopped.OWNER_AND_TERMINAL)
def overview(host: ProgramHost, request: Next) -> RankingOverview:
    """What `ranking.next` gives, with a diagram of the dependencies around the first tasks."""
    with current_state(host) as state:
        picture = dependency_diagram(state.board, reasons_for_caller(host, state).may_see)
        return RankingOverview(day_view.day(host, state, request.limit), picture)


@Operation.declare("ranking.orders", DAILY_VIEW, WhileStopped.OWNER_AND_TERMINAL)
def orders(host: ProgramHost, request: Nothing) -> Orders:
    """Both orders in full."""
    with current_state(host) as state:
        read_warnings = list(file_sync.read_warnings(host, state.journal))
        return both_orders(reasons_for_caller(host, state), state.layered, read_warnings)


@Operation.declare("ranking.report", DAILY_VIEW, WhileStopped.OWNER_AND_TERMINAL)
def experiment(host: ProgramHost, request: Nothing) -> Report:
    """The experiment's figures, against their pass marks."""
    with current_state(host) as state:
        return report.report(state.journal, host.now())


@Operation.declare("ranking.propose", DAILY_CHANGE)
def propose(host: ProgramHost, request: Nothing) -> Done:
    """Put the card for the layered order into the inbox now, whatever the experiment says so far."""
    cards.offer_promotion(host, experiment.run(host, request).conclusion)
    offered = host.offered(cards.PROMOTION)
    return Done(offered.id if offered else "")


@Operation.declare("ranking.replay", DAILY_VIEW)
def replay(host: ProgramHost, request: Replay) -> Comparison:
    """Simulate each order on the past tasks, with urgent arrivals added."""
    with current_state(host) as state:
        mirror = state.mirror
        past = histories.from_past([mirror.as_item(id) for id in mirror.records], state.hours)
    return host.compute(_REPLAY_SECONDS, comparison.compare, past, request.runs, request.seed)


@Operation.declare("ranking.hours", DAILY_CHANGE)
def set_hours(host: ProgramHost, request: SetHours) -> str:
    """Say when you work on these tasks, such as “mon-fri 09:00-17:00”."""
    Hours.parse(request.hours, ZoneInfo(host.zone))
    host.record(Note("hours_set", host.new_id("hrs"), content={"hours": request.hours}))
    return request.hours
