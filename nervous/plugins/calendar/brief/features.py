"""Turns a sentence into the features that the classifier weighs. Training uses this too."""

import re
import unicodedata
from functools import cache
from itertools import combinations, pairwise
from pathlib import Path
from zlib import crc32

# Features are hashed into this many weights, so no vocabulary has to be stored or loaded.
BUCKETS = 2**18

_ACCENT = re.compile("[\u0300-\u036f]")
_ADDRESS = re.compile(r"(?:https?://|www\.)[!-~]++")
_ELISION = re.compile(r"\b([cdjlmns]|qu)'")
_TOKEN = re.compile(r"[a-z]++(?:'[a-z]++)?|\d++|[^\W\d_a-z]++|[:?!,$£€]")
_LONGEST_CHINESE_WORD = 4
_SHORTEST_STEM = 3
_PAIRED_CLASSES = 10


def buckets(sentence: str) -> set[int]:
    return {crc32(feature.encode()) % BUCKETS for feature in _features(_words(sentence))}


def classes_in(sentence: str) -> set[str]:
    return {name for word in _words(sentence) if (name := _class_of(word))}


def _features(words: list[str]) -> list[str]:
    classes = [_class_of(word) for word in words]
    general = [f"[{name}]" if name else word for word, name in zip(words, classes, strict=True)]
    features = [*words, *general, "^" + " ".join(general[:2]), "^" + " ".join(general[:3])]
    for sequence in (words, general):
        features += [f"{one} {other}" for one, other in pairwise(["^", *sequence, "$"])]
    for word in words:
        if not word.isascii():
            features += word
        elif len(word) > 4:
            features += (f"{word[:4]}-", f"-{word[-3:]}")
    # Pairs at any distance tell "you need … before" from "no need" and "we will … after".
    present = list(dict.fromkeys(name for name in classes if name and name != "article"))[:_PAIRED_CLASSES]
    features += [f"{one}>{other}" for one, other in combinations(present, 2)]
    features += [f"^{first}>{name}" for first in general[:1] for name in present]
    features += [f"({name})" for name in present]
    return features


def _words(sentence: str) -> list[str]:
    text = _ACCENT.sub("", unicodedata.normalize("NFKD", sentence.casefold())).replace("’", "'")
    words: list[str] = []
    for token in _TOKEN.findall(_ELISION.sub(r"\1 ", _ADDRESS.sub(" url ", text))):
        if token.isdigit():
            words.append("0")
        elif token.isascii():
            words.append(token)
        else:
            words += _segmented(token)
    return words


def _segmented(run: str) -> list[str]:
    """Chinese has no spaces: take the longest known word, or else one character."""
    known, words, start = _word_classes(), [], 0
    while start < len(run):
        length = _LONGEST_CHINESE_WORD
        while length > 1 and run[start : start + length] not in known:
            length -= 1
        words.append(run[start : start + length])
        start += length
    return words


def _class_of(word: str) -> str | None:
    known = _word_classes()
    if word in known or len(word) <= _SHORTEST_STEM or not word.endswith("s"):
        return known.get(word)
    # "Reviews" and "orders" are not commands.
    return None if (name := known.get(word[:-1])) == "do" else name


@cache
def _word_classes() -> dict[str, str]:
    known: dict[str, str] = {}
    name = ""
    for line in Path(__file__).with_name("word_classes.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            name = line.strip("[]")
        elif not line.startswith("#"):
            for word in line.split():
                known.setdefault(word, name)
    return known
