"""An event's notes as plain text."""

import re

from nervous.plugins.calendar import limits
from nervous.plugins.calendar.brief.patterns import lazy_compile

_KNOWN_TAG = (
    r"(?:a|b|i|u|s|p|br|hr|ul|ol|li|dl|dt|dd|div|span|em|strong|small|sub|sup|font|center|code|pre|blockquote|img"
    r"|h[1-6]|html|html-blob|body|section|table|thead|tbody|tr|td|th|wbr|o:p)"
)
_TAG = lazy_compile(rf"</?{_KNOWN_TAG}(?:\s[^<>]*+|/)?>", re.IGNORECASE)
_LINK_TAG = lazy_compile(r"""<a\s[^<>]*?href=["']([^"'<>]++)["'][^<>]*+>([^<]*+)""", re.IGNORECASE)
_BODY_TAG = lazy_compile(r"<body(?:\s[^<>]*+)?>", re.IGNORECASE)
_HIDDEN = lazy_compile(r"<!--.*?(?:-->|\Z)|<style\b[^<>]*+>.*?(?:</style>|\Z)", re.IGNORECASE | re.DOTALL)
_ITEM_TAG = lazy_compile(r"<li(?:\s[^<>]*+)?>\s*+(?:<(?:p|div)(?:\s[^<>]*+)?>)?", re.IGNORECASE)
_BREAK_TAG = lazy_compile(
    r"<[bh]r(?:\s[^<>]*+|/)?>|</(?:p|div|ul|ol|dt|dd|tr|blockquote|h[1-6])>"
    r"|(?<=[^>\n])<(?:p|div|h[1-6])(?:\s[^<>]*+)?>",
    re.IGNORECASE,
)
_CELL_END = lazy_compile(r"</t[dh]>", re.IGNORECASE)
# An entity needs its semicolon. Otherwise "&copy=1" in an address would become "©=1".
_ENTITY = lazy_compile(r"&(?:[a-zA-Z][a-zA-Z\d]{1,30}|#\d{1,7}|#[xX][\da-fA-F]{1,6});")
_ODD_SPACE = lazy_compile("[\xa0\u2000-\u200a\u202f\u205f]")
_INVISIBLE = lazy_compile("[\xad\u200b\u2060\ufeff]")


def plain_text(notes: str) -> str:
    """Removes HTML and odd spaces. Google and Outlook put HTML into the notes, and others leave its entities there."""
    notes = notes[: limits.NOTES_CHARACTERS]
    if "<" in notes and _TAG.search(notes):
        notes = _without_tags(notes)
    notes = decode_entities(notes)
    if not notes.isascii():
        notes = _ODD_SPACE.sub(" ", _INVISIBLE.sub("", notes))
    return notes.strip()


def decode_entities(text: str) -> str:
    return _ENTITY.sub(_unescaped, text) if "&" in text else text


def _unescaped(entity: re.Match[str]) -> str:
    import html  # Its table of entities is slow to load.

    return html.unescape(entity[0])


def _without_tags(notes: str) -> str:
    notes = notes[body.end() :] if (body := _BODY_TAG.search(notes)) else notes
    notes = _HIDDEN.sub("", notes)
    notes = _LINK_TAG.sub(lambda link: link[2] if link[1] == link[2] else f"{link[2]} ({link[1]})", notes)
    notes = _ITEM_TAG.sub("\n- ", _CELL_END.sub(" ", notes))
    return _TAG.sub("", _BREAK_TAG.sub("\n", notes))
