"""POST /api/v1/OPERATION. Cookies are ignored here, so another site can't make a call with a browser's session."""

import base64
from asyncio import Semaphore, wrap_future
from collections import defaultdict
from contextlib import nullcontext
from functools import partial
from typing import Any, TypeVar
from urllib.parse import unquote

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from nervous.api.problems import problem
from nervous.app.core.auth import unauthenticated
from nervous.app.core.household import Caller, Household
from nervous.app.core.operation_kinds import Download, PublicOperation
from nervous.app.dispatch import dispatch, dispatch_public, find_operation
from nervous.sdk.operations import REQUEST_BYTES, AnyOperation, BaseOperation
from nervous.sdk.operations import Request as Arguments
from nervous.system.errors import as_refusal

Q = TypeVar("Q", bound=Arguments)

# A body larger than this is parsed off the event loop.
_INLINE_PARSE_BYTES = 32_000
# Of one person's requests above the usual size limit, this many are held in memory at once.
_LARGE_AT_ONCE = 2


def api_routes(household: Household) -> list[Route]:
    large_request_slots = defaultdict[str, Semaphore](partial(Semaphore, _LARGE_AT_ONCE))
    return [Route("/api/v1/{operation}", partial(_call, household, large_request_slots), methods=["POST"])]


async def _call(household: Household, large_request_slots: dict[str, Semaphore], request: Request) -> Response:
    name = request.path_params["operation"]
    try:
        operation = household.operations.get(name)
        if isinstance(operation, PublicOperation):
            arguments = await _arguments(household, "", request, operation)
            answer = await wrap_future(dispatch_public(household, operation, arguments))
        else:
            caller = await _authenticate(household, request.headers.get("authorization", ""))
            operation = find_operation(caller, name)
            key = request.headers.get("idempotency-key")
            async with large_request_slots[caller.person.id] if _may_be_large(request, operation) else nullcontext():
                arguments = await _arguments(household, caller.person.id, request, operation)
                answer = await wrap_future(dispatch(caller, operation, arguments, key))
        if isinstance(operation, Download):
            return StreamingResponse(answer.chunks, media_type="application/octet-stream")
        return Response(operation.response.dump_json(answer), media_type="application/json")
    except ClientDisconnect:
        return Response(status_code=400)
    except Exception as error:
        return problem(as_refusal(error, "an operation"))


def _may_be_large(request: Request, operation: AnyOperation) -> bool:
    return min(int(request.headers.get("content-length", operation.max_bytes)), operation.max_bytes) > REQUEST_BYTES


async def _arguments(household: Household, person: str, request: Request, operation: BaseOperation[Any, Q, Any]) -> Q:
    body = await _body(request, operation)
    if len(body) <= _INLINE_PARSE_BYTES:
        return operation.parse(body)
    return await wrap_future(household.parsing.submit(person, operation.parse, body))


async def _authenticate(household: Household, authorization: str) -> Caller:
    scheme, _, credential = authorization.partition(" ")
    if scheme.lower() != "basic":
        return household.caller_with_token(credential.strip() if scheme.lower() == "bearer" else "")
    try:
        person, _, passphrase = base64.b64decode(credential).decode().partition(":")
    except ValueError:
        raise unauthenticated() from None
    return await wrap_future(household.caller_with_passphrase(passphrase, unquote(person)))


async def _body(request: Request, operation: AnyOperation) -> bytes:
    operation.check_size(int(request.headers.get("content-length", 0)))
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        operation.check_size(len(body))
    return bytes(body)
