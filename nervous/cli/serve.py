"""Starting the daemon, setting up, and the passphrase and recovery code."""

import os
from typing import Any

import click

from nervous.cli.control import latches_of
from nervous.cli.session import TerminalSession
from nervous.kernel.codes import Code
from nervous.kernel.refusal import Refusal
from nervous.sdk import core_api
from nervous.sdk.terminal import Styled, is_interactive, read_secret, show, with_session
from nervous.store.home import Address


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), help="The port on 127.0.0.1; 0 picks a free one.")
@click.option("--lan", is_flag=True, help="Also answer other devices on your network, over TLS.")
@with_session
def serve(session: TerminalSession, port: int | None, lan: bool) -> None:
    """Run the daemon and its page until Ctrl-C."""
    from nervous.daemon.listeners import Outside
    from nervous.daemon.serve import serve as run_daemon

    def announce(address: Address, outside: Outside) -> None:
        what = "Open this link to set it up. It works once:" if address.invitation else "Its page is at:"
        lines = [f"nervous is running. {what}", "", Styled(f"    {address.link}", bold=True), ""]
        if outside.url:
            lines += [f"From other devices: {address._replace(url=outside.url).link}", ""]
        if outside.fingerprint:
            lines += [
                "A browser warns once about its certificate. Go on if it shows this SHA-256:",
                outside.fingerprint,
                "",
            ]
        if any(latch.is_set() for latch in latches_of(session)):
            lines.append(Styled("It is still stopped. Nothing is read or done until you resume.", fg="red"))
        lines.append(f"It keeps its files in {session.home.path}. Press Ctrl-C to end it.")
        show(
            {
                "url": address.url,
                "link": address.link,
                "invitation": address.invitation,
                "outside_url": outside.url,
                "certificate_sha256": outside.fingerprint,
                "pid": address.pid,
                "home": str(session.home.path),
            },
            lines,
        )

    run_daemon(session.home, port, announce, lan=lan)


@click.command()
@click.option("--tz", help="Your time zone, such as Europe/Berlin. By default, this machine's.")
@with_session
def init(session: TerminalSession, tz: str | None) -> None:
    """Set up without a browser: choose a passphrase and get a recovery code."""
    invitation = session.invitation()
    passphrase = new_passphrase() if invitation else ""
    answer = session.call(core_api.person_create, invitation=invitation, passphrase=passphrase, tz=tz)
    show(answer, code_lines(answer, "nervous is set up."))


@click.command()
@click.argument("code", required=False)
@with_session
def recover(session: TerminalSession, code: str | None) -> None:
    """Set a new passphrase with the recovery code.

    Without CODE it is asked for, or read from standard input. NERVOUS_PASSPHRASE gives the new passphrase.
    """
    code = code or read_secret("Recovery code")
    answer = session.call(
        core_api.owner_recover, recovery_code=code, person=session.person or None, passphrase=new_passphrase()
    )
    show(answer, code_lines(answer, "The new passphrase is set, and the old code no longer works."))


@click.command("passphrase")
@with_session
def change_passphrase(session: TerminalSession) -> None:
    """Change the passphrase. Browsers are signed out, and the recovery code stays.

    Without a terminal, NERVOUS_PASSPHRASE gives the current passphrase, and standard input the new one.
    """
    current = _current_passphrase(session)
    new = _choose_passphrase("Choose a new passphrase") if is_interactive() else read_secret("New passphrase")
    answer = session.call_as_owner(core_api.owner_change_passphrase, passphrase=current, new_passphrase=new)
    show(answer, "The passphrase is changed, and every browser is signed out. The recovery code stays the same.")


@click.command("recovery-code")
@with_session
def replace_recovery_code(session: TerminalSession) -> None:
    """Get a new recovery code with the passphrase."""
    answer = session.call_as_owner(core_api.owner_replace_recovery_code, passphrase=_current_passphrase(session))
    show(answer, code_lines(answer, "The old code no longer works."))


def _current_passphrase(session: TerminalSession) -> str:
    """A token doesn't stand in for it here."""
    session.ask_for_passphrase()
    if passphrase := session.passphrase or os.environ.get("NERVOUS_PASSPHRASE"):
        return passphrase
    if not is_interactive():
        raise Refusal(Code.OWNER_ONLY, "No passphrase was given.", "Run this at a terminal, or set NERVOUS_PASSPHRASE.")
    return read_secret("Passphrase")


def _choose_passphrase(prompt: str) -> str:
    return str(click.prompt(prompt, hide_input=True, confirmation_prompt=True, err=True))


def new_passphrase() -> str:
    if passphrase := os.environ.get("NERVOUS_PASSPHRASE"):
        return passphrase
    if not is_interactive():
        raise Refusal(
            Code.WEAK_PASSPHRASE, "No passphrase was given.", "Run this at a terminal, or set NERVOUS_PASSPHRASE."
        )
    return _choose_passphrase("Choose a passphrase")


def code_lines(answer: dict[str, Any], done: str) -> list[str]:
    code = Styled(f"    {answer['recovery_code']}", bold=True)
    why = "It is the only way back in if you forget the passphrase, and it is not shown again."
    return [f"{done} Write down this recovery code:", "", code, "", why]
