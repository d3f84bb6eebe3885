"""Whether a loop passes, and where it goes if it doesn't."""

from nervous.plugins.graphs.judging import mathematics
from nervous.plugins.graphs.judging.measures import Measures
from nervous.plugins.graphs.judging.spec import Terms
from nervous.plugins.graphs.judging.state import Case, Route


def conditions(terms: Terms, case: Case, now: Measures) -> dict[str, bool]:
    """PASS is all of these together. None makes up for another."""
    fits_the_proposal = case.ledgers[0].proposed_action in ("", now.action)
    found = {
        "no drift": not now.drift,
        f"critical risk at most {terms.rho:g}": now.risk <= terms.rho,
        "no critical open item": not now.open_items,
        f"coverage at least {terms.kappa:g}": now.coverage >= terms.kappa and bool(case.evidence),
        "within the budget": case.spent <= terms.test_budget,
        "the judges agree": judges_agree(terms, case) and not any(each.asks_for for each in case.ledgers),
        "the action is not against the judges": fits_the_proposal or not terms.actions,
        "an action is allowed": now.action is not None or not terms.actions,
    }
    if now.entropy is not None:
        found[f"entropy at most {terms.epsilon:g} bits"] = now.entropy <= terms.epsilon
        is_modelled = any(case.leading in model.rows for model in terms.models.values())
        found["the leading hypothesis is one that the tests can tell"] = is_modelled
    return found


def route(terms: Terms, case: Case, now: Measures) -> tuple[Route, str]:
    """Where the loop goes next, and why."""
    if any(each.severity == "extreme" for each in case.concerns):
        return "human", "A judge sees an extreme risk."
    unmet = [name for name, holds in conditions(terms, case, now).items() if not holds]
    if not unmet:
        return "pass", "Every condition holds."
    lacking = f"Not met: {'; '.join(unmet)}."
    first, second = (each.named_survivors for each in case.ledgers)
    if first and second and first.isdisjoint(second) and case.cycle > 1:
        return "human", f"The judges have no hypothesis in common, even on the evidence. {lacking}"
    if not _has_progressed(terms, case, now):
        return "human", f"Cycle {case.cycle} made too little progress. {lacking}"
    if case.cycle >= case.most_cycles:
        return "human", f"It has had its {case.most_cycles} cycles. {lacking}"
    return _next_cycle(terms, case, now), lacking


def judges_agree(terms: Terms, case: Case) -> bool:
    first, second = case.ledgers
    if first.proposed_action != second.proposed_action:
        return False
    if any(each.goal_version != case.goal_version for each in case.ledgers):
        return False
    if terms.models:
        return case.leading in first.surviving and case.leading in second.surviving
    if any(case.dropped_by(each) for each in case.ledgers):
        return False
    return bool(first.named_survivors) and set(first.surviving) == set(second.surviving)


def _has_progressed(terms: Terms, case: Case, now: Measures) -> bool:
    if terms.models:
        return now.potential(terms) <= (case.potential or 0) - terms.eta
    return mathematics.is_pareto_better(now.standing, case.standing)


def _next_cycle(terms: Terms, case: Case, now: Measures) -> Route:
    """A judge's wish for a replan or a rework counts only if something is amiss."""
    has_failed = _has_failed_a_test(terms, case)
    is_amiss = has_failed or now.drift or now.risk > terms.rho or now.open_items or not judges_agree(terms, case)
    if not is_amiss:
        return "verify"
    asked = {each.asks_for for each in case.ledgers if each.asks_for}
    if terms.orchestrate and (now.drift or "replan" in asked):
        return "replan"
    if terms.labour and (has_failed or now.drift or asked):
        return "rework"
    return "verify"


def _has_failed_a_test(terms: Terms, case: Case) -> bool:
    for test, outcome in case.seen.items():
        wanted = terms.tests[test].covers.values()
        if wanted and outcome not in wanted:
            return True
    return False
