"""`nervous pattern`: the tool calls that connected assistants must ask about, or may never make."""

import click

from nervous.sdk import core_api
from nervous.sdk.terminal import Session, show, table, with_session


@click.group()
def pattern() -> None:
    """Tool calls that connected assistants must ask about, or may never make."""


@pattern.command()
@click.argument("words", nargs=-1, required=True)
@with_session
def ask(session: Session, words: list[str]) -> None:
    """Ask me first. WORDS are those of a command, such as 'git push', or a tool's or file's name. * is any."""
    show(session.call_as_owner(core_api.pattern_add, pattern=" ".join(words), then="ask"), "You will be asked first.")


@pattern.command()
@click.argument("words", nargs=-1, required=True)
@with_session
def deny(session: Session, words: list[str]) -> None:
    """Never allow a tool call that matches WORDS."""
    show(session.call_as_owner(core_api.pattern_add, pattern=" ".join(words), then="deny"), "It will be denied.")


@pattern.command("list")
@with_session
def list_patterns(session: Session) -> None:
    """List the patterns."""
    found = session.call(core_api.pattern_list)
    show(found, table([(each["id"], each["then"], each["pattern"]) for each in found], "There are none."))


@pattern.command()
@click.argument("id")
@with_session
def remove(session: Session, id: str) -> None:
    """Remove a pattern."""
    show(session.call_as_owner(core_api.pattern_remove, id=id), "Removed.")
