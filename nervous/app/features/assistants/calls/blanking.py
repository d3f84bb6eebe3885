"""Blanks the passwords in a command that is shown to the owner, where only their place gives them away.

Vault values and well-known key formats are taken out elsewhere. A value is blanked only if it is made of plain
characters, so that blanking can't hide a further command from the owner.
"""

import re

_VALUE = r"[\w.~+/=@%!*^:,-]{3,}+"
_NAME = r"(?:pass(?:word|wd|phrase)?|secret|token|api[_-]?key|access[_-]?key|private[_-]?key|credential|cookie)"
_BEFORE_A_SECRET = (
    r"\bauthorization[\"']?: ?[\"']?(?:\w{1,10} )?+",
    rf"{_NAME}[\"']?(?:=|: ?)[\"']?",
    rf"(?<!\S)--(?:\w{{1,20}}-){{0,3}}{_NAME} [\"']?(?!-)",
    r"(?<!\S)(?:-u|--user)[ =][\"']?[\w.@-]{1,100}+:",
    r"\b(?:mysql\w{0,9}|mariadb)\b[^\n|;&]{0,200}? -p[\"']?",
    r"\b(?:sshpass|login)\b[^\n|;&]{0,200}? -p [\"']?",
)
_SECRET = re.compile(f"({'|'.join(_BEFORE_A_SECRET)}){_VALUE}", re.IGNORECASE)


def blank_secrets(text: str) -> str:
    return _SECRET.sub(r"\1[secret]", text)
