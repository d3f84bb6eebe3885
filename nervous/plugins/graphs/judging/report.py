"""The report that each judge writes in each cycle of a loop."""

from typing import Literal

from pydantic import ConfigDict, Field

from nervous.plugins.graphs.judging.mathematics import UNKNOWN
from nervous.plugins.graphs.judging.spec import StrictModel


class JudgeReport(StrictModel):
    """Unknown fields are refused, so a report that contains a score or a confidence goes back to its judge."""

    # The JSON Schema is part of each judge node's definition. If its text changed, stored runs would be judged again.
    model_config = ConfigDict(
        title="Ledger",
        json_schema_extra={"description": "A judge's entropy ledger. It has no place for a score or a confidence."},
    )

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
