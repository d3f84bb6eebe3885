"""The store's files, opened so that looking leaves no trace."""

import sqlite3
from contextlib import closing
from pathlib import Path

from nervous.store.database import open_for_reading
from nervous.store.home import Home


def look_into(path: Path) -> sqlite3.Connection:
    path.stat()  # SQLite's own error would not name the file
    if path.with_name(f"{path.name}-wal").exists():
        return open_for_reading(path)
    # Nobody has it open. Even a read-only connection would leave a write-ahead log behind.
    uri = f"{path.absolute().as_uri()}?immutable=1"
    return sqlite3.connect(uri, uri=True, isolation_level=None, check_same_thread=False)


def is_locked(home: Home) -> bool:
    """`Home.try_lock` would create the file, and delete a dead daemon's address."""
    try:
        with closing(sqlite3.connect(f"{(home.path / 'lock').as_uri()}?mode=ro", uri=True, timeout=0)) as connection:
            connection.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
    return False
