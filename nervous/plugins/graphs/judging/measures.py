"""The measures that follow from what a loop knows."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from nervous.plugins.graphs.judging import mathematics
from nervous.plugins.graphs.judging.mathematics import UNKNOWN, Belief
from nervous.plugins.graphs.judging.spec import Terms
from nervous.plugins.graphs.judging.state import Case


@dataclass(frozen=True)
class Measures:
    entropy: float | None
    risk: float
    open_items: int
    drift: int
    coverage: float
    action: str | None
    rollback_cost: float

    def potential(self, terms: Terms) -> float:
        """Ψ, which each cycle must lower."""
        return (self.entropy or 0) + terms.alpha * self.risk + terms.beta * self.open_items + terms.gamma * self.drift

    @property
    def standing(self) -> list[float]:
        """What progress is judged by where there is no entropy. Less is better."""
        return [self.drift, self.risk, self.open_items, 1 - self.coverage, self.rollback_cost]


def measure(terms: Terms, case: Case) -> Measures:
    serious = {(each.kind, each.text) for each in case.concerns if each.severity != "minor"}
    concerns = Counter(kind for kind, _ in serious)
    allowed = {name: each.utility for name, each in terms.actions.items() if not each.violates}
    if terms.models:
        entropy = mathematics.entropy(case.belief.values())
        risk = _chance_of_overlooking(terms, case)
        action = mathematics.best_action(case.belief, allowed, terms.large_loss, terms.loss_cap)
    else:
        entropy = None
        risk = 1 if _may_overlook(terms, case) else 0
        action = _agreed_action(terms, case, allowed)
    return Measures(
        entropy=entropy,
        # A risk that a judge names has no probability, so it counts in full.
        risk=min(risk + concerns["risk"], 1),
        open_items=concerns["open_item"],
        drift=concerns["drift"],
        coverage=_coverage(terms, case),
        action=action,
        rollback_cost=terms.actions[action].rollback_cost if action else 0,
    )


def covered(terms: Terms, case: Case) -> set[str]:
    """The criteria with evidence for them, and none against."""
    supported, contradicted = set(), set()
    for test, outcome in case.seen.items():
        for criterion, wanted in terms.tests[test].covers.items():
            if outcome == wanted:
                supported.add(criterion)
            else:
                contradicted.add(criterion)
    return supported - contradicted


def _coverage(terms: Terms, case: Case) -> float:
    if terms.criteria:
        return len(covered(terms, case)) / len(terms.criteria)
    return 1.0 if case.evidence else 0.0


def _chance_of_overlooking(terms: Terms, case: Case) -> float:
    critical = set(terms.critical)
    if UNKNOWN in critical:  # what a judge splits off “unknown” is no safer for having a name
        critical |= case.belief.keys() - terms.hypotheses.keys()
    return sum(case.belief[name] for name in critical if name != case.leading)


def _may_overlook(terms: Terms, case: Case) -> bool:
    """Whether a judge is still undecided, with a critical hypothesis among those that survive."""
    undecided = [ledger for ledger in case.ledgers if len(ledger.named_survivors) > 1]
    return any(name in ledger.surviving for ledger in undecided for name in terms.critical)


def _agreed_action(terms: Terms, case: Case, allowed: Mapping[str, Belief]) -> str | None:
    """With no chances to weigh, no hypothesis that survives may bring a large loss."""
    proposed = {ledger.proposed_action for ledger in case.ledgers}
    if len(proposed) != 1:
        return None
    agreed = {name: utility for name, utility in allowed.items() if name in proposed}
    surviving = {UNKNOWN, *(name for ledger in case.ledgers for name in ledger.surviving)}
    return mathematics.best_action(dict.fromkeys(surviving, 1), agreed, terms.large_loss, cap=0)
