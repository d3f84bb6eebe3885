"""Compares the three orders on the same histories."""

import random
from dataclasses import dataclass
from statistics import mean

from nervous.plugins.ranking.replay import hindsight, histories, simulation
from nervous.plugins.ranking.replay.histories import CHECKPOINTS_A_DAY, SimulatedTask
from nervous.sdk.messages import msg
from nervous.sdk.refusal import Code, Refusal


@dataclass(frozen=True)
class Result:
    order: str
    false_blocks: int
    withheld: int
    flips_a_day: float
    hard_deadlines: int
    missed: int
    missed_though_meetable: int
    ratio_to_best: float


@dataclass(frozen=True)
class Comparison:
    """Where `is_exact` is false, each ratio is an upper bound."""

    simulated: bool
    histories: str
    is_exact: bool
    results: list[Result]


def compare(past: list[SimulatedTask] | None, runs: int, seed: int, size: int = 30) -> Comparison:
    """If `past` is None, each run gets a generated history of `size` tasks."""
    if past == []:
        raise Refusal(
            Code.NOT_FOUND, msg("There are no tasks to play again."), msg("Use --generated, or import some first.")
        )
    rng = random.Random(seed)
    played = [histories.with_urgent_arrivals(past or histories.generated(rng, size), rng) for _ in range(runs)]
    best = [hindsight.best_cost(history) for history in played]
    results = [_result(name, played, best) for name in simulation.POLICIES]
    kind = f"your {len(past)} latest tasks" if past else f"{size} generated tasks"
    is_exact = all(len(history) <= hindsight.EXACT_UP_TO for history in played)
    described = f"{runs} runs of {kind}, with urgent arrivals added"
    return Comparison(simulated=True, histories=described, is_exact=is_exact, results=results)


def _result(order: str, played: list[list[SimulatedTask]], best: list[float]) -> Result:
    runs = [(history, simulation.play(history, simulation.POLICIES[order])) for history in played]
    hard = [(task, outcome) for history, outcome in runs for task in history if task.hard]
    missed = [(task, outcome) for task, outcome in hard if outcome.ends[task.id] > (task.due or 0)]
    days_worked = sum(task.length for history in played for task in history) / CHECKPOINTS_A_DAY
    costs = [hindsight.cost(history, outcome.ends) for history, outcome in runs]
    ratios = [cost / least for cost, least in zip(costs, best, strict=True)]
    return Result(
        order=order,
        false_blocks=sum(len(outcome.false_blocks) for _, outcome in runs),
        withheld=sum(len(outcome.withheld) for _, outcome in runs),
        flips_a_day=round(sum(outcome.flips for _, outcome in runs) / days_worked, 2),
        hard_deadlines=len(hard),
        missed=len(missed),
        missed_though_meetable=sum(task.id in outcome.meetable for task, outcome in missed),
        ratio_to_best=round(mean(ratios), 3),
    )
