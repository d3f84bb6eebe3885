"""Computes a loop's entropy, risk, coverage and best action from its state."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from nervous.plugins.graphs.judging import mathematics
from nervous.plugins.graphs.judging.mathematics import UNKNOWN, Belief
from nervous.plugins.graphs.judging.spec import LoopSpec
from nervous.plugins.graphs.judging.state import LoopState


@dataclass(frozen=True)
class Measures:
    entropy: float | None
    risk: float
    open_items: int
    drift: int
    coverage: float
    action: str | None
    rollback_cost: float

    def potential(self, spec: LoopSpec) -> float:
        """Ψ, which each cycle must lower."""
        return (self.entropy or 0) + spec.alpha * self.risk + spec.beta * self.open_items + spec.gamma * self.drift

    @property
    def standing(self) -> list[float]:
        """The figures that measure progress when there is no entropy. Lower is better."""
        return [self.drift, self.risk, self.open_items, 1 - self.coverage, self.rollback_cost]


def measure(spec: LoopSpec, state: LoopState) -> Measures:
    serious = {(each.kind, each.text) for each in state.concerns if each.severity != "minor"}
    concerns = Counter(kind for kind, _ in serious)
    allowed = {name: each.utility for name, each in spec.actions.items() if not each.violates}
    if spec.likelihood_models:
        entropy = mathematics.entropy(state.belief.values())
        risk = _critical_probability(spec, state)
        action = mathematics.best_action(state.belief, allowed, spec.large_loss, spec.loss_cap)
    else:
        entropy = None
        risk = 1 if _is_critical_undecided(spec, state) else 0
        action = _agreed_action(spec, state, allowed)
    return Measures(
        entropy=entropy,
        # A risk that a judge names has no probability, so it counts in full.
        risk=min(risk + concerns["risk"], 1),
        open_items=concerns["open_item"],
        drift=concerns["drift"],
        coverage=_coverage(spec, state),
        action=action,
        rollback_cost=spec.actions[action].rollback_cost if action else 0,
    )


def covered(spec: LoopSpec, state: LoopState) -> set[str]:
    """The criteria that have evidence for them and none against them."""
    supported, contradicted = set(), set()
    for test, outcome in state.observed.items():
        for criterion, wanted in spec.tests[test].covers.items():
            if outcome == wanted:
                supported.add(criterion)
            else:
                contradicted.add(criterion)
    return supported - contradicted


def _coverage(spec: LoopSpec, state: LoopState) -> float:
    if spec.criteria:
        return len(covered(spec, state)) / len(spec.criteria)
    return 1.0 if state.evidence else 0.0


def _critical_probability(spec: LoopSpec, state: LoopState) -> float:
    """The probability that a critical hypothesis other than the leading one is true."""
    critical = set(spec.critical)
    if UNKNOWN in critical:  # a hypothesis that a judge split off “unknown” is then critical too
        critical |= state.belief.keys() - spec.hypotheses.keys()
    return sum(state.belief[name] for name in critical if name != state.leading)


def _is_critical_undecided(spec: LoopSpec, state: LoopState) -> bool:
    """Whether a judge still has several surviving hypotheses, of which one is critical."""
    undecided = [report for report in state.ledgers if len(report.named_survivors) > 1]
    return any(name in report.surviving for report in undecided for name in spec.critical)


def _agreed_action(spec: LoopSpec, state: LoopState, allowed: Mapping[str, Belief]) -> str | None:
    """The action that both judges propose, unless a surviving hypothesis would make it a large loss."""
    proposed = {report.proposed_action for report in state.ledgers}
    if len(proposed) != 1:
        return None
    agreed = {name: utility for name, utility in allowed.items() if name in proposed}
    surviving = {UNKNOWN, *(name for report in state.ledgers for name in report.surviving)}
    return mathematics.best_action(dict.fromkeys(surviving, 1), agreed, spec.large_loss, cap=0)
