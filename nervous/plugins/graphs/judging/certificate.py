"""What the human is handed to decide on."""

from collections.abc import Iterable
from typing import Any

from nervous.plugins.graphs.judging import mathematics, verdict
from nervous.plugins.graphs.judging.measures import measure
from nervous.plugins.graphs.judging.spec import Terms
from nervous.plugins.graphs.judging.state import Case, ConcernKind

_CAUTION = (
    "Low entropy is not correctness. It rests on the declared likelihoods, and on the cause being among those listed."
)
_NO_ENTROPY = "No likelihoods were declared, so there is no entropy. The judges' agreement is not correctness."
_HOW = "Approve, reject, or ask for changes with lines such as “goal: …” or “hypothesis: …”. Your word is final."


def certificate(terms: Terms, case: Case) -> dict[str, Any]:
    now = measure(terms, case)
    found: dict[str, Any] = {
        "verdict": "pass" if case.route == "pass" else "escalated",
        "why": case.why,
        "action": now.action,
        "caution": _CAUTION if terms.models else _NO_ENTROPY,
        "goal": case.goal,
        "goal_version": case.goal_version,
        "hypotheses": list(case.belief),
        "surviving_by_judge": [each.surviving for each in case.ledgers],
    }
    if now.entropy is not None:
        found |= _belief(case, now.entropy)
    dissent = [line for each in case.ledgers for line in (each.strongest_objection, *each.contradictions)]
    rollback = [terms.actions[now.action].rollback] if now.action else []
    rollback += [line for each in case.ledgers for line in each.rollback_conditions]
    return found | {
        "conditions": verdict.conditions(terms, case, now),
        "evidence": [each.model_dump() for each in case.evidence],
        "open_items": _concerns(case, "open_item"),
        "risks": _concerns(case, "risk"),
        "drift": _concerns(case, "drift"),
        "dissent": [line for line in dissent if line],
        "flags": case.flags,
        "rollback": _distinct(line for line in rollback if line),
        "provenance": _distinct(source for each in case.ledgers for source in each.provenance),
        "cycles": case.cycle,
        "budget_used": f"{case.spent:g} of {terms.test_budget:g}",
        "how_to_answer": _HOW,
    }


def _belief(case: Case, entropy: float) -> dict[str, Any]:
    likeliest_first = sorted(case.belief, key=lambda name: -case.belief[name])
    return {
        "leading": case.leading,
        "support": {name: round(case.belief[name], 4) for name in likeliest_first},
        "entropy": round(entropy, 4),
        "entropy_curve": [f"{step} {bits:.4f}" for step, bits in case.curve],
        "gain": round(sum(each.gain or 0 for each in case.evidence), 4),
        "fano_floor_on_error": round(mathematics.fano_floor(entropy, len(case.belief)), 4),
    }


def _concerns(case: Case, kind: ConcernKind) -> list[str]:
    return _distinct(f"{each.text} ({each.severity})" for each in case.concerns if each.kind == kind)


def _distinct(lines: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(lines))
