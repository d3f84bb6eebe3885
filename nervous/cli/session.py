"""Finds the daemon, or stands in for it, and chooses the credential."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlsplit

from nervous.kernel.codes import Code
from nervous.kernel.refusal import Refusal
from nervous.sdk.terminal import is_interactive, progress, read_secret
from nervous.store.home import Address, Home, not_set_up

if TYPE_CHECKING:
    from nervous.app.core.household import Household

T = TypeVar("T")
_Save = Callable[[Iterator[bytes]], Any]

LONG_PATIENCE_SECONDS = 3_600
_PATIENCE_SECONDS = 90


class TerminalSession:
    def __init__(self) -> None:
        self.url = os.environ.get("NERVOUS_URL") or None
        self.token = os.environ.get("NERVOUS_TOKEN", "").strip() or None
        # A token means "act as that principal, and no other".
        self.passphrase = None if self.token else os.environ.get("NERVOUS_PASSPHRASE") or None
        self.person = os.environ.get("NERVOUS_PERSON", "").strip()
        self.patience: float = _PATIENCE_SECONDS
        self.shows_progress = True

    @cached_property
    def home(self) -> Home:
        return Home.from_environment()

    def call(self, operation: str, /, **arguments: object) -> Any:
        if self.person and operation != "owner.recover":  # a member has no terminal's token
            self.ask_for_passphrase()
        return self._call(operation, arguments, None)

    def call_as_owner(self, operation: str, /, **arguments: object) -> Any:
        with self._as_owner():
            return self.call(operation, **arguments)

    def download(self, operation: str, save: Callable[[Iterator[bytes]], T], /, **arguments: object) -> T:
        with self._as_owner():
            saved: T = self._call(operation, arguments, save)
            return saved

    def _call(self, operation: str, arguments: dict[str, object], save: _Save | None) -> Any:
        given = {name: value for name, value in arguments.items() if value is not None}
        # A download tells its own progress, in megabytes.
        with progress("Working") if self.shows_progress and save is None else nullcontext():
            return self._send(operation, given, save)

    def _send(self, operation: str, given: dict[str, object], save: _Save | None) -> Any:
        if self.url is not None:
            return self._call_daemon(self.url, operation, given, save)
        with self._daemon_or_household() as found:
            if isinstance(found, Address):
                return self._call_daemon(found.url, operation, given, save)
            from nervous.daemon import in_process

            answer = in_process.call(found, operation, given, self.own_token(), self.passphrase, self.person)
            return save(answer) if save else answer

    def ask_for_passphrase(self) -> None:
        if self.token is None and self.passphrase is None and is_interactive():
            self._check_set_up()
            self.passphrase = read_secret("Passphrase")

    @contextmanager
    def _as_owner(self) -> Iterator[None]:
        self.ask_for_passphrase()
        try:
            yield
        except Refusal as refusal:
            remedy = "Run this at a terminal to be asked for the passphrase, or set NERVOUS_PASSPHRASE."
            if self.token is None and refusal.code in (Code.OWNER_ONLY, Code.NO_GRANT):
                raise Refusal(refusal.code, refusal.cause, remedy) from None
            if self.token is None and self.passphrase is None and refusal.code == Code.NOT_FOUND:
                cause = f"{refusal.cause} At least, none that is shown without the passphrase."
                raise Refusal(refusal.code, cause, remedy) from None
            raise

    def invitation(self) -> str:
        """The way in for the first person, which is empty once it has been used."""
        self.home.create()
        with self._daemon_or_household() as found:
            if isinstance(found, Address):
                return found.invitation or ""
            from nervous.app.core import invitations  # the application is slow to load

            return invitations.invite_first_person(found) or ""

    def own_token(self) -> str | None:
        if self.token is not None:
            return self.token
        # The terminal's token is the administrator's. It is for this home's daemon, and is shown to no other.
        if self.person or (self.url is not None and not self._is_published(self.url)):
            return None
        try:
            return self.home.terminal_token.read_text("ascii").strip()
        except (OSError, ValueError):
            return None

    def means_this_home(self) -> bool:
        """With this home's daemon down, an address on this machine may well be its."""
        if self.url is None or self._is_published(self.url):
            return True
        return self.home.address() is None and urlsplit(self.url).hostname in ("127.0.0.1", "localhost")

    def _is_published(self, url: str) -> bool:
        address = self.home.address()
        return address is not None and url.rstrip("/").replace("//localhost:", "//127.0.0.1:") == address.url

    def _check_set_up(self) -> None:
        if self.url is None and not self.home.exists():
            raise not_set_up()

    def _call_daemon(self, url: str, operation: str, arguments: dict[str, object], save: _Save | None) -> Any:
        from nervous.client import Client, Refused

        try:
            client = Client(url, self.own_token(), self.passphrase, 2 * self.patience, self.person)
            return save(client.download(operation, arguments)) if save else client.call(operation, arguments)
        except Refused as refused:
            raise Refusal(refused.code, refused.cause, refused.remedy) from None

    @contextmanager
    def _daemon_or_household(self) -> Iterator["Address | Household"]:
        """The lock is held for one call only, and so never while a prompt waits."""
        self._check_set_up()
        deadline = time.monotonic() + self.patience
        while not self.home.try_lock():
            if address := self.home.address():
                yield address
                return
            if time.monotonic() > deadline:
                raise Refusal(Code.BUSY, "Another nervous command is using the home.", "Wait for it, or end it.")
            time.sleep(0.05)
        try:
            from nervous.daemon.startup import opened

            with opened(self.home) as household:
                yield household
        finally:
            self.home.unlock()
