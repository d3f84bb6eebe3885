"""`nervous secret`: stores, lists and erases the secrets in the vault."""

import click

from nervous.sdk import core_api
from nervous.sdk.terminal import Session, backups_note, read_secret, show, with_session


@click.group()
def secret() -> None:
    """Keep secrets in the vault. Memories and tasks then refuse them."""


@secret.command("set")
@click.argument("name")
@click.option(
    "--for", "only_for", metavar="URL", help="Send it only under this address. Otherwise you approve each use."
)
@with_session
def set_secret(session: Session, name: str, only_for: str | None) -> None:
    """Store a secret, which is typed unseen or piped in."""
    value = read_secret("Secret").strip()
    stored = session.call_as_owner(core_api.secret_set, name=name, value=value, only_for=only_for)
    lines = ["Stored.", *(f"It was taken out of the memory {id}." for id in stored["redacted"])]
    if stored["redacted"]:
        lines += backups_note(session)
    lines += [f"It is also written in {id}. `nervous forget {id}` erases that." for id in stored["still_in"]]
    show(stored, lines)


@secret.command("list")
@with_session
def list_secrets(session: Session) -> None:
    """List the secrets' names."""
    found = session.call(core_api.secret_list)
    show(found, [each["name"] for each in found] or "There are none.")


@secret.command("remove")
@click.argument("name")
@with_session
def remove_secret(session: Session, name: str) -> None:
    """Erase a secret."""
    show(session.call_as_owner(core_api.secret_remove, name=name), ["Erased.", *backups_note(session)])
