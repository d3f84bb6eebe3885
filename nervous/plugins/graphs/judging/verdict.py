"""Decides whether a loop passes, and where it goes next if it doesn't."""

from nervous.plugins.graphs.judging import mathematics
from nervous.plugins.graphs.judging.measures import Measures
from nervous.plugins.graphs.judging.spec import LoopSpec
from nervous.plugins.graphs.judging.state import LoopState, Route


def conditions(spec: LoopSpec, state: LoopState, measures: Measures) -> dict[str, bool]:
    """The conditions for a pass, by name. All of them must hold."""
    fits_the_proposal = state.ledgers[0].proposed_action in ("", measures.action)
    found = {
        "no drift": not measures.drift,
        f"critical risk at most {spec.rho:g}": measures.risk <= spec.rho,
        "no critical open item": not measures.open_items,
        f"coverage at least {spec.kappa:g}": measures.coverage >= spec.kappa and bool(state.evidence),
        "within the budget": state.spent <= spec.test_budget,
        "the judges agree": judges_agree(spec, state) and not any(each.asks_for for each in state.ledgers),
        "the action is not against the judges": fits_the_proposal or not spec.actions,
        "an action is allowed": measures.action is not None or not spec.actions,
    }
    if measures.entropy is not None:
        found[f"entropy at most {spec.epsilon:g} bits"] = measures.entropy <= spec.epsilon
        is_modelled = any(state.leading in model.rows for model in spec.likelihood_models.values())
        found["the leading hypothesis is one that the tests can tell"] = is_modelled
    return found


def route(spec: LoopSpec, state: LoopState, measures: Measures) -> tuple[Route, str]:
    """Returns where the loop goes next, and the reason."""
    if any(each.severity == "extreme" for each in state.concerns):
        return "human", "A judge sees an extreme risk."
    unmet = [name for name, holds in conditions(spec, state, measures).items() if not holds]
    if not unmet:
        return "pass", "Every condition holds."
    lacking = f"Not met: {'; '.join(unmet)}."
    first, second = (each.named_survivors for each in state.ledgers)
    if first and second and first.isdisjoint(second) and state.cycle > 1:
        return "human", f"The judges have no hypothesis in common, even on the evidence. {lacking}"
    if not _has_progressed(spec, state, measures):
        return "human", f"Cycle {state.cycle} made too little progress. {lacking}"
    if state.cycle >= state.most_cycles:
        return "human", f"It has had its {state.most_cycles} cycles. {lacking}"
    return _next_cycle(spec, state, measures), lacking


def judges_agree(spec: LoopSpec, state: LoopState) -> bool:
    first, second = state.ledgers
    if first.proposed_action != second.proposed_action:
        return False
    if any(each.goal_version != state.goal_version for each in state.ledgers):
        return False
    if spec.likelihood_models:
        return state.leading in first.surviving and state.leading in second.surviving
    if any(state.dropped_without_evidence(each) for each in state.ledgers):
        return False
    return bool(first.named_survivors) and set(first.surviving) == set(second.surviving)


def _has_progressed(spec: LoopSpec, state: LoopState, measures: Measures) -> bool:
    if spec.likelihood_models:
        return measures.potential(spec) <= (state.potential or 0) - spec.eta
    return mathematics.is_pareto_better(measures.standing, state.standing)


def _next_cycle(spec: LoopSpec, state: LoopState, measures: Measures) -> Route:
    """A judge's request for a replan or a rework counts only if the evidence or the reports show a problem."""
    has_failed = _has_failed_a_test(spec, state)
    has_a_problem = (
        has_failed or measures.drift or measures.risk > spec.rho or measures.open_items or not judges_agree(spec, state)
    )
    if not has_a_problem:
        return "verify"
    asked = {each.asks_for for each in state.ledgers if each.asks_for}
    if spec.orchestrate and (measures.drift or "replan" in asked):
        return "replan"
    if spec.labour and (has_failed or measures.drift or asked):
        return "rework"
    return "verify"


def _has_failed_a_test(spec: LoopSpec, state: LoopState) -> bool:
    for test, outcome in state.observed.items():
        wanted = spec.tests[test].covers.values()
        if wanted and outcome not in wanted:
            return True
    return False
