"""Regular expressions that are compiled on first use.

Compiling all of the preparation list's patterns takes about 30 ms, and a small brief uses few of them.
"""

import re
from typing import cast


class _LazyPattern:
    def __init__(self, pattern: str, flags: int) -> None:
        self._source = pattern, flags

    def __getattr__(self, name: str) -> object:
        attribute = getattr(re.compile(*self._source), name)
        setattr(self, name, attribute)  # Later uses don't come through here.
        return attribute


def lazy_compile(pattern: str, flags: int = 0) -> re.Pattern[str]:
    return cast(re.Pattern[str], _LazyPattern(pattern, flags))
