"""Finds what an event asks a person to bring or do beforehand, and quotes it.

The classifier scores each sentence. The sentence's place in the notes decides what score is enough: little under
"What to bring", and much in an agenda or a signature. Legal footers and meeting services' text are never listed.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from nervous.plugins.calendar.brief.classifier import score
from nervous.plugins.calendar.brief.features import classes_in
from nervous.plugins.calendar.brief.layout import Line, lines_of, sentences_in

# The log-odds that a sentence needs, by where it stands.
IN_RUNNING_TEXT = -0.3
_IN_A_CLAUSE = 1.5
_IN_AN_AGENDA = 2.5
_IN_A_LIST_OF_REQUESTS = -3.0

_LONGEST_REQUEST = 300
_LONGEST_HEADING = 80
_LONGEST_BARE_HEADING = 40

_OPEN_BOX = re.compile(r"(?:\[ ?\]|☐)\s*")
_TICKED_BOX = re.compile(r"\[[xX]\]|[☑✓✔✅]")
_CLAUSE_END = re.compile(r"(?<=[，；])|(?<=[,;] )|(?<= [-–—] )|(?<=[一-鿿] )(?=[一-鿿])")
_AFTER_SEMICOLON = re.compile(r"(?<=; )|(?<=；)")
_ASIDE = re.compile(r"[(（\[【]|[)）\]】]| [-–—|/]++ |[—，；！。]|[,;!.] ")
_REQUEST_HEADING = re.compile(
    r"(?:(?:what|things|items) to (?:bring|pack|wear|prepare)|(?:please |to )?bring|(?:kit|packing|check) ?list|to[- ]?do"
    r"|prep(?:aration)?|pre-?(?:reads?|reading|work)|homework|(?:what )?you(?: will|'ll)? need|before you (?:come|arrive)"
    r"|mitbringen|packliste|à apporter|à prévoir|qué (?:traer|llevar)|所需(?:材料|物品)|[携攜]带物品|会前准备)\W*+",
    re.IGNORECASE,
)
# Headings over what happens at or after the event, or what others see to.
_AGENDA_HEADING = re.compile(
    r"\W*+(?:(?:\w++['’]?s? )?(?:agenda|topics|schedule|programme|program|itinerary|objectives|goals|outline)"
    r"(?: (?:items|for [\w ]{1,20}))?|running order|(?:discussion|talking) points|to discuss|attendees|menu|minutes"
    r"|(?:(?:in|during) th\w++ \w++,? |today |what )?(?:we|you)(?: will|['’]ll) (?:cover|discuss|learn|do)"
    r"|(?:in th\w++ \w++,? |today )?we(?: will|['’]ll)|(?:what )?we (?:provide|supply)|(?:what['’]s )?included|provided"
    r"|after(?:wards|care| (?:the|your) \w++)|directions|getting (?:here|there)|tagesordnung|ablauf|programm|themen"
    r"|ordre du jour|au programme|orden del día|programa|temas"
    r"|\w{0,4}(?:议程|議程|议题|議題|流程|日程)|(?:会议|活动|课程|培训|主要)(?:内容|安排)|费用包含|我们提供|会后\w{0,4})"
    r"(?: ?\([^()]{1,20}\))?(?: ?[:：]|\W*+$)",
    re.IGNORECASE,
)
_SIGN_OFF = re.compile(
    r"(?:(?:best|kind|warm|many) )?(?:regards|wishes|thanks|best|cheers|take care|(?:yours )?(?:sincerely|faithfully)"
    r"|thank you|(?:mit freundlichen|viele|liebe|beste) grüßen?|cordialement|un saludo|saludos|atentamente|此致|祝好)"
    r"[,.!，！]?",
    re.IGNORECASE,
)
_POSTSCRIPT = re.compile(r"p\.? ?s\b|n\.?b\b|另|附", re.IGNORECASE)
# From such a sentence to the end of its line is a footer, or a meeting service's text. Matched in lower case.
_BOILERPLATE = re.compile(
    r"intended (?:recipient|solely|only for)|received this (?:\S++ ){1,2}(?:in error|by mistake)|confidentiality notice"
    r"|this (?:e-?mail|message|communication)[^.]{0,60}(?:confidential|privileged)|environment before printing"
    r"|icalendar|download teams|meeting options|do not edit this section"
    r"|richtige adressat|irrtümlich erhalten|pas le destinataire|message par erreur|es el destinatario|mensaje por error"
    r"|误收|誤收|指定的?收件人"
)


@dataclass
class _Section:
    """The lines under a heading."""

    enough: float = IN_RUNNING_TEXT
    heading: str = ""
    first_item: Line | None = None

    def has_ended(self, line: Line, follows_a_gap: bool) -> bool:
        if self.first_item is None:
            return False
        if self.first_item.is_bulleted:
            return not line.is_bulleted and line.indent <= self.first_item.indent
        return follows_a_gap


def requests_in(notes: str) -> Iterator[str]:
    """Quote the sentences that ask for something, and the items under a heading that does."""
    section, is_signature = _Section(), False
    lines = lines_of(notes)
    filled = [number for number, line in enumerate(lines) if line.text]
    for position, number in enumerate(filled):
        line = lines[number]
        following = lines[filled[position + 1]] if position + 1 < len(filled) else None
        follows_a_gap = not lines[number - 1].text
        if section.has_ended(line, follows_a_gap) or (is_signature and _POSTSCRIPT.match(line.text)):
            section, is_signature = _Section(), False
        if _SIGN_OFF.fullmatch(line.text):
            section, is_signature = _Section(_IN_AN_AGENDA), True
        elif box := _OPEN_BOX.match(line.text):
            yield _shortened(line.text[box.end() :], _LONGEST_REQUEST)
        elif following and _is_heading(line, following, section):
            *before, heading = sentences_in(line.text)
            yield from _in_running_text(" ".join(before), IN_RUNNING_TEXT)
            section = _section_under(heading, following)
        elif not _TICKED_BOX.match(line.text):
            section.first_item = section.first_item or line
            yield from _in_section(line, section)


def requests_in_title(title: str) -> Iterator[str]:
    """A title names its event, as "Pay rent" does. Only an aside counts, or a reminder to bring something."""
    name, *asides = (part.strip() for part in _ASIDE.split(title.replace(": ", ", ").replace("：", "，")))
    for part in (name, *asides):
        cues = {"bring", "remember", "abstain", "before", "need"} | (set() if part is name else {"do", "not", "please"})
        if classes_in(part) & cues and score(part) >= (_IN_A_CLAUSE if part is name else IN_RUNNING_TEXT):
            # The rest may go on with it: "bring hat, gloves".
            yield _shortened(_without_stray_bracket(title[title.index(part) :]), _LONGEST_REQUEST)
            return


def _without_stray_bracket(text: str) -> str:
    return re.sub(r"^([^(（\[【)）\]】]*+)[)）\]】]", r"\1", text)


def _is_heading(line: Line, following: Line, section: _Section) -> bool:
    if _AGENDA_HEADING.fullmatch(line.text) or _REQUEST_HEADING.fullmatch(line.text):
        return True
    if line.text.rstrip("*_").endswith((":", "：")):
        return not (line.is_bulleted and section.heading)
    is_short = len(line.text) <= _LONGEST_BARE_HEADING and line.text[-1] not in ".!。！"
    return is_short and following.is_bulleted and not line.is_bulleted


def _section_under(heading: str, first_item: Line) -> _Section:
    if _AGENDA_HEADING.fullmatch(heading):
        return _Section(_IN_AN_AGENDA)
    asks = _REQUEST_HEADING.fullmatch(heading) or score(heading) >= IN_RUNNING_TEXT
    if asks and not _BOILERPLATE.search(heading.lower()):
        heading = heading.strip("#*_ ")
        return _Section(_IN_A_LIST_OF_REQUESTS, heading if heading.endswith((":", "：")) else f"{heading}:")
    return _Section()


def _in_section(line: Line, section: _Section) -> Iterator[str]:
    if not section.heading:
        yield from _in_running_text(line.text, section.enough)
        return
    item, *rest = sentences_in(line.text)
    is_prose = not line.is_bulleted and line is not section.first_item and item[-1] in ".!。！"
    if is_prose:
        yield from _in_running_text(item, IN_RUNNING_TEXT)
    elif not classes_in(item) & {"provided", "needless", "not", "courtesy"} or score(item) >= section.enough:
        yield _shortened(f"{_shortened(section.heading, _LONGEST_HEADING)} {item}", _LONGEST_REQUEST)
    yield from _in_running_text(" ".join(rest), IN_RUNNING_TEXT)


def _in_running_text(text: str, enough: float) -> Iterator[str]:
    for sentence in sentences_in(text):
        if _BOILERPLATE.search(sentence.lower()):
            return
        if _AGENDA_HEADING.match(sentence):
            quotes = [_request(sentence, _IN_AN_AGENDA)]
        elif ":" in sentence or "：" in sentence:
            quotes = [_request(sentence, enough)]
        else:
            quotes = [_request(part, enough) for part in _AFTER_SEMICOLON.split(sentence)]
        yield from (_shortened(quote.strip(" ,;，；"), _LONGEST_REQUEST) for quote in quotes if quote)


def _request(sentence: str, enough: float) -> str:
    """The sentence if it asks for something. A request in one clause is not outweighed by the others."""
    if len(sentence) <= _LONGEST_REQUEST and score(sentence) >= enough:
        return sentence
    clauses = _CLAUSE_END.split(sentence)
    if len(clauses) == 1:
        return sentence if len(sentence) > _LONGEST_REQUEST and score(sentence) >= enough else ""
    for number, clause in enumerate(clauses):
        if score(clause) >= max(enough, _IN_A_CLAUSE):
            return sentence if len(sentence) <= _LONGEST_REQUEST else "".join(clauses[number:])
    return ""


def _shortened(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[: longest - 1] + "…"
