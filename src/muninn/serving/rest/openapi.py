"""The OpenAPI description, read off the same signatures that check the requests."""

import inspect
import re
from collections.abc import Sequence
from typing import Any, NotRequired

from pydantic import TypeAdapter, with_config
from pydantic.json_schema import JsonSchemaMode
from typing_extensions import TypedDict

from muninn.api.wire import CALLER, Acting, Asking
from muninn.model.audit import Event
from muninn.model.inputs import CLOSED, Name
from muninn.serving.errors import TABLE
from muninn.serving.gateway import Health
from muninn.serving.rest import answering
from muninn.serving.rest.endpoints import Endpoint

PATH = "/api/openapi.json"

Json = dict[str, Any]

_SCHEMAS = "#/components/schemas/"
_NAME = TypeAdapter[str](Name).json_schema()
_ERRORS = {str(row.status): {"$ref": f"#/components/responses/{row.status}"} for row in TABLE.values()}


class Problem(TypedDict):
    code: str
    message: str
    retry_after: NotRequired[float]


class Refusal(TypedDict):
    error: Problem


def document(endpoints: Sequence[Endpoint], version: str) -> Json:
    endpoints = [endpoint for endpoint in endpoints if endpoint.operation.is_public]
    types: list[tuple[Any, JsonSchemaMode, TypeAdapter[Any]]] = [
        (kind, "serialization", TypeAdapter(kind)) for kind in (Refusal, Health, Event)
    ]
    for number, endpoint in enumerate(endpoints):
        types += [
            (number, "validation", _request_type(endpoint)),
            (number, "serialization", endpoint.form.result),
        ]
    found, shared = TypeAdapter.json_schemas(types, ref_template=_SCHEMAS + "{model}")
    schemas, paths = shared["$defs"], _plain_paths(found[Health, "serialization"])
    kinds = [name for name in Acting.__annotations__ if name not in Asking.__annotations__]
    schemas[Acting.__name__]["dependentSchemas"] = {
        kind: {"properties": {other: False for other in kinds if other != kind}} for kind in kinds
    }
    for number, endpoint in enumerate(endpoints):
        request = schemas.pop(found[number, "validation"]["$ref"].removeprefix(_SCHEMAS))
        described = _operation(endpoint, request, found[number, "serialization"])
        paths.setdefault(endpoint.path, {})[endpoint.method.lower()] = described
    return {
        "openapi": "3.1.0",
        "info": {"title": "Muninn", "version": version, "summary": "Long-term memory for AI agents."},
        "security": [{"apiKey": []}, {"bearer": []}],
        "paths": paths,
        "components": {
            "schemas": schemas,
            "responses": {status: _error(int(status), found[Refusal, "serialization"]) for status in _ERRORS},
            "securitySchemes": {
                "apiKey": {"type": "apiKey", "in": "header", "name": "X-Api-Key"},
                "bearer": {"type": "http", "scheme": "bearer"},
            },
        },
    }


def _id(endpoint: Endpoint) -> str:
    name = endpoint.form.name.replace(".", "_")
    return name if endpoint.is_generated else f"{endpoint.method.lower()}_{name}"


def _request_type(endpoint: Endpoint) -> TypeAdapter[Any]:
    names: Json = {"tenant_id": NotRequired[Name | None], "agent_id": NotRequired[Name | None]}
    acting: Any = NotRequired[Asking] if endpoint.is_tenant_wide else NotRequired[Acting]
    members = dict(endpoint.form.members()) | ({CALLER: acting} if endpoint.is_generated else names)
    make: Any = TypedDict
    return TypeAdapter(with_config(CLOSED)(make(f"{_id(endpoint)}_request", members)))


def _operation(endpoint: Endpoint, request: Json, result: Json) -> Json:
    summary, _, more = (inspect.getdoc(endpoint.form.arguments.function) or endpoint.form.name).partition(
        "\n"
    )
    members, required = request["properties"], request.get("required", [])
    in_path = re.findall(r"{(\w+)}", endpoint.path)
    parameters = [_parameter(name, "path", _NAME, required=True) for name in in_path]
    members = {name: schema for name, schema in members.items() if name not in in_path}
    group = endpoint.form.name.rpartition(".")[0] or "memory"
    described: Json = {
        "operationId": _id(endpoint),
        "tags": [group if endpoint.is_generated else "compatible"],
        "summary": summary,
        "description": f"{more.strip()}\n\nIt needs the role `{endpoint.operation.role}`.".lstrip(),
        "x-role": endpoint.operation.role,
        "parameters": parameters,
        "responses": {"200": {"description": "The result.", "content": _json(result)}, **_ERRORS},
    }
    if endpoint.method == "POST":
        required = [name for name in required if name in members] + (
            [CALLER] if group in ("person", "project") else []
        )
        schema = request | {"properties": members, "required": required}
        described["requestBody"] = {"required": bool(required), "content": _json(schema)}
    else:
        parameters += [
            _parameter(name, "query", _never_null(schema), required=name in required)
            for name, schema in members.items()
        ]
    if endpoint.method != "GET" and endpoint.operation.role != "reader":
        meaning = "A request that is sent again with the same one gets the first reply, and writes nothing."
        parameters.append(_parameter("Idempotency-Key", "header", _NAME) | {"description": meaning})
    return described


def _plain_paths(health: Json) -> Json:
    def keyless(name: str, summary: str, content: Json, *statuses: str) -> Json:
        responses = {status: {"description": summary, "content": content} for status in ("200", *statuses)}
        described = {"operationId": name, "tags": ["server"], "summary": summary, "responses": responses}
        return {"get": described | {"security": []}}

    text = {"schema": {"type": "string"}}
    follow = {
        "operationId": "events_follow",
        "tags": ["events"],
        "summary": "Each event after a cursor, or from now on, as server-sent events.",
        "x-role": "reader",
        "parameters": [
            _parameter("Last-Event-ID", "header", _NAME),
            _parameter("cursor", "query", {"type": "string", "description": "Empty, it is the beginning."}),
            *(_parameter(name, "query", _NAME) for name in Acting.__annotations__),
        ],
        "responses": {
            "200": {"description": "Each `data` is an `Event`.", "content": {"text/event-stream": text}},
            **_ERRORS,
        },
    }
    return {
        answering.EVENTS_PATH: {"get": follow},
        "/api/healthz": keyless("healthz", "Whether the server is running.", _json(health)),
        "/api/readyz": keyless(
            "readyz", "Whether it reaches its store, and takes requests.", _json(health), "503"
        ),
        "/api/metrics": keyless("metrics", "Metrics for Prometheus.", {"text/plain": text}),
        PATH: keyless("openapi", "This description.", _json({"type": "object"})),
    }


def _error(status: int, schema: Json) -> Json:
    codes = dict.fromkeys(
        getattr(kind, "code", "internal") for kind, row in TABLE.items() if row.status == status
    )
    described: Json = {"description": f"`error.code` is `{'` or `'.join(codes)}`.", "content": _json(schema)}
    if status in (429, 503):
        described["headers"] = {"Retry-After": {"required": status == 429, "schema": {"type": "integer"}}}
    return described


def _parameter(name: str, place: str, schema: Json, *, required: bool = False) -> Json:
    return {"name": name, "in": place, "required": required, "schema": schema}


def _never_null(schema: Json) -> Json:
    """A query has no way to spell it."""
    others = [choice for choice in schema.get("anyOf", ()) if choice != {"type": "null"}]
    return schema | {"anyOf": others} if others else schema


def _json(schema: Json) -> Json:
    return {"application/json": {"schema": schema}}
