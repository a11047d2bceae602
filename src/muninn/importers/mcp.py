"""The file of the MCP reference memory server, or the reply of its `read_graph` tool."""

import unicodedata
from collections.abc import Iterator
from typing import Any

from muninn.importers.columns import bare, refusal
from muninn.importers.files import File
from muninn.importers.items import Item, Reading, Refused, Relation, Skipped, Thing
from muninn.importers.json_values import Value, values
from muninn.importers.records import object_in
from muninn.model.errors import InvalidInput

_TYPES = {"entities": "entity", "relations": "relation"}


def read(file: File, reading: Reading) -> Iterator[Item]:
    for each in values(file):
        try:
            yield each if isinstance(each, Refused) else _item(file, each)
        except InvalidInput as error:
            yield refusal(file, each.line or 0, error)


def _item(file: File, value: Value) -> Item:
    data = object_in(value)
    kind = _TYPES.get(value.within) or bare(str(data.get("type", "")))
    if kind not in _TYPES.values():
        kind = "entity" if "entityType" in data else "relation" if "relationType" in data else kind
    if kind == "entity":
        observations = data.get("observations") or []
        if not (isinstance(observations, list) and all(isinstance(each, str) for each in observations)):
            raise InvalidInput("observations must be a list of texts.")
        texts = [text for each in observations if (text := _tidy(each))]
        type = _text(data, "entityType") if data.get("entityType") else None
        return Thing(
            file.name, value.line, {"name": _text(data, "name"), "type": type, "observations": texts}
        )
    if kind == "relation":
        source, relation, target = (_text(data, name) for name in ("from", "relationType", "to"))
        return Relation(file.name, value.line, {"source": source, "relation": relation, "target": target})
    if not kind:
        raise InvalidInput('type is missing. It must be "entity" or "relation".')
    # The server passes over these too. Its forks keep their own bookkeeping in them.
    return Skipped(file.name, value.line, f"a line of the type {str(data['type'])[:40]!r}")


def _text(data: dict[str, Any], name: str) -> str:
    if not (isinstance(text := data.get(name), str) and text.strip()):
        raise InvalidInput(f"{name} is missing, empty or not text.")
    return _tidy(text)


def _tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text).strip()
