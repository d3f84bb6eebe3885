"""What a plugin's `entry` names: its operations, pages and jobs, as data."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from nervous.sdk.host import Host, Notice, ProgramHost
from nervous.sdk.operations import BaseOperation

__all__ = ["Daily", "EveryTick", "Job", "Notice", "OnChange", "Page", "Plugin"]


@dataclass(frozen=True)
class Page:
    """The answer of one operation, through one template. The query string is the request.

    The `home` slot is the front page, and `foot` its end. The others are at /PLUGIN/NAME; the menu lists `menu` pages.
    """

    name: str
    title: str
    slot: Literal["home", "foot", "menu", "linked"]
    operation: str
    template: str
    present: Callable[[Any], Mapping[str, object]] = lambda answer: {"answer": answer}


@dataclass(frozen=True)
class EveryTick:
    """Runs every few seconds, so it must be quick to find that nothing is due."""

    name: str
    run: Callable[[ProgramHost], None]


@dataclass(frozen=True)
class Daily:
    """Runs once a day in the person's zone, at the time that a setting gives. It gets the time it was due.

    However many days were missed, it runs once on waking.
    """

    name: str
    setting: str
    run: Callable[[ProgramHost, datetime], None]


@dataclass(frozen=True)
class OnChange:
    """Runs with each watched file or folder that changed, or that may have while nobody watched."""

    name: str
    paths: Callable[[ProgramHost], Sequence[Path]]
    run: Callable[[ProgramHost, Path], None]
    # Within a folder, only files with these endings count, and nothing hidden does.
    suffixes: tuple[str, ...] = ()


Job = EveryTick | Daily | OnChange


def no_notices(host: Host) -> Sequence[Notice]:
    return ()


@dataclass(frozen=True)
class Plugin:
    operations: Sequence[BaseOperation[ProgramHost, Any, Any]] = ()
    pages: Sequence[Page] = ()
    jobs: Sequence[Job] = ()
    notices: Callable[[ProgramHost], Sequence[Notice]] = no_notices
    # Whether the person depends on it without opening it. They are then asked before it goes dormant.
    is_relied_on: Callable[[ProgramHost], bool] = lambda host: False
