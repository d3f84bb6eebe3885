"""Reads CSV into headings and records. What a column means is left to each format."""

import csv
import io
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice

from nervous.plugins.ranking.codes import RankingCode
from nervous.plugins.ranking.lists.listing import Position
from nervous.sdk.messages import msg
from nervous.sdk.refusal import Refusal

# A sheet may have a title and remarks above its headings.
_RECORDS_SEARCHED_FOR_HEADINGS = 20


@dataclass(frozen=True)
class Headings:
    """A record that may be the table's headings."""

    delimiter: str
    line: int
    cells: list[str]

    @property
    def keys(self) -> list[str]:
        return [heading_key(cell) for cell in self.cells]

    def include(self, *names: str) -> bool:
        return {_known_key(name) for name in names} <= set(self.keys)


@dataclass(frozen=True)
class Record:
    where: Position
    cells: list[str]
    width: int
    places: dict[str, list[int]]  # by heading, since Jira repeats one for each of a field's values

    def get(self, *headings: str) -> str:
        """The first value under any of these headings, or an empty string."""
        return next(iter(self.all(*headings)), "")

    def keyword(self, heading: str) -> str:
        return keyword(self.get(heading))

    def all(self, *headings: str) -> list[str]:
        places = (place for heading in headings for place in self.places.get(_known_key(heading), ()))
        return [cell for place in places if (cell := self.at(place))]

    def at(self, place: int) -> str:
        return self.cells[place].strip() if place < len(self.cells) else ""

    def check_width(self) -> None:
        if any(cell.strip() for cell in self.cells[self.width :]):
            raise Refusal(
                RankingCode.BAD_ROW,
                msg("It has more cells than there are headings."),
                msg("Put quotes around text with a comma."),
            )


class Table:
    def __init__(self, text: str, headings: Headings) -> None:
        self.headings = headings
        places = defaultdict(list)
        for place, key in enumerate(headings.keys):
            places[key].append(place)
        self.records = [
            Record(Position("line", line), cells, len(headings.cells), places)
            for line, cells in _records(text, headings.delimiter)
            if line > headings.line and cells != headings.cells and any(cell.strip() for cell in cells)
        ]

    def columns_besides(self, read: Collection[str]) -> list[str]:
        """Names the columns that hold something and have none of these headings."""
        keys, known = self.headings.keys, {_known_key(heading) for heading in read}
        return self.filled_columns(lambda place: keys[place] not in known)

    def filled_columns(self, is_wanted: Callable[[int], bool]) -> list[str]:
        return [
            " ".join(heading.split()) or f"#{place + 1}"
            for place, heading in enumerate(self.headings.cells)
            if is_wanted(place) and any(record.at(place) for record in self.records)
        ]


def possible_headings(text: str) -> list[Headings]:
    return [
        Headings(delimiter, line, cells)
        for delimiter in ",;\t|"
        for line, cells in islice(_records(text[:100_000], delimiter), _RECORDS_SEARCHED_FOR_HEADINGS)
    ]


def heading_key(heading: str) -> str:
    """Headings are compared by their letters and digits alone."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", heading).casefold())


# For the headings in the code only, so that no text of a person's list is kept.
_known_key = cache(heading_key)


def plain_number(text: str) -> str:
    """A spreadsheet may write 3 as 3.0, 10003 as 10,003 or 1.0003E+04, and a person 3 as #3."""
    if re.fullmatch(r"[1-9]\d{0,2}(?:[,.\s]\d{3})+", text):
        return re.sub(r"\D", "", text)
    if re.fullmatch(r"\d(?:\.\d+)?E\+0\d", text) and float(text).is_integer():
        return str(int(float(text)))
    return re.sub(r"^#?(-?\d+)(?:[.,]0+)?$", r"\1", text)


def keyword(cell: str) -> str:
    """A cell that holds one of a few known values, whatever its case, width or full stop."""
    return plain_number(unicodedata.normalize("NFKC", cell).rstrip(".。")).lower().replace("’", "'")


def _records(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise Refusal(
            RankingCode.NOT_A_LIST,
            msg("Line {line} can't be read: {error}.", line=line, error=error),
            msg("Look for an unclosed quote."),
        ) from None
