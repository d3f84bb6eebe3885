"""Finds what an event asks a person to bring or do beforehand, and quotes it.

The classifier scores each sentence. The sentence's place in the notes decides what score it needs: a low one under
"What to bring", a high one in an agenda or a signature. Legal footers and meeting services' text are never listed.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from nervous.plugins.calendar.brief.classifier import score
from nervous.plugins.calendar.brief.features import classes_in
from nervous.plugins.calendar.brief.layout import Line, lines_of, sentences_in
from nervous.plugins.calendar.brief.patterns import lazy_compile
from nervous.plugins.calendar.brief.sentences import (
    AGENDA,
    LONGEST_QUOTE,
    PERHAPS_A_TOPIC,
    RUNNING_TEXT,
    SIGNATURE,
    Threshold,
    quote,
    shortened,
)

# Under "What to bring", an item is listed unless it has one of these word classes and scores below this.
_DOUBTFUL_ITEM = {"provided", "needless", "courtesy", "contact", "cancel", "happens", "will", "not"}
_LOWEST_SCORE_OF_ITEM = -2.5
_ITEMS_SAMPLED = 10
# Word classes of headings that ask nothing of the reader, such as "Things we will go over:" and "Done last time:".
_NOT_THE_READERS_PART = {"we", "intend", "will", "already", "after", "provided", "needless"}
_SHORTEST_AGENDA = 3
_LONGEST_AGENDA_ITEM = 60
_LONGEST_HEADING = 80
_LONGEST_BARE_HEADING = 40

_OPEN_BOX = lazy_compile(r"(?:\[ ?\]|☐)\s*")
_TICKED_BOX = lazy_compile(r"\[[xX]\]|[☑✓✔✅]")
# "The forms are attached; please sign them" makes sense only whole.
_AFTER_SEMICOLON = lazy_compile(r"(?<=; )(?![^;]*\b(?:it|them)\b)|(?<=；)")
_REQUEST_HEADING = lazy_compile(
    r"(?:(?:what|things|items) to (?:bring|pack|wear|prepare)|(?:please |to )?bring"
    r"|(?:kit|packing|check) ?list|to[- ]?do"
    r"|prep(?:aration)?|pre-?(?:reads?|reading|work)|homework|(?:what )?you(?: will"
    r"|'ll)? need|before you (?:come|arrive)"
    r"|mitbringen|packliste|à apporter|à prévoir|qué (?:traer|llevar)|所需(?:材料|物品)|[携攜]带物品|会前准备)\W*+",
    re.IGNORECASE,
)
# Headings over what happens at or after the event, or what others provide.
_AGENDA_HEADING = lazy_compile(
    r"\W*+(?:(?:(?:\w++['’]s|the|our|meeting|session|discussion|draft|proposed|rough) )?"
    r"(?:agenda|topics|plan|schedule|programme|program|itinerary|objectives|goals|outline)"
    r"(?: (?:items|for [\w ]{1,20}))?|running order|(?:discussion|talking) points|to discuss|attendees|menu|minutes"
    r"|(?:(?:in|during) th\w++ \w++,? |today |what )?(?:we|you)(?: will|['’]ll) (?:cover|discuss|learn|do)"
    r"|(?!.*\byou).{0,60}(?:\bwill|['’]ll|\bgoing to)(?: cover| discuss| include| provide)?(?=:$)"
    r"|(?:what )?we (?:provide|supply)|(?:what['’]s )?included|provided"
    r"|after(?:wards|care| (?:the|your) \w++)|directions|getting (?:here|there)|tagesordnung|ablauf|programm|themen"
    r"|ordre du jour|au programme|orden del día|programa|temas"
    r"|\w{0,4}(?:议程|議程|议题|議題|流程|日程)|(?:会议|活动|课程|培训|主要)(?:内容"
    r"|安排)|费用包含|我们提供|会后\w{0,4})"
    r"(?: ?\([^()]{1,20}\))?(?: ?[:：]|\W*+$)",
    re.IGNORECASE,
)
_SIGN_OFF = lazy_compile(
    r"(?:(?:best|kind|warm|many) )?(?:regards|wishes|thanks|best|cheers|take care|(?:yours )?(?:sincerely|faithfully)"
    r"|thank you|love|all the best|(?:mit freundlichen|viele|liebe|beste) grüßen?|cordialement"
    r"|un saludo|saludos|atentamente|此致|祝好)"
    r"(?:[,.!，！]?|, (?-i:[A-Z])\w++)|--",
    re.IGNORECASE,
)
# A postscript, or the start of a forwarded mail.
_AFTER_SIGNATURE = lazy_compile(r"p\.? ?s\b|n\.?b\b|from:|dear |hi |另|附", re.IGNORECASE)
_TIMETABLE_LINE = lazy_compile(r"\d\d?[:.：]\d\d")
_NOTHING = lazy_compile(r"(?:none|nothing|n/a|(?:just |only )?yoursel\w++|无)\W*+", re.IGNORECASE)
# From such a sentence to the end of its line is a footer, or a meeting service's text. Matched in lower case.
_BOILERPLATE = lazy_compile(
    r"intended (?:recipient|solely|only for)|received this (?:\S++ ){1,2}(?:in error|by mistake)|confidentiality notice"
    r"|this (?:e-?mail|message|communication)[^.]{0,60}(?:confidential|privileged)"
    r"|(?:named|intended) addressee|in error,? please|environment before print"
    r"|terms (?:and|&) conditions|privacy (?:policy|notice)|by (?:accepting|attending|joining) |first meeting starts"
    r"|teams need help|icalendar|download teams|meeting options|do not edit this section"
    r"|richtige adressat|irrtümlich erhalten|pas le destinataire|message par erreur"
    r"|es el destinatario|mensaje por error"
    r"|误收|誤收|指定的?收件人"
)


@dataclass
class _Section:
    """The lines under a heading."""

    threshold: Threshold = RUNNING_TEXT
    heading: str = ""
    first_item: Line | None = None

    def has_ended(self, line: Line) -> bool:
        if self.first_item is None or self.threshold is SIGNATURE:
            return False
        if self.first_item.is_bulleted:
            return not line.is_bulleted and line.indent <= self.first_item.indent
        return line.follows_a_gap


def requests_in(notes: str) -> Iterator[str]:
    """Quote the sentences that ask for something, and the items under a heading that does."""
    if not notes:
        return
    section = _Section()
    lines = lines_of(notes)
    for number, line in enumerate(lines):
        if section.has_ended(line) or (section.threshold is SIGNATURE and _AFTER_SIGNATURE.match(line.text)):
            section = _Section()
        if _SIGN_OFF.fullmatch(line.text):
            section = _Section(SIGNATURE if number else RUNNING_TEXT)
        elif box := _OPEN_BOX.match(line.text):
            yield shortened(line.text[box.end() :], LONGEST_QUOTE)
        elif number + 1 < len(lines) and _is_heading(line, lines[number + 1], section):
            *before, heading = sentences_in(line.text)
            yield from _in_running_text(" ".join(before), RUNNING_TEXT)
            section = _section_under(heading)
        elif not _TICKED_BOX.match(line.text):
            starts_a_list = line.is_bulleted and not (number and lines[number - 1].is_bulleted)
            if (
                starts_a_list
                and section.threshold is RUNNING_TEXT
                and not section.heading
                and _is_an_agenda(lines, number)
            ):
                section = _Section(PERHAPS_A_TOPIC)
            section.first_item = section.first_item or line
            yield from _in_section(line, section)


def _is_heading(line: Line, following: Line, section: _Section) -> bool:
    if _AGENDA_HEADING.fullmatch(line.text) or _REQUEST_HEADING.fullmatch(line.text):
        return True
    if line.text.rstrip("*_").endswith((":", "：")):
        return not (line.is_bulleted and section.heading)
    is_short = len(line.text) <= _LONGEST_BARE_HEADING and line.text[-1] not in ".!。！"
    return is_short and following.is_bulleted and not line.is_bulleted


def _is_an_agenda(lines: list[Line], first: int) -> bool:
    """A list of short items, most of which ask for nothing, is an agenda even without that heading."""
    items = [line.text for line in takewhile(lambda line: line.is_bulleted, lines[first : first + _ITEMS_SAMPLED])]
    if len(items) < _SHORTEST_AGENDA or any(len(item) > _LONGEST_AGENDA_ITEM or item[-1] in ".。" for item in items):
        return False
    return sum(map(RUNNING_TEXT.is_met_by, items)) <= len(items) / 2


def _section_under(heading: str) -> _Section:
    if _AGENDA_HEADING.fullmatch(heading):
        return _Section(AGENDA)
    asks = _REQUEST_HEADING.fullmatch(heading) or RUNNING_TEXT.is_met_by(heading)
    if asks and not _BOILERPLATE.search(heading.lower()):
        heading = shortened(heading.strip("#*_ "), _LONGEST_HEADING)
        return _Section(heading=heading if heading.endswith((":", "：")) else f"{heading}:")
    return _Section(AGENDA if classes_in(heading) & _NOT_THE_READERS_PART else RUNNING_TEXT)


def _in_section(line: Line, section: _Section) -> Iterator[str]:
    if not section.heading:
        yield from _in_running_text(line.text, AGENDA if _TIMETABLE_LINE.match(line.text) else section.threshold)
        return
    item, *rest = sentences_in(line.text)
    is_prose = not line.is_bulleted and line is not section.first_item and item[-1] in ".!。！"
    if is_prose:
        yield from _in_running_text(item, RUNNING_TEXT)
    elif _is_an_item(item):
        yield shortened(f"{section.heading} {item}", LONGEST_QUOTE)
    yield from _in_running_text(" ".join(rest), RUNNING_TEXT)


def _is_an_item(text: str) -> bool:
    if _NOTHING.fullmatch(text):
        return False
    return not classes_in(text) & _DOUBTFUL_ITEM or score(text) >= _LOWEST_SCORE_OF_ITEM


def _in_running_text(text: str, threshold: Threshold) -> Iterator[str]:
    for sentence in sentences_in(text):
        if _BOILERPLATE.search(sentence.lower()):
            return
        own_threshold = AGENDA if _AGENDA_HEADING.match(sentence) else threshold
        # After a colon, semicolons separate the items of a list.
        parts = [sentence] if ":" in sentence or "：" in sentence else _AFTER_SEMICOLON.split(sentence)
        yield from filter(None, (quote(part, own_threshold) for part in parts))
