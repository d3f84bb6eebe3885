"""`nervous task import`."""

import base64
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

import click

from nervous.plugins.ranking import api
from nervous.plugins.ranking.lists.reading import list_bytes, read_list
from nervous.sdk import core_api
from nervous.sdk.dates import Order
from nervous.sdk.terminal import Session, Styled, offer_card, show, with_session
from nervous.sdk.text import counted

_FILE = click.Path(path_type=Path, readable=False)
_dates_option = click.option("--dates", type=click.Choice(["dmy", "mdy"]), help="How to read 01/02/2027.")


@click.command("import")
@click.argument("file", type=_FILE)
@click.option("--follow", is_flag=True, help="Import it again whenever it changes.")
@_dates_option
@with_session
def import_list(session: Session, file: Path, follow: bool, dates: Order | None) -> None:
    """Bring in Taskwarrior's export, Beads' issues.jsonl, a todo.txt or a CSV. Fails if a row can't be read."""
    data = list_bytes(file)
    if offer_card(session, "ranking", "Switch it on and import this list?"):
        read_list(file.name, data, datetime.now().astimezone(), dates)  # a bad file must switch nothing on
        session.call_as_owner(core_api.inbox_approve, id="ranking")
    if follow:
        found = session.call_as_owner(api.ranking_follow, path=str(file.resolve()), dates=dates)
    else:
        encoded = base64.b64encode(data).decode()
        found = session.call(api.ranking_import, file=encoded, file_name=str(file.resolve()), dates=dates)
    show(found, _lines(found))
    if found["problems"]:
        raise SystemExit(1)


def _lines(found: api.Imported) -> Iterator[str]:
    outcomes = {
        "added": found["added"],
        "changed": found["changed"],
        "finished": found["finished"],
        "shelved": found["shelved"],
        "unchanged": found["unchanged"],
    }
    counts = [f"{count:,} {outcome}" for outcome, count in outcomes.items() if count]
    yield f"Read as {found['format']}: {', '.join(counts) or 'no open task'}. See `nervous next`."
    if found["shelved"]:
        yield "Tasks that have left the list are shelved. They come back if the list has them again."
    yield from (Styled(warning, fg="yellow") for warning in found["warnings"])
    if found["problems"]:
        yield Styled(f"{counted(len(found['problems']), 'row')} left out:", fg="red")
    yield from (f"  {problem['where']}: {problem['why']}" for problem in found["problems"])
    if any("month first" in problem["why"] for problem in found["problems"]):
        yield "Or say how the file writes dates: --dates dmy, or --dates mdy."
