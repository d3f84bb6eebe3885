"""Matches a command against a shape such as `git push --force`, for the default rules and the owner's patterns."""

import fnmatch
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from nervous.system.shell.arguments import Arguments
from nervous.system.shell.model import ShellCommand

# Stands for any number of operands.
GAP = "**"


@dataclass(frozen=True)
class CommandShape:
    """Each word is a glob, with alternatives between bars. Further operands and options may follow."""

    program: str
    operands: tuple[str, ...] = ()
    # Each is NAME or NAME=VALUE, in the option's usual spelling.
    options: tuple[str, ...] = ()

    def fits(self, command: ShellCommand) -> bool:
        if not fits_glob(command.program, self.program):
            return False
        arguments = command.arguments
        return all(has_option(arguments, each) for each in self.options) and _begin_with(arguments, self.operands)


def has_option(arguments: Arguments, option: str) -> bool:
    name, has_value, value = option.partition("=")
    if has_value:
        return any(fits_glob(each, value) for each in arguments.values_of(name))
    return arguments.has(name)


def fits_glob(text: str, glob: str) -> bool:
    return _compiled(glob).match(text) is not None


def any_of(globs: Iterable[str]) -> str:
    return "|".join(globs)


def _begin_with(arguments: Arguments, wanted: Sequence[str]) -> bool:
    """Follows every way of matching at once, since an operand after an unlisted option may be that option's value."""
    places = _past_gaps({0}, wanted)
    for number, operand in enumerate(arguments.operands):
        if len(wanted) in places or not places:
            break
        staying = {place for place in places if wanted[place] == GAP or number in arguments.maybe_values}
        advancing = {place + 1 for place in places if fits_glob(operand, wanted[place])}
        places = _past_gaps(staying | advancing, wanted)
    return len(wanted) in places


def _past_gaps(places: set[int], wanted: Sequence[str]) -> set[int]:
    """A gap may be empty. No two gaps follow each other."""
    return places | {place + 1 for place in places if place < len(wanted) and wanted[place] == GAP}


@lru_cache(4_096)
def _compiled(glob: str) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, glob.split("|"))), re.IGNORECASE)
