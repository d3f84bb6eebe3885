"""A bundle that holds secrets is an age file (age-encryption.org/v1) around the zip."""

import os
import re
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pyrage

from nervous.kernel.codes import Code
from nervous.kernel.messages import msg
from nervous.kernel.refusal import Refusal
from nervous.store.bundle import malformed

MAGIC = b"age-encryption.org/"
_CHUNK = 1 << 16


def new_key() -> tuple[str, str]:
    """Returns a new secret key and its recipient, which is the public half."""
    identity = pyrage.x25519.Identity.generate()
    return str(identity), str(identity.to_public())


def recipient_from(text: str) -> Any:
    try:
        return pyrage.x25519.Recipient.from_str(text.strip())
    except pyrage.RecipientError:
        raise Refusal(
            Code.BAD_REQUEST, msg("That is not an age recipient."), msg("Give one that begins with age1.")
        ) from None


def encrypted(chunks: Iterator[bytes], recipient: Any) -> Iterator[bytes]:
    """Encrypts a stream. pyrage only copies from one file to another, so it runs in a thread and writes to a pipe."""
    reading, writing = os.pipe()
    source = _Source(chunks)

    def encrypt() -> None:
        with os.fdopen(writing, "wb") as sink:
            pyrage.encrypt_io(source, sink, [recipient])

    with ThreadPoolExecutor(1) as pool, os.fdopen(reading, "rb") as pipe:
        encrypting = pool.submit(encrypt)
        yield from iter(lambda: pipe.read(_CHUNK), b"")
        if failure := encrypting.exception():
            raise source.failure or failure


def decrypted(data: bytes, key: str) -> bytes:
    try:
        return bytes(pyrage.decrypt(data, [pyrage.x25519.Identity.from_str(key)]))
    except (pyrage.IdentityError, pyrage.DecryptError, OSError):
        raise malformed(msg("it is cut off or damaged")) from None


@contextmanager
def plain(file: IO[bytes], key: str | None, folder: Path | None = None) -> Iterator[IO[bytes]]:
    """Yields the zip file, decrypted if need be into an unnamed temporary file that is gone when it is closed."""
    is_encrypted = file.read(len(MAGIC)) == MAGIC
    file.seek(0)
    if not is_encrypted:
        yield file
        return
    if b"\n--- " not in file.read(_CHUNK):
        raise malformed(msg("it is cut off within its encryption header"))
    file.seek(0)
    words = re.findall(r"AGE-SECRET-KEY-\w+", (key or "").upper())
    with tempfile.TemporaryFile(dir=folder) as decrypted:
        try:
            pyrage.decrypt_io(file, decrypted, [pyrage.x25519.Identity.from_str(word) for word in words])
        except (pyrage.IdentityError, pyrage.DecryptError):
            cause = msg("The file is encrypted, and no key was given that opens it.")
            raise Refusal(Code.KEY_NEEDED, cause, msg("Give the key that the export printed, with --key.")) from None
        except OSError as error:
            raise malformed(msg("it is cut off or damaged ({error})", error=error)) from None
        yield decrypted


class _Source:
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = filter(None, chunks)
        self._left = memoryview(b"")
        # What the iterator raised is kept here, because pyrage reports it only as an OSError.
        self.failure: Exception | None = None

    def read(self, size: int) -> bytes:
        try:
            self._left = self._left or memoryview(next(self._chunks, b""))
        except Exception as error:
            self.failure = error
            raise
        taken, self._left = self._left[:size], self._left[size:]
        return bytes(taken)
