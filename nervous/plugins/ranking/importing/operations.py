"""Operations that import a task list, once or whenever its file changes."""

from pathlib import Path
from typing import Annotated

from pydantic import Field, StringConstraints

from nervous.plugins.ranking.importing import file_sync, importer
from nervous.plugins.ranking.importing.identity import MAX_NAME_LENGTH
from nervous.plugins.ranking.importing.importer import Answer, Choices
from nervous.plugins.ranking.importing.summary import Imported
from nervous.plugins.ranking.lists.listing import MAX_BYTES
from nervous.sdk.dates import Order
from nervous.sdk.host import ProgramHost
from nervous.sdk.messages import msg
from nervous.sdk.operations import DAILY_CHANGE, OWNER, Done, Id, Operation, Request, WhileStopped
from nervous.sdk.refusal import Code, Refusal

MAX_REQUEST_BYTES = MAX_BYTES * 4 // 3 + 100_000

ListName = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_NAME_LENGTH)]


class ListTarget(Request):
    id: Id


class Choosing(Request):
    dates: Order | None = Field(None, description="Whether 01/02/2027 has the day or the month first.")
    list_name: ListName | None = Field(None, description="The list that the file is, or a name for it.")
    new_list: bool = Field(False, description="It is a list of its own, however much it resembles another.")
    similar: Answer | None = Field(None, description="The answer to every question about a row that has no other.")


class Answering(Choosing):
    same: list[int] = Field([], description="Of the rows asked about, those that are the earlier task.")
    different: list[int] = Field([], description="Of the rows asked about, those that are another task.")

    @property
    def choices(self) -> Choices:
        answers: dict[int, Answer] = dict.fromkeys(self.same, "same")
        return Choices(
            self.list_name, self.new_list, answers | dict.fromkeys(self.different, "different"), self.similar
        )


class File(Request):
    file: bytes = Field(repr=False)
    file_name: str = Field(max_length=4_000, description="Its name or path, which helps to tell which list it is.")


class Import(File, Answering):
    preview: bool = Field(False, description="Only say what would change, and what is unclear.")


class Follow(Answering):
    path: str = Field(max_length=4_000)


@Operation.declare("ranking.import", DAILY_CHANGE, max_bytes=MAX_REQUEST_BYTES)
def import_list(host: ProgramHost, request: Import) -> Imported:
    """Bring in a task list, or what has changed in it. Refused with `unclear_list` if it may be either of two lists."""
    listing = file_sync.parse(host, request.file_name, request.file, request.dates)
    act = importer.preview if request.preview else file_sync.import_once
    return act(host, request.file_name, listing, request.choices)


@Operation.declare("ranking.follow", OWNER)
def follow(host: ProgramHost, request: Follow) -> Imported:
    """Import a file on this machine now, and again whenever it changes."""
    if not Path(request.path).is_absolute() or "\0" in request.path:
        raise Refusal(
            Code.BAD_REQUEST, msg("That is not the full path of a file."), msg("Give a path such as /home/me/todo.txt.")
        )
    return file_sync.follow(host, Path(request.path), request.dates, request.choices)


@Operation.declare("ranking.unfollow", OWNER, WhileStopped.OWNER_AND_TERMINAL)
def unfollow(host: ProgramHost, request: ListTarget) -> Done:
    """Stop following a file. Its tasks stay."""
    host.forget(file_sync.require_followed(host, request.id).id)
    return Done(request.id)
