"""Makes the household's daily backup, under the administrator's standing grant.

An old copy goes only after a newer one has been verified. Each person's ledger records the copies that hold them.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from nervous.app.core.household import Household
from nervous.app.core.person import Person
from nervous.app.features.backups import exporting, records
from nervous.app.features.backups.records import FAILED, MADE, PRUNED, Arrangement, Copy
from nervous.kernel import gate
from nervous.kernel.codes import Code
from nervous.kernel.durations import DAY_MS, HOUR_MS
from nervous.kernel.events import KERNEL, Draft, as_content
from nervous.kernel.messages import msg
from nervous.kernel.permissions import BACKUP_WRITE
from nervous.kernel.refusal import Refusal
from nervous.store import backup_file, bundle
from nervous.store.backup_file import BackupWriter, Contents, Resident
from nervous.store.clock import to_datetime
from nervous.store.files import draft_of, replacing, write_private
from nervous.store.ledger import Ledger
from nervous.store.snapshot import Filter, Snapshot
from nervous.store.transaction import new_id
from nervous.store.verify import scratch_state

_EVERY_MS = DAY_MS
_RETRY_MS = HOUR_MS
# In the administrator's folder, with a backup's id: it holds that backup's path until the backup is on record.
_UNDER_WAY = "backing-up-"
_DRAFTS_OF_THE_FIRST_RELEASE = ".nervous-*-*-*.zip.new"


class _BackupLock:
    """Held while a backup's files are written or deleted. Whoever needs both takes `membership_lock` first."""

    def __init__(self) -> None:
        self.lock = threading.Lock()


def start_if_due(household: Household, administrator: Person) -> None:
    with administrator.ledger.snapshot() as snapshot:
        arranged = records.arrangement(snapshot)
        if arranged is None or arranged.grant.state != "active":
            return
        latest = records.latest_try(snapshot, arranged)
        if latest is None:
            wait = 0
        elif latest.type == FAILED:
            wait = _RETRY_MS
        else:
            wait = _EVERY_MS if latest.data.get("household") == _fingerprint(household, snapshot) else 0
    if latest is None or abs(household.clock() - latest.at) >= wait:
        administrator.threads.background.start("backup", partial(back_up, household), again=False)


def back_up(household: Household) -> None:
    """A failure is put on record, and then raised."""
    administrator = household.person()
    with (
        _holding_the_people(household, administrator),
        household.state(_BackupLock).lock,
        ExitStack() as opened_ledgers,
    ):
        _discard_unfinished(household)
        with administrator.ledger.snapshot() as snapshot:
            arranged = records.arrangement(snapshot)
        if arranged is None:
            raise Refusal(
                Code.NOT_FOUND, msg("Backups are off."), msg("Choose a folder with `nervous backup to FOLDER`.")
            )
        administrator.runtime.permit(arranged.grant.principal, gate.Attempt(BACKUP_WRITE, arranged.grant.resources[0]))
        run = _Run(household, arranged, opened_ledgers)
        try:
            run.make()
        except Refusal as refusal:
            if refusal.code != Code.INTERRUPTED:
                failed = Draft(FAILED, run.id, {"code": refusal.code}, as_content({"cause": refusal.cause}))
                administrator.ledger.append(FAILED, arranged.grant.principal, [failed])
            raise
        finally:
            _discard_unfinished(household)
        _prune(household, arranged)


def discard_unfinished(household: Household) -> None:
    """Delete what a backup that was killed has left. Waits for one that is under way."""
    with household.state(_BackupLock).lock:
        if not household.needs_setting_up:
            _discard_unfinished(household)


def has_unfinished(administrator: Person) -> bool:
    return any(administrator.ledger.folder.glob(f"{_UNDER_WAY}*"))


@dataclass
class _Run:
    household: Household
    arranged: Arrangement
    opened_ledgers: ExitStack
    id: str = field(default_factory=partial(new_id, "bak"))
    # Each ledger that is in it, with the data of the event that will say so.
    held: dict[Ledger, dict[str, object]] = field(default_factory=dict)
    # Why something of a person's is not in it, by their id. For somebody who was removed, that is no fault.
    gaps: dict[str, str] = field(default_factory=dict)

    def make(self) -> None:
        ledger, now = self.household.person().ledger, self.household.clock()
        with ledger.snapshot() as snapshot:
            earlier, fingerprint = records.copies(snapshot), _fingerprint(self.household, snapshot)
            order = len(snapshot.events(Filter(stream="app.import"))), snapshot.head().seq
        path = self.arranged.folder / f"nervous-{to_datetime(now):%Y%m%d-%H%M%S}-{self.id[4:10]}.zip"
        try:
            write_private(ledger.folder / f"{_UNDER_WAY}{self.id}", bytes(path))
            self._write(path, order)
        except OSError as error:
            cause = msg("{parent} can't be written to: {reason}.", parent=path.parent, reason=error.strerror)
            raise Refusal(Code.BACKUP_FAILED, cause, msg("Check it.")) from None
        own = self.held.pop(ledger) | {
            "missed": bool(earlier) and now - earlier[-1].at > _EVERY_MS + _RETRY_MS,
            "household": fingerprint,
            "incomplete": list(self.gaps),
        }
        for theirs, data in self.held.items():
            with suppress(Refusal):  # the copy is good, even if their ledger can't be written to
                theirs.append(MADE, KERNEL, [Draft(MADE, self.id, data, as_content({"path": str(path)}))])
        # The administrator's event comes last, since it is what makes the file a backup.
        content = as_content({"path": str(path), "cause": " ".join(filter(None, self.gaps.values()))})
        ledger.append(MADE, self.arranged.grant.principal, [Draft(MADE, self.id, own, content)])

    def _write(self, path: Path, order: tuple[int, int]) -> None:
        household = self.household
        removed, config = household.registry.people(removed=True), household.home.config
        residents = [
            Resident(id=id, name=name, is_removed=id in removed) for id, name in (household.names | removed).items()
        ]
        # The folder is not made here: if it is missing, its disk probably is.
        with replacing(path) as file, backup_file.writing(file, household.home.people) as writer:
            for resident in residents:
                try:
                    self._add(writer, resident)
                except Refusal as refusal:
                    if refusal.code == Code.INTERRUPTED or resident is residents[0]:
                        raise
                    why = f"The record of “{resident.name}” can't be read."
                    self.gaps[resident.id] = "" if resident.is_removed else why
            settings = config.read_text("utf-8-sig", "replace") if config.is_file() else None
            contents = Contents(people=residents, invitations=household.registry.invitations(), settings=settings)
            writer.finish(contents, [ledger.id for ledger in self.held], order)

    def _add(self, writer: BackupWriter, resident: Resident) -> None:
        ledger, vault = self._ledger_of(resident), self.household.vault
        with ledger.snapshot() as snapshot:
            since, resident.proofs = snapshot.head().seq, snapshot.credentials.sign_in_digests()
            if snapshot.sealed_secrets() and vault.state() != "open":
                self.gaps[resident.id] = f"The secrets of “{resident.name}” can't be read while the vault is locked."
            resident.secrets = exporting.secrets_of(vault, snapshot)
        with writer.add(resident.id, self._while_wanted(bundle.write(ledger))) as written, scratch_state() as state:
            events = written.replay(state, keep=self._check_wanted).checkpoint.seq
        self.held[ledger] = {"events": events, "since": since}

    def _ledger_of(self, resident: Resident) -> Ledger:
        if not resident.is_removed:
            return self.household.person(resident.id).ledger
        ledger = Ledger(self.household.home.people / resident.id, self.household.clock)
        return self.opened_ledgers.enter_context(closing(ledger))

    def _while_wanted(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            self._check_wanted()
            yield chunk

    def _check_wanted(self, *_: object) -> None:
        if self.household.person().runtime.should_abort():
            raise _interrupted()


def _interrupted() -> Refusal:
    return Refusal(
        Code.INTERRUPTED, msg("The backup was ended by a Stop or a shutdown."), msg("It will be made later.")
    )


@contextmanager
def _holding_the_people(household: Household, administrator: Person) -> Iterator[None]:
    """Nobody comes or goes meanwhile. Whoever has that lock may be waiting for us to end, so we keep looking."""
    while not household.membership_lock.acquire(timeout=0.1):
        if administrator.runtime.closing.is_set():
            raise _interrupted()
    try:
        yield
    finally:
        household.membership_lock.release()


def _fingerprint(household: Household, snapshot: Snapshot) -> str:
    """Of who lives here and what opens a backup. When either changes, the next one is due at once."""
    facts = " ".join([*household.names, *snapshot.credentials.sign_in_digests().values()])
    return household.person().ledger.private_digest(facts.encode())[:16]


def _discard_unfinished(household: Household) -> None:
    ledger = household.person().ledger
    with ledger.snapshot() as snapshot:
        arranged = records.arrangement(snapshot)
        marks = {mark: mark.name.removeprefix(_UNDER_WAY) for mark in ledger.folder.glob(f"{_UNDER_WAY}bak_*")}
        finished = {copy.id for copy in records.copies(snapshot)} if marks else set()
    with suppress(OSError):  # its disk is away or failing, and the mark stays until that is mended
        for draft in arranged.folder.glob(_DRAFTS_OF_THE_FIRST_RELEASE) if arranged else ():
            draft.unlink()
        for mark, id in marks.items():
            path = Path(os.fsdecode(mark.read_bytes()))
            if id not in finished:
                if not path.parent.is_dir():
                    continue
                draft_of(path).unlink(missing_ok=True)
                _delete(household, id, path)
            mark.unlink()


def _prune(household: Household, arranged: Arrangement) -> None:
    """The newest are kept, and so is the last whole copy of anybody whom those lack."""
    with household.person().ledger.snapshot() as snapshot:
        here = [copy for copy in records.own_copies(snapshot) if _is_in(arranged.folder, copy)]
        lacks = {copy: _lacking(snapshot, copy) for copy in here}
    kept = set(here[-arranged.keep :])
    for id in lacks[here[-1]] if here else ():
        kept.update([copy for copy in here if id not in lacks[copy]][-1:])
    for copy in here:
        if copy not in kept:
            _delete(household, copy.id, Path(copy.path))


def _is_in(folder: Path, copy: Copy) -> bool:
    return Path(copy.path).parent == folder and Path(copy.path).exists()


def _lacking(snapshot: Snapshot, copy: Copy) -> list[str]:
    made = snapshot.first(copy.id)
    return list(made.data.get("incomplete", [])) if made else []


def _delete(household: Household, id: str, path: Path) -> None:
    path.unlink(missing_ok=True)
    for person in household.people.values():
        with suppress(Refusal):  # somebody's damaged ledger doesn't keep old copies for ever
            with person.ledger.snapshot() as snapshot:
                latest = snapshot.latest(id)
            if latest and latest.type == MADE:
                person.ledger.append(PRUNED, KERNEL, [Draft(PRUNED, id, {})])
