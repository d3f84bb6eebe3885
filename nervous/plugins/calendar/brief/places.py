"""The physical place that a location names, if it names one."""

from functools import lru_cache

from nervous.plugins.calendar.brief.links import is_a_call
from nervous.plugins.calendar.brief.patterns import lazy_compile

# The parts of its name, so that "Town Hall" matches "Town hall, High St". Empty for no place.
Place = frozenset[str]

_LINK = lazy_compile(r"\b(?:https?://|www\.|[\w-]++\.[\w.-]++/)[^\s()（），；]*+")
_PHONE_NUMBER = lazy_compile(r"\+\d[\d ().-]{6,}")
_PART_END = lazy_compile(r"[;,/|:+&()\[\]；，、：（）或及]| (?:[-–—]|and|or|via|und|oder|et|ou) ")
# Chinese has no spaces, so "教学楼201" is two words.
_WORD = lazy_compile(r"[一-鿿]+|[^\W一-鿿]+")
_UNDECIDED = lazy_compile(
    r"(?:(?:location|venue|room) )?(?:tb[acd]|to be (?:announced|confirmed|decided))|(?:地点)?待定"
)


@lru_cache(maxsize=1000)
def place_of(location: str) -> Place:
    """Of "Town Hall (also on Teams)", the town hall."""
    if not location or is_a_call(location):
        return Place()
    text = " ".join(location.casefold().split())
    parts = (part for part in _PART_END.split(_PHONE_NUMBER.sub("", _LINK.sub("", text))) if not is_a_call(part))
    names = {" ".join(_WORD.findall(part)) for part in parts} - {""}
    if not names:
        return Place(link for link in _LINK.findall(text) if not is_a_call(link))  # a pin on a map
    return Place(name for name in names if not _UNDECIDED.fullmatch(name))


def is_same_place(one: Place, other: Place) -> bool:
    return _is_within(one, other) or _is_within(other, one)


def _is_within(shorter: Place, longer: Place) -> bool:
    return all(any(f" {part} " in f" {whole} " for whole in longer) for part in shorter)
