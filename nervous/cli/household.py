"""The people on this daemon, and the trial."""

import io
from typing import Any

import click

from nervous.sdk import core_api
from nervous.sdk.terminal import Session, Styled, backups_note, local_time, show, table, wants_json, with_session


@click.group()
def person() -> None:
    """Let people in and out. Each has a record, a passphrase and a Stop of their own."""


@person.command()
@click.argument("name")
@with_session
def invite(session: Session, name: str) -> None:
    """Give NAME a link, and its QR code, with which to set themselves up. It works once."""
    import segno

    invited = session.call_as_owner(core_api.person_invite, name=name)
    lines = [f"Give {name} this link. It works once, until {local_time(invited['expires_at'])}:", ""]
    lines += [Styled(f"    {invited['url']}", bold=True), ""]
    if invited["url"].startswith("http://"):
        lines.append("It opens only on this machine. For a phone, run `nervous serve --lan` and invite them again.")
    own_name = session.call(core_api.system_status)["name"]
    lines.append(f"They will know you as “{own_name}”. `nervous person rename` changes that.")
    show(invited, lines)
    if not wants_json():
        segno.make_qr(invited["url"]).terminal(drawn := io.StringIO(), compact=True)
        click.echo(drawn.getvalue())


@person.command("list")
@with_session
def list_people(session: Session) -> None:
    """List who is here."""
    people = session.call(core_api.person_list)
    show(
        people,
        table(
            [(each["name"], each["standing"], "set aside" * each["is_set_aside"]) for each in people], "Nobody is here."
        ),
    )


@person.command()
@click.argument("name")
@click.option("--erase", is_flag=True, help="Delete their files too. Let them export first.")
@with_session
def remove(session: Session, name: str, erase: bool) -> None:
    """End NAME's access and all their work, or withdraw their invitation."""
    if erase and not wants_json():
        click.confirm(f"Delete everything of {name}'s, for good?", abort=True, err=True)
    removed = session.call_as_owner(core_api.person_remove, name=name, erase=erase)
    kept = " Their files are kept, and `nervous person readmit` lets them back in."
    said = f"{removed['name']} is removed.{kept if removed['id'] and not erase else ''}"
    show(removed, [said, *(backups_note(session) if erase else [])])


@person.command()
@click.argument("name")
@with_session
def readmit(session: Session, name: str) -> None:
    """Let somebody who was removed sign in again."""
    show(session.call_as_owner(core_api.person_readmit, name=name), f"{name} can sign in again, and resume.")


@person.command()
@click.argument("name")
@with_session
def rename(session: Session, name: str) -> None:
    """Change your own name."""
    show(session.call_as_owner(core_api.person_rename, name=name), f"You are now called {name}.")


@click.command()
@with_session
def trial(session: Session) -> None:
    """Report whether this helps the people who agreed to be asked."""
    report = session.call_as_owner(core_api.trial_report)
    rows = [(each["name"], *_cells(each["figures"] or {})) for each in report["people"]]
    lines = table([("", *_COLUMNS.values()), *rows] if rows else [], "Nobody takes part. They join under Household.")
    show(
        report, [*lines, "", Styled(f"{report['verdict'].replace('_', ' ').capitalize()}. {report['why']}", bold=True)]
    )


_COLUMNS = {
    "minutes_to_first_result": "minutes",
    "correct": "correct",
    "times_helped": "helped",
    "days_opened": "days of 7",
    "unauthorized": "outside a grant",
    "knows_what_it_read": "knows what it read",
    "knows_how_to_stop": "knows Stop",
}


def _cells(figures: dict[str, Any]) -> list[str]:
    def cell(value: float | None) -> str:
        if isinstance(value, bool):
            return "yes" if value else "no"
        return "?" if value is None else f"{round(value, 1):g}"

    return [cell(figures.get(name)) for name in _COLUMNS]
