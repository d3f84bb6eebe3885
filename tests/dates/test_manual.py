"""The tables in docs/dates.md say what the code does."""

import re
from datetime import UTC, datetime
from pathlib import Path

from nervous.sdk.dates import END_OF_DAY, parse_time
from nervous.sdk.repeats import parse_repeat

NOW = datetime(2027, 3, 10, 10, tzinfo=UTC)
MANUAL = (Path(__file__).parents[2] / "docs/dates.md").read_text("utf-8")


def examples(heading):
    table = MANUAL.partition(f"## {heading}\n")[2].partition("|---|---|\n")[2].partition("\n\n")[0]
    rows = [row.strip("| ").split(" | ") for row in table.splitlines()]
    found = {text: meant for texts, meant in rows for text in re.findall("`(.+?)`", texts)}
    assert found
    return found


def test_the_dates():
    def shown(when):
        return f"{when:%a} {when.day} {when:%b}" + ("" if when.time() == END_OF_DAY else f" {when:%H:%M}")

    assert {text: shown(parse_time(text, NOW, END_OF_DAY)) for text in examples("Dates")} == examples("Dates")


def test_the_repeats():
    assert {text: parse_repeat(text, NOW).describe() for text in examples("Repeats")} == examples("Repeats")
