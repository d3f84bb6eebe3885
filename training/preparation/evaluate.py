"""Score the preparation list on a JSON file of whole invitations.

Each has a `title`, `description` and `location`, the phrases that are `wanted` and `unwanted` in the list, and
perhaps a `language`.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from nervous.plugins.calendar.brief.model import Event
from nervous.plugins.calendar.brief.notes import plain_text
from nervous.plugins.calendar.brief.prepare import preparations
from nervous.plugins.calendar.ics.lines import Properties


class Result(NamedTuple):
    language: str
    phrase: str
    is_wanted: bool
    is_right: bool


def results(invitations: list[dict[str, Any]]) -> Iterator[Result]:
    for invitation in invitations:
        title, location, notes = invitation["title"], invitation["location"], plain_text(invitation["description"])
        event = Event("", title, "", "", False, True, location, notes, None, "")
        listed = "\n".join(line.text for line in preparations(0, event, Properties(list))).casefold()
        for is_wanted in (True, False):
            for phrase in invitation["wanted" if is_wanted else "unwanted"]:
                is_listed = phrase.casefold() in listed
                yield Result(invitation.get("language", ""), phrase, is_wanted, is_listed == is_wanted)


def rate(scored: list[Result], is_wanted: bool) -> str:
    marks = [result.is_right for result in scored if result.is_wanted == is_wanted]
    return f"{sum(marks)}/{len(marks)} ({sum(marks) / len(marks):.1%})" if marks else "0/0"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--verbose", action="store_true", help="print each mistake")
    options = parser.parse_args()
    scored = list(results(json.loads(options.file.read_text(encoding="utf-8"))))
    for result in scored:
        if options.verbose and not result.is_right:
            print(f"{'missed' if result.is_wanted else 'listed'}: {result.phrase}")
    languages = sorted({result.language for result in scored} - {""})
    groups = {language: [result for result in scored if result.language == language] for language in languages}
    for name, group in {**groups, "all": scored}.items():
        print(f"{name}: found {rate(group, True)}, kept out {rate(group, False)}")


if __name__ == "__main__":
    main()
