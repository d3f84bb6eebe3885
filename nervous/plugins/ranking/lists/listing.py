"""A parsed task list, in the same form whichever program wrote it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime, time
from typing import Literal, NamedTuple

from nervous.plugins.ranking.codes import RankingCode
from nervous.plugins.ranking.order.item import Item
from nervous.sdk.dates import START_OF_DAY, Order, order_shown_by, parse_time
from nervous.sdk.messages import Message, msg, sentences
from nervous.sdk.refusal import Refusal

Format = Literal["taskwarrior", "beads", "todo.txt", "csv"]
Status = Literal["open", "done", "dropped", "unreadable"]

MAX_BYTES = 60_000_000
MAX_TASKS = 200_000


# Why a task can't be started, by the status that its own list gives it. A change here counts as a change of the list.
HELD_BY_STATUS = {
    "blocked": msg("It is blocked in its own list."),
    "deferred": msg("It is deferred in its own list."),
    "on hold": msg("It is on hold in its own list."),
}


class Position(NamedTuple):
    """Where a row is in its file: on a line, or in a JSON array of tasks. Both count from 1."""

    unit: Literal["line", "task"]
    number: int

    @property
    def text(self) -> Message:
        if self.unit == "line":
            return msg("Line {number}", number=self.number)
        return msg("Task {number}", number=self.number)


@dataclass(slots=True)
class Row:
    item: Item
    where: Position
    status: Status = "open"
    notes: str = ""
    # The times as they were written. Imports compare these, so that “friday” doesn't move with each import.
    times: dict[str, str] = field(default_factory=dict)
    has_id: bool = True
    ended: float | None = None

    @property
    def is_finished(self) -> bool:
        return self.status in ("done", "dropped")


@dataclass(slots=True)
class RowProblem:
    id: str
    where: str
    why: str

    @property
    def text(self) -> Message:
        return msg("{where}: {problem}", where=self.where, problem=self.why)


@dataclass
class Listing:
    format: Format
    now: datetime
    order: Order | None = None
    rows: list[Row] = field(default_factory=list)
    problems: list[RowProblem] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def add(self, id: str, title: object, where: Position, fill: Callable[[Row], None], has_id: bool = True) -> None:
        """Adds a row, which `fill` completes. If `fill` fails, only that row is reported and left out."""
        if len(self.rows) >= MAX_TASKS:
            raise Refusal(
                RankingCode.LIST_TOO_LARGE,
                msg("The list has more than {limit:,} tasks.", limit=MAX_TASKS),
                msg("Export only the open tasks."),
            )
        plain = " ".join(title.split()) if isinstance(title, str) else ""
        row = Row(Item(id, plain, entered=self.now.timestamp()), where, has_id=has_id)
        try:
            fill(row)
            if not row.item.title:
                raise Refusal(RankingCode.BAD_ROW, msg("It has no title."), msg("Give it one."))
        except Refusal as refusal:
            self._reject(row, sentences(refusal.cause, refusal.remedy))
        except (TypeError, ValueError, AttributeError, KeyError, OverflowError):
            self._reject(row, msg("One of its fields holds the wrong kind of value. Export the list again."))
        self.rows.append(row)

    def time(self, row: Row, name: str, text: str | None, at: time = START_OF_DAY) -> float | None:
        if not text:
            return None
        row.times[name] = text
        return parse_time(text, self.now, at, self.order).timestamp()

    def _reject(self, row: Row, why: str) -> None:
        if row.status == "open":  # a finished row's details no longer matter
            row.status = "unreadable"
            self.problems.append(RowProblem(row.item.id, row.where.text, why))


def words(values: str | Iterable[str] | None) -> tuple[str, ...]:
    """The distinct words of an array, or of a comma-separated string."""
    if isinstance(values, str):
        values = values.split(",")
    stripped = (word.strip() for word in values or ())
    return tuple(dict.fromkeys(word for word in stripped if word))


def date_order(dates: Iterable[str]) -> Order | None:
    """Whether a file writes the day or the month first, if the dates that show it agree."""
    shown = {order_shown_by(text) for text in dates} - {None}
    return shown.pop() if len(shown) == 1 else None
