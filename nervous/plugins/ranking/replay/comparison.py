"""The three orders side by side on the same histories."""

import random
from dataclasses import dataclass
from statistics import mean

from nervous.plugins.ranking.replay import hindsight, histories, simulation
from nervous.plugins.ranking.replay.histories import CHECKPOINTS_A_DAY, Work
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


def compare(past: list[Work] | None, runs: int, seed: int, size: int = 30) -> Comparison:
    """With no past, each run has a generated history of its own."""
    if past == []:
        raise Refusal(
            Code.NOT_FOUND, msg("There are no tasks to play again."), msg("Use --generated, or import some first.")
        )
    chance = random.Random(seed)
    played = [histories.with_urgent_arrivals(past or histories.generated(chance, size), chance) for _ in range(runs)]
    best = [hindsight.best_cost(history) for history in played]
    results = [_result(name, played, best) for name in simulation.POLICIES]
    kind = f"your {len(past)} latest tasks" if past else f"{size} generated tasks"
    is_exact = all(len(history) <= hindsight.EXACT_UP_TO for history in played)
    described = f"{runs} runs of {kind}, with urgent arrivals added"
    return Comparison(simulated=True, histories=described, is_exact=is_exact, results=results)


def _result(order: str, played: list[list[Work]], best: list[float]) -> Result:
    runs = [(history, simulation.play(history, simulation.POLICIES[order])) for history in played]
    hard = [(work, outcome) for history, outcome in runs for work in history if work.hard]
    missed = [(work, outcome) for work, outcome in hard if outcome.ends[work.id] > (work.due or 0)]
    days_worked = sum(work.length for history in played for work in history) / CHECKPOINTS_A_DAY
    costs = [hindsight.cost(history, outcome.ends) for history, outcome in runs]
    ratios = [cost / least for cost, least in zip(costs, best, strict=True)]
    return Result(
        order=order,
        false_blocks=sum(len(outcome.false_blocks) for _, outcome in runs),
        withheld=sum(len(outcome.withheld) for _, outcome in runs),
        flips_a_day=round(sum(outcome.flips for _, outcome in runs) / days_worked, 2),
        hard_deadlines=len(hard),
        missed=len(missed),
        missed_though_meetable=sum(work.id in outcome.meetable for work, outcome in missed),
        ratio_to_best=round(mean(ratios), 3),
    )
