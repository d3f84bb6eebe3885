"""`nervous assistant` and `nervous grant`."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import click

from nervous.cli.completion import grant_argument
from nervous.sdk import core_api
from nervous.sdk.terminal import Session, Styled, local_time, show, table, with_session

_PERIODS = {"hour": 3_600, "day": 86_400, "week": 7 * 86_400, "month": 30 * 86_400}


@click.group()
def assistant() -> None:
    """Give assistants an identity, or take it away."""


@assistant.command("add")
@click.argument("name")
@click.option("--verifier", is_flag=True, help="It checks the work of others.")
@click.option("--elsewhere", is_flag=True, help="A verifier on another machine, whose verdict is then required.")
@with_session
def add_assistant(session: Session, name: str, verifier: bool, elsewhere: bool) -> None:
    """Enrol an assistant and print its token."""
    added = session.call_as_owner(
        core_api.principal_enrol,
        name=name,
        kind="verifier" if verifier or elsewhere else "assistant",
        elsewhere=elsewhere,
    )
    line = Styled(f"    NERVOUS_TOKEN={added['token']}", bold=True)
    show(added, [f"Added {name} as {added['id']}. Its token is shown only now:", "", line])


@assistant.command()
@click.argument("name")
@with_session
def token(session: Session, name: str) -> None:
    """Give an assistant a new token in place of its old one."""
    renewed = session.call_as_owner(core_api.principal_retoken, id=name)
    show(renewed, ["Its new token is shown only now:", "", Styled(f"    NERVOUS_TOKEN={renewed['token']}", bold=True)])


@assistant.command("list")
@with_session
def list_assistants(session: Session) -> None:
    """List the assistants."""
    found = [each for each in session.call(core_api.principal_list) if each["kind"] in ("assistant", "verifier")]
    found = [each for each in found if each["machine"] != "builtin"]
    show(found, table([(a["id"], a["kind"], a["state"], a["name"]) for a in found], "There are no assistants yet."))


@assistant.command("remove")
@click.argument("name")
@with_session
def remove_assistant(session: Session, name: str) -> None:
    """Withdraw an assistant's token, its grants and all that it passed on."""
    show(session.call_as_owner(core_api.principal_revoke, id=name), f"Removed {name}.")


@click.group()
def grant() -> None:
    """Say who may do what."""


@grant.command("add")
@click.argument("who")
@click.argument("actions", nargs=-1, required=True)
@click.option(
    "--on", "resources", multiple=True, help="A name, a prefix and *, a folder or an address. By default, any."
)
@click.option("--hours", type=click.FloatRange(0, 1e6, min_open=True), help="End it after this long.")
@click.option("--count", "max_count", type=int, help="At most this many actions.")
@click.option("--amount", "max_amount", type=int, help="At most this much money, in the smallest unit, such as cents.")
@click.option("--per", type=click.Choice(list(_PERIODS)), help="The budget's period, counted from its first use.")
@click.option("--from", "parent", help="Your own grant, of which to pass on a part.")
@with_session
def add_grant(
    session: Session,
    who: str,
    resources: list[str],
    hours: float | None,
    per: str | None,
    actions: list[str],
    max_count: int | None,
    max_amount: int | None,
    parent: str | None,
) -> None:
    """Let WHO do ACTIONS."""
    added = session.call_as_owner(
        core_api.grant_issue,
        principal=who,
        resources=[str(Path(each).absolute()) if each.startswith(".") else each for each in resources] or None,
        expires_at=None if hours is None else (datetime.now(UTC) + timedelta(hours=hours)).isoformat(),
        period_seconds=_PERIODS[per] if per else None,
        actions=actions,
        max_count=max_count,
        max_amount=max_amount,
        parent=parent,
    )
    show(added, f"Granted, as {added['id']}.")


@grant.command("list")
@with_session
def list_grants(session: Session) -> None:
    """List the active grants."""
    grants = session.call(core_api.grant_list)
    show(grants, table([(each["id"], each["holder"], _terms(each)) for each in grants], "There are no grants."))


def _terms(grant: core_api.GrantView) -> str:
    terms = [f"{' '.join(grant['actions'])} on {' '.join(grant['resources'])}"]
    if grant["max_count"] is not None:
        terms.append(f"count {grant['used_count']:,} of {grant['max_count']:,}")
    if grant["max_amount"] is not None:
        terms.append(f"amount {grant['used_amount']:,} of {grant['max_amount']:,}")
    if grant["expires_at"]:
        terms.append(f"until {local_time(grant['expires_at'])}")
    return ", ".join(terms)


@grant.command("revoke")
@grant_argument
@with_session
def revoke_grant(session: Session, id: str) -> None:
    """Take back a grant and all that was passed on from it."""
    show(session.call_as_owner(core_api.grant_revoke, id=id), "Revoked.")
