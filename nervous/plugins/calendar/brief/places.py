"""The physical place that a location names, if it names one."""

from functools import lru_cache

from nervous.plugins.calendar.brief.links import is_a_call
from nervous.plugins.calendar.brief.patterns import lazy_compile

# The parts of its name, so that "Town Hall" matches "Town hall, High St". Empty for no place.
Place = tuple[str, ...]

_LINK = lazy_compile(r"\b(?:https?://|www\.|[\w-]++\.[\w.-]++/)[^\s()（），；]*+")
_PHONE_NUMBER = lazy_compile(r"\+\d[\d ().-]{6,}")
_PART_END = lazy_compile(r"[;,/|:+&()\[\]；，、：（）或及]| (?:[-–—]|and|or|via|und|oder|et|ou) ")
# Chinese has no spaces, so each character is a word, but for those of a number.
_WORD = lazy_compile(r"[一二三四五六七八九十百]+|[一-鿿]|[^\W一-鿿]+")
_UNDECIDED = lazy_compile(
    r"(?:(?:location|venue|rm) )?(?:tb[acd]|to be (?:announced|confirmed|decided))|(?:地 点 )?待 定"
)
_ABBREVIATIONS = {
    "street": "st",
    "saint": "st",
    "road": "rd",
    "avenue": "ave",
    "av": "ave",
    "avenida": "ave",
    "boulevard": "blvd",
    "bd": "blvd",
    "drive": "dr",
    "lane": "ln",
    "square": "sq",
    "place": "pl",
    "court": "ct",
    "highway": "hwy",
    "building": "bldg",
    "room": "rm",
    "suite": "ste",
    "centre": "center",
}
_GERMAN_STREET = lazy_compile(r"[ -]?str(?:asse)?\b")
_ROOM = lazy_compile(r"(?:rm|ste|bldg|unit|flat|floor|raum|salle|sala)\b")
_STREET = lazy_compile(r"(?:\b(?:st|rd|ave|blvd|dr|ln|sq|pl|ct|hwy|way|rue|calle)|str|weg|platz|allee)\b")


@lru_cache(maxsize=1000)
def place_of(location: str) -> Place:
    """The place in a location, without calls, links and phone numbers. "Town Hall (also on Teams)" is the town hall."""
    if not location or is_a_call(location):
        return ()
    text = " ".join(location.casefold().split())
    parts = (part for part in _PART_END.split(_PHONE_NUMBER.sub("", _LINK.sub("", text))) if not is_a_call(part))
    names = [name for name in dict.fromkeys(map(_normalized, parts)) if name]
    if not names:
        return tuple(link for link in _LINK.findall(text) if not is_a_call(link))  # a pin on a map
    return tuple(name for name in names if not _UNDECIDED.fullmatch(name))


def is_same_place(one: Place, other: Place) -> bool:
    pairs = (one, other), (_up_to_the_street(one), _up_to_the_street(other))
    return any(_is_within(first, second) or _is_within(second, first) for first, second in pairs)


def _normalized(part: str) -> str:
    words = _WORD.findall(_GERMAN_STREET.sub("str", part))
    return " ".join(_ABBREVIATIONS.get(word, word) for word in words)


def _up_to_the_street(place: Place) -> Place:
    """Drops the town, postcode and country after a street and number, because calendars write them differently."""
    for number, part in enumerate(place):
        if _STREET.search(part) and any(map(str.isdigit, part)):
            return place[: number + 1] + tuple(later for later in place[number + 1 :] if _ROOM.match(later))
    return place


def _is_within(shorter: Place, longer: Place) -> bool:
    return all(any(f" {part} " in f" {whole} " for whole in longer) for part in shorter)
