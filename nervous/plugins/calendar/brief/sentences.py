"""Decides whether one sentence is a request, and how much of it to quote."""

from typing import NamedTuple

from nervous.plugins.calendar.brief.classifier import score
from nervous.plugins.calendar.brief.features import classes_in
from nervous.plugins.calendar.brief.layout import CHINESE
from nervous.plugins.calendar.brief.patterns import lazy_compile

LONGEST_QUOTE = 300

_CLAUSE_END = lazy_compile(rf"(?<=[，；])|(?<=[,;] )|(?<= [-–—] )|(?<={CHINESE} )(?={CHINESE})")
# Forms that are never a request, whatever words follow. Matched in lower case.
_NO_REQUEST = lazy_compile(
    # "Order ID: 48213", but not "Homework: 3-7".
    r"[^:：#]{0,30}\b(?:id|no|number|code|ref|reference|order|booking)\.? ?[:#] ?#?[a-z-]*+\d[\w -]*+\.?$"
    r"|[^:：]{1,30}[:：] ?(?:none|nothing(?! (?:to (?:eat|drink)|after|by))|n/a|just yoursel|nichts$|rien$|nada$|无)"
    r"|(?:afterwards?|at the end|(?:after|following) (?:the|your|this|class|surgery)|last (?:time|week|month|year)"
    r"|danach|im anschluss|à l['’]issue|al terminar|[会會课課术術][后後]|(?:活动|会议)?结束后)(?!.*(?:before|前))"
)
# Word classes, from word_classes.txt.
_EXPLICIT = frozenset({"bring", "remember", "abstain", "please", "need", "before", "could"})
_SMALL_TALK = frozenset({"provided", "courtesy", "contact", "happens", "staff", "we", "event", "already", "needless"})
# In a sentence about eating, or with a condition or a "not", any clause may change what the request means.
_QUALIFYING = frozenset({"food", "abstain", "if", "not", "but"})
_REFERS_BACK = lazy_compile(r"\b(?:own|it|them|one|some|yours)\b|自[备備带帶行]\W*+$")
_CLEARLY_NO_REQUEST = -2.5


class Threshold(NamedTuple):
    """What a sentence needs in order to be listed: at least this score in log-odds, and a word of a class in `cues`."""

    score: float
    cues: frozenset[str]

    def is_met_by(self, text: str) -> bool:
        return not self.cues.isdisjoint(classes_in(text)) and score(text) >= self.score


RUNNING_TEXT = Threshold(0, _EXPLICIT | {"do", "done", "advise", "not", "by", "gear", "paper", "work", "food", "own"})
# In an agenda or a signature "Prepare the budget" asks for nothing, but "Please read it first" does.
AGENDA = Threshold(2, _EXPLICIT - {"need"})
# Where a bare command may be a topic, the sentence must also ask explicitly or name a thing to bring.
PERHAPS_A_TOPIC = Threshold(0.2, _EXPLICIT | {"gear", "paper", "not", "by"})
SIGNATURE = Threshold(2, _EXPLICIT - {"before"})
TITLE = Threshold(1.5, _EXPLICIT)
_CLAUSE = Threshold(1.5, _EXPLICIT | {"do", "advise"})


def quote(sentence: str, threshold: Threshold) -> str:
    """The part of the sentence that asks for something, or "". A request in any one clause is enough."""
    clauses = _CLAUSE_END.split(sentence)
    if not threshold.is_met_by(sentence) and not (
        len(clauses) > 1 and any(_asks(clause, threshold) for clause in clauses)
    ):
        return ""
    if _NO_REQUEST.match(sentence.lower()) or _is_about_cancelling(sentence):
        return ""
    if len(sentence) > LONGEST_QUOTE:
        clauses = clauses[next((number for number, clause in enumerate(clauses) if _asks(clause, threshold)), 0) :]
    elif len(clauses) > 1 and classes_in(sentence).isdisjoint(_QUALIFYING):
        clauses = _without_small_talk(clauses)
    return shortened("".join(clauses).strip(" ,;，；-–—"), LONGEST_QUOTE)


def shortened(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[: longest - 1] + "…"


def _is_about_cancelling(sentence: str) -> bool:
    classes = classes_in(sentence)
    return "cancel" in classes and classes.isdisjoint({"bring", "remember", "abstain", "do", "gear", "paper"})


def _asks(clause: str, threshold: Threshold) -> bool:
    return _CLAUSE.is_met_by(clause) and threshold.is_met_by(clause)


def _without_small_talk(clauses: list[str]) -> list[str]:
    """Drops leading and trailing clauses that ask for nothing.

    This matters most in Chinese, which joins with commas what English writes as separate sentences.
    """
    kept = [number for number, clause in enumerate(clauses) if not _is_small_talk(clause)]
    if not kept:
        return clauses
    first = 0 if _REFERS_BACK.search(clauses[kept[0]]) else kept[0]
    return clauses[first : kept[-1] + 1]


def _is_small_talk(clause: str) -> bool:
    return bool(classes_in(clause) & _SMALL_TALK) and score(clause) < _CLEARLY_NO_REQUEST
