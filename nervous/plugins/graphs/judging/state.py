"""All that a loop knows so far."""

from typing import Literal

from pydantic import BaseModel

from nervous.plugins.graphs.judging.mathematics import UNKNOWN
from nervous.plugins.graphs.judging.spec import Ledger

Route = Literal["pass", "verify", "rework", "replan", "human"]
ConcernKind = Literal["risk", "open_item", "drift"]


class Evidence(BaseModel):
    test: str
    outcome: str
    lineage: str
    message: str | None = None
    # Given all that came before it. None where there is no likelihood for it.
    gain: float | None = None


class Concern(BaseModel):
    """Words can raise one. Only evidence that came later takes it away."""

    kind: ConcernKind
    text: str
    severity: str
    judge: int
    # The tests that had run when it was raised.
    known_then: list[str]


class Case(BaseModel):
    goal: str
    goal_version: int
    # Without likelihoods these are no probabilities, and only their names are shown.
    belief: dict[str, float]
    cycle: int = 0
    evidence: list[Evidence] = []
    ledgers: list[Ledger] = []
    # The tests that had run when those were frozen.
    judged_on: list[str] = []
    concerns: list[Concern] = []
    flags: list[str] = []
    spent: float = 0
    chosen: list[str] = []
    tried: list[str] = []
    curve: list[tuple[str, float]] = []
    # What the next cycle must improve on: Ψ where there are likelihoods, and otherwise the standing.
    potential: float | None = None
    standing: list[float] = []
    most_cycles: int = 1
    # A digest of what is being judged.
    work: str | None = None
    route: Route = "verify"
    why: str = ""

    @property
    def seen(self) -> dict[str, str]:
        return {each.test: each.outcome for each in self.evidence}

    @property
    def leading(self) -> str:
        return max(self.belief, key=self.belief.__getitem__)

    def flag(self, text: str) -> None:
        if text not in self.flags:
            self.flags.append(text)

    def dropped_by(self, ledger: Ledger) -> list[str]:
        """The hypotheses that a judge ruled out without a test that really ran."""
        kept = {*ledger.surviving, UNKNOWN}
        return [name for name in self.belief if name not in kept and ledger.eliminated.get(name) not in self.judged_on]
