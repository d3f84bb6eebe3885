"""What a program reveals when it is asked for its tools, or put through a trial."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

# The call in a trial does nothing but produce this text.
TOOL_OUTPUT = "the-trial-call-ran"

_LONGEST_NAME = 100


@dataclass
class Tools:
    """Names are as the hook sees them."""

    names: list[str] = field(default_factory=list)
    annotations: dict[str, dict[str, bool]] = field(default_factory=dict)

    def add(self, name: str) -> None:
        if len(name) <= _LONGEST_NAME and name not in self.names:
            self.names.append(name)

    def annotate(self, name: str, stated: Mapping[str, object] | None, suffix: str = "") -> None:
        """Keeps the hints that the server states. MCP's own keys have the suffix "Hint"."""
        keys = {"read_only": "readOnly", "destructive": "destructive", "open_world": "openWorld"}
        values = {ours: (stated or {}).get(theirs + suffix) for ours, theirs in keys.items()}
        if hints := {key: value for key, value in values.items() if isinstance(value, bool)}:
            self.annotations[name] = hints


class Trial(NamedTuple):
    # What the program told the model about the call, or None if it never got that far.
    tool_result: str | None
    # A message with the likely cause and its remedy, in case the hook did not deny the call.
    diagnosis: str | None
