"""Finding memories by their words, and by their whole text. All of it is derived from their content."""

import hashlib
import json
import re
import sqlite3
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import pairwise

from nervous.kernel.header import Header
from nervous.kernel.ledger import ContentForgotten
from nervous.kernel.memory import Memory, MemoryRevoked, MemoryStored
from nervous.kernel.state import require
from nervous.store.projections import SqlState

# Thai, kana, Han and Hangul, in which a space doesn't end a word. Each character is indexed
# by itself, and a word is found as a phrase.
_UNSPACED = "\u0e00-\u0e7f\u3005\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003ffff"
_UNSPACED_CHARACTER = re.compile(f"([{_UNSPACED}])")
_RUNS = re.compile(f"([{_UNSPACED}]+)|([^{_UNSPACED}\\s]+)")
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05bd\u05bf-\u05c7\u0610-\u061a\u0640\u064b-\u065f\u0670]")
_JOINED = re.compile(r"\b\w++(?:['’.-]\w++)+")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_COMMON_WORD = re.compile(
    "an?|and|are|at|be|do|does|for|from|how|i|in|is|it|my|of|on|or|s|that|the|this|to|was|what|when|where|which|who|with"
)
_MOST_TERMS = 64


def project(connection: sqlite3.Connection, state: SqlState, header: Header, content: bytes | None) -> None:
    if header.type == MemoryStored.type and content is not None:
        _index(connection, require(state, Memory, header.subject), content)
        if superseded := header.data["supersedes"]:
            _drop_words(connection, require(state, Memory, superseded))
    elif header.type == MemoryRevoked.type:
        _drop_words(connection, require(state, Memory, header.subject))


def purge_forgotten(connection: sqlite3.Connection, state: SqlState, headers: Sequence[Header]) -> None:
    forgotten = (state.get(Memory, header.subject) for header in headers if header.type == ContentForgotten.type)
    if rows := [(memory.seq,) for memory in forgotten if memory]:
        connection.executemany("DELETE FROM memory_texts WHERE seq = ?", rows)
        # A deleted row's words stay in the index until it is merged.
        connection.execute("INSERT INTO memory_words (memory_words) VALUES ('optimize')")


def rebuild(connection: sqlite3.Connection, state: SqlState) -> None:
    connection.execute("DELETE FROM memory_words")
    connection.execute("DELETE FROM memory_texts")
    for id, content in connection.execute("SELECT id, body FROM memories JOIN content USING (seq)"):
        _index(connection, require(state, Memory, id), content)


def with_same_text(state: SqlState, text: str) -> list[Memory]:
    return state.select(Memory, "seq IN (SELECT seq FROM memory_texts WHERE digest = ?) ORDER BY seq", _digest(text))


def matching(connection: sqlite3.Connection, state: SqlState, query: str) -> Iterator[tuple[Memory, float]]:
    """Active memories with any of the query's words, the most relevant first (BM25)."""
    terms = " OR ".join(f'"{term}"' for term in _terms(query))
    if not terms:
        return
    found = "SELECT rowid, rank FROM memory_words WHERE memory_words MATCH ? ORDER BY rank"
    with closing(connection.execute(found, (terms,))) as rows:
        for seq, rank in rows:
            yield state.where(Memory, seq=seq)[0], -rank


def _index(connection: sqlite3.Connection, memory: Memory, content: bytes) -> None:
    text = json.loads(content)["text"]
    connection.execute("INSERT INTO memory_texts VALUES (?, ?)", (memory.seq, _digest(text)))
    if memory.state == "active":
        words = _UNSPACED_CHARACTER.sub(r" \1 ", _words(text))
        connection.execute("INSERT INTO memory_words (rowid, words) VALUES (?, ?)", (memory.seq, words))


def _drop_words(connection: sqlite3.Connection, memory: Memory) -> None:
    connection.execute("DELETE FROM memory_words WHERE rowid = ?", (memory.seq,))


def _words(text: str) -> str:
    """Strips case, accents and punctuation from a text, so that nothing in a query can be taken for search syntax."""
    # “Wi-Fi” counts as “wi fi” and as “wifi”.
    text = " ".join([text, *(re.sub(r"\W", "", word) for word in _JOINED.findall(text))])
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold())).casefold().translate(_PLAIN_LETTERS)
    return "".join(map(_indexed, unicodedata.normalize("NFC", bare)))


def _indexed(character: str) -> str:
    category = unicodedata.category(character)
    if category == "So":  # an emoji is a word of its own
        return f" {character} "
    return character if category[0] in "LNM" else " "


def _terms(query: str) -> list[str]:
    terms = []
    for unspaced, word in _RUNS.findall(_words(query)):
        # The whole run ranks highest; its pairs find it inside a longer question.
        terms += [" ".join(unspaced), *map(" ".join, pairwise(unspaced))] if unspaced else [word]
    uncommon = [term for term in terms if not _COMMON_WORD.fullmatch(term)]
    return list(dict.fromkeys(uncommon or terms))[:_MOST_TERMS]


def _digest(text: str) -> bytes:
    plain = " ".join(unicodedata.normalize("NFKC", text).casefold().split()).strip("\"'“”").rstrip(" .。")
    return hashlib.sha256(plain.encode()).digest()[:16]
