"""Everything that a loop knows so far. It is stored in the outputs of the loop's steps, so no field may be renamed."""

from typing import Literal

from pydantic import BaseModel

from nervous.plugins.graphs.judging.mathematics import UNKNOWN
from nervous.plugins.graphs.judging.report import JudgeReport

Route = Literal["pass", "verify", "rework", "replan", "human"]
ConcernKind = Literal["risk", "open_item", "drift"]


class Evidence(BaseModel):
    test: str
    outcome: str
    lineage: str
    message: str | None = None
    # Information gain in bits, given the earlier evidence. None if the test has no likelihoods.
    gain: float | None = None


class Concern(BaseModel):
    """A problem that a judge raised. It stays until that judge cites a test that ran later."""

    kind: ConcernKind
    text: str
    severity: str
    judge: int
    # The tests that had run when it was raised.
    known_then: list[str]


class LoopState(BaseModel):
    goal: str
    goal_version: int
    # The probability of each hypothesis. Without likelihoods the numbers mean nothing, and only the names are shown.
    belief: dict[str, float]
    cycle: int = 0
    evidence: list[Evidence] = []
    # The two judges' latest reports.
    ledgers: list[JudgeReport] = []
    # The tests that had run when those reports were written.
    judged_on: list[str] = []
    concerns: list[Concern] = []
    flags: list[str] = []
    spent: float = 0
    # The tests to run in this cycle.
    chosen: list[str] = []
    tried: list[str] = []
    # The entropy after each step.
    curve: list[tuple[str, float]] = []
    # What the next cycle must improve on: `potential` (Ψ) if there are likelihoods, and otherwise `standing`.
    potential: float | None = None
    standing: list[float] = []
    most_cycles: int = 1
    # A digest of what is being judged.
    work: str | None = None
    route: Route = "verify"
    why: str = ""

    @property
    def observed(self) -> dict[str, str]:
        """The outcome of each test that counts as evidence."""
        return {each.test: each.outcome for each in self.evidence}

    @property
    def leading(self) -> str:
        return max(self.belief, key=self.belief.__getitem__)

    def flag(self, text: str) -> None:
        """Adds a warning to the certificate."""
        if text not in self.flags:
            self.flags.append(text)

    def dropped_without_evidence(self, report: JudgeReport) -> list[str]:
        """The hypotheses that a judge ruled out without citing a test that had run."""
        kept = {*report.surviving, UNKNOWN}
        return [name for name in self.belief if name not in kept and report.eliminated.get(name) not in self.judged_on]
