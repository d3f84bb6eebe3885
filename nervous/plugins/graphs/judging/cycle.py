"""One cycle: expand the hypotheses, choose the tests, contract on their outcomes, and route."""

from collections.abc import Iterator, Mapping, Sequence

from nervous.plugins.graphs.judging import mathematics, verdict
from nervous.plugins.graphs.judging.mathematics import UNKNOWN
from nervous.plugins.graphs.judging.measures import covered, measure
from nervous.plugins.graphs.judging.spec import Ledger, Terms
from nervous.plugins.graphs.judging.state import Case, Concern, ConcernKind, Evidence

MOST_CYCLES = 50
_UNKNOWN_AT_FIRST = 0.15
_UNKNOWN_AT_LEAST = 0.005


def opened(terms: Terms, goal: str, goal_version: int, added: Sequence[str] = ()) -> Case:
    average = sum(terms.hypotheses.values()) / len(terms.hypotheses)
    weights = terms.hypotheses | dict.fromkeys(added, average)
    weights.setdefault(UNKNOWN, sum(weights.values()) * _UNKNOWN_AT_FIRST / (1 - _UNKNOWN_AT_FIRST))
    case = Case(goal=goal, goal_version=goal_version, belief=mathematics.normalised(weights))
    _plot(terms, case, "prior")
    return case


def expand(terms: Terms, before: Case, ledgers: Sequence[Ledger]) -> Case:
    """Takes in both frozen ledgers. Nothing that a judge says moves belief toward a hypothesis."""
    case = before.model_copy(deep=True)
    case.cycle += 1
    case.ledgers = list(ledgers)
    case.judged_on = list(case.seen)
    for judge, ledger in enumerate(ledgers):
        _withdraw_concerns(case, judge, ledger)
        _raise_concerns(case, judge, ledger)
        for text in _oddities(case, ledger):
            case.flag(f"Judge {judge + 1} {text}.")
    if shared := set(ledgers[0].provenance) & set(ledgers[1].provenance):
        case.flag(f"The judges share sources: {', '.join(sorted(shared))}.")
    exposed = [name for ledger in ledgers for name in ledger.exposed]
    case.belief = mathematics.expanded(case.belief, exposed, _UNKNOWN_AT_LEAST)
    _plot(terms, case, "expand")
    now = measure(terms, case)
    if case.potential is None:
        case.potential, case.standing = now.potential(terms), now.standing
        case.most_cycles = min(_cycles_needed(terms, case.potential), MOST_CYCLES)
    elif now.entropy is not None:  # seeing more of what we don't know is no step back
        case.potential += max(now.entropy - mathematics.entropy(before.belief.values()), 0)
    case.chosen = _choose_tests(terms, case)
    return case


def contract(terms: Terms, before: Case, outcomes: Mapping[str, tuple[str, str | None]]) -> Case:
    """`outcomes` gives, for each chosen test that could be run, its outcome and its message's id."""
    case = before.model_copy(deep=True)
    for test in case.chosen:
        case.spent += terms.tests[test].cost
        case.tried.append(test)
        if test in outcomes:
            admit(terms, case, test, *outcomes[test])
        else:
            case.flag(f"The test {test} could not be run.")
    _plot(terms, case, "contract")
    if len(case.evidence) == len(before.evidence) and verdict.judges_agree(terms, case):
        case.flag(f"In cycle {case.cycle} the judges agreed without new evidence, which lowers nothing.")
    if terms.models and case.belief[UNKNOWN] < _UNKNOWN_AT_LEAST / 10:
        case.flag("“Unknown” has all but vanished.")
    now = measure(terms, case)
    case.route, case.why = verdict.route(terms, case, now)
    case.potential, case.standing = now.potential(terms), now.standing
    return case


def admit(terms: Terms, case: Case, test: str, outcome: str, message: str | None) -> None:
    """Takes an outcome as evidence, unless its lineage has been counted."""
    lineage = terms.lineage_of(test)
    if any(each.lineage == lineage for each in case.evidence):
        return
    gain = None
    if model := terms.models.get(test):
        if outcome not in model.outcomes(test):
            case.flag(f"The test {test} gave an outcome that no hypothesis foresaw.")
        posterior = mathematics.updated(case.belief, model.of(case.belief, test, outcome, case.seen))
        gain = mathematics.gain(posterior, case.belief)
        case.belief = posterior
    case.evidence.append(Evidence(test=test, outcome=outcome, lineage=lineage, message=message, gain=gain))


def _cycles_needed(terms: Terms, first_potential: float) -> int:
    if terms.models:
        return mathematics.most_cycles(first_potential, terms.epsilon, terms.eta)
    # Without entropy, each step of progress needs a test or a concern settled.
    return len(terms.tests) + 1


def _withdraw_concerns(case: Case, judge: int, ledger: Ledger) -> None:
    kept = []
    for concern in case.concerns:
        test = ledger.resolved.get(concern.text)
        cites_a_later_test = test in case.seen and test not in concern.known_then
        # A broken constraint is mended by other work, and not by a test.
        if concern.judge == judge and cites_a_later_test and concern.kind != "drift":
            case.flag(f"Judge {judge + 1} withdrew “{concern.text}”, citing {test}.")
        else:
            kept.append(concern)
    case.concerns = kept


def _raise_concerns(case: Case, judge: int, ledger: Ledger) -> None:
    raised: dict[ConcernKind, Mapping[str, str]] = {
        "risk": ledger.tail_risks,
        "open_item": ledger.open_items,
        "drift": dict.fromkeys(ledger.violated, "critical"),
    }
    for kind, severities in raised.items():
        for text, severity in severities.items():
            if not any((each.judge, each.text, each.severity) == (judge, text, severity) for each in case.concerns):
                concern = Concern(kind=kind, text=text, severity=severity, judge=judge, known_then=list(case.seen))
                case.concerns.append(concern)


def _oddities(case: Case, ledger: Ledger) -> Iterator[str]:
    yield from (f"dropped {name} without evidence" for name in case.dropped_by(ledger))
    if UNKNOWN not in ledger.surviving:
        yield "left no room for “unknown”"
    if ledger.goal_version != case.goal_version:
        yield "judged another version of the goal"


def _choose_tests(terms: Terms, case: Case) -> list[str]:
    """The best that fit into the cycle and the budget, one of each lineage."""
    chosen: list[str] = []
    lineages = {each.lineage for each in case.evidence}
    budget_left = terms.test_budget - case.spent
    for name in _tests_worth_running(terms, case):
        cost, lineage = terms.tests[name].cost, terms.lineage_of(name)
        if len(chosen) < terms.tests_a_cycle and cost <= budget_left and lineage not in lineages:
            chosen.append(name)
            lineages.add(lineage)
            budget_left -= cost
    return chosen


def _tests_worth_running(terms: Terms, case: Case) -> list[str]:
    """By expected gain less cost. What a criterion needs or a judge asks for comes first."""
    requested = {test for ledger in case.ledgers for test in ledger.requested_tests}
    met = covered(terms, case)
    ranks = {}
    for name, test in terms.tests.items():
        if name in case.tried:
            continue
        model = terms.models.get(name)
        gain = model.expected_gain(case.belief, name, case.seen) if model else 0
        value = gain - terms.cost_weight * test.cost
        is_needed = bool(test.covers.keys() - met)
        if is_needed or name in requested or value > 0:
            ranks[name] = (is_needed, name in requested, value)
    return sorted(ranks, key=ranks.__getitem__, reverse=True)


def _plot(terms: Terms, case: Case, step: str) -> None:
    if terms.models:
        case.curve.append((step, mathematics.entropy(case.belief.values())))
