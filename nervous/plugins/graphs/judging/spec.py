"""What a loop's author declares, and what a judge freezes."""

from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from nervous.plugins.graphs.judging.mathematics import UNKNOWN, Likelihoods

Chance = Annotated[float, Field(ge=0, le=1)]
# By hypothesis, and then by outcome.
Rows = dict[str, dict[str, Chance]]

# Chances are written to two places, so three thirds come to 0.99.
_ROUNDING = 0.011


class Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", populate_by_name=True, allow_inf_nan=False)


class Trial(Strict):
    """A test that the loop may run."""

    step: dict[str, Any]
    cost: float = Field(1, ge=0)
    lineage: str | None = None
    likelihoods: Rows | None = None
    # By criterion, the outcome that is evidence for it.
    covers: dict[str, str] = {}


class Joint(Strict):
    """For tests that depend on each other. An outcome is theirs in order, with commas between."""

    tests: tuple[str, ...] = Field(min_length=2)
    likelihoods: Rows


class Action(Strict):
    utility: dict[str, float] = {}
    violates: tuple[str, ...] = ()
    rollback: str = ""
    rollback_cost: float = 0


class Terms(Strict):
    hypotheses: dict[str, Annotated[float, Field(gt=0)]] = Field(min_length=1, max_length=100)
    judges: tuple[dict[str, Any], dict[str, Any]]
    tests: dict[str, Trial] = Field(min_length=1, max_length=100)
    orchestrate: dict[str, Any] | None = None
    labour: dict[str, Any] | None = None
    joint: tuple[Joint, ...] = ()
    actions: dict[str, Action] = {}
    criteria: tuple[str, ...] = ()
    constraints: tuple[str, ...] = ()
    critical: tuple[str, ...] = ()
    epsilon: float = Field(0.5, ge=0)
    rho: Chance = 0.05
    kappa: Chance = 1
    cost_weight: float = Field(0.01, ge=0, alias="lambda")
    alpha: float = Field(1, ge=0)
    beta: float = Field(0.5, ge=0)
    gamma: float = Field(1, ge=0)
    eta: float = Field(0.1, gt=0)
    test_budget: float = Field(20, ge=0)
    tests_a_cycle: int = Field(3, ge=1)
    large_loss: float = Field(10, gt=0)
    loss_cap: Chance = 0.05

    @cached_property
    def models(self) -> dict[str, Likelihoods]:
        """By test, for those that have any. Joint likelihoods replace a test's own."""
        found = {}
        for name, test in self.tests.items():
            if test.likelihoods:
                found[name] = _model((name,), test.likelihoods)
        for joint in self.joint:
            found |= dict.fromkeys(joint.tests, _model(joint.tests, joint.likelihoods))
        return found

    def lineage_of(self, test: str) -> str:
        return self.tests[test].lineage or test

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        for test, model in self.models.items():
            self._check_likelihoods(test, model)
        hypotheses = {*self.critical, *(name for action in self.actions.values() for name in action.utility)}
        criteria = {name for test in self.tests.values() for name in test.covers}
        for undeclared in (hypotheses - {*self.hypotheses, UNKNOWN}, criteria - set(self.criteria)):
            if undeclared:
                raise ValueError(f"{min(undeclared)} is not among the hypotheses or criteria")
        return self

    def _check_likelihoods(self, test: str, model: Likelihoods) -> None:
        if len(model.outcomes(test)) < 2:
            raise ValueError(f"the likelihoods of {test} need at least two outcomes")
        for name, row in model.rows.items():
            if test not in self.tests or name not in self.hypotheses or name == UNKNOWN:
                raise ValueError(f"the likelihoods of {test} under {name} name no test, or no hypothesis but “unknown”")
            if abs(sum(row.values()) - 1) > _ROUNDING or any(len(outcome) != len(model.tests) for outcome in row):
                raise ValueError(f"the likelihoods of {test} under {name} must be of whole outcomes, and add up to 1")


class Ledger(Strict):
    """A judge's entropy ledger. It has no place for a score or a confidence."""

    goal_version: int
    surviving: list[str] = Field(max_length=120)
    prior: list[str] = []
    exposed: list[str] = Field([], max_length=5)
    eliminated: dict[str, str] = Field({}, description="By hypothesis, the test that rules it out.")
    evidence_added: list[str] = []
    contradictions: list[str] = []
    tail_risks: dict[str, Literal["minor", "critical", "extreme"]] = {}
    open_items: dict[str, Literal["minor", "critical"]] = {}
    violated: list[str] = Field([], description="The goal's constraints that the work breaks.")
    resolved: dict[str, str] = Field({}, description="By a concern that you raised, the test that settles it.")
    provenance: list[str] = []
    requested_tests: list[str] = []
    strongest_objection: str = ""
    proposed_action: str = ""
    rollback_conditions: list[str] = []
    asks_for: Literal["", "rework", "replan"] = ""

    @property
    def named_survivors(self) -> set[str]:
        return set(self.surviving) - {UNKNOWN}


def _model(tests: tuple[str, ...], written: Rows) -> Likelihoods:
    def outcomes(text: str) -> tuple[str, ...]:
        # A single test's outcome may itself hold a comma.
        return tuple(text.split(",")) if len(tests) > 1 else (text,)

    rows = {name: {outcomes(text): chance for text, chance in row.items()} for name, row in written.items()}
    return Likelihoods(tests, rows)
