"""Brings people back from a backup: everybody into an empty home, or those whose files are damaged into their own."""

import tomllib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from nervous.app import importing, proofs
from nervous.app.household import Household
from nervous.app.importing import Arrived, Staged
from nervous.kernel.refusal import Refusal
from nervous.kernel.signin import Method
from nervous.sdk.files import naming_faults
from nervous.store import backup_file, verify
from nervous.store.backup_file import Backup, Manifest, Resident
from nervous.store.credentials import Credential
from nervous.store.files import write_private
from nervous.store.transaction import Transaction

_BACKUP_NAMES = "nervous-*.zip"


@dataclass(frozen=True)
class Restored:
    """`missing` are people whom no backup could bring back. `passed_over` are files that could not be read."""

    path: str
    opened_by: Method | None  # None for an unencrypted one of release 0.1.0, which gets the given passphrase
    people: dict[str, Arrived]
    missing: list[str]
    passed_over: list[str]

    @property
    def message(self) -> str:
        sentences = [f"Restored from “{Path(self.path).name}”.", "Whoever came back is stopped until they resume."]
        sentences += [f"No backup there could bring back “{name}”." for name in self.missing]
        return " ".join(
            [*sentences, *(f"“{Path(path).name}” is newer, but can't be read." for path in self.passed_over)]
        )


class Found(NamedTuple):
    """What is at a path, each kind with the newest first."""

    backups: list[tuple[Path, Manifest]]
    exports: list[Path]  # one person's, as release 0.1.0 made them
    unreadable: list[Path]

    def unreadable_after(self, used: Path) -> list[str]:
        """Their names begin with the time."""
        return [str(file) for file in self.unreadable if file.name > used.name]


def look_in(path: Path) -> Found:
    with naming_faults(path):
        path.stat()
        files = sorted(path.glob(_BACKUP_NAMES), reverse=True) if path.is_dir() else [path]
    found = Found([], [], [])
    for file in files:
        try:
            with naming_faults(file):
                manifest = backup_file.manifest_of(file)
        except Refusal as refusal:
            if file == path or refusal.code == "store_too_new":
                raise
            found.unreadable.append(file)
            continue
        if manifest:
            found.backups.append((file, manifest))
        else:
            found.exports.append(file)
    if not found.backups and not found.exports:
        cause = f"{path} holds no backup that can be read."
        raise Refusal("not_found", cause, "Name the folder with the files that are called nervous-DATE-….zip.")
    found.backups.sort(key=lambda each: each[1].order, reverse=True)
    return found


def restore(household: Household, found: Found, proof: str) -> Restored:
    """All or nothing. The caller holds `household.admitting`."""
    newest = _newest_that_opens(household, found, proof)
    is_empty = not household.names
    wanted = newest.contents.people if is_empty else _damaged(household)
    with ExitStack() as stack:
        staged = {}
        for resident in wanted:
            if source := _newest_with(resident.id, newest, found, proof):
                staged[resident.id] = stack.enter_context(_staged(household, source, resident.id))
        if not staged:
            cause = "No backup there that this opens holds somebody whose files are damaged."
            raise Refusal("not_found", cause, "Name another folder or file, or use `nervous person remove`.")
        for id, each in staged.items():
            household.close_person(id)
            importing.install(household, each)
    if is_empty:
        _restore_settings(household, newest.contents.settings)
        people = [(each.id, each.name, each.is_removed) for each in wanted]
        household.registry.fill({"people": people, "invitations": newest.contents.invitations})
    household.open_everybody()
    arrivals = {
        household.names[id]: importing.arrival(household.people[id], each)
        for id, each in staged.items()
        if id in household.people
    }
    missing = [each.name for each in wanted if each.id not in staged]
    return Restored(str(newest.path), newest.opened_by, arrivals, missing, found.unreadable_after(newest.path))


def _newest_that_opens(household: Household, found: Found, proof: str) -> Backup:
    """Several households may share a folder. Of one household's, an older is never taken in silence."""
    newest: dict[str, tuple[Path, Manifest]] = {}
    for path, manifest in found.backups:
        if household.id_of(None) in (None, manifest.administrator):
            newest.setdefault(manifest.administrator, (path, manifest))
    if not newest:
        cause = "People live here already, and no backup of this household is there."
        raise Refusal("already_set_up", cause, "Restore it into an empty home: set NERVOUS_HOME to a new folder.")
    for path, manifest in newest.values():
        if backup := _unlocked(path, manifest, proof):
            return backup
    path, _ = next(iter(newest.values()))
    raise Refusal(
        "wrong_passphrase",
        f"That doesn't open {path.name}.",
        "Give the passphrase or the recovery code that the administrator had when it was made.",
    )


def _newest_with(person: str, newest: Backup, found: Found, proof: str) -> Backup | None:
    if person in newest.manifest.people:
        return newest
    same_household = (each for each in found.backups if each[1].administrator == newest.manifest.administrator)
    opened = (_unlocked(path, manifest, proof) for path, manifest in same_household if person in manifest.people)
    return next(filter(None, opened), None)


def _unlocked(path: Path, manifest: Manifest, proof: str) -> Backup | None:
    digests: dict[Method, str] = {
        "passphrase": proofs.hash_in_the_same_way(proof, manifest.passphrase_hashing),
        "recovery_code": proofs.recovery_digest(proof),
    }
    return backup_file.unlock(path, manifest, digests)


def _damaged(household: Household) -> list[Resident]:
    damaged = [
        Resident(id=id, name=name, is_removed=False)
        for id, name in household.names.items()
        if _is_damaged(household, id)
    ]
    if not damaged:
        cause = "People live here already, and nobody's files are damaged. A restore never overwrites anybody."
        raise Refusal("already_set_up", cause, "Restore it into an empty home: set NERVOUS_HOME to a new folder.")
    return damaged


def _is_damaged(household: Household, id: str) -> bool:
    """Damage deep inside a ledger shows only when it is read."""
    if id in household.set_aside:
        return household.set_aside[id].code == "ledger_broken"
    ledger = household.people[id].ledger
    try:
        with ledger.snapshot() as snapshot:
            verify.verify(snapshot, list(filter(None, [ledger.last_checkpoint()])))
    except Refusal as refusal:
        return refusal.code == "ledger_broken"
    return False


@contextmanager
def _staged(household: Household, backup: Backup, id: str) -> Iterator[Staged]:
    resident = next(each for each in backup.contents.people if each.id == id)

    def restore_proofs(transaction: Transaction) -> None:
        for method, digest in resident.proofs.items():
            transaction.credentials.put(Credential(digest, method, transaction.context.actor))

    with ExitStack() as stack:
        with backup.bundle_of(id, household.home.people) as found:
            staged = stack.enter_context(
                importing.staged(household, found, backup.path, resident.secrets, restore_proofs)
            )
        yield staged


def _restore_settings(household: Household, text: str | None) -> None:
    """Only where there are none, and only if they would let it start: they may name a plugin that isn't here."""
    if text is not None and not household.home.config.exists():
        with suppress(ValueError):
            household.settings = household.settings.model_validate(tomllib.loads(text))
            write_private(household.home.config, text.encode())
