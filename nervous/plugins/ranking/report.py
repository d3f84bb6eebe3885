"""The experiment's figures against their pass marks."""

import math
from dataclasses import dataclass
from datetime import datetime

from nervous.plugins.ranking import learning
from nervous.plugins.ranking.journal import ORDERS, Journal, Label
from nervous.plugins.ranking.recording import TOP
from nervous.sdk.text import counted

FEWEST_LABELS = 30
EXPERIMENT_DAYS = 28
_LEAD = 10


@dataclass(frozen=True)
class Measure:
    """`passed` is null where there is no pass mark, or too little to go by."""

    name: str
    value: float | None
    says: str
    pass_mark: str
    passed: bool | None


@dataclass(frozen=True)
class Report:
    days: int
    labels: int
    agreement: dict[str, float] | None
    interval: tuple[float, float] | None
    measures: list[Measure]
    observed: str
    model: str
    conclusion: str
    has_passed: bool


def report(journal: Journal, now: datetime) -> Report:
    days = max((now - (journal.began or now)).days + 1, 1)
    labels = list(journal.labels.values())
    is_enough = len(labels) >= FEWEST_LABELS
    shares = _shares(labels) if is_enough else None
    interval = lead_interval(labels) if is_enough else None
    measures = [
        _agreement(len(labels), shares, interval),
        _false_blocks(len(journal.false_blocks), len(journal.ever_withheld)),
        _flips(journal.flips["layered"] / days, journal.flips["weighted"] / days),
        _missed(len(journal.missed)),
        _questions(len(journal.questions) / days),
    ]
    return Report(
        days=days,
        labels=len(labels),
        agreement=shares,
        interval=interval,
        measures=measures,
        observed=_observed(journal),
        model=_model(labels),
        conclusion=_conclusion(days, len(labels), measures, interval),
        has_passed=is_enough and days > EXPERIMENT_DAYS and all(each.passed is not False for each in measures),
    )


def lead_interval(labels: list[Label]) -> tuple[float, float]:
    """95% for layered's lead in points. Both are judged on the same labels, so it is Agresti and Min's for pairs."""
    total = len(labels) + 2
    only_layered = sum(label.agrees["layered"] and not label.agrees["weighted"] for label in labels) + 0.5
    only_weighted = sum(label.agrees["weighted"] and not label.agrees["layered"] for label in labels) + 0.5
    lead = (only_layered - only_weighted) / total
    spread = 1.96 * math.sqrt(only_layered + only_weighted - total * lead**2) / total
    return round(100 * max(lead - spread, -1), 1), round(100 * min(lead + spread, 1), 1)


def _shares(labels: list[Label]) -> dict[str, float]:
    return {order: sum(label.agrees[order] for label in labels) / len(labels) for order in ORDERS}


def _agreement(labels: int, shares: dict[str, float] | None, interval: tuple[float, float] | None) -> Measure:
    mark = f"layered leads by {_LEAD} points"
    if shares is None or interval is None:
        says = f"{counted(labels, 'label')} of the {FEWEST_LABELS} needed"
        return Measure("Agreement", None, says, mark, passed=None)
    lead = round(100 * (shares["layered"] - shares["weighted"]), 1)
    says = f"layered {shares['layered']:.0%}, weighted {shares['weighted']:.0%}: a lead of {lead:.0f} points"
    says += f" (95% interval {interval[0]:.0f} to {interval[1]:.0f})"
    return Measure("Agreement", lead, says, mark, passed=lead >= _LEAD)


def _false_blocks(false: int, withheld: int) -> Measure:
    if not withheld:
        return Measure("False blocks", None, "nothing was withheld", "at most 5%", passed=None)
    says = f"{false} of {withheld} withheld were done anyway ({false / withheld:.0%})"
    return Measure("False blocks", false / withheld, says, "at most 5%", passed=false / withheld <= 0.05)


def _flips(layered: float, weighted: float) -> Measure:
    return Measure("Flips a day", layered, f"layered {layered:.1f}, weighted {weighted:.1f}", "", passed=None)


def _missed(count: int) -> Measure:
    return Measure("Missed hard constraints", count, str(count), "0", passed=count == 0)


def _questions(a_day: float) -> Measure:
    return Measure("Questions a day", a_day, f"{a_day:.2f}", "at most 0.5", passed=a_day <= 0.5)


def _observed(journal: Journal) -> str:
    counts = {order: sum(each[order] for each in journal.observed.values()) for order in ORDERS}
    finished = counted(len(journal.observed), "finished task")
    return (
        f"Of {finished}, layered had {counts['layered']} among its first {TOP}, "
        f"and weighted {counts['weighted']}. That is only what was seen, and counts towards no pass mark."
    )


def _model(labels: list[Label]) -> str:
    fit = learning.fit(labels)
    if fit is None:
        return f"Weights are learned from {learning.FEWEST_LABELS} labels on."
    return finding(fit)


def finding(fit: learning.Fit) -> str:
    return (
        f"On your last {fit.tested_on} labels, which they had not seen, learned weights were right {fit.right:.0%} "
        f"of the time, and the defaults {fit.right_by_default:.0%}."
    )


def _conclusion(days: int, labels: int, measures: list[Measure], interval: tuple[float, float] | None) -> str:
    failed = ", ".join(measure.name.lower() for measure in measures if measure.passed is False)
    stage = f"Day {days} of {EXPERIMENT_DAYS}. " if days <= EXPERIMENT_DAYS else ""
    if interval is None:
        structure = f"Not met so far: {failed}." if failed else "No structural mark is missed so far."
        return f"{stage}With {counted(labels, 'label')}, nothing can be said about which order suits you. {structure}"
    if failed:
        return f"{stage}Layered has not met these marks: {failed}."
    doubt = " Its lead could still be chance, since the interval includes zero." if interval[0] <= 0 else ""
    return f"{stage}Layered meets every mark.{doubt}"
