"""Finds web addresses, email addresses and phone numbers in text. It makes no markup: the template escapes it."""

import re
from typing import NamedTuple
from urllib.parse import quote

from nervous.plugins.calendar.brief.links import is_a_call

# A host may be followed by no "@" or backslash, which would make a link go elsewhere than it seems to.
_WEB = r"""(?:https?://|www\.|(?=(?:[a-z\d-]{1,63}+\.){1,4}(?:com|org|net|edu|gov|cn|uk|de|fr|es|us|io|ly|gl|me)/))
    [a-z\d][a-z\d.-]*+(?::\d++)?(?![@\\]|:\S)
    (?:[/?\#][^\s<>"\\\u2000-\u206f\u3000-\u303f\uff00-\uffef]*+)?"""
_EMAIL = r"[\w.+-]{1,64}+@(?:[a-z\d-]++\.)+[a-z]{2,}+"
_DIGIT_GROUPS = r"\+?\(?\d(?:[ .()\u00a0-]{0,2}\d){6,}+(?![\w@/]|:\d)"
_ADDRESS = re.compile(
    rf"(?<![\w@/+-])(?:(?<!\w\.)(?:(?P<email>{_EMAIL})|(?P<web>{_WEB}))|(?<!\d\.)(?P<phone>{_DIGIT_GROUPS}))",
    re.IGNORECASE | re.ASCII | re.VERBOSE,
)
# Most long numbers are dates, references and meeting ids, so a phone number is known by its shape or its label.
_PHONE_SHAPE = re.compile(
    r"\+.*|\(?0\d{1,4}[ .)-].{7,}|0\d{9,11}|(?:1[ .-])?\(?\d{3}\W{1,2}\d{3}[ .-]\d{4}|1[3-9]\d(?:[ -]?\d{4}){2}"
)
_PHONE_LABEL = re.compile(
    r"(?:\b(?:t[eé]l\w*|phone|mobile|cell|call|ring|text|dial|whatsapp|handy)\b|电话|電話|手机|手機|致电|联系|热线)\D{0,12}$",
    re.IGNORECASE,
)
_OTHER_LABEL = re.compile(
    r"(?:\b(?:id|pin|\w*code|password|ref|reference|order|booking|invoice|account|iban)\b|会议号|會議號|密码|单号|编号)"
    r"(?: number| no\.?)?[\s:：#]*$",
    re.IGNORECASE,
)
_DATE = re.compile(r"\d{4}[.-]\d\d?[.-]\d\d?(?!\d)|\d\d?[.-]\d\d?[.-]\d{4}(?!\d)|\d\d?\.\d\d ?- ?\d\d?\.\d\d$")
_LABEL_LENGTH = 30
_MOST_DIGITS = 15
_CLOSING = {")": "(", "]": "["}


class Piece(NamedTuple):
    text: str
    href: str | None = None


def pieces(text: str) -> list[Piece]:
    """The whole text, cut around its web addresses, email addresses and phone numbers."""
    found = []
    done = 0
    for match in _ADDRESS.finditer(text):
        if link := _link(match):
            found += [Piece(text[done : match.start()]), link]
            done = match.start() + len(link.text)
    return [piece for piece in [*found, Piece(text[done:])] if piece.text]


def map_query(location: str) -> str | None:
    """The URL-encoded words to search for on a map, or None if the location is a call or names no place."""
    words = " ".join(piece.text for piece in pieces(location) if not piece.href)
    place = " ".join(words.split()).strip(" ,;:()<>-·")
    return quote(place, safe="", errors="replace") if place and not is_a_call(location) else None


def _link(match: re.Match[str]) -> Piece | None:
    if email := match["email"]:
        return Piece(email, f"mailto:{quote(email, safe='@+')}")
    if match["web"]:
        address = _without_punctuation(match["web"])
        return Piece(address, address if re.match("https?://", address, re.IGNORECASE) else f"https://{address}")
    number, before = match["phone"], match.string[max(0, match.start() - _LABEL_LENGTH) : match.start()]
    dialled = re.sub(r"[^+\d]", "", number.replace("(0)", ""))
    if len(dialled.lstrip("+")) > _MOST_DIGITS or _DATE.match(number) or _OTHER_LABEL.search(before):
        return None
    is_phone = _PHONE_SHAPE.fullmatch(number) or _PHONE_LABEL.search(before)
    return Piece(number, f"tel:{dialled}") if is_phone else None


def _without_punctuation(address: str) -> str:
    """Strips the sentence's punctuation from an address's end, and a closing bracket that it didn't open."""
    address = address.rstrip(".,;:!?'")
    last = address[-1]
    if last in _CLOSING and address.count(last) > address.count(_CLOSING[last]):
        return address[:-1].rstrip(".,;:!?'")
    return address
