"""The OpenAPI document, made from the declared operations."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import JsonSchemaMode

from nervous.app.core.operation_kinds import Command, Download, PublicOperation
from nervous.sdk.operations import AnyOperation

_IDEMPOTENCY_HEADER = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "A retry with the same key and request gets the first answer.",
    "schema": {"type": "string"},
}


@dataclass
class Problem:
    """A refusal (RFC 9457)."""

    type: str
    title: str
    status: int
    detail: str
    code: str
    cause: str
    remedy: str


def openapi(operations: Sequence[AnyOperation]) -> dict[str, Any]:
    models: list[tuple[str, JsonSchemaMode, TypeAdapter[Any]]] = [("", "serialization", TypeAdapter(Problem))]
    for operation in operations:
        models.append((operation.name, "validation", TypeAdapter(operation.request)))
        if not isinstance(operation, Download):
            models.append((operation.name, "serialization", operation.response))
    schemas, shared = TypeAdapter.json_schemas(models, ref_template="#/components/schemas/{model}")
    refusal = {
        "description": "Refused.",
        "content": {"application/problem+json": {"schema": schemas["", "serialization"]}},
    }
    paths: dict[str, object] = {}
    for operation in operations:
        request = schemas[operation.name, "validation"]
        schema = schemas.get((operation.name, "serialization"))
        answer = {"application/octet-stream": {}} if schema is None else {"application/json": {"schema": schema}}
        is_public = isinstance(operation, PublicOperation)
        paths[f"/api/v1/{operation.name}"] = {
            "post": {
                "operationId": operation.name,
                "summary": operation.summary,
                "x-needs": operation.authority.needs,
                "x-while-stopped": "anyone" if is_public else operation.authority.while_stopped.value,
                "security": [] if is_public else [{"token": []}, {"passphrase": []}],
                "parameters": [_IDEMPOTENCY_HEADER] if isinstance(operation, Command) else [],
                "requestBody": {"content": {"application/json": {"schema": request}}},
                "responses": {
                    "200": {"description": "Done.", "content": answer},
                    "default": refusal,
                },
            }
        }
    schemes = {
        "token": {"type": "http", "scheme": "bearer"},
        "passphrase": {"type": "http", "scheme": "basic", "description": "The user is the person's id, or empty."},
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "nervous", "version": "1"},
        "paths": paths,
        "components": {"schemas": shared["$defs"], "securitySchemes": schemes},
    }
