"""Builds the decision certificate, which the owner approves or rejects at the end of a loop."""

from collections.abc import Iterable
from typing import Any

from nervous.plugins.graphs.judging import mathematics, verdict
from nervous.plugins.graphs.judging.measures import measure
from nervous.plugins.graphs.judging.spec import LoopSpec
from nervous.plugins.graphs.judging.state import ConcernKind, LoopState

_CAUTION = (
    "Low entropy is not correctness. It rests on the declared likelihoods, and on the cause being among those listed."
)
_NO_ENTROPY = "No likelihoods were declared, so there is no entropy. The judges' agreement is not correctness."
_HOW = "Approve, reject, or ask for changes with lines such as “goal: …” or “hypothesis: …”. Your word is final."


def certificate(spec: LoopSpec, state: LoopState) -> dict[str, Any]:
    measures = measure(spec, state)
    found: dict[str, Any] = {
        "verdict": "pass" if state.route == "pass" else "escalated",
        "why": state.why,
        "action": measures.action,
        "caution": _CAUTION if spec.likelihood_models else _NO_ENTROPY,
        "goal": state.goal,
        "goal_version": state.goal_version,
        "hypotheses": list(state.belief),
        "surviving_by_judge": [each.surviving for each in state.ledgers],
    }
    if measures.entropy is not None:
        found |= _belief(state, measures.entropy)
    dissent = [line for each in state.ledgers for line in (each.strongest_objection, *each.contradictions)]
    rollback = [spec.actions[measures.action].rollback] if measures.action else []
    rollback += [line for each in state.ledgers for line in each.rollback_conditions]
    return found | {
        "conditions": verdict.conditions(spec, state, measures),
        "evidence": [each.model_dump() for each in state.evidence],
        "open_items": _concerns(state, "open_item"),
        "risks": _concerns(state, "risk"),
        "drift": _concerns(state, "drift"),
        "dissent": [line for line in dissent if line],
        "flags": state.flags,
        "rollback": _distinct(line for line in rollback if line),
        "provenance": _distinct(source for each in state.ledgers for source in each.provenance),
        "cycles": state.cycle,
        "budget_used": f"{state.spent:g} of {spec.test_budget:g}",
        "how_to_answer": _HOW,
    }


def _belief(state: LoopState, entropy: float) -> dict[str, Any]:
    likeliest_first = sorted(state.belief, key=lambda name: -state.belief[name])
    return {
        "leading": state.leading,
        "support": {name: round(state.belief[name], 4) for name in likeliest_first},
        "entropy": round(entropy, 4),
        "entropy_curve": [f"{step} {bits:.4f}" for step, bits in state.curve],
        "gain": round(sum(each.gain or 0 for each in state.evidence), 4),
        "fano_floor_on_error": round(mathematics.fano_floor(entropy, len(state.belief)), 4),
    }


def _concerns(state: LoopState, kind: ConcernKind) -> list[str]:
    return _distinct(f"{each.text} ({each.severity})" for each in state.concerns if each.kind == kind)


def _distinct(lines: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(lines))
