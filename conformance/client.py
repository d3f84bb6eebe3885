"""Calls operations over HTTP as one principal."""

import base64
import json
import ssl
import time
from dataclasses import dataclass, field, replace

import httpx

from conformance import contracts
from conformance.daemon import Daemon
from conformance.expect import PATIENCE_SECONDS, POLL_SECONDS, Json, Mismatch, shorten

ANSWER_SECONDS = 15.0
ACCEPTED = "accepted"


def new_connections() -> httpx.Client:
    return httpx.Client(
        timeout=ANSWER_SECONDS,
        # Loopback is never reached through a proxy, and needs no certificates to be loaded.
        trust_env=False,
        verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
        # Dropping idle connections early avoids using one just as the server closes it.
        limits=httpx.Limits(max_connections=64, keepalive_expiry=1.0),
    )


@dataclass(frozen=True)
class Answer:
    request: str
    response: httpx.Response

    @property
    def outcome(self) -> str:
        """`accepted`, or the code of the refusal."""
        if self.response.status_code == 200:
            return ACCEPTED
        try:
            return str(self.response.json()["code"])
        except (ValueError, KeyError, TypeError):
            return f"status {self.response.status_code}"

    def accepted(self) -> Json:
        if self.outcome != ACCEPTED:
            raise self.mismatch("200")
        return self.response.json()

    def refused(self, *codes: str) -> Json:
        """Expects a refusal. Give several codes where several clauses apply and the contracts set no order."""
        allowed = [(contracts.status_of(code), code) for code in codes]
        if (self.response.status_code, self.outcome) not in allowed:
            raise self.mismatch(" or ".join(f"{status} {code}" for status, code in allowed))
        return self.response.json()

    def mismatch(self, expected: str) -> Mismatch:
        return Mismatch(self.request, expected, f"{self.response.status_code} {self.response.text}")


@dataclass(frozen=True)
class Caller:
    daemon: Daemon
    connections: httpx.Client
    role: str = "nobody"
    id: str = ""
    token: str = ""
    headers: dict[str, str] = field(default_factory=dict)

    def bearing(self, token: str, role: str, principal: str = "") -> "Caller":
        return replace(self, token=token, role=role, id=principal)

    def with_header(self, name: str, value: str) -> "Caller":
        return replace(self, headers={**self.headers, name: value})

    def with_passphrase(self, passphrase: str, person: str = "") -> "Caller":
        credential = base64.b64encode(f"{person}:{passphrase}".encode()).decode()
        return self.bearing("", "a caller with a passphrase").with_header("Authorization", f"Basic {credential}")

    def post(self, operation: str, body: bytes) -> Answer:
        """Send exactly these bytes, once."""
        request = shorten(f"{self.role} calls {operation} {body.decode(errors='replace')}")
        headers = {"Content-Type": "application/json", **self.headers}
        if self.token:
            headers["Authorization"] = f"Bearer {self.token}"
        try:
            response = self.connections.post(f"{self.daemon.url}/api/v1/{operation}", content=body, headers=headers)
        except httpx.TransportError as error:
            raise Mismatch(request, "an answer", repr(error)) from None
        return Answer(request, response)

    def attempt(self, operation: str, /, **request: Json) -> Answer:
        """Retries after a refusal that only asks the caller to wait, which any call may meet on a busy machine."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            answer = self.post(operation, json.dumps(request, ensure_ascii=False).encode())
            if answer.outcome not in ("busy", "too_frequent") or time.monotonic() > deadline:
                return answer
            time.sleep(POLL_SECONDS)

    def call(self, operation: str, /, **request: Json) -> Json:
        return self.attempt(operation, **request).accepted()

    def make(self, operation: str, /, **request: Json) -> str:
        """Call an operation for the id that it answers."""
        return str(self.call(operation, **request)["id"])

    def refused(self, code: str | tuple[str, ...], operation: str, /, **request: Json) -> Json:
        return self.attempt(operation, **request).refused(*((code,) if isinstance(code, str) else code))
