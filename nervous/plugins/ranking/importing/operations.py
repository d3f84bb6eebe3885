"""Operations that import a task list, once or whenever its file changes."""

from pathlib import Path

from pydantic import Field

from nervous.plugins.ranking.feedback import RankingTarget
from nervous.plugins.ranking.importing import file_sync
from nervous.plugins.ranking.importing.importer import Imported
from nervous.plugins.ranking.lists.listing import MAX_BYTES
from nervous.sdk.dates import Order
from nervous.sdk.host import ProgramHost
from nervous.sdk.messages import msg
from nervous.sdk.operations import (
    DAILY_CHANGE,
    OWNER,
    Done,
    Operation,
    Request,
    WhileStopped,
)
from nervous.sdk.refusal import Code, Refusal


class Dated(Request):
    dates: Order | None = Field(None, description="Whether 01/02/2027 has the day or the month first.")


class Import(Dated):
    file: bytes = Field(repr=False)
    file_name: str = Field(max_length=4_000, description="Importing under the same name again replaces that list.")


class Follow(Dated):
    path: str = Field(max_length=4_000)


@Operation.declare("ranking.import", DAILY_CHANGE, max_bytes=MAX_BYTES * 4 // 3 + 100_000)
def import_list(host: ProgramHost, request: Import) -> Imported:
    """Bring in a Taskwarrior export, Beads' issues.jsonl, a todo.txt or a CSV. Doing it again makes no duplicates."""
    return file_sync.import_bytes(host, request.file_name, request.file, request.dates)


@Operation.declare("ranking.follow", OWNER)
def follow(host: ProgramHost, request: Follow) -> Imported:
    """Import a file on this machine now, and again whenever it changes."""
    if not Path(request.path).is_absolute() or "\0" in request.path:
        raise Refusal(
            Code.BAD_REQUEST, msg("That is not the full path of a file."), msg("Give a path such as /home/me/todo.txt.")
        )
    return file_sync.follow(host, Path(request.path), request.dates)


@Operation.declare("ranking.unfollow", OWNER, WhileStopped.OWNER_AND_TERMINAL)
def unfollow(host: ProgramHost, request: RankingTarget) -> Done:
    """Stop following a file. Its tasks stay."""
    if request.id not in (each.id for each in file_sync.followed(host)):
        raise Refusal(Code.NOT_FOUND, msg("No such list is followed."), msg("See `nervous channel list`."))
    host.forget(request.id)
    return Done(request.id)
