"""`nervous person`: invites, lists, renames and removes the people who share this daemon."""

import io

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
    import segno  # slow to import

    invited = session.call_as_owner(core_api.person_invite, name=name)
    lines = [f"Give {name} this link. It works once, until {local_time(invited['expires_at'])}:", ""]
    lines += [Styled(f"    {invited['url']}", bold=True), ""]
    if invited["url"].startswith("http://"):
        lines.append("It opens only on this machine. For a phone, run `nervous serve --lan` and invite them again.")
    own_name = session.call(core_api.system_status)["name"]
    lines.append(f"They will know you as “{own_name}”. `nervous person rename` changes that.")
    show(invited, lines)
    if not wants_json():
        drawn = io.StringIO()
        segno.make_qr(invited["url"]).terminal(drawn, compact=True)
        click.echo(drawn.getvalue())


@person.command("list")
@with_session
def list_people(session: Session) -> None:
    """List who is here."""
    people = session.call(core_api.person_list)
    rows = [(each["name"], each["standing"], "set aside" if each["is_set_aside"] else "") for each in people]
    show(people, table(rows, "Nobody is here."))


@person.command()
@click.argument("name")
@click.option("--erase", is_flag=True, help="Delete their files too. Let them export first.")
@with_session
def remove(session: Session, name: str, erase: bool) -> None:
    """End NAME's access and all their work, or withdraw their invitation."""
    if erase and not wants_json():
        click.confirm(f"Delete everything of {name}'s, for good?", abort=True, err=True)
    removed = session.call_as_owner(core_api.person_remove, name=name, erase=erase)
    line = f"{removed['name']} is removed."
    if removed["id"] and not erase:
        line += " Their files are kept, and `nervous person readmit` lets them back in."
    show(removed, [line, *backups_note(session)] if erase else line)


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
