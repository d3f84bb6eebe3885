"""Compares the loop with a majority vote and an average of scores, on simulated problems with a known cause."""

import random
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from benchmarks.measure import Row, compare
from nervous.plugins.graphs.judging import cycle
from nervous.plugins.graphs.judging.mathematics import UNKNOWN, normalised
from nervous.plugins.graphs.judging.report import JudgeReport
from nervous.plugins.graphs.judging.spec import LoopSpec

_CAUSES = [f"cause {n}" for n in range(4)]
_TESTS = [f"test {n}" for n in range(10)]
# How often a test is right, and how often the declared likelihoods say that it is.
_TRUE_ACCURACY = 0.88
_DECLARED_ACCURACY = 0.9
_PASSING_SCORE = 0.7
# How much of the judges' bias they share, and whether the cause is one that nobody listed.
_SETTINGS = {"independent judges": (0.0, False), "correlated judges": (0.9, False), "an unlisted cause": (0.5, True)}


class _Verdict(NamedTuple):
    passes: bool
    is_wrong: bool


class _Solved(NamedTuple):
    loop: _Verdict
    vote: _Verdict
    average: _Verdict
    score: float
    tests: int


def rows(folder: Path, quick: bool) -> Iterator[Row]:
    problems = 100 if quick else 1_000
    for name, (shared, is_unlisted) in _SETTINGS.items():
        solved = [_solve(random.Random(seed), shared, is_unlisted) for seed in range(problems)]
        passes = sum(each.loop.passes for each in solved)
        surest = sorted(solved, key=lambda each: -each.score)[:passes]
        peers = {
            "majority vote": [each.vote for each in solved if each.vote.passes],
            "score averaging": [each.average for each in solved if each.average.passes],
            "score averaging that escalates as often": [each.average for each in surest],
        }
        ours = sum(each.loop.passes and each.loop.is_wrong for each in solved)
        more = f"{1 - passes / problems:.0%} escalated, {mean(each.tests for each in solved):.1f} tests"
        for peer, passed in peers.items():
            # Half a problem, so that none at all still gives a ratio.
            rates = (100 * max(wrong, 0.5) / problems for wrong in (ours, sum(each.is_wrong for each in passed)))
            title = (
                f"Simulated wrong passes, {name} ({more}), against {peer} ({1 - len(passed) / problems:.0%} escalated)"
            )
            yield compare(title, next(rates), next(rates), "%", 5)


def _solve(rng: random.Random, shared: float, is_unlisted: bool) -> _Solved:
    breaks = {cause: {test for test in _TESTS if rng.random() < 0.5} for cause in [*_CAUSES, "unlisted"]}
    truth = "unlisted" if is_unlisted else rng.choice(_CAUSES)
    outcomes = {
        test: "fail" if (test in breaks[truth]) == (rng.random() < _TRUE_ACCURACY) else "pass" for test in _TESTS
    }
    common = {cause: rng.gauss(0, 1) for cause in _CAUSES}
    biases = [
        {cause: shared**0.5 * common[cause] + (1 - shared) ** 0.5 * rng.gauss(0, 1) for cause in _CAUSES}
        for _ in range(3)
    ]

    def scores(bias: dict[str, float], observed: dict[str, str]) -> dict[str, float]:
        """A judge reads the evidence correctly, but has a bias toward some causes."""
        fits = {
            cause: sum((test in breaks[cause]) == (outcome == "fail") for test, outcome in observed.items())
            for cause in _CAUSES
        }
        return normalised({cause: 9 ** fits[cause] * 2.718 ** (1.5 * bias[cause]) for cause in _CAUSES})

    def row(is_broken: bool) -> dict[str, float]:
        expected, other = ("fail", "pass") if is_broken else ("pass", "fail")
        return {expected: _DECLARED_ACCURACY, other: 1 - _DECLARED_ACCURACY}

    tests = {
        test: {"step": {}, "likelihoods": {cause: row(test in breaks[cause]) for cause in _CAUSES}} for test in _TESTS
    }
    spec = LoopSpec.model_validate({"hypotheses": dict.fromkeys(_CAUSES, 1), "judges": [{}, {}], "tests": tests})
    state = cycle.initial_state(spec, "Find the cause", 1)
    while state.route == "verify":
        kept = ([cause for cause, score in scores(bias, state.observed).items() if score > 0.02] for bias in biases[:2])
        state = cycle.expand(spec, state, [JudgeReport(goal_version=1, surviving=[*each, UNKNOWN]) for each in kept])
        state = cycle.contract(spec, state, {test: (outcomes[test], None) for test in state.chosen})

    given = [scores(bias, state.observed) for bias in biases]
    ((voted, votes),) = Counter(max(each, key=each.__getitem__) for each in given).most_common(1)
    score, best = max((mean(each[cause] for each in given), cause) for cause in _CAUSES)
    loop = _Verdict(state.route == "pass", state.leading != truth)
    return _Solved(
        loop,
        _Verdict(votes >= 2, voted != truth),
        _Verdict(score >= _PASSING_SCORE, best != truth),
        score,
        len(state.evidence),
    )
