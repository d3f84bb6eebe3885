"""What was typed into a form that was refused, so that the next page can show it again.

It is held in memory until that page, and is never put into an address, a cookie or a file.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from nervous.web.operation_forms import FormValues

_PASSWORD_FIELD = re.compile(r"password|passphrase|secret|token|recovery_code")
_PASSWORD_IN_ADDRESS = re.compile(r"(://[^/:]*+):[^/]*@")


@dataclass(frozen=True)
class RefusedForm:
    """For a form with a handler of its own, `operation` is the path that it posts to."""

    operation: str = ""
    texts: Mapping[str, list[str]] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, operation: str, values: FormValues) -> Self:
        """Keeps the form's text, but no password or file."""
        texts = {
            name: [_PASSWORD_IN_ADDRESS.sub(r"\1@", each) for each in sent if isinstance(each, str)]
            for name, sent in values.items()
            if not _PASSWORD_FIELD.search(name)
        }
        return cls(operation, {name: each for name, each in texts.items() if each})

    def typed(self, operation: str, name: str) -> str:
        return self.texts.get(name, [""])[-1] if operation == self.operation else ""
