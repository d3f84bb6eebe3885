import random
from functools import cache

import pytest

from nervous.plugins.ranking.replay import hindsight, histories, simulation
from nervous.plugins.ranking.replay.comparison import compare
from nervous.plugins.ranking.replay.histories import SimulatedTask


def small_history(seed):
    rng = random.Random(seed)
    history = []
    for number in range(5):
        arrives = rng.randrange(4)
        needs = tuple(each.id for each in history if rng.random() < 0.2 and each.arrives <= arrives)
        plan = (
            rng.randint(1, 3),
            rng.choice(["H", "L", None]),
            arrives + rng.randint(2, 9),
            rng.random() < 0.6,
        )
        history.append(SimulatedTask(str(number), arrives, arrives + rng.choice([0, 0, 2]), *plan, needs))
    return history


def every_outcome(history):
    """Each way that the ends can fall, by trying every choice at every checkpoint."""

    @cache
    def outcomes(now, left):
        ready = [
            n
            for n, work in enumerate(history)
            if left[n] and work.release <= now and not any(left[int(id)] for id in work.needs)
        ]
        if not ready:
            return outcomes(now + 1, left) if any(left) else {()}
        return {
            tuple(sorted([*later, *[(str(n), now + 1)] * (left[n] == 1)]))
            for n in ready
            for later in outcomes(now + 1, (*left[:n], left[n] - 1, *left[n + 1 :]))
        }

    return [dict(ends) for ends in outcomes(0, tuple(work.length for work in history))]


@pytest.mark.parametrize("seed", range(40))
def test_small_histories_agree_with_an_exhaustive_search(seed, monkeypatch):
    history = small_history(seed)
    possible = every_outcome(history)
    best = min(hindsight.cost(history, ends) for ends in possible)
    assert hindsight.best_cost(history) == best
    monkeypatch.setattr(hindsight, "EXACT_UP_TO", 0)
    assert hindsight.best_cost(history) <= best + 1e-9

    # With everything known from the start, layered meets all deadlines if any schedule does.
    known = [SimulatedTask(w.id, 0, w.release, w.length, w.priority, w.due, w.hard, w.needs) for w in history]

    def meets_all(ends):
        return all(ends[work.id] <= work.due for work in known if work.hard)

    assert meets_all(simulation.play(known, simulation.POLICIES["layered"]).ends) == any(map(meets_all, possible))


def test_layered_misses_no_deadline_that_could_be_met_and_weighted_does():
    results = {result.order: result for result in compare(None, runs=25, seed=3).results}
    assert results["layered"].hard_deadlines > 150
    assert results["layered"].missed_though_meetable == 0
    assert results["weighted"].missed_though_meetable > 0


def test_layered_misses_no_meetable_deadline_under_overload():
    for seed in range(25):
        rng = random.Random(seed)
        history = histories.generated(rng, 12)
        history += [
            SimulatedTask(f"rush {n}", at := rng.randrange(30), at, 4, None, at + rng.randint(4, 16), True)
            for n in range(12)
        ]
        outcome = simulation.play(history, simulation.POLICIES["layered"])
        assert len(outcome.meetable) < sum(work.hard for work in history)
        assert [work.id for work in history if work.id in outcome.meetable and outcome.ends[work.id] > work.due] == []


def test_ones_own_past_can_be_replayed(ranked):
    for number in range(4):
        ranked.terminal("task.add", title=f"Task {number}", due="friday", hard=True)
        ranked.advance(hours=1)
    found = ranked.terminal("ranking.replay", runs=3)
    assert (found["simulated"], found["is_exact"], found["results"][2]["hard_deadlines"]) == (True, True, 15)
