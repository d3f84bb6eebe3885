"""Where an assistant works: its project, and where a path lies in relation to that."""

import os
import posixpath
import re
import tempfile
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path, PurePosixPath

from nervous.system.shell.model import UNKNOWN, absolute_path

_TEMPORARY_FOLDERS = ("/tmp", "/var/tmp", "/private/tmp", "/var/folders", "/private/var/folders", "/dev/shm")
_WINDOWS_TEMPORARY = re.compile(r"/appdata/local/temp/[^*]", re.IGNORECASE)
_LONGEST_RESOLVED = 1_000
_MOST_CONFIG_LINES = 5_000


class Workspace:
    def __init__(self, folder: str, home: str) -> None:
        self.home = absolute_path(home, "/", "/")
        self.folder = absolute_path(folder, "/", self.home)
        self._real_folders: dict[str, str] = {}

    @cached_property
    def project(self) -> str | None:
        """The repository that holds the folder, or else the folder itself. The home folder is never a project."""
        here = PurePosixPath(self.folder)
        below_home = [each for each in (here, *here.parents) if not PurePosixPath(self.home).is_relative_to(each)]
        candidates = [str(each) for each in below_home if len(each.parts) > 1]
        return next((each for each in candidates if os.path.lexists(f"{each}/.git")), next(iter(candidates), None))

    def absolute(self, path: str, folder: str | None = None) -> str:
        return absolute_path(path, folder or self.folder, self.home)

    def real(self, path: str) -> str:
        """An absolute path with all its links followed."""
        path = self._in_real_folder(path)
        return _resolved(path) if os.path.islink(path) else path  # noqa: PTH114, since Path raises on a long name

    def in_project(self, path: str) -> PurePosixPath | None:
        """The path from the project's root, or None if it lies outside. A link that it ends in is not followed."""
        if self.project is None:
            return None
        path, root = self._in_real_folder(path), self._real_folder(self.project)
        return PurePosixPath(path[len(root) + 1 :]) if is_under(path, root) else None

    def is_temporary(self, path: str) -> bool:
        """Whether it is one thing in a temporary folder, and neither the whole folder nor somebody's home in it."""
        path = self._in_real_folder(path)
        if _WINDOWS_TEMPORARY.search(path):
            return True
        kept = [self._real_folder(each) for each in (self.home, self.project) if each and each != "/"]
        if any(is_under(path, each) or is_under(each, path) for each in kept):
            return False
        folders = (*_TEMPORARY_FOLDERS, self.absolute(tempfile.gettempdir()))
        return any(is_under(path, each) and path[len(each) :].strip("/*") != "" for each in folders)

    def git_remote(self, name: str) -> str:
        """A remote's address without its login, so that `origin` in two repositories is two remotes."""
        address = name if re.search(r"[:/]", name) else self._configured_address(name)
        if address is None:
            return f"{name} of {self.project or self.folder}"
        return re.sub(r"^(?:\w+://)?(?:[^/]*@)?|(?:\.git)?/?$", "", address).replace(":", "/", 1)

    def _configured_address(self, name: str) -> str | None:
        """Read from the file, since running git in somebody's repository can run that repository's own commands."""
        config, section = Path(f"{self.project}/.git/config"), ""
        with suppress(OSError):
            if config.is_file():
                with config.open(encoding="utf-8", errors="replace") as file:
                    for line in map(str.strip, islice(file, _MOST_CONFIG_LINES)):
                        section = line if line.startswith("[") else section
                        key, _equals, value = line.partition("=")
                        if section == f'[remote "{name}"]' and key.strip() == "url":
                            return value.strip()
        return None

    def _in_real_folder(self, path: str) -> str:
        folder, name = posixpath.split(path)
        return posixpath.join(self._real_folder(folder), name)

    def _real_folder(self, folder: str) -> str:
        if folder not in self._real_folders:
            self._real_folders[folder] = _resolved(folder)
        return self._real_folders[folder]


def is_under(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def _resolved(path: str) -> str:
    """A path of another system, or one that is not known yet, stays as it is."""
    if not Path(path).is_absolute() or UNKNOWN in path or len(path) > _LONGEST_RESOLVED:
        return path
    return os.path.realpath(path).replace("\\", "/")
