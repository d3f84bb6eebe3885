"""Works round tree-sitter's Bash grammar, which fails on `<<END 2>&1 | tail`, `<<END; next` and two on one line."""

import re
from itertools import takewhile
from typing import NamedTuple

_OPENER = re.compile(r"""(?<!<)<<(?!<)(-?)[ \t]*(['"\\]?)([A-Za-z_]\w*)['"]?""")


class Lifted(NamedTuple):
    line: str
    # Each document's text, by the name of the file that now stands in for it.
    documents: dict[str, str]
    # The texts whose delimiter is not quoted, so that the shell expands them.
    expanded: list[str]


def lift_documents(line: str) -> Lifted:
    """Takes each here-document's text out, and leaves a redirection from a made-up file in its place."""
    lifted = Lifted("", {}, [])
    rows = iter(line.split("\n"))

    def lift(opener: re.Match[str]) -> str:
        strips_tabs, quote, delimiter = opener.groups()
        text = "\n".join(takewhile(lambda row: (row.lstrip("\t") if strips_tabs else row) != delimiter, rows))
        name = f"here-document-{len(lifted.documents)}"
        lifted.documents[name] = text
        if not quote:
            lifted.expanded.append(text)
        # A document that never ends may be no document, and would hide the commands after it.
        return f"< {name}" if delimiter in delimiters else "<<"

    delimiters = {row.lstrip("\t") for row in line.split("\n")}
    return lifted._replace(line="\n".join([_OPENER.sub(lift, row) for row in rows]))
