"""Merges verified results into a proposal. Nothing is averaged, and nothing that disagreed is dropped."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

from nervous.plugins.graphs.routing.history import Instance, Parcel

Finding = dict[str, Any]


class _Rank(NamedTuple):
    is_primary: bool
    is_direct: bool


def reduce(senders: Sequence[Instance]) -> Parcel:
    merged = _merged(senders)
    parcels = {each.id: each.parcel for each in senders if each.parcel}
    disagreements = [f"The sources disagree on {subject}." for subject in merged["undecided"]]
    open_items = dict.fromkeys(line for parcel in parcels.values() for line in parcel.open_items)
    risks = dict.fromkeys(line for parcel in parcels.values() for line in parcel.risks)
    return Parcel(
        artifact=merged,
        evidence=[{"message": each.id, "evidence": each.parcel.evidence} for each in senders if each.parcel],
        open_items=[*disagreements, *open_items],
        risks=list(risks),
    )


def _merged(senders: Sequence[Instance]) -> dict[str, Any]:
    """A finding is an object with `subject` and `value`, and perhaps `source`, `primary`, `direct` and `date`."""
    merged: dict[str, Any] = {"proposal": {}, "undecided": {}, "dissent": [], "findings": [], "other": []}
    by_subject: dict[str, list[Finding]] = defaultdict(list)
    for sender in senders:
        for part in _parts(sender.artifact):
            if isinstance(part, dict) and {"subject", "value"} <= part.keys():
                by_subject[str(part["subject"])].append(part | {"message": part.get("message", sender.id)})
            else:
                merged["other"].append({"message": sender.id, "artifact": part})
    for subject, findings in by_subject.items():
        standing = _unbeaten(findings)
        values = {_comparable(each["value"]) for each in standing}
        if len(values) == 1:
            merged["proposal"][subject] = standing[0]["value"]
        else:
            merged["undecided"][subject] = standing
        merged["dissent"] += [each for each in findings if _comparable(each["value"]) not in values]
        merged["findings"] += findings
    return merged


def _parts(artifact: Any) -> Iterator[Any]:
    """An earlier reduce is taken apart again, so that its dissent is weighed here too."""
    if isinstance(artifact, dict) and {"proposal", "findings", "other"} <= artifact.keys():
        yield from _parts(artifact["findings"])
        yield from _parts(artifact["other"])
    elif isinstance(artifact, list):
        for each in artifact:
            yield from _parts(each)
    else:
        yield artifact


def _unbeaten(findings: list[Finding]) -> list[Finding]:
    # Only the newest of each rank need be compared with, which keeps this linear.
    newest: dict[_Rank, datetime | None] = {}
    for finding in findings:
        rank = _rank(finding)
        newest[rank] = max(filter(None, [_date(finding), newest.get(rank)]), default=None)
    return [each for each in findings if not any(_beats(rank, date, each) for rank, date in newest.items())]


def _beats(rank: _Rank, date: datetime | None, finding: Finding) -> bool:
    """One wins if it is no less primary, new or direct, and more so in one. A missing date decides nothing."""
    its_rank, its_date = _rank(finding), _date(finding)
    if rank.is_primary < its_rank.is_primary or rank.is_direct < its_rank.is_direct:
        return False
    if date and its_date and date != its_date:
        return date > its_date
    return rank != its_rank


def _rank(finding: Finding) -> _Rank:
    return _Rank(is_primary=finding.get("primary") is True, is_direct=finding.get("direct") is True)


def _date(finding: Finding) -> datetime | None:
    with suppress(ValueError, TypeError, KeyError):
        date = datetime.fromisoformat(finding["date"])
        return date if date.tzinfo else date.replace(tzinfo=UTC)
    return None


def _comparable(value: object) -> str:
    """1 and 1.0 are the same value, and true is another."""
    return json.dumps(float(value) if type(value) is int and abs(value) < 2**53 else value, sort_keys=True)
