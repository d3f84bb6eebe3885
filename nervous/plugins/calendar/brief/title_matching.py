"""Tells whether two titles, as people type them, can name the same appointment."""

import re
import unicodedata

_FORWARD_PREFIX = re.compile(r"^(?:(?:fwd?|wg|tr|rv|copy|(?:updated )?invitation|转发|轉寄)\s*:\s*)+")
_ACCENTS = re.compile("[\u0300-\u036f]")
_SIGNIFICANT = re.compile(r"[\w+#]+")


def title_key(title: str) -> str:
    """A key that is equal for titles that differ only in case, accents, spacing, punctuation, emoji or "FW:"."""
    text = _ACCENTS.sub("", unicodedata.normalize("NFKD", title)).casefold()
    return "".join(_SIGNIFICANT.findall(_FORWARD_PREFIX.sub("", text).replace("&", "and")))


def _keys(titles: str) -> frozenset[str]:
    return frozenset(map(title_key, titles.split(",")))


# What programs write where they hide a title or have none.
_PLACEHOLDERS = _keys(
    "busy, free, tentative, away, out of office, working elsewhere, private, private appointment, private event,"
    "no title, untitled, untitled event, no subject, new event, blocked, unavailable,"
    "忙, 忙碌, 繁忙, 暂定, 私人约会, 无标题, 无主题, 新建日程, 予定あり, beschäftigt, gebucht, mit Vorbehalt, privat,"
    "privater Termin, kein Titel, occupé, occupé(e), provisoire, privé, rendez-vous privé, sans titre,"
    "ocupado, provisional, privado, cita privada, sin título, occupato, bezet"
)
_GENERIC = _keys(
    "call, phone call, meeting, appointment, event, hold, reminder, interview, 1:1, 1-on-1, one on one,"
    "会议, 會議, 会議, 开会, 电话, Termin, Besprechung, Anruf, réunion, rendez-vous, rdv, appel, reunión, cita, llamada"
)


def is_placeholder(title: str) -> bool:
    key = title_key(title)
    return not key or key in _PLACEHOLDERS


def is_generic(title: str) -> bool:
    """Whether the title only names a kind of event. Two people can each have a different "Call" at four."""
    return title_key(title) in _GENERIC
