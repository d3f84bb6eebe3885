"""Digests of tokens, the passphrase and the recovery code. None of them can be used to sign in."""

import sqlite3
from typing import Literal, NamedTuple, get_args

from nervous.kernel.signin import Method

# Only release 0.1.0 wrote the kind "session", for browsers and the API alike.
CredentialKind = Literal["token", "api_session", "browser_session", "session", "passphrase", "recovery_code"]


class Credential(NamedTuple):
    digest: str
    kind: CredentialKind
    principal: str
    expires_at: int | None = None


class Credentials:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self.changes = 0

    def find(self, digest: str) -> Credential | None:
        row = self._connection.execute("SELECT * FROM credentials WHERE digest = ?", (digest,)).fetchone()
        return Credential(*row) if row else None

    def of_kind(self, kind: CredentialKind) -> list[Credential]:
        return [
            Credential(*row) for row in self._connection.execute("SELECT * FROM credentials WHERE kind = ?", (kind,))
        ]

    def sign_in_digests(self) -> dict[Method, str]:
        """The digests of the passphrase and the recovery code."""
        return {method: each.digest for method in get_args(Method) for each in self.of_kind(method)}

    def put(self, credential: Credential) -> None:
        self._change("INSERT OR REPLACE INTO credentials VALUES (?, ?, ?, ?)", *credential)

    def remove_token(self, start_of_digest: str) -> None:
        self._change("DELETE FROM credentials WHERE kind = 'token' AND substr(digest, 1, 16) = ?", start_of_digest)

    def remove_kind(self, kind: CredentialKind) -> None:
        self._change("DELETE FROM credentials WHERE kind = ?", kind)

    def remove_held_by(self, principal: str) -> None:
        self._change("DELETE FROM credentials WHERE principal = ?", principal)

    def _change(self, statement: str, *values: object) -> None:
        self._connection.execute(statement, values)
        self.changes += 1
