"""What was typed into a form that was refused, so that the next page can show it again.

It is held in memory until that page, and is never put into an address, a cookie or a file.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

_PASSWORD_FIELD = re.compile(r"password|passphrase|secret|token|recovery_code")
_PASSWORD_IN_ADDRESS = re.compile(r"(://[^/:]*+):[^/]*@")


@dataclass(frozen=True)
class RefusedForm:
    operation: str = ""
    texts: Mapping[str, str] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, operation: str, fields: Mapping[str, object]) -> Self:
        """Keeps the form's text, but no password or file."""
        texts = {
            name: _PASSWORD_IN_ADDRESS.sub(r"\1@", value)
            for name, value in fields.items()
            if isinstance(value, str) and not _PASSWORD_FIELD.search(name)
        }
        return cls(operation, texts)

    def typed(self, operation: str, name: str) -> str:
        return self.texts.get(name, "") if operation == self.operation else ""
