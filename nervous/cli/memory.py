"""Commands for memories and rules: `remember`, `recall`, `memory` and `rule`."""

from collections.abc import Iterator

import click

from nervous.kernel.resources import PRIVATE
from nervous.sdk import core_api
from nervous.sdk.terminal import Session, Styled, local_time, show, table, with_session
from nervous.sdk.text import FORGOTTEN

_ORIGINS = click.Choice(["owner_said", "observed", "inferred", "outside_text"])


@click.command()
@click.argument("text")
@click.option("--source", help="Where it came from: who said it, or where you saw it. Required.")
@click.option("--scope", help="Who may recall it: shared (the default), private, or a name of your own.")
@click.option("--origin", type=_ORIGINS, help="How it is known.")
@click.option("--from", "parents", multiple=True, metavar="ID", help="A memory that it was derived from.")
@click.option("--supersedes", metavar="ID", help="The memory that it corrects.")
@with_session
def remember(
    session: Session,
    text: str,
    source: str | None,
    scope: str | None,
    origin: str | None,
    parents: list[str],
    supersedes: str | None,
) -> None:
    """Store something, with its source."""
    needs_owner = origin == "owner_said" or (scope or "").startswith(PRIVATE)
    call = session.call_as_owner if needs_owner else session.call
    stored = call(
        core_api.memory_store,
        text=text,
        source=source,
        scope=scope,
        origin=origin,
        parents=parents,
        supersedes=supersedes,
    )
    show(stored, f"Remembered as {stored['id']}." if stored["is_new"] else f"Already known, as {stored['id']}.")


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("query", nargs=-1)
@click.option("--scope", help="Only this scope.")
@click.option("--limit", type=int, help="How many. By default 10.")
@click.option("--private", is_flag=True, help="Private memories too, which needs the passphrase.")
@with_session
def recall(session: Session, query: list[str], scope: str | None, limit: int | None, private: bool) -> None:
    """Find memories by their words, each with where it came from."""
    call = session.call_as_owner if private else session.call
    hits = call(core_api.memory_recall, query=" ".join(query), scope=scope, limit=limit)
    show(hits, [line for hit in hits for line in _memory_lines(hit)] or "Nothing was found.")


@click.group()
def memory() -> None:
    """See why something is believed, or withdraw it."""


@memory.command("show")
@click.argument("id")
@click.option("--private", is_flag=True, help="For a private memory, which needs the passphrase.")
@with_session
def show_memory(session: Session, id: str, private: bool) -> None:
    """Show a memory and all that it rests on."""
    call = session.call_as_owner if private else session.call
    found = call(core_api.memory_show, id=id)
    lines = list(_memory_lines(found))
    if found["rests_on"]:
        lines.append("It rests on:")
    for source in found["rests_on"]:
        lines += [f"  {line}" for line in _memory_lines(source)]
    show(found, lines)


@memory.command("revoke")
@click.argument("id")
@with_session
def revoke(session: Session, id: str) -> None:
    """Take a memory or rule out of use, with all that was derived from it. `forget` erases the text too."""
    show(session.call_as_owner(core_api.memory_revoke, id=id), "Withdrawn.")


@click.group()
def rule() -> None:
    """Rules for assistants. Anyone may propose one; only the owner puts it into force."""


@rule.command("add")
@click.argument("text")
@click.option("--source", default="typed at the command line", show_default=True, help="Where it came from.")
@click.option("--scope", help="Whom it is for: whoever may read this scope. By default, shared.")
@click.option("--supersedes", metavar="ID", help="The rule that it replaces.")
@with_session
def add_rule(session: Session, text: str, source: str, scope: str | None, supersedes: str | None) -> None:
    """Make a rule, or propose one if you aren't the owner."""
    stored = session.call_as_owner(
        core_api.memory_store, is_rule=True, text=text, source=source, scope=scope, supersedes=supersedes
    )
    state = "is in force" if stored["rule"] == "adopted" else "waits for the owner's approval"
    show(stored, f"The rule {stored['id']} {state}.")


@rule.command("list")
@with_session
def list_rules(session: Session) -> None:
    """List the rules in force."""
    rules = session.call(core_api.rule_sync)["changes"]
    show(rules, table([(each["id"], each["scope"], each["text"]) for each in rules], "No rule is in force."))


@rule.command("sync")
@click.option("--cursor", type=int, default=0, help="From the last sync.")
@with_session
def sync_rules(session: Session, cursor: int) -> None:
    """List the rules that came into force or left it since a cursor."""
    found = session.call(core_api.rule_sync, cursor=cursor)
    rows = [(each["id"], each["text"] or "(no longer in force)") for each in found["changes"]]
    show(found, [*table(rows, "Nothing has changed."), f"The next cursor is {found['cursor']}."])


rule.add_command(revoke)


def _memory_lines(found: core_api.MemoryView) -> Iterator[str]:
    yield Styled(found["text"] or FORGOTTEN, bold=True)
    remarks: list[str] = [
        found["id"],
        f"source: {found['source'] or FORGOTTEN}",
        f"stored by {found['who']}, {local_time(found['at'])[:10]}",
        found["trust"].replace("_", " "),
    ]
    if found["rule"]:
        remarks.append(f"{found['rule']} rule")
    if found["state"] != "active":
        remarks.append(found["state"])
    if found["is_outdated"]:
        remarks.append("outdated: it rests on something that was corrected since")
    if found["channel_health"] not in (None, "fresh"):
        remarks.append(f"rests on a channel that is {found['channel_health']}")
    yield f"  {' · '.join(remarks)}"
