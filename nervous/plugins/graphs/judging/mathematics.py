"""Bayesian updates and entropy, in bits, over named hypotheses. It needs only the standard library."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

UNKNOWN = "unknown"

Belief = Mapping[str, float]
# Under one hypothesis, the chance of each combination of outcomes.
Row = Mapping[tuple[str, ...], float]


def normalised(weights: Belief) -> dict[str, float]:
    total = sum(weights.values())
    return {name: weight / total for name, weight in weights.items()}


def entropy(probabilities: Iterable[float]) -> float:
    return sum(-each * math.log2(each) for each in probabilities if each > 0)


def gain(posterior: Belief, prior: Belief) -> float:
    """The information gain: KL(posterior ‖ prior)."""
    return sum(each * math.log2(each / prior[name]) for name, each in posterior.items() if each > 0)


def expanded(belief: Belief, new: Iterable[str], floor: float) -> dict[str, float]:
    """Adds hypotheses, which share half of the probability of “unknown”. At least `floor` stays with “unknown”."""
    found = dict(belief)
    names = [name for name in dict.fromkeys(new) if name not in belief]
    if names:
        found[UNKNOWN] /= 2
        found |= dict.fromkeys(names, found[UNKNOWN] / len(names))
    if found[UNKNOWN] < floor:
        scale = (1 - floor) / (1 - found[UNKNOWN])
        found = {name: each * scale for name, each in found.items()} | {UNKNOWN: floor}
    return found


def updated(belief: Belief, likelihood: Belief) -> dict[str, float]:
    """Applies Bayes' rule."""
    return normalised({name: each * likelihood[name] for name, each in belief.items()})


@dataclass(frozen=True)
class Likelihoods:
    """The joint probability of some tests' outcomes under each hypothesis. Usually there is only one test.

    Under “unknown”, and under any hypothesis that has no row, the first test's outcomes are equally likely. Later tests
    are correlated with it as they are under the other hypotheses. A test that merely repeats another thus favours no
    hypothesis.
    """

    tests: Sequence[str]
    rows: Mapping[str, Row]

    def outcomes(self, test: str) -> list[str]:
        position = self.tests.index(test)
        return sorted({outcome[position] for row in self.rows.values() for outcome in row})

    def of(self, hypotheses: Iterable[str], test: str, outcome: str, observed: Mapping[str, str]) -> dict[str, float]:
        """P(outcome | hypothesis, the observed outcomes of the other tests), for each hypothesis."""
        earlier = {name: observed[name] for name in self.tests if name in observed and name != test}
        likelihood = {}
        for name in hypotheses:
            if name == UNKNOWN or name not in self.rows:
                likelihood[name] = self._default_likelihood(test, outcome, earlier)
            else:
                row = self.rows[name]
                likelihood[name] = self._chance(row, earlier | {test: outcome}) / (self._chance(row, earlier) or 1)
        return likelihood

    def expected_gain(self, belief: Belief, test: str, observed: Mapping[str, str]) -> float:
        total = 0.0
        for outcome in self.outcomes(test):
            likelihood = self.of(belief, test, outcome, observed)
            if chance := sum(belief[name] * likelihood[name] for name in belief):
                total += chance * gain(updated(belief, likelihood), belief)
        return total

    def _default_likelihood(self, test: str, outcome: str, earlier: dict[str, str]) -> float:
        if earlier:
            before = sum(self._chance(row, earlier) for row in self.rows.values())
            after = sum(self._chance(row, earlier | {test: outcome}) for row in self.rows.values())
            if before and after:
                return after / before
        return 1 / len(self.outcomes(test))

    def _chance(self, row: Row, observed: Mapping[str, str]) -> float:
        """The probability that these tests have these outcomes, summed over the outcomes of the other tests."""
        wanted = {self.tests.index(test): outcome for test, outcome in observed.items()}
        return sum(
            chance
            for outcomes, chance in row.items()
            if all(outcomes[position] == outcome for position, outcome in wanted.items())
        )


def best_action(belief: Belief, utilities: Mapping[str, Belief], large_loss: float, cap: float) -> str | None:
    """The action with the highest expected utility, among those whose chance of a large loss is at most `cap`.

    If an action gives no utility for a hypothesis, its utility for “unknown” is used.
    """
    expected = {}
    for action, utility in utilities.items():
        outcomes = [(chance, utility.get(name, utility.get(UNKNOWN, 0))) for name, chance in belief.items()]
        if sum(chance for chance, value in outcomes if value <= -large_loss) <= cap:
            expected[action] = sum(chance * value for chance, value in outcomes)
    return max(expected, key=expected.__getitem__, default=None)


def most_cycles(first_potential: float, target: float, fall: float) -> int:
    """How many cycles it takes to reach `target`, if each lowers the potential by `fall`."""
    return max(math.ceil(round((first_potential - target) / fall, 9)), 1)


def is_pareto_better(after: Sequence[float], before: Sequence[float]) -> bool:
    return all(new <= old for new, old in zip(after, before, strict=True)) and list(after) != list(before)


def fano_floor(bits: float, hypotheses: int) -> float:
    """Fano's inequality: the lowest chance of error that any choice can have, with this much entropy left."""
    low, high = 0.0, 1 - 1 / hypotheses
    for _ in range(50):
        error = (low + high) / 2
        if entropy([error, 1 - error]) + error * math.log2(max(hypotheses - 1, 1)) < bits:
            low = error
        else:
            high = error
    return low


def calibrated(cases: Iterable[tuple[str, str]], fewest: int) -> dict[str, dict[str, float]]:
    """Estimates likelihoods from (true hypothesis, test outcome) pairs, with Laplace smoothing."""
    counts = Counter(cases)
    outcomes = sorted({outcome for _, outcome in counts})
    if len(outcomes) < 2:
        return {}
    totals = Counter(truth for truth, _ in counts.elements())
    rows = {}
    for truth, total in totals.items():
        if total >= fewest:
            rows[truth] = {outcome: (counts[truth, outcome] + 1) / (total + len(outcomes)) for outcome in outcomes}
    return rows
