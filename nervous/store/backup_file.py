"""A whole household as one encrypted file, as contracts/backup.md specifies it.

Each backup has a new age key. The backup holds that key twice: sealed under the digest of the administrator's
passphrase, and under the digest of their recovery code. The daemon stores both digests, so it can write a backup
without being given either secret.
"""

import base64
import os
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from pydantic import BaseModel, ValidationError

from nervous.kernel.codes import Code
from nervous.kernel.header import Digest, Id
from nervous.kernel.ledger import FORMAT, too_new
from nervous.kernel.messages import msg
from nervous.kernel.refusal import Refusal
from nervous.kernel.signin import Method
from nervous.store import bundle, encryption
from nervous.store.bundle import BACKUP_MANIFEST, Bundle
from nervous.store.registry import Invitation

_HOUSEHOLD = "household.age"
_NONCE_BYTES = 12
_LONGEST_SMALL_ENTRY = 64_000_000


class Secrets(BaseModel):
    vault: dict[Id, str] = {}
    tokens: dict[Digest, Id] = {}


class SavedPerson(BaseModel):
    id: Id
    name: str
    is_removed: bool
    # The digests of the passphrase and the recovery code.
    sign_in_digests: dict[Method, str] = {}
    secrets: Secrets = Secrets()


class Contents(BaseModel):
    """The administrator comes first. Somebody whose ledger could not be read is here, but not in the manifest."""

    people: list[SavedPerson]
    invitations: list[Invitation]
    settings: str | None


class Manifest(BaseModel):
    """The part of a backup that is not encrypted."""

    format: int = FORMAT
    administrator: Id
    # How often their ledger was imported, and its length. The greatest is the newest, whatever a clock said.
    order: tuple[int, int]
    people: list[Id]
    # The passphrase's digest without its last part: the method, its costs and the salt.
    passphrase_hashing: str
    keys: dict[Method, str]


class BackupWriter:
    def __init__(self, archive: zipfile.ZipFile, scratch: Path) -> None:
        self._archive = archive
        self._key, recipient = encryption.new_key()
        self._recipient = encryption.recipient_from(recipient)
        self._scratch = scratch

    @contextmanager
    def add(self, person: str, chunks: Iterator[bytes]) -> Iterator[Bundle]:
        """Writes a person's bundle, and yields it as read back from the file, so that the caller can verify it."""
        self._write(_entry_of(person), chunks)
        with _bundle_in(self._archive, person, self._key, self._scratch) as written:
            yield written

    def finish(self, contents: Contents, held: list[str], order: tuple[int, int]) -> None:
        self._write(_HOUSEHOLD, iter([contents.model_dump_json().encode()]))
        administrator = contents.people[0]
        manifest = Manifest(
            administrator=administrator.id,
            order=order,
            people=held,
            passphrase_hashing=administrator.sign_in_digests["passphrase"].rpartition("$")[0],
            keys={method: _sealed(self._key, digest) for method, digest in administrator.sign_in_digests.items()},
        )
        self._archive.writestr(BACKUP_MANIFEST, manifest.model_dump_json())

    def _write(self, name: str, chunks: Iterator[bytes]) -> None:
        with self._archive.open(name, "w", force_zip64=True) as entry:
            for chunk in encryption.encrypted(chunks, self._recipient):
                entry.write(chunk)


class Backup:
    def __init__(self, path: Path, manifest: Manifest, key: str, opened_by: Method) -> None:
        self.path = path
        self.manifest = manifest
        self.opened_by = opened_by
        self._key = key
        with _reading(path) as archive, archive.open(_HOUSEHOLD) as entry:
            text = encryption.decrypted(entry.read(_LONGEST_SMALL_ENTRY), key)
            self.contents = Contents.model_validate_json(text)

    def saved_person(self, person: str) -> SavedPerson:
        return next(each for each in self.contents.people if each.id == person)

    @contextmanager
    def bundle_of(self, person: str, scratch: Path) -> Iterator[Bundle]:
        with _reading(self.path) as archive, _bundle_in(archive, person, self._key, scratch) as found:
            yield found


@contextmanager
def writing(file: IO[bytes], scratch: Path) -> Iterator[BackupWriter]:
    with zipfile.ZipFile(file, "w") as archive:
        yield BackupWriter(archive, scratch)


def is_backup(path: Path) -> bool:
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return BACKUP_MANIFEST in archive.namelist()
    return False


def manifest_of(path: Path) -> Manifest | None:
    """Reads a backup's manifest. Returns None for another zip file, such as one person's export."""
    with _reading(path) as archive:
        if BACKUP_MANIFEST not in archive.namelist():
            return None
        with archive.open(BACKUP_MANIFEST) as entry:
            text = entry.read(_LONGEST_SMALL_ENTRY)
        if (format := _Format.model_validate_json(text).format) > FORMAT:
            raise too_new(format, path)
        return Manifest.model_validate_json(text)


def unlock(path: Path, manifest: Manifest, digests: Mapping[Method, str]) -> Backup | None:
    """Opens a backup with the digest of a passphrase or recovery code. Returns None if neither fits."""
    for method, sealed in manifest.keys.items():
        try:
            data = base64.b64decode(sealed)
            key = _cipher(digests.get(method, "")).decrypt(data[:_NONCE_BYTES], data[_NONCE_BYTES:], None).decode()
        except (InvalidTag, ValueError):
            continue
        return Backup(path, manifest, key, method)
    return None


class _Format(BaseModel):
    format: int


def _entry_of(person: str) -> str:
    return f"people/{person}.zip.age"


@contextmanager
def _bundle_in(archive: zipfile.ZipFile, person: str, key: str, scratch: Path) -> Iterator[Bundle]:
    with (
        archive.open(_entry_of(person)) as entry,
        encryption.plain(entry, key, scratch) as zipped,
        bundle.opened(zipped) as found,
    ):
        if found.checkpoint.ledger != person:
            raise bundle.malformed(msg("it holds one person's record under another's name"))
        yield found


@contextmanager
def _reading(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except (zipfile.BadZipFile, KeyError, ValidationError, EOFError, NotImplementedError):
        raise _damaged(path) from None
    except Refusal as refusal:
        raise _damaged(path) if refusal.code in (Code.BAD_BUNDLE, Code.KEY_NEEDED) else refusal from None


def _damaged(path: Path) -> Refusal:
    return Refusal(
        Code.BAD_BUNDLE,
        msg("{path} is cut off or damaged.", path=path),
        msg("Name an earlier file in that folder instead."),
    )


def _sealed(key: str, digest: str) -> str:
    nonce = os.urandom(_NONCE_BYTES)
    return base64.b64encode(nonce + _cipher(digest).encrypt(nonce, key.encode(), None)).decode()


def _cipher(digest: str) -> AESGCM:
    return AESGCM(HKDF(SHA256(), 32, salt=None, info=b"nervous-backup-1").derive(digest.encode()))
