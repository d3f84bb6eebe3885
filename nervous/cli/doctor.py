"""Naming each fault with its fix."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict

import click

from nervous.cli.session import TerminalSession
from nervous.daemon.doctor.findings import Finding
from nervous.daemon.doctor.run import Status, examine, examine_from_afar
from nervous.sdk import core_api
from nervous.sdk.terminal import Styled, progress, show, with_session
from nervous.sdk.text import counted
from nervous.store.clock import system_clock

_PATIENCE_SECONDS = 3
_COLOURS = {"ok": None, "note": "yellow", "fault": "red"}


@click.command()
@with_session
def doctor(session: TerminalSession) -> None:
    """Check everything, and say how to mend what is wrong. Changes nothing, and needs no passphrase."""

    def ask(url: str) -> Status:
        session.url = url  # with an address, a session never opens the home itself
        status: Status = session.call(core_api.system_status)
        return status

    session.patience, session.passphrase, session.person = _PATIENCE_SECONDS, None, ""
    with progress("Checking"):
        if session.url and not _is_here(session):
            found = examine_from_afar(session.url, ask)
        else:
            session.token = None  # the terminal's own token is the one that must work
            found = examine(session.home, ask, system_clock())
    faults = sum(each.level == "fault" for each in found)
    verdict = Styled(f"{counted(faults, 'fault')} found." if faults else "No faults found.", bold=True)
    show({"healthy": not faults, "findings": [asdict(each) for each in found]}, [*_lines(found), "", verdict])
    click.get_current_context().exit(1 if faults else 0)


def _is_here(session: TerminalSession) -> bool:
    with suppress(OSError, ValueError, TypeError):  # a home that is closed or damaged
        return session.home.exists() and session.means_this_home()
    return False


def _lines(found: list[Finding]) -> Iterator[str]:
    for each in found:
        code = f" [{each.code}]" if each.code else ""
        yield Styled(f"{each.level:<6}{each.check:<12}{each.says}{code}", fg=_COLOURS[each.level])
        if each.remedy:
            yield f"{'':<18}{each.remedy}"
