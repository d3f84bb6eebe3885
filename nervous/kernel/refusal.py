"""The exception for every expected failure: bad input, a missing permission, a server that is down."""

from nervous.kernel.codes import Code, RefusalCode

_STATUSES = {code.value: code.status for code in Code}
_UNPROCESSABLE = 422


class Refusal(Exception):
    """A stable code for programs, and a cause and a remedy for people.

    `code` is a plain string only where it is passed on from elsewhere, such as from the daemon to a command. Give
    the cause and the remedy as messages if a page may show them. Only the code and the subject's id reach the
    ledger. No part may hold a secret.
    """

    def __init__(self, code: RefusalCode | str, cause: str, remedy: str, subject: str | None = None) -> None:
        super().__init__(code, cause, remedy, subject)
        self.code = str(code)
        self.status = code.status if isinstance(code, RefusalCode) else _STATUSES.get(code, _UNPROCESSABLE)
        self.cause = cause
        self.remedy = remedy
        self.subject = subject

    def __str__(self) -> str:
        return f"{self.cause} {self.remedy} [{self.code}]"
