"""Calls a function when a file, or anything under a folder, changes."""

import logging
import threading
from collections.abc import Callable
from pathlib import Path

from nervous.system.errors import as_refusal

logger = logging.getLogger(__name__)


class Watcher:
    def __init__(self, path: Path, suffixes: tuple[str, ...], changed: Callable[[], None]) -> None:
        self._path = path
        self._suffixes = suffixes
        self._changed = changed
        self._ending = threading.Event()
        self._watched = self._identity()
        self._thread = threading.Thread(target=self._watch, name="watcher", daemon=True)
        self._thread.start()

    def is_current(self) -> bool:
        """False once the folder has been replaced, removed or recreated. The watch is dead then."""
        return self._watched == self._identity()

    def close(self) -> None:
        self._ending.set()
        self._thread.join(2)

    def _folder(self) -> Path:
        # A watch on a file stops working when an editor saves by renaming, so its folder is watched.
        target = self._path.resolve()
        return target if target.is_dir() else target.parent

    def _identity(self) -> tuple[Path, int] | None:
        try:
            return self._folder(), self._folder().stat().st_ino
        except OSError:
            return None

    def _watch(self) -> None:
        import watchfiles  # slow to load

        target = self._path.resolve()
        has_begun = False
        is_folder = target.is_dir()
        try:
            for changes in watchfiles.watch(
                self._folder(),
                watch_filter=lambda _, name: self._is_relevant(target, Path(name)),
                recursive=is_folder,
                step=200,
                stop_event=self._ending,
                rust_timeout=500,
                yield_on_timeout=True,
            ):
                # One report at the start too, since a file may have changed before the watch was in place.
                if changes or not has_begun:
                    has_begun = True
                    self._report()
        except (OSError, RuntimeError) as error:
            logger.warning("A folder can't be watched (%s). Its plugin's regular reads go on.", type(error).__name__)

    def _is_relevant(self, target: Path, changed: Path) -> bool:
        if changed == target:
            return True
        if not changed.is_relative_to(target) or any(part[0] == "." for part in changed.relative_to(target).parts):
            return False
        # A subfolder that is moved in comes as one change, under its own name.
        files = changed.rglob("*") if changed.is_dir() else [changed]
        return any(file.name.lower().endswith(self._suffixes) for file in files)

    def _report(self) -> None:
        try:
            self._changed()
        except Exception as error:
            as_refusal(error, "a watched folder's job")
