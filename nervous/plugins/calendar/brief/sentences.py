"""Decides whether one sentence is a request, and how much of it to quote."""

import re
from typing import NamedTuple

from nervous.plugins.calendar.brief.classifier import score
from nervous.plugins.calendar.brief.features import classes_in

LONGEST_QUOTE = 300

_CLAUSE_END = re.compile(r"(?<=[，；])|(?<=[,;] )|(?<= [-–—] )|(?<=[一-鿿] )(?=[一-鿿])")
# "Order ID: 48213"
_BOOKING_FACT = re.compile(r"[^:：#]{1,30}[:：#] ?#?[A-Z-]*+\d[A-Z\d -]{3,}+\.?")
# Word classes, from word_classes.txt.
_EXPLICIT = frozenset({"bring", "remember", "abstain", "please", "need", "before", "could"})
_SMALL_TALK = frozenset({"provided", "courtesy", "contact", "happens", "staff", "we", "event", "already", "needless"})
# A clause about eating or fasting, or with a condition or a "not", may change what the request means.
_QUALIFYING = frozenset({"food", "abstain", "if", "not"})
_REFERS_BACK = re.compile(r"\b(?:own|it|them|one|some|yours)\b|自[备備带帶行]\W*+$")
_CLEARLY_NO_REQUEST = -2.5


class Bar(NamedTuple):
    """What it takes to be listed: a score in log-odds and, if any are named, a word of one of these classes."""

    score: float
    cues: frozenset[str] = frozenset()

    def is_met_by(self, text: str) -> bool:
        return (not self.cues or not self.cues.isdisjoint(classes_in(text))) and score(text) >= self.score


RUNNING_TEXT = Bar(0, _EXPLICIT | {"do", "done", "advise", "not", "by", "gear", "paper", "work", "food", "own"})
# In an agenda or a signature "Prepare the budget" asks for nothing, but "Please read it first" does.
AGENDA = Bar(2, _EXPLICIT - {"need"})
TITLE = Bar(1.5, _EXPLICIT)
_CLAUSE = Bar(1.5, _EXPLICIT | {"do", "advise"})


def quote(sentence: str, bar: Bar) -> str:
    """The part of the sentence that asks for something, or "". One clause's request is not outweighed by the rest."""
    if _BOOKING_FACT.fullmatch(sentence) and not classes_in(sentence) & {"bring", "remember", "please", "need", "work"}:
        return ""
    clauses = _CLAUSE_END.split(sentence)
    if not bar.is_met_by(sentence) and not (len(clauses) > 1 and any(_asks(clause, bar) for clause in clauses)):
        return ""
    if len(sentence) > LONGEST_QUOTE:
        clauses = clauses[next((number for number, clause in enumerate(clauses) if _asks(clause, bar)), 0) :]
    elif len(clauses) > 1 and classes_in(sentence).isdisjoint({"food", "abstain"}):
        clauses = _without_small_talk(clauses)
    return shortened("".join(clauses).strip(" ,;，；-–—"), LONGEST_QUOTE)


def shortened(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[: longest - 1] + "…"


def _asks(clause: str, bar: Bar) -> bool:
    return _CLAUSE.is_met_by(clause) and bar.is_met_by(clause)


def _without_small_talk(clauses: list[str]) -> list[str]:
    """Chinese, above all, joins with commas what English would make into sentences."""
    kept = [number for number, clause in enumerate(clauses) if not _is_small_talk(clause)]
    if not kept:
        return clauses
    first = 0 if _REFERS_BACK.search(clauses[kept[0]]) else kept[0]
    return clauses[first : kept[-1] + 1]


def _is_small_talk(clause: str) -> bool:
    classes = classes_in(clause)
    return bool(classes & _SMALL_TALK) and not classes & _QUALIFYING and score(clause) < _CLEARLY_NO_REQUEST
