"""`nervous channel`: lists, adds and probes the outside services whose health the daemon tracks."""

import click

from nervous.sdk import core_api
from nervous.sdk.terminal import Session, local_time, show, table, with_session


@click.group()
def channel() -> None:
    """Outside services that nervous relies on, and whether they really work."""


@channel.command("list")
@with_session
def list_channels(session: Session) -> None:
    """List the channels, and when each was last proved to work."""
    found = session.call(core_api.channel_list)
    show(found, table([_row(each) for each in found], "There are no channels yet."))


@channel.command("add")
@click.argument("name")
@click.option("--probe", "probe_url", metavar="URL", help="A GET that succeeds only if the channel works.")
@click.option("--fresh", "fresh_seconds", type=float, metavar="SECONDS", help="How long one success counts.")
@click.option("--fallback", help="One word for what is used meanwhile.")
@click.option("--critical/--not-critical", default=True, help="A critical one needs all three of the above.")
@with_session
def add_channel(
    session: Session,
    name: str,
    probe_url: str | None,
    fresh_seconds: float | None,
    fallback: str | None,
    critical: bool,
) -> None:
    """Have the daemon watch a channel. `forget` removes it."""
    added = session.call_as_owner(
        core_api.channel_open,
        name=name,
        probe_url=probe_url,
        fresh_seconds=fresh_seconds,
        fallback=fallback,
        critical=critical,
    )
    show(added, table([_row(added)], ""))


@channel.command()
@click.argument("id")
@with_session
def probe(session: Session, id: str) -> None:
    """Probe a channel now."""
    found = session.call(core_api.channel_probe, id=id)
    show(found, table([_row(found)], ""))


def _row(found: core_api.ChannelHealth) -> tuple[str | None, ...]:
    return found["id"], found["health"], local_time(found["proved_at"]) or "never", found["cause"], found["name"]
