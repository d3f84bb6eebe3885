"""What waits for the owner, and their answers."""

from collections.abc import Iterator
from typing import Any

import click

from nervous.cli.completion import inbox_argument
from nervous.cli.gate import request_lines
from nervous.sdk import core_api
from nervous.sdk.terminal import (
    Session,
    Styled,
    card_lines,
    confirm,
    private_option,
    redaction_line,
    show,
    with_session,
)
from nervous.sdk.text import counted

_HOW_TO_ANSWER = {
    "question": "approve, reject or revise {id}",
    "unknown": "gate settle {id} --happened, or --did-not-happen",
    "failed": "gate dismiss {id}",
    "review": "task show {id}, then task verify",
    "blocked": "approve {id} to reopen it, or reject to cancel it",
    "stranded": "reject {id} to stop waiting",
    "more": "inbox, after answering some",
    "suspended": "approve {id} to reinstate it, or reject to remove it",
}


@click.command()
@private_option("What each request says, and private things")
@with_session
def inbox(session: Session, private: bool) -> None:
    """List what waits for your decision."""
    items = (session.call_as_owner if private else session.call)(core_api.inbox_list)
    show(items, _inbox_lines(session, items) if items else "Nothing is waiting.")


@click.command()
@inbox_argument
@click.option("--note", help="Your answer to a question, or what has changed for a task that you reopen.")
@with_session
def approve(session: Session, id: str, note: str | None) -> None:
    """Say yes to something in the inbox, and see how it ends. A card also goes by its plugin's name."""
    if "_" not in id[:4] or id.startswith("crd_"):
        confirm("Switch it on?", card_lines(session.call(core_api.card_show, id=id)))
    else:
        items = session.call_as_owner(core_api.inbox_list)
        confirm("Approve it?", [line for item in items if item["id"] == id for line in _item_lines(item)])
    if id.startswith("act_"):
        outcome = session.call_as_owner(core_api.gate_approve, id=id, note=note)
        show(outcome, _outcome_lines(outcome))
    else:
        show(session.call_as_owner(core_api.inbox_approve, id=id, note=note), "Approved.")


@click.command()
@inbox_argument
@click.option("--note", help="Why, for whoever asked.")
@with_session
def reject(session: Session, id: str, note: str | None) -> None:
    """Say no to something in the inbox."""
    show(session.call_as_owner(core_api.inbox_reject, id=id, note=note), "Rejected.")


@click.command()
@inbox_argument
@click.argument("note")
@with_session
def revise(session: Session, id: str, note: str) -> None:
    """Send a request back, saying what should be different."""
    show(
        session.call_as_owner(core_api.inbox_revise, id=id, note=note),
        "Sent back. A changed request will be a new question.",
    )


def _outcome_lines(outcome: dict[str, Any]) -> Iterator[str]:
    went_wrong = outcome["state"] in ("failed", "unknown")
    yield Styled(f"Approved. {outcome['says']}", fg="red" if went_wrong else None)
    yield from (f"  {line}" for line in (outcome["result"] or "").splitlines())
    if went_wrong:
        yield "It will not be tried again by itself."
        yield _advice(outcome["state"], outcome["id"])
    elif outcome["state"] == "started":
        yield f"`nervous gate show {outcome['id']}` tells how it ends. If it fails, it will be in the inbox."


def _inbox_lines(session: Session, items: list[dict[str, Any]]) -> Iterator[str]:
    for item in items:
        yield from (*_item_lines(item), *_why_it_came(session, item), _advice(item["kind"], item["id"]), "")
    if any(item["request"] and item["request"]["is_redacted"] for item in items):
        yield redaction_line("what each request says")


def _item_lines(item: dict[str, Any]) -> Iterator[str]:
    if item["request"]:
        yield from request_lines(item["request"])
    else:
        yield Styled(f"{item['kind'].capitalize()}: {item['title']}", bold=True)
    if item["kind"] == "unknown":
        yield "  It is not known whether this happened. It will not be tried again by itself."
    if item["kind"] == "failed":
        yield "  You approved this, and it failed. It will not be tried again by itself."
    if item["note"]:
        yield f"  {item['note']}"


def _why_it_came(session: Session, item: dict[str, Any]) -> list[str]:
    occurrences = session.call(core_api.card_show, id=item["id"])["occurrences"] if item["kind"] == "card" else []
    return [f"  It came up {counted(len(occurrences), 'time')}, lately: {each['text']}" for each in occurrences[-1:]]


def _advice(kind: str, id: str) -> str:
    return "  → nervous " + _HOW_TO_ANSWER.get(kind, "approve or reject {id}").format(id=id)
