"""Refusals as RFC 9457 problem details."""

from http import HTTPStatus

from starlette.responses import JSONResponse

from nervous.kernel.refusal import Refusal


def problem(refusal: Refusal) -> JSONResponse:
    status = refusal.status
    body = {
        "type": "about:blank",
        "title": HTTPStatus(status).phrase,
        "status": status,
        "detail": f"{refusal.cause} {refusal.remedy}",
        "code": refusal.code,
        "cause": refusal.cause,
        "remedy": refusal.remedy,
    }
    headers = {"www-authenticate": "Bearer"} if status == HTTPStatus.UNAUTHORIZED else None
    return JSONResponse(body, status, headers, media_type="application/problem+json")
