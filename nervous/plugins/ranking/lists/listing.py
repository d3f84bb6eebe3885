"""What a task list says, whichever program wrote it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime, time
from typing import Literal

from nervous.plugins.ranking.codes import RankingCode
from nervous.plugins.ranking.order.item import Item
from nervous.sdk.dates import START_OF_DAY, Order, order_shown_by, parse_time
from nervous.sdk.messages import msg
from nervous.sdk.refusal import Refusal

Format = Literal["taskwarrior", "beads", "todo.txt", "csv"]
Status = Literal["open", "done", "dropped", "unreadable"]

MOST_BYTES = 60_000_000
MOST_TASKS = 200_000


@dataclass(slots=True)
class Row:
    item: Item
    where: str
    status: Status = "open"
    notes: str = ""
    # As they were written. “friday” must not move each time that the list is read again.
    times: dict[str, str] = field(default_factory=dict)
    has_id: bool = True
    ended: float | None = None

    @property
    def is_finished(self) -> bool:
        return self.status in ("done", "dropped")


@dataclass(slots=True)
class Problem:
    id: str
    where: str
    why: str

    def __str__(self) -> str:
        return f"{self.where}: {self.why}"


@dataclass
class Listing:
    format: Format
    now: datetime
    order: Order | None = None
    rows: list[Row] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def add(self, id: str, title: object, where: str, fill: Callable[[Row], None], has_id: bool = True) -> None:
        """A row that can't be read is named, and spoils no other."""
        if len(self.rows) >= MOST_TASKS:
            raise Refusal(
                RankingCode.LIST_TOO_LARGE,
                msg("The list has more than {limit:,} tasks.", limit=MOST_TASKS),
                msg("Export only open ones."),
            )
        plain = " ".join(title.split()) if isinstance(title, str) else ""
        row = Row(Item(id, plain, entered=self.now.timestamp()), where, has_id=has_id)
        try:
            fill(row)
            if not row.item.title:
                raise Refusal(RankingCode.BAD_ROW, msg("It has no title."), msg("Give it one."))
        except Refusal as refusal:
            self._leave_out(row, f"{refusal.cause} {refusal.remedy}")
        except (TypeError, ValueError, AttributeError, KeyError, OverflowError):
            self._leave_out(row, "One of its fields holds the wrong kind of value. Export the list again.")
        self.rows.append(row)

    def time(self, row: Row, name: str, text: str | None, at: time = START_OF_DAY) -> float | None:
        if not text:
            return None
        row.times[name] = text
        return parse_time(text, self.now, at, self.order).timestamp()

    def _leave_out(self, row: Row, why: str) -> None:
        if row.status == "open":  # a finished row's details no longer matter
            row.status = "unreadable"
            self.problems.append(Problem(row.item.id, row.where, why))


def words(values: str | Iterable[str] | None) -> tuple[str, ...]:
    """From an array, or from one string with commas. Each comes once."""
    if isinstance(values, str):
        values = values.split(",")
    stripped = (word.strip() for word in values or ())
    return tuple(dict.fromkeys(word for word in stripped if word))


def date_order(dates: Iterable[str]) -> Order | None:
    """Whether a file writes the day or the month first, if the dates that show it agree."""
    shown = {order_shown_by(text) for text in dates} - {None}
    return shown.pop() if len(shown) == 1 else None
