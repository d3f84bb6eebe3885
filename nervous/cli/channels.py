"""Channels and secrets."""

from typing import Any

import click

from nervous.sdk import core_api
from nervous.sdk.terminal import Session, backups_note, local_time, read_secret, show, table, with_session


@click.group()
def channel() -> None:
    """Connections to the outside, and whether they really work."""


@channel.command("list")
@with_session
def list_channels(session: Session) -> None:
    """List them, and when each was last proved to work."""
    found = session.call(core_api.channel_list)
    show(found, table([_row(each) for each in found], "There are no connections yet."))


@channel.command("add")
@click.argument("name")
@click.option("--probe", "probe_url", metavar="URL", help="A GET that succeeds only if the channel works.")
@click.option("--fresh", "fresh_seconds", type=float, metavar="SECONDS", help="How long one success counts.")
@click.option("--fallback", help="One word for what is used meanwhile.")
@click.option("--critical/--not-critical", default=True, help="A critical one needs all three of the above.")
@with_session
def add_channel(session: Session, **request: Any) -> None:
    """Have the daemon watch a channel. `forget` removes it."""
    added = session.call_as_owner(core_api.channel_open, **request)
    show(added, table([_row(added)], ""))


@channel.command()
@click.argument("id")
@with_session
def probe(session: Session, id: str) -> None:
    """Probe a channel now."""
    found = session.call(core_api.channel_probe, id=id)
    show(found, table([_row(found)], ""))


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
    stored = session.call_as_owner(
        core_api.secret_set, name=name, value=read_secret("Secret").strip(), only_for=only_for
    )
    lines = ["Stored.", *(f"It was taken out of the memory {id}." for id in stored["redacted"])]
    lines += backups_note(session) if stored["redacted"] else []
    show(
        stored,
        [*lines, *(f"It is also written in {id}. `nervous forget {id}` erases that." for id in stored["still_in"])],
    )


@secret.command("list")
@with_session
def list_secrets(session: Session) -> None:
    """List their names."""
    found = session.call(core_api.secret_list)
    show(found, [each["name"] for each in found] or "There are none.")


@secret.command("remove")
@click.argument("name")
@with_session
def remove_secret(session: Session, name: str) -> None:
    """Erase a secret."""
    show(session.call_as_owner(core_api.secret_remove, name=name), ["Erased.", *backups_note(session)])


def _row(found: dict[str, Any]) -> tuple[str, ...]:
    return found["id"], found["health"], local_time(found["proved_at"]) or "never", found["cause"], found["name"]
