"""Every HTTP route, from the OpenAPI document that the server gives."""

import json
from functools import cache
from importlib.metadata import version
from typing import Any

from manual.entries import Reference
from muninn.serving.rest import openapi
from muninn.serving.rest.endpoints import SHAPED, generated

Json = dict[str, Any]


@cache
def document() -> Json:
    return openapi.document([*SHAPED, *generated()], version("muninn-memory"))


def reference() -> Reference:
    page = Reference()
    page.add(
        "A member marked * is required. [openapi.json](openapi.json) also has the schema of each named type."
    )
    routes = [
        (path, method, route)
        for path, methods in document()["paths"].items()
        for method, route in methods.items()
    ]
    for tag in sorted({route["tags"][0] for *_, route in routes}, key=lambda tag: (tag != "memory", tag)):
        page.add(f"### {tag.capitalize()}")
        for path, method, route in routes:
            if route["tags"] == [tag]:
                _route(page, f"{method.upper()} {path}", route)
    return page


def _route(page: Reference, name: str, route: Json) -> None:
    # With no docstring, the summary is the function's name.
    summary = route["summary"] if " " in route["summary"] else ""
    page.add(
        f"#### `{name}`", page.described(name, summary and f"{summary}\n\n{route.get('description', '')}")
    )
    body = _schema(route.get("requestBody")) or {"properties": {}, "required": []}
    members = [
        (each["name"], each["required"], each["schema"])
        for each in route.get("parameters", ())
        if each["in"] != "header"
    ]
    members += [(member, member in body["required"], schema) for member, schema in body["properties"].items()]
    rows = [
        (
            "Takes",
            ", ".join(
                f"`{member}: {_type(schema)}`" + r"\*" * required for member, required, schema in members
            ),
        )
    ]
    if reply := _schema(route["responses"]["200"]):
        fields = document()["components"]["schemas"].get(_type(reply), reply).get("properties", ())
        rows.append(("Gives", f"`{_type(reply)}`" + (f": `{'`, `'.join(fields)}`" if fields else "")))
    page.add("\n".join(f"- **{label}** {text}" for label, text in rows if text))


def _schema(message: Json | None) -> Json | None:
    return (message or {}).get("content", {}).get("application/json", {}).get("schema")


def _type(schema: Json) -> str:
    if "$ref" in schema:
        return schema["$ref"].rpartition("/")[2]
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return " | ".join(dict.fromkeys(map(_type, choices)))
    if values := schema.get("enum") or ("const" in schema and [schema["const"]]):
        return " | ".join(map(json.dumps, values))
    if schema.get("type") == "array":
        return f"[{_type(schema.get('items') or {})}]"
    return schema.get("format") or schema.get("type") or "any"
