"""Forgetting a subject: in the ledger file, its write-ahead log, and every plugin's cache."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from nervous.app.core.runtime import PersonRuntime
from nervous.kernel import cascades
from nervous.kernel.codes import Code
from nervous.kernel.ledger import ContentForgotten, Forgotten
from nervous.kernel.messages import msg
from nervous.kernel.refusal import Refusal
from nervous.sdk.manifest import Manifest
from nervous.store.ledger import Ledger
from nervous.store.snapshot import Filter, Snapshot
from nervous.store.transaction import Transaction, new_id

SHARED_CACHE = "shared"
_PATIENCE_SECONDS = 120


def parts_of(snapshot: Snapshot, manifest: Manifest, subject: str) -> list[str]:
    """What a plugin made for one of its subjects, such as a run's tasks. No code is needed, so its card may be off."""
    if not manifest.parts:
        return []
    events = snapshot.events(Filter(subject=subject, stream=f"plugin.{manifest.name}"))
    return list(dict.fromkeys(filter(None, (event.data.get(field) for event in events for field in manifest.parts))))


def forget(runtime: PersonRuntime, operation: str, actor: str, subjects: Sequence[str]) -> list[str]:
    """Returns only once the content is in no file. Gives all that was erased, which may be more than was named."""

    def erase(transaction: Transaction) -> list[str]:
        for subject in subjects:
            transaction.append(cascades.forget(transaction.state, transaction.context, subject))
        return [event.subject for event in transaction.appended if event.type == ContentForgotten.type]

    erased = runtime.ledger.write(operation, actor, erase)
    finish_erasing(runtime, erased)
    return erased


def finish_erasing(runtime: PersonRuntime, erased: Sequence[str]) -> None:
    """After the commit that forgot these subjects."""
    ledger, names = runtime.ledger, {SHARED_CACHE, *erased}
    runtime.cache.clear()
    for folder in [each for each in ledger.caches.glob("*/*") if each.name in names]:
        _remove_cache(folder)
    ledger.quota.measure_caches()
    if not ledger.writer.wait_until_erased(_PATIENCE_SECONDS):
        cause = msg(
            "It is out of use, but not yet erased from the disk: the disk is full, or something is still reading."
        )
        raise Refusal(Code.NOT_ERASED, cause, msg("Forget it again in a moment."))


def _remove_cache(folder: Path) -> None:
    """It is moved aside first, since a plugin may be writing to it."""
    doomed = folder.with_name(new_id("old"))
    try:
        folder.rename(doomed)
        shutil.rmtree(doomed)
    except FileNotFoundError:
        pass
    except OSError as error:
        cause = msg(
            "It is out of use, but its copy in {parent} can't be deleted: {reason}.",
            parent=folder.parent,
            reason=error.strerror,
        )
        raise Refusal(Code.NOT_ERASED, cause, msg("Delete that folder yourself. It holds only copies.")) from None


def clear_orphaned_caches(ledger: Ledger) -> None:
    """At start: finish a forgetting that a crash cut short, and drop what was fetched but never recorded."""
    with ledger.snapshot() as snapshot:
        for folder in ledger.caches.glob("*/*_*"):
            is_recorded = snapshot.first(folder.name, f"plugin.{folder.parent.name}") is not None
            if not is_recorded or snapshot.state.get(Forgotten, folder.name):
                shutil.rmtree(folder.with_name(SHARED_CACHE), ignore_errors=True)
                shutil.rmtree(folder, ignore_errors=True)
