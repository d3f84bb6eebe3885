"""The bytes of an event's header, which contracts/ledger.md fixes for good."""

import hashlib
import re
from typing import Annotated, Any, NamedTuple

from pydantic import Field, StringConstraints
from pydantic_core import from_json, to_json

NO_PREVIOUS = "0" * 64
SALT_BYTES = 32
LARGEST_INTEGER = 2**53 - 1
LONGEST_HEADER = 16_384

_TOKEN = "[a-z0-9_.*-]{1,128}"
_ID = "[a-z]{3}_[0-9a-f]{20}"
_DIGEST = "[0-9a-f]{64}"

ID_PATTERN = f"^{_ID}$"

Id = Annotated[str, StringConstraints(pattern=ID_PATTERN)]
Token = Annotated[str, StringConstraints(pattern=f"^{_TOKEN}$")]
Digest = Annotated[str, StringConstraints(pattern=f"^{_DIGEST}$")]
Signature = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{128}$")]
Count = Annotated[int, Field(ge=0, le=LARGEST_INTEGER)]
Millis = Count


def _number_up_to(limit: int) -> str:
    """A regular expression for 0 to `limit`: fewer digits, the limit itself, or as many with a lower one somewhere."""
    digits = str(limit)
    lower = (
        f"{digits[:place]}[0-{int(digit) - 1}][0-9]{{{len(digits) - place - 1}}}"
        for place, digit in enumerate(digits)
        if digit != "0"
    )
    return f"(?!0[0-9])(?:[0-9]{{1,{len(digits) - 1}}}+|{digits}|{'|'.join(lower)})(?![0-9])"


_NUMBER = _number_up_to(LARGEST_INTEGER)
_FORM = re.compile(
    rf'\{{"seq":({_NUMBER}),"prev":"({_DIGEST})","at":({_NUMBER}),"type":"({_TOKEN})","version":((?!0){_NUMBER}),'
    rf'"actor":"({_ID})","subject":"({_ID})","command":"({_ID})","data":(\{{.*\}}),"content":(?:null|"({_DIGEST})")\}}'
)
_PUNCTUATION = "[][{},:]*+"
_NO_TEXT = re.compile(f'(?:{_PUNCTUATION}(?:"{_TOKEN}"|-?{_NUMBER}|null|true|false))*+{_PUNCTUATION}')


class Header(NamedTuple):
    seq: Count
    prev: Digest
    at: Millis
    type: Token
    version: Count
    actor: Id
    subject: Id
    command: Id
    data: dict[str, Any]
    content: Digest | None


def encode(header: Header) -> bytes:
    line = to_json(header._asdict())
    decode_strictly(line)  # so that nothing is written that an audit would refuse
    return line


def decode(line: bytes) -> Header:
    """Parses a line without checking it. Use it only on lines that were checked when they were stored."""
    return Header(**from_json(line))


def decode_strictly(line: bytes) -> Header:
    if len(line) > LONGEST_HEADER:
        raise ValueError(f"a header of {len(line)} bytes is too long")
    form = _FORM.fullmatch(line.decode("ascii", errors="replace"))
    if form is None:
        raise ValueError("a header has exactly its ten members, in their order")
    seq, prev, at, type, version, actor, subject, command, data, content = form.groups()
    # A header can never be erased, so whatever could be a name, a path or an address is kept out.
    if not _NO_TEXT.fullmatch(data):
        raise ValueError("a header holds ids, states and integers below 2^53; text belongs in content")
    return Header(int(seq), prev, int(at), type, int(version), actor, subject, command, from_json(data), content)


def data_of(line: bytes) -> bytes:
    return line[line.index(b',"data":') + len(b',"data":') : line.rindex(b',"content":')]


def hash_of(line: bytes) -> str:
    return hashlib.sha256(line).hexdigest()


def content_digest(salt: bytes, body: bytes) -> str:
    """The digest is salted, so that nobody can confirm a guess at forgotten content."""
    digest = hashlib.sha256(salt)
    digest.update(body)
    return digest.hexdigest()
