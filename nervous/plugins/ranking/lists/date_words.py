"""Translates the names of months and weekdays in a date that another program wrote in the person's language."""

import re
from functools import cache

# The date parser reads these itself.
_UNDERSTOOD = ("", "en", "zh", "tw")
# What stands between the parts of a date, as in “5 de marzo a las 17:00”.
_CONNECTIVES = frozenset(
    ["a", "à", "am", "às", "at", "de", "den", "kl", "klo", "las", "le", "o", "om", "ore", "um", "uhr", "в"]
)
_WORD = re.compile(r"([^\W\d_]+(?:-feira)?)\.?")


def in_english(text: str, language: str) -> str | None:
    """Gives None if a word is unknown. It may be “every”, and leaving that out would make a repeat a single date."""
    code = re.split("[-_]", language.lower())[0]
    if code in _UNDERSTOOD or re.fullmatch(r"[\d\W年月日TZ]+", text):
        return text
    names = _names(code)
    if not all(word in names or word in _CONNECTIVES for word in _WORD.findall(text.lower())):
        return None
    without_ordinals = re.sub(r"(?<=\d)\.(?= )", "", text.lower())
    return _WORD.sub(lambda word: names.get(word[1], ""), without_ordinals)


@cache
def _names(code: str) -> dict[str, str]:
    from babel import Locale, UnknownLocaleError  # slow to import

    try:
        locale, english = Locale.parse(code), Locale("en")
    except (ValueError, UnknownLocaleError):
        return {}
    # Months come last and win, since “mar” is both Tuesday and March in Spanish.
    return {
        name.lower().rstrip("."): getattr(english, part)["format"]["wide"][number]
        for part in ("days", "months")
        for context in ("format", "stand-alone")
        for width in ("abbreviated", "wide")
        for number, name in getattr(locale, part)[context][width].items()
    }
