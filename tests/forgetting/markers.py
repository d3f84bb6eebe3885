"""Makes markers, and finds them in bytes however they were encoded."""

import base64
import io
import re
import secrets
import string
import zipfile
import zlib
from contextlib import suppress
from functools import cache

# The search index leaves out the letters that a word shares with the word before it.
_SKIPPED_LETTERS = 6
_GZIP_OR_ZLIB = re.compile(rb"\x1f\x8b\x08|\x78[\x01\x5e\x9c\xda]")


def new_marker():
    """One word of ASCII letters, which JSON, URL and HTML escaping leave alone. The digit defeats stemming."""
    return "".join(secrets.choice(string.ascii_lowercase) for _ in range(20)).capitalize() + "7"


def found_in(data, markers):
    searched = b"\n".join(_unpacked(data)).lower()
    return {marker for marker in markers if any(form in searched for form in _forms(marker))}


@cache
def _forms(marker):
    plain = marker[_SKIPPED_LETTERS:].encode()
    # Base64 depends on where the text begins within a group of three bytes.
    in_base64 = (base64.b64encode(plain[start : start + 12]) for start in range(3))
    return [form.lower() for form in (plain, plain.hex().encode(), *in_base64)]


def _unpacked(data):
    """The bytes themselves, each member if they are a zip, and each gzip or zlib stream within them."""
    yield data
    if data.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            for name in archive.namelist():
                yield from _unpacked(archive.read(name))
    for start in _GZIP_OR_ZLIB.finditer(data):
        with suppress(zlib.error):
            yield zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(memoryview(data)[start.start() :])
