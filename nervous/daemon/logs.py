"""The daemon's log: a rotating file for its owner alone, which says where things failed and never with what."""

import logging
import os
import sys
import threading
from io import TextIOWrapper
from logging.handlers import RotatingFileHandler
from pathlib import Path

from nervous.kernel.refusal import Refusal
from nervous.store.home import Home
from nervous.system.errors import describe, internal_fault

MOST_BYTES = 1_000_000
OLD_FILES = 4


def log_path(home: Home) -> Path:
    return home.path / "daemon.log"


def start_logging(home: Home) -> None:
    """Standard error gets the same lines as the file, because under a service it is a journal."""
    file = _PrivateFile(log_path(home), maxBytes=MOST_BYTES, backupCount=OLD_FILES, delay=True)
    errors = logging.StreamHandler()
    errors.setLevel(logging.WARNING)
    for handler in (file, errors):
        handler.setFormatter(_Discreet())
    logging.basicConfig(level=logging.WARNING, handlers=[file, errors], force=True)
    logging.getLogger("nervous").setLevel(logging.INFO)
    # Left alone, each of these prints a message whole: on a full disk, a warning or an uncaught error.
    logging.raiseExceptions = False
    logging.captureWarnings(True)
    sys.excepthook = lambda kind, error, stack: _uncaught("the daemon", error)
    threading.excepthook = lambda caught: _uncaught("a thread", caught.exc_value)
    sys.unraisablehook = lambda caught: _uncaught("a clean-up", caught.exc_value)
    logging.getLogger(__name__).info("Starting as process %d.", os.getpid())


def _uncaught(doing: str, error: BaseException | None) -> None:
    if error is not None and not isinstance(error, SystemExit):
        internal_fault(doing, describe(error))


class _PrivateFile(RotatingFileHandler):
    def _open(self) -> TextIOWrapper:
        descriptor = os.open(self.baseFilename, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        return os.fdopen(descriptor, "a", encoding="utf-8", errors="backslashreplace")


class _Discreet(logging.Formatter):
    """No filter can know every secret. So only our own sentences are kept, and of anybody else's just the place."""

    def format(self, record: logging.LogRecord) -> str:
        said = _own_words(record) if _is_ours(record.name) else _place(record)
        error = record.exc_info[1] if record.exc_info else None
        return f"{self.formatTime(record)} {record.levelname} {said}" + (f"\n{describe(error)}" if error else "")


def _is_ours(logger: str) -> bool:
    return logger.partition(".")[0] == "nervous" and not logger.startswith("nervous.plugins")


def _place(record: logging.LogRecord) -> str:
    return f"{record.pathname}:{record.lineno} logged a message, which is left out."


def _own_words(record: logging.LogRecord) -> str:
    values = record.args if isinstance(record.args, tuple) else ()
    return str(_discreet(record.msg)) % tuple(map(_discreet, values)) if values else str(_discreet(record.msg))


def _discreet(value: object) -> object:
    # A refusal's cause may quote a file, such as a secret that was pasted into config.toml.
    if isinstance(value, Refusal):
        return f"[{value.code}] `nervous doctor` says more."
    return type(value).__qualname__ if isinstance(value, BaseException) else value
