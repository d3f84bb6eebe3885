"""Shell completion: the script that installs it, and the ids that Tab offers."""

from collections.abc import Callable
from typing import TypeVar

import click
from click.shell_completion import CompletionItem, get_completion_class

from nervous.cli.session import TerminalSession
from nervous.kernel.refusal import Refusal
from nervous.sdk import core_api
from nervous.sdk.terminal import Session
from nervous.sdk.text import printable

Completer = Callable[[click.Context, click.Parameter, str], list[CompletionItem]]

T = TypeVar("T")

_TIMEOUT_SECONDS = 1


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that has Tab complete commands, options and ids.

    \b
    In ~/.bashrc:                   eval "$(nervous completion bash)"
    In ~/.zshrc, after compinit:    eval "$(nervous completion zsh)"
    In ~/.config/fish/config.fish:  nervous completion fish | source
    """
    if for_shell := get_completion_class(shell):
        script = for_shell(context.find_root().command, {}, "nervous", "_NERVOUS_COMPLETE").source()
        # Click's script for fish would cut a description at its first comma.
        click.echo(script.replace('string split ","', 'string split --max 1 ","'))


def _listed(fetch: Callable[[Session], list[T]]) -> list[T]:
    session = TerminalSession()
    # Tab must not ask for a passphrase, and must not cause refusals that could get an assistant suspended.
    if session.token or session.person:
        return []
    session.passphrase = None
    session.timeout = _TIMEOUT_SECONDS
    session.shows_progress = False
    try:
        return fetch(session)
    except Refusal:
        return []


def _completer(fetch: Callable[[Session], list[tuple[str, str | None]]]) -> Completer:
    """`fetch` returns words with their descriptions. A word goes onto the command line, so it is never free text."""

    def complete(context: click.Context, parameter: click.Parameter, prefix: str) -> list[CompletionItem]:
        return [
            CompletionItem(word, help=printable(" ".join((description or "").split())))
            for word, description in _listed(fetch)
            if word.startswith(prefix)
        ]

    return complete


def card_word(card: core_api.CardView) -> str:
    """Return what a user types for a card: the plugin's name for a plugin's own card, and otherwise its id."""
    return card["plugin"] if card["kind"] == "plugin" else card["id"]


@_completer
def _complete_inbox_item(session: Session) -> list[tuple[str, str | None]]:
    return [(item["id"], item["title"]) for item in session.call(core_api.inbox_list)]


@_completer
def complete_task(session: Session) -> list[tuple[str, str | None]]:
    return [(task["id"], task["title"]) for task in session.call(core_api.task_list)]


@_completer
def _complete_grant(session: Session) -> list[tuple[str, str | None]]:
    return [(grant["id"], grant["holder"]) for grant in session.call(core_api.grant_list)]


@_completer
def _complete_card(session: Session) -> list[tuple[str, str | None]]:
    return [(card_word(card), card["title"]) for card in session.call(core_api.card_list)]


inbox_argument = click.argument("id", shell_complete=_complete_inbox_item)
grant_argument = click.argument("id", shell_complete=_complete_grant)
card_argument = click.argument("id", shell_complete=_complete_card)
