"""Tells a corrected title from another task's."""

import re
from bisect import bisect
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

_NEIGHBOURS = 3
_COMPARED_LENGTH = 200
_SIMILAR = 0.75
_SHORTEST_PART = 4
# From here on, scripts write a word with one or two characters, so another character is another word.
_FIRST_IDEOGRAPH = "\u2e80"


def similar_pairs(new: Sequence[str], old: Sequence[str]) -> list[tuple[int, int]]:
    """Gives the places of titles that resemble each other, the closest first."""
    scored = ((_likeness(new[ours], old[theirs]), ours, theirs) for ours, theirs in set(_neighbours(new, old)))
    return [(ours, theirs) for score, ours, theirs in sorted(scored, key=_closest_first) if score >= _SIMILAR]


def is_typo(one: str, other: str) -> bool:
    """Whether the titles differ only in their spaces, or by one slip of the finger in one or two words."""
    ours, theirs = one.split(), other.split()
    if "".join(ours) == "".join(theirs):
        return True
    if len(ours) != len(theirs):
        return False
    differing = [pair for pair in zip(ours, theirs, strict=True) if pair[0] != pair[1]]
    return len(differing) <= 2 and all(_is_slip(*pair) for pair in differing)


def _closest_first(scored: tuple[float, int, int]) -> tuple[float, int, int]:
    score, ours, theirs = scored
    return -score, ours, theirs


def _neighbours(new: Sequence[str], old: Sequence[str]) -> Iterator[tuple[int, int]]:
    """An edit leaves a title's beginning or its end alone, so sorting finds it without comparing every pair."""
    for direction in (1, -1):
        ordered = sorted((title[::direction], place) for place, title in enumerate(old))
        for ours, title in enumerate(new):
            at = bisect(ordered, (title[::direction], 0))
            yield from ((ours, theirs) for _, theirs in ordered[max(at - _NEIGHBOURS, 0) : at + _NEIGHBOURS])


def _likeness(one: str, other: str) -> float:
    if re.findall(r"\d+", one) != re.findall(r"\d+", other) and re.sub(r"\d", "", one) == re.sub(r"\d", "", other):
        return 0  # “Chapter 4” follows “Chapter 3”
    shorter, longer = sorted((one, other), key=len)
    is_part = len(shorter) >= _SHORTEST_PART and (longer.startswith(shorter) or longer.endswith(shorter))
    matcher = SequenceMatcher(None, one[:_COMPARED_LENGTH], other[:_COMPARED_LENGTH], autojunk=False)
    ratio = matcher.ratio() if matcher.quick_ratio() >= _SIMILAR else 0
    return max(ratio, _SIMILAR if is_part or is_typo(one, other) else 0)


def _is_slip(one: str, other: str) -> bool:
    """Two letters swapped, or one letter wrong, missing or extra. A short word or a first letter is never a slip."""
    both = one + other
    if not both.isalpha() or max(both) >= _FIRST_IDEOGRAPH or one[0] != other[0]:
        return False
    shorter, longer = sorted((one, other), key=len)
    at = next((place for place, letter in enumerate(shorter) if letter != longer[place]), len(shorter))
    ours, theirs = shorter[at:], longer[at:]
    is_swap = ours[:2] == theirs[:2][::-1] and ours[2:] == theirs[2:]
    return is_swap or (len(longer) >= _SHORTEST_PART and theirs[1:] in (ours, ours[1:]))
