"""One cycle of a loop: expand the hypotheses, choose tests, update the belief on their outcomes, and pick a route."""

from collections.abc import Iterator, Mapping, Sequence

from nervous.plugins.graphs.judging import mathematics, verdict
from nervous.plugins.graphs.judging.mathematics import UNKNOWN
from nervous.plugins.graphs.judging.measures import covered, measure
from nervous.plugins.graphs.judging.report import JudgeReport
from nervous.plugins.graphs.judging.spec import LoopSpec
from nervous.plugins.graphs.judging.state import Concern, ConcernKind, Evidence, LoopState

MAX_CYCLES = 50
_INITIAL_UNKNOWN_SHARE = 0.15
_MIN_UNKNOWN_SHARE = 0.005


def initial_state(spec: LoopSpec, goal: str, goal_version: int, added: Sequence[str] = ()) -> LoopState:
    average = sum(spec.hypotheses.values()) / len(spec.hypotheses)
    weights = spec.hypotheses | dict.fromkeys(added, average)
    weights.setdefault(UNKNOWN, sum(weights.values()) * _INITIAL_UNKNOWN_SHARE / (1 - _INITIAL_UNKNOWN_SHARE))
    state = LoopState(goal=goal, goal_version=goal_version, belief=mathematics.normalised(weights))
    _record_entropy(spec, state, "prior")
    return state


def expand(spec: LoopSpec, before: LoopState, reports: Sequence[JudgeReport]) -> LoopState:
    """Applies both judges' reports and chooses tests. Nothing that a judge says moves belief toward a hypothesis."""
    state = before.model_copy(deep=True)
    state.cycle += 1
    state.ledgers = list(reports)
    state.judged_on = list(state.observed)
    for judge, report in enumerate(reports):
        _withdraw_concerns(state, judge, report)
        _raise_concerns(state, judge, report)
        for text in _report_anomalies(state, report):
            state.flag(f"Judge {judge + 1} {text}.")
    if shared := set(reports[0].provenance) & set(reports[1].provenance):
        state.flag(f"The judges share sources: {', '.join(sorted(shared))}.")
    exposed = [name for report in reports for name in report.exposed]
    state.belief = mathematics.expanded(state.belief, exposed, _MIN_UNKNOWN_SHARE)
    _record_entropy(spec, state, "expand")
    measures = measure(spec, state)
    if state.potential is None:
        state.potential = measures.potential(spec)
        state.standing = measures.standing
        state.most_cycles = min(_cycles_needed(spec, state.potential), MAX_CYCLES)
    elif measures.entropy is not None:  # entropy that a new hypothesis adds doesn't count against progress
        state.potential += max(measures.entropy - mathematics.entropy(before.belief.values()), 0)
    state.chosen = _choose_tests(spec, state)
    return state


def contract(spec: LoopSpec, before: LoopState, outcomes: Mapping[str, tuple[str, str | None]]) -> LoopState:
    """Updates the belief on the tests' outcomes, and decides where the loop goes next.

    `outcomes` maps each chosen test that could be run to its outcome and the id of its message.
    """
    state = before.model_copy(deep=True)
    for test in state.chosen:
        state.spent += spec.tests[test].cost
        state.tried.append(test)
        if test in outcomes:
            add_evidence(spec, state, test, *outcomes[test])
        else:
            state.flag(f"The test {test} could not be run.")
    _record_entropy(spec, state, "contract")
    if len(state.evidence) == len(before.evidence) and verdict.judges_agree(spec, state):
        state.flag(f"In cycle {state.cycle} the judges agreed without new evidence, which lowers nothing.")
    if spec.likelihood_models and state.belief[UNKNOWN] < _MIN_UNKNOWN_SHARE / 10:
        state.flag("“Unknown” has all but vanished.")
    measures = measure(spec, state)
    state.route, state.why = verdict.route(spec, state, measures)
    state.potential = measures.potential(spec)
    state.standing = measures.standing
    return state


def add_evidence(spec: LoopSpec, state: LoopState, test: str, outcome: str, message: str | None) -> None:
    """Counts an outcome as evidence, unless a test of the same lineage has been counted."""
    lineage = spec.lineage_of(test)
    if any(each.lineage == lineage for each in state.evidence):
        return
    gain = None
    if model := spec.likelihood_models.get(test):
        if outcome not in model.outcomes(test):
            state.flag(f"The test {test} gave an outcome that no hypothesis foresaw.")
        posterior = mathematics.updated(state.belief, model.of(state.belief, test, outcome, state.observed))
        gain = mathematics.gain(posterior, state.belief)
        state.belief = posterior
    state.evidence.append(Evidence(test=test, outcome=outcome, lineage=lineage, message=message, gain=gain))


def _cycles_needed(spec: LoopSpec, first_potential: float) -> int:
    if spec.likelihood_models:
        return mathematics.most_cycles(first_potential, spec.epsilon, spec.eta)
    # Without entropy, each step of progress needs a test or a concern settled.
    return len(spec.tests) + 1


def _withdraw_concerns(state: LoopState, judge: int, report: JudgeReport) -> None:
    kept = []
    for concern in state.concerns:
        test = report.resolved.get(concern.text)
        cites_a_later_test = test in state.observed and test not in concern.known_then
        # Only new work can fix a broken constraint, so no test settles drift.
        if concern.judge == judge and cites_a_later_test and concern.kind != "drift":
            state.flag(f"Judge {judge + 1} withdrew “{concern.text}”, citing {test}.")
        else:
            kept.append(concern)
    state.concerns = kept


def _raise_concerns(state: LoopState, judge: int, report: JudgeReport) -> None:
    raised: dict[ConcernKind, Mapping[str, str]] = {
        "risk": report.tail_risks,
        "open_item": report.open_items,
        "drift": dict.fromkeys(report.violated, "critical"),
    }
    for kind, severities in raised.items():
        for text, severity in severities.items():
            if not any((each.judge, each.text, each.severity) == (judge, text, severity) for each in state.concerns):
                concern = Concern(kind=kind, text=text, severity=severity, judge=judge, known_then=list(state.observed))
                state.concerns.append(concern)


def _report_anomalies(state: LoopState, report: JudgeReport) -> Iterator[str]:
    yield from (f"dropped {name} without evidence" for name in state.dropped_without_evidence(report))
    if UNKNOWN not in report.surviving:
        yield "left no room for “unknown”"
    if report.goal_version != state.goal_version:
        yield "judged another version of the goal"


def _choose_tests(spec: LoopSpec, state: LoopState) -> list[str]:
    """The best tests that fit into the cycle and the budget, with at most one of each lineage."""
    chosen: list[str] = []
    lineages = {each.lineage for each in state.evidence}
    budget_left = spec.test_budget - state.spent
    for name in _tests_worth_running(spec, state):
        cost = spec.tests[name].cost
        lineage = spec.lineage_of(name)
        if len(chosen) < spec.tests_a_cycle and cost <= budget_left and lineage not in lineages:
            chosen.append(name)
            lineages.add(lineage)
            budget_left -= cost
    return chosen


def _tests_worth_running(spec: LoopSpec, state: LoopState) -> list[str]:
    """Sorted by expected gain minus cost, after the tests that a criterion needs or a judge asks for."""
    requested = {test for report in state.ledgers for test in report.requested_tests}
    met = covered(spec, state)
    ranks = {}
    for name, test in spec.tests.items():
        if name in state.tried:
            continue
        model = spec.likelihood_models.get(name)
        gain = model.expected_gain(state.belief, name, state.observed) if model else 0
        value = gain - spec.cost_weight * test.cost
        is_needed = bool(test.covers.keys() - met)
        if is_needed or name in requested or value > 0:
            ranks[name] = (is_needed, name in requested, value)
    return sorted(ranks, key=ranks.__getitem__, reverse=True)


def _record_entropy(spec: LoopSpec, state: LoopState, step: str) -> None:
    if spec.likelihood_models:
        state.curve.append((step, mathematics.entropy(state.belief.values())))
