"""Restores people from backups: everybody into an empty home, or else only those whose files are damaged.

Every ledger is staged and verified before the first is installed. A person or a secret that the newest backup lacks
is taken from an older one.
"""

import tomllib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from nervous.app.core import passwords
from nervous.app.core.household import Household
from nervous.app.features.backups import importing
from nervous.app.features.backups.importing import Arrived, Staged
from nervous.kernel.codes import Code
from nervous.kernel.messages import msg, sentences
from nervous.kernel.refusal import Refusal
from nervous.kernel.signin import Method
from nervous.sdk.files import naming_faults
from nervous.store import backup_file, verify
from nervous.store.backup_file import Backup, Manifest, SavedPerson
from nervous.store.credentials import Credential
from nervous.store.files import write_private
from nervous.store.transaction import Transaction

_BACKUP_NAMES = "nervous-*.zip"


@dataclass(frozen=True)
class Restored:
    """`missing` are people whom no backup could bring back. `passed_over` are files that could not be read."""

    path: str
    opened_by: Method | None  # None for a backup of release 0.1.0, which isn't encrypted
    people: dict[str, Arrived]
    missing: list[str]
    passed_over: list[str]

    @property
    def message(self) -> str:
        return sentences(
            msg("Restored from “{file}”.", file=Path(self.path).name),
            msg("Whoever came back is stopped until they resume."),
            *(msg("No backup there could bring back “{name}”.", name=name) for name in self.missing),
            *(msg("“{file}” is newer, but can't be read.", file=Path(path).name) for path in self.passed_over),
        )


class BackupFiles(NamedTuple):
    """The backup files at a path. Each list has the newest first."""

    backups: list[tuple[Path, Manifest]]
    exports: list[Path]  # backups of release 0.1.0, each of which is one person's export
    unreadable: list[Path]

    def unreadable_after(self, used: Path) -> list[str]:
        """The unreadable files that are newer than `used`. A file's name begins with its time, so names compare."""
        return [str(file) for file in self.unreadable if file.name > used.name]


def find_backups(path: Path) -> BackupFiles:
    with naming_faults(path):
        path.stat()
        files = sorted(path.glob(_BACKUP_NAMES), reverse=True) if path.is_dir() else [path]
    found = BackupFiles([], [], [])
    for file in files:
        try:
            with naming_faults(file):
                manifest = backup_file.manifest_of(file)
        except Refusal as refusal:
            if file == path or refusal.code == Code.STORE_TOO_NEW:
                raise
            found.unreadable.append(file)
            continue
        if manifest:
            found.backups.append((file, manifest))
        else:
            found.exports.append(file)
    if not found.backups and not found.exports:
        cause = msg("{path} holds no backup that can be read.", path=path)
        raise Refusal(Code.NOT_FOUND, cause, msg("Name the folder with the files that are called nervous-DATE-….zip."))
    found.backups.sort(key=lambda each: each[1].order, reverse=True)
    return found


def restore(household: Household, found: BackupFiles, secret: str, person: str | None = None) -> Restored:
    """`secret` is the administrator's passphrase or recovery code.

    The caller holds `household.membership_lock`, and has checked who is asking.
    """
    unlocker = _Unlocker(found, secret, _stored_digests(household))
    newest = unlocker.newest(household.id_of(None))
    is_empty = not household.names
    wanted = newest.contents.people if is_empty else _damaged_people(household, person)
    with ExitStack() as stack:
        staged = {}
        for saved in wanted:
            if source := next(unlocker.containing(saved.id, newest), None):
                older = unlocker.containing(saved.id, source)
                staged[saved.id] = stack.enter_context(_staged(household, source, saved.id, older))
        if not staged:
            raise Refusal(
                Code.NOT_FOUND,
                msg("No backup there holds somebody whose files are damaged, or none that this passphrase opens."),
                msg(
                    "With an earlier passphrase, restore that file into an empty "
                    "home, and export the person from there."
                ),
            )
        for id, each in staged.items():
            household.close_person(id)
            importing.install(household, each)
    if is_empty:
        _restore_settings(household, newest.contents.settings)
        people = [(each.id, each.name, each.is_removed) for each in wanted]
        household.registry.fill({"people": people, "invitations": newest.contents.invitations})
    household.open_everybody()
    summaries = {
        household.names[id]: importing.summarize(household.people[id], each)
        for id, each in staged.items()
        if id in household.people
    }
    missing = [each.name for each in wanted if each.id not in staged and not each.is_removed]
    return Restored(str(newest.path), newest.opened_by, summaries, missing, found.unreadable_after(newest.path))


@dataclass
class _Unlocker:
    """Decrypts backups with the secret that was given, or with the digests of the administrator's other secrets."""

    found: BackupFiles
    secret: str
    digests: list[Mapping[Method, str]]

    def newest(self, administrator: str | None) -> Backup:
        """Tries only the newest backup of each household in the folder, so an older one is never used unnoticed."""
        newest: dict[str, tuple[Path, Manifest]] = {}
        for path, manifest in self.found.backups:
            if administrator in (None, manifest.administrator):
                newest.setdefault(manifest.administrator, (path, manifest))
        if not newest:
            raise _not_empty(msg("People live here already, and no backup of this household is there."))
        for path, manifest in newest.values():
            if backup := self._unlocked(path, manifest):
                self._check_from_one_home(backup)
                self.digests.append(backup.contents.people[0].sign_in_digests)
                return backup
        path, _ = next(iter(newest.values()))
        raise Refusal(
            Code.WRONG_PASSPHRASE,
            msg("That doesn't open {name}.", name=path.name),
            msg("Give the passphrase or the recovery code that the administrator had when it was made."),
        )

    def containing(self, person: str, latest: Backup) -> Iterator[Backup]:
        """Yields `latest` and its household's earlier backups, if they contain the person and can be decrypted."""
        for path, manifest in self._of_the_household(latest):
            if person in manifest.people and manifest.order <= latest.manifest.order:
                backup = latest if path == latest.path else self._unlocked(path, manifest)
                if backup:
                    yield backup

    def _of_the_household(self, backup: Backup) -> list[tuple[Path, Manifest]]:
        return [each for each in self.found.backups if each[1].administrator == backup.manifest.administrator]

    def _check_from_one_home(self, newest: Backup) -> None:
        """After a trial restore, two homes may write to one folder, and only the person knows which is theirs."""
        for path, manifest in self._of_the_household(newest):
            if path.name > newest.path.name and manifest.order[0] != newest.manifest.order[0]:
                cause = msg(
                    "Two homes have backed this household up there: see {one} and {other}.",
                    one=newest.path.name,
                    other=path.name,
                )
                raise Refusal(Code.BAD_REQUEST, cause, msg("Name the file that you want, instead of the folder."))

    def _unlocked(self, path: Path, manifest: Manifest) -> Backup | None:
        given: dict[Method, str] = {
            "passphrase": passwords.hash_in_the_same_way(self.secret, manifest.passphrase_hashing),
            "recovery_code": passwords.recovery_digest(self.secret),
        }
        tries = (backup_file.unlock(path, manifest, digests) for digests in [given, *self.digests])
        return next(filter(None, tries), None)


def _stored_digests(household: Household) -> list[Mapping[Method, str]]:
    if household.needs_setting_up:
        return []
    with household.person().ledger.snapshot() as snapshot:
        return [snapshot.credentials.sign_in_digests()]


def _damaged_people(household: Household, named: str | None) -> list[SavedPerson]:
    """The people to restore. Somebody who isn't set aside would lose their newer events, so they must be named."""
    if named is None:
        ids = [id for id, why in household.set_aside.items() if why.code == Code.LEDGER_BROKEN]
    else:
        named_id = household.id_of(named)
        ids = [named_id] if named_id and _is_damaged(household, named_id) else []
    if not ids:
        cause = msg("People live here already, and a restore overwrites only somebody whose files are damaged.")
        raise _not_empty(cause)
    return [SavedPerson(id=id, name=household.names[id], is_removed=False) for id in ids]


def _not_empty(cause: str) -> Refusal:
    remedy = msg("Name them with --person, or restore into an empty home: set NERVOUS_HOME to a new folder.")
    return Refusal(Code.ALREADY_SET_UP, cause, remedy)


def _is_damaged(household: Household, id: str) -> bool:
    """A ledger that opens may still be damaged further in, so this verifies all of it."""
    if id in household.set_aside:
        return household.set_aside[id].code == Code.LEDGER_BROKEN
    ledger = household.people[id].ledger
    checkpoints = []
    with suppress(Refusal):  # a checkpoint that can't be read is no fault of the ledger's
        checkpoints = list(filter(None, [ledger.last_checkpoint()]))
    try:
        with ledger.snapshot() as snapshot:
            verify.verify(snapshot, checkpoints)
    except Refusal as refusal:
        return refusal.code == Code.LEDGER_BROKEN
    return False


@contextmanager
def _staged(household: Household, backup: Backup, id: str, older: Iterator[Backup]) -> Iterator[Staged]:
    saved = backup.saved_person(id)

    def restore_credentials(transaction: Transaction) -> None:
        for method, digest in saved.sign_in_digests.items():
            transaction.credentials.put(Credential(digest, method, transaction.context.actor))

    with ExitStack() as stack:
        with backup.bundle_of(id, household.home.people) as found:
            _fill_in_secrets(saved, found.vault, older)
            staging = importing.staged(household, found, backup.path, saved.secrets, restore_credentials)
            staged = stack.enter_context(staging)
        yield staged


def _fill_in_secrets(saved: SavedPerson, subjects: list[str], older: Iterator[Backup]) -> None:
    """Takes from older backups the secrets that this one lacks because the vault was locked."""
    values = saved.secrets.vault
    with suppress(Refusal):  # an older file that is damaged costs only what it would have added
        while (lacking := set(subjects) - values.keys()) and (backup := next(older, None)):
            earlier = backup.saved_person(saved.id).secrets.vault
            values |= {subject: earlier[subject] for subject in lacking & earlier.keys()}


def _restore_settings(household: Household, text: str | None) -> None:
    """Writes config.toml if the home has none and the text is valid here. It may name a plugin that isn't installed."""
    if text is not None and not household.home.config.exists():
        with suppress(ValueError):
            household.settings = household.settings.model_validate(tomllib.loads(text))
            write_private(household.home.config, text.encode())
