"""Turns a sentence into the features that the classifier weighs. Training uses this too."""

import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import combinations, groupby, pairwise
from pathlib import Path
from zlib import crc32

from nervous.plugins.calendar.brief.patterns import lazy_compile

# Features are hashed into this many weights, so no vocabulary has to be stored or loaded.
BUCKETS = 2**18

_ACCENT = lazy_compile("[\u0300-\u036f]")
_ADDRESS = lazy_compile(r"(?:https?://|www\.)[!-~]++")
_ELISION = lazy_compile(r"\b([cdjlmns]|qu)'")
_TOKEN = lazy_compile(r"[a-z]++(?:'[a-z]++)?|\d++|[^\W\d_a-z]++|[:;?!,$£€%]")
# "Ist abzugeben" says what is to be done, whatever the verb.
_GERMAN_ZU_INFINITIVES = ("abzu", "anzu", "aufzu", "auszu", "bereitzu", "einzu", "freizu", "vorzu", "wegzu", "zuruckzu")
_LONGEST_CHINESE_WORD = 4
_SHORTEST_STEM = 3
_LONGEST_PHRASE = 4
_PAIRED_CLASSES = 10
_LONG_SENTENCE = 12
_REACH_OF_NOT = 6
_CLAUSE_ENDS = {",", ";", ":", "but"}
_MINOR_CLASSES = {"article", "plain", "and", "to", "for", ",", ";"}
_ASKING = {"bring", "do", "done", "abstain", "need", "before", "gear", "paper", "work"}


def buckets(sentence: str) -> set[int]:
    return {crc32(feature.encode()) % BUCKETS for feature in _features(_words(sentence))}


def classes_in(sentence: str) -> set[str]:
    return {name for word in _words(sentence) if (name := _class_of(word))}


def _features(words: list[str]) -> list[str]:
    classes = _classes(words)
    words = [name if name in ("needless", "others") else word for word, name in zip(words, classes, strict=True)]
    general = [f"[{name}]" if name else word for word, name in zip(words, classes, strict=True)]
    outline = [name for name, _ in groupby(name or "_" for name in classes)]
    features = [*words, "^" + " ".join(general[:2]), "^" + " ".join(general[:3])]
    for sequence in (words, general):
        features += [f"{one} {other}" for one, other in pairwise(["^", *sequence, "$"])]
    features += map("/".join, zip(["^", *outline], outline, [*outline[1:], "$"], strict=False))
    for word in words:
        if not word.isascii():
            features += word
        elif len(word) > 4:
            features += (f"{word[:4]}-", f"-{word[-3:]}")
    # Pairs at any distance tell "you need … before" from "we will … after".
    present = list(dict.fromkeys(name for name in classes if name and name not in _MINOR_CLASSES))[:_PAIRED_CLASSES]
    features += [f"{one}>{other}" for one, other in combinations(present, 2)]
    features += [f"^{first}>{name}" for first in general[:1] for name in present]
    features += [f"{one}+{other}" for one, other in pairwise(["^", *present, "$"])]
    features += [f"({name})" for name in present]
    features.append(f"length {min(len(words), _LONG_SENTENCE) // 2}")
    return features


def _classes(words: list[str]) -> list[str | None]:
    """Each word's class. In a clause that says "no need", or what others will do, "bring" asks for nothing."""
    classes: list[str | None] = []
    for clause in _clauses([word if word in _CLAUSE_ENDS else _class_of(word) for word in words]):
        major = [name for name in clause if name and name not in _MINOR_CLASSES]
        if "needless" in major or _denies_a_need(major):
            clause = ["needless" if name in _ASKING or name == "not" else name for name in clause]
        elif major[:1] in (["we"], ["staff"]) and not {"need", "please", "advise", "you", "could"} & set(major):
            clause = ["others" if name in _ASKING else name for name in clause]
        classes += clause
    return classes


def _denies_a_need(classes: list[str]) -> bool:
    """True for "is not required" and "no ticket needed". False for "must not eat" or "not provided, must buy"."""
    after_not = classes[classes.index("not") :][:_REACH_OF_NOT] if "not" in classes else []
    return "need" in after_not and "provided" not in after_not


def _clauses(classes: list[str | None]) -> Iterator[list[str | None]]:
    start = 0
    for position, name in enumerate(classes, start=1):
        # In "cannot drive and must be collected", the "not" stops at "and".
        joins_a_need = name == "and" and classes[position : position + 1] == ["need"]
        if name in _CLAUSE_ENDS or joins_a_need or position == len(classes):
            yield classes[start:position]
            start = position


# A sentence is often split twice in a row: for its classes, and then for its score.
@lru_cache(maxsize=1)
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
    return _with_phrases(words)


def _with_phrases(words: list[str]) -> list[str]:
    """Joins words with underscores where they form a phrase that word_classes.txt lists."""
    known = _word_classes()
    joined = []
    start = 0
    while start < len(words):
        length = _LONGEST_PHRASE
        while length > 1 and "_".join(words[start : start + length]) not in known:
            length -= 1
        joined.append("_".join(words[start : start + length]))
        start += length
    return joined


def _segmented(run: str) -> list[str]:
    """Splits Chinese, which has no spaces, into words: the longest known word at each point, or else one character."""
    known = _word_classes()
    words = []
    start = 0
    while start < len(run):
        length = _LONGEST_CHINESE_WORD
        while length > 1 and run[start : start + length] not in known:
            length -= 1
        words.append(run[start : start + length])
        start += length
    return words


def _class_of(word: str) -> str | None:
    known = _word_classes()
    if word in known or len(word) <= _SHORTEST_STEM:
        return known.get(word)
    if word.endswith("s"):
        # "Reviews" and "orders" are not commands.
        return None if (name := known.get(word[:-1])) == "do" else name
    if word.endswith("ed") and "do" in (known.get(word[:-1]), known.get(word[:-2])):
        return "done"
    return "do" if word.startswith(_GERMAN_ZU_INFINITIVES) else None


@cache
def _word_classes() -> dict[str, str]:
    known: dict[str, str] = {}
    name = ""
    for line in Path(__file__).with_name("word_classes.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            name = line.strip("[]")
        elif not line.startswith("#"):
            known.update(dict.fromkeys(line.split(), name))
    return known
