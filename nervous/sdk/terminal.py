"""What a command needs: a way to call operations, and to show their answers."""

import json
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import update_wrapper
from typing import Any, Protocol

import click

from nervous.sdk import core_api
from nervous.sdk.endpoint import Endpoint, P, R
from nervous.sdk.refusal import Code, Refusal
from nervous.sdk.text import printable

JSON_WANTED = "nervous.json"
_QUIET_SECONDS = 1
_REDRAW_SECONDS = 0.25
_PROGRESS_LINE_IN_USE = threading.Lock()
_LAST_LINE = threading.RLock()


class Session(Protocol):
    def call(self, operation: Endpoint[P, R], /, *args: P.args, **fields: P.kwargs) -> R:
        """Call as the token, the passphrase or the terminal, whichever the environment gives first."""

    def call_as_owner(self, operation: Endpoint[P, R], /, *args: P.args, **fields: P.kwargs) -> R:
        """The same, but ask for the passphrase where there is somebody to ask."""


class Styled(str):
    """A line in colour. Its text is still made printable."""

    style: dict[str, Any]

    def __new__(cls, text: str, **style: Any) -> "Styled":
        line = super().__new__(cls, text)
        line.style = style
        return line


def _note_json(context: click.Context, parameter: click.Parameter, wanted: bool) -> None:
    context.meta[JSON_WANTED] = context.meta.get(JSON_WANTED) or wanted


json_option = click.option(
    "--json", is_flag=True, is_eager=True, expose_value=False, callback=_note_json, help="Print one JSON value."
)


def private_option(what: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """The flag with which a command calls as the owner. Eager, since it may decide how an argument is looked up."""
    return click.option("--private", is_flag=True, is_eager=True, help=f"{what} too, which needs the passphrase.")


def redaction_line(what: str) -> str:
    return f"Not shown without the passphrase: {what}. Add --private to be asked for it."


def with_session(function: Callable[..., None]) -> Callable[..., None]:
    """Give a command the --json flag, and a session as its first argument."""

    def command(**options: object) -> None:
        function(click.get_current_context().obj, **options)

    return json_option(update_wrapper(command, function))


def call_escalating(session: Session, operation: Endpoint[P, R], /, *args: P.args, **fields: P.kwargs) -> R:
    """Ask for the passphrase only if this call turns out to be the owner's alone."""
    try:
        return session.call(operation, *args, **fields)
    except Refusal as refusal:
        if refusal.code != Code.OWNER_ONLY:
            raise
    return session.call_as_owner(operation, *args, **fields)


def is_interactive() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def read_secret(prompt: str) -> str:
    """Typed unseen, or piped."""
    if not is_interactive():
        return sys.stdin.readline()
    with _LAST_LINE:  # a line of progress would cover the prompt
        if _PROGRESS_LINE_IN_USE.locked():
            _rewrite_line("")
        return str(click.prompt(prompt, hide_input=True, err=True))


def wants_json() -> bool:
    return bool(click.get_current_context().meta.get(JSON_WANTED))


def show(value: object, lines: Iterable[str] | str) -> None:
    """Print the value for a program, or the lines for a person. Either way, text can't steer the terminal."""
    if wants_json():
        click.echo(json.dumps(value))
        return
    for line in [lines] if isinstance(lines, str) else lines:
        text = printable(" ".join(line.splitlines()))
        click.echo(click.style(text, **line.style) if isinstance(line, Styled) else text)


def table(rows: Sequence[Sequence[object]], if_empty: str) -> list[str]:
    cells = [["" if cell is None else str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ["  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in cells]
    return lines or [if_empty]


def local_time(when: str | int | None) -> str:
    """An answer's ISO time or a header's milliseconds, on this machine's clock."""
    if when is None:
        return ""
    moment = datetime.fromisoformat(when) if isinstance(when, str) else datetime.fromtimestamp(when / 1000)
    return f"{moment.astimezone():%Y-%m-%d %H:%M:%S}"


def card_lines(card: dict[str, Any]) -> Iterator[str]:
    yield Styled(card["title"], bold=True)
    yield f"What it solves: {card['solves']}"
    for occurrence in card["occurrences"]:
        yield f"Why it came: {local_time(occurrence['at'])} {occurrence['text']}"
    for permission in card["permissions"]:
        actions = ", ".join([permission["action"], *permission["also"]])
        yield f"It may: {permission['says']} ({actions} on {', '.join(permission['resources'])})"
    if card["code"]:
        yield f"Its code is not part of nervous, and has the digest {card['code']}"
    yield f"It cannot: {card['cannot']}"
    for check in card["checks"]:
        yield f"How we know it works: {check}"
    yield f"What it costs: {card['cost']}"
    yield f"To remove it: {card['removal']}"


def forgotten_lines(forgot: dict[str, Any]) -> list[str]:
    """For the answer of `content.forget`."""
    copies = [*forgot["backups"], *(f"the export that you made at {local_time(at)}" for at in forgot["exports"])]
    return ["Forgotten here. It is still in:", *(f"  {copy}" for copy in copies)] if copies else ["Forgotten."]


def backups_note(session: Session) -> list[str]:
    """For a command that has erased something."""
    has_backups = session.call(core_api.backup_list)["last_at"] is not None
    return ["Earlier backups still hold it, until newer ones replace them."] if has_backups else []


def offer_card(session: Session, plugin: str, question: str) -> bool:
    """Show a plugin's card if it is off, and say whether it is."""
    card = session.call(core_api.card_show, id=plugin)
    if not card["is_on"]:
        confirm(question, card_lines(card))
    return not card["is_on"]


def confirm(question: str, background: Iterable[str] = ()) -> None:
    """Ask only a person at a terminal."""
    if not wants_json() and is_interactive():
        show(None, background)
        click.confirm(printable(question), abort=True)


@contextmanager
def progress(doing: str) -> Iterator[Callable[[str], None]]:
    """Once it has taken a while, a line on standard error says how far it has come. Only on a terminal."""
    line = _ProgressLine(doing)
    # Where one piece of work is part of another, the outer one has the line.
    if not sys.stderr.isatty() or not _PROGRESS_LINE_IN_USE.acquire(blocking=False):
        yield line.tell
        return
    line.start()
    try:
        yield line.tell
    finally:
        line.end()
        _PROGRESS_LINE_IN_USE.release()


class _ProgressLine(threading.Thread):
    def __init__(self, doing: str) -> None:
        super().__init__(daemon=True)
        self._doing = doing
        self._so_far = ""
        self._ended = threading.Event()

    def tell(self, so_far: str) -> None:
        self._so_far = so_far

    def end(self) -> None:
        self._ended.set()
        self.join()

    def run(self) -> None:
        began = time.monotonic()
        if self._ended.wait(_QUIET_SECONDS):
            return
        while not self._ended.is_set():
            _rewrite_line(f"{self._doing}… {self._so_far}".strip() + f" ({time.monotonic() - began:.0f} s)")
            self._ended.wait(_REDRAW_SECONDS)
        _rewrite_line("")


def _rewrite_line(text: str) -> None:
    with _LAST_LINE:
        click.echo(f"\r{printable(text)}\x1b[K", nl=False, err=True)
