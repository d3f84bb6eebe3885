"""The loop's tests, which really run the program, and two judges that need no model."""

import runpy
from collections.abc import Callable
from typing import Any

Given = dict[str, Any]

# For each test: the arguments, the right price, and the faults that would make the price wrong.
CASES = {
    "light_near": ((500, "1010"), 5, {"rates"}),
    "whole_kilos": ((2000, "1010"), 9, {"rounding", "rates", "surcharge"}),
    "odd_weight": ((1500, "1010"), 9, {"rates", "surcharge"}),
    "spaced_postcode": ((500, " 1010"), 5, {"zone", "rates"}),
    "member": ((500, "1010", True), 3, {"discount", "rates"}),
    "far": ((500, "9010"), 8, {"zone", "rates"}),
}


def run_case(given: Given) -> str:
    arguments, right, _ = CASES[given["inputs"]["expand"]["test"]]
    return "pass" if runpy.run_path("shipping.py")["price"](*arguments) == right else "fail"


def by_failures(given: Given) -> Given:
    """A judge that rules out each hypothesis which can't explain a failed test."""
    return _report(given, lambda hypothesis, test, outcome: outcome == "fail" and hypothesis not in CASES[test][2])


def by_passes(given: Given) -> Given:
    """A judge that rules out each hypothesis which would have broken a test that passed."""
    return _report(given, lambda hypothesis, test, outcome: outcome == "pass" and hypothesis in CASES[test][2])


def _report(given: Given, rules_out: Callable[[str, str, str], bool]) -> Given:
    dossier = given["inputs"]["dossier"]
    named = [each for each in dossier["hypotheses"] if each != "unknown"]
    eliminated = {}
    for hypothesis in named:
        for test, outcome in dossier["evidence"].items():
            if rules_out(hypothesis, test, outcome):
                eliminated[hypothesis] = test
    return {
        "goal_version": dossier["goal_version"],
        "prior": dossier["hypotheses"],
        "eliminated": eliminated,
        "surviving": [each for each in dossier["hypotheses"] if each not in eliminated],
    }
