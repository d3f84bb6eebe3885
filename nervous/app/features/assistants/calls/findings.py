"""Everything that the gate learns from a call's input. It is plain data, so it can come from a child process."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from nervous.app.features.assistants.calls import guard
from nervous.app.features.assistants.calls.call import ToolCall
from nervous.app.features.assistants.calls.classify import Classification, classify
from nervous.app.features.assistants.calls.matching import fits_glob
from nervous.app.features.assistants.calls.patterns import parse_pattern
from nervous.kernel.refusal import Refusal


class Findings(NamedTuple):
    classification: Classification
    touches_the_home: bool
    weakens_the_gate: bool
    fitting_patterns: list[str]


def examine(call: ToolCall, guarded: guard.Guarded, patterns: Sequence[str]) -> Findings:
    return Findings(
        classification=classify(call),
        touches_the_home=guard.touches_the_home(call, guarded),
        weakens_the_gate=guard.weakens_the_gate(call, guarded),
        fitting_patterns=[each for each in patterns if _fits(each, call)],
    )


def _fits(pattern: str, call: ToolCall) -> bool:
    with suppress(Refusal):
        return parse_pattern(pattern).fits(call)
    # Release 0.1.0 stored patterns that are refused now. Such a one is compared with the call's text as it stands.
    return any(
        fits_glob(text, f"*{pattern}*".replace("|", "?"))
        for text in [call.text[:20_000], *(use.path for use in call.files)]
    )
