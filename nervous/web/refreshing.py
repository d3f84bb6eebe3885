"""Answers an open page that asks whether it is still current. static/refresh.js is the other half."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from starlette.responses import Response

from nervous.app.core.person import Person
from nervous.web.page_request import PageRequest

_HEADER = "nervous-revision"
# Ages such as "read 5 minutes ago" change with time alone. Midnight in every zone begins one of these periods.
_PERIOD_MS = 5 * 60_000


def refreshable(handler: Callable[[PageRequest], Awaitable[Response]]) -> Callable[[PageRequest], Awaitable[Response]]:
    async def answer(request: PageRequest) -> Response:
        known = request.http.headers.get(_HEADER)
        if known is None or request.caller is None:
            return await handler(request)
        # Taken first, so that a change while the page is being made is noticed next time.
        revision = _revision(request.caller.person)
        request.caller = replace(request.caller, is_unattended=True)
        response = Response(status_code=204) if revision == known else await handler(request)
        response.headers[_HEADER] = revision
        return response

    return answer


def _revision(person: Person) -> str:
    ledger = person.ledger
    with ledger.snapshot() as snapshot:
        return f"{snapshot.head().seq}.{ledger.latch.is_set():d}.{ledger.clock() // _PERIOD_MS}"
