"""Blanks the secrets in a command that is shown to the owner, without hiding a further command from them.

A value that only its place gives away as a password is blanked only if it is made of plain characters.
"""

import re
from collections.abc import Iterable

from nervous.kernel import secrets

_VALUE = r"(?:[\w.~+/=@%!*^:,#-]|\\[$!#]){3,}+"
_NAME = (
    r"(?:pass(?:word|wd|phrase)?|secret|token|api[_-]?key|access[_-]?key|private[_-]?key|_key|_pwd|credential|cookie)"
)
_BEFORE_A_SECRET = (
    r"\bauthorization[\"']?: ?[\"']?(?:\w{1,10} )?+",
    rf"{_NAME}(?:=|[\"']: ?|: )[\"']?",
    rf"(?<!\S)--(?:\w{{1,20}}-){{0,3}}{_NAME} [\"']?(?!-)",
    r"(?<!\S)(?:-u|--user)[ =][\"']?[\w.@-]{1,100}+:",
    r"\b(?:mysql\w{0,9}|mariadb)\b[^\n|;&]{0,200}? -p[\"']?",
    r"\bredis-cli\b[^\n|;&]{0,200}? -a [\"']?",
    r"\bsecret set\b[^\n|;&]{0,200}? (?:-b|--body)[ =][\"']?",
    r"\b(?:sshpass|login)\b[^\n|;&]{0,200}? -p [\"']?",
)
_SECRET = re.compile(f"({'|'.join(_BEFORE_A_SECRET)}){_VALUE}", re.IGNORECASE)
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]{0,30}KEY-----[A-Za-z0-9+/=\s\\]*+-----END [A-Z ]{0,30}KEY-----")
_PASSWORD_WITH_SHELL_SYNTAX = re.compile(r"://[^\s/:@]{1,100}+:(?=[^\s/@]{0,200}(?:\$\(|[`;|&]))[^\s/@]{3,200}+@")


def blank_secrets(text: str, vault_values: Iterable[str] = ()) -> str:
    # The kernel withholds a whole text for a private key in it, and takes anything before an @ for a password.
    text = _PRIVATE_KEY.sub("[secret]", text)
    text = _PASSWORD_WITH_SHELL_SYNTAX.sub("[a login with shell syntax in it, which may run a further command]", text)
    return _SECRET.sub(r"\1[secret]", secrets.without_secrets(text, vault_values))
