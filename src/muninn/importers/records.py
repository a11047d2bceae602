"""JSON objects that are one memory each: the fields of `remember`, or the usual names of columns."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

from pydantic import ValidationError

from muninn.importers.columns import Layout, layout_of, refusal, row_of, time_in
from muninn.importers.files import File
from muninn.importers.items import Item, Reading, Refused, Row, Skipped
from muninn.importers.json_values import Value, values
from muninn.importers.spelling import Times
from muninn.model.access import DEFAULT_NAME
from muninn.model.errors import InvalidInput
from muninn.model.inputs import NewRecord, StatedFact
from muninn.model.records import Record

_AS_GIVEN = ("facts", "derived_from", "if_version", "ttl", "vector", "idempotency_key", "pinned")
_FIELDS = sorted(NewRecord.__optional_keys__ - {"replaces", "nearest"})


class Objects:
    """Reads the JSON objects of one file as rows."""

    def __init__(self, file: File, reading: Reading) -> None:
        self._file = file
        self._layout: Callable[[tuple[str, ...]], Layout] = lru_cache(maxsize=1024)(
            lambda names: layout_of(names, reading.columns)
        )
        self.times = Times(file, reading.dates, self._samples)

    def row(self, line: int, data: dict[str, Any]) -> Row:
        return row_of(self._file, line, data, self.layout(data), self.times)

    def layout(self, data: dict[str, Any]) -> Layout:
        return self._layout(tuple(data))

    def _samples(self) -> Iterator[str]:
        for each in values(self._file):
            if isinstance(each, Value) and isinstance(each.data, dict):
                yield time_in(each.data, self.layout(each.data))


def object_in(value: Value) -> dict[str, Any]:
    if not isinstance(value.data, dict):
        raise InvalidInput("This is not a JSON object.")
    return value.data


def is_stored(data: dict[str, Any]) -> bool:
    """Whether it is a record as Muninn gives it, as in the export of a project or a person."""
    return data.keys() >= {"id", "version", "content", "status", "stored_at", "clock"}


def _stored(file: File, line: int, data: dict[str, Any]) -> Row | Skipped:
    """It is stored anew, with the trust that it has now. Only a tenant's export keeps ids, versions and lineage."""
    try:
        record = Record.model_validate(data)
    except ValidationError as error:
        raise InvalidInput(
            f"This record's {error.errors()[0]['loc'][0]} is not as Muninn wrote it."
        ) from None
    if record.status in ("retracted", "superseded"):
        return Skipped(file.name, line, f"a {record.status} record")
    if record.entity or record.item:
        return Skipped(file.name, line, "an entity" if record.entity else "a framework's item")
    fields = record.model_dump(
        include={"content", *_FIELDS} - {"derived_from", "idempotency_key"}, exclude_none=True
    )
    if record.claim:
        claim = data["claim"]
        fields["facts"] = [
            {name: claim[name] for name in StatedFact.__annotations__ if claim.get(name) is not None}
        ]
    if record.expires_at:
        fields["ttl"] = record.expires_at - datetime.now(UTC)
        if fields["ttl"] <= timedelta():
            return Skipped(file.name, line, "an expired record")
    row = Row(file.name, line, fields, id=f"muninn:{record.id}@{record.version}")
    row.agent = None if record.agent == DEFAULT_NAME else record.agent
    return row


def read(file: File, reading: Reading) -> Iterator[Item]:
    objects, meant = Objects(file, reading), {*reading.columns.get("metadata", ())}
    for each in values(file):
        if isinstance(each, Refused):
            yield each
            continue
        try:
            data = dict(object_in(each))
            if is_stored(data):
                yield _stored(file, each.line, data)
                continue
            given = {name: data.pop(name) for name in _AS_GIVEN if name in data and name not in meant}
            for name in objects.layout(data).get("metadata", ()):
                if name not in meant and (near := _misspelt(name)) and near not in data:
                    raise InvalidInput(
                        f"Unknown field {name!r}. Did you mean {near!r}? If not, add --column metadata={name}."
                    )
            row = objects.row(each.line, data)
        except InvalidInput as error:
            yield refusal(file, each.line, error)
        else:
            row.record |= {name: value for name, value in given.items() if value is not None}
            yield row


@lru_cache(maxsize=1024)
def _misspelt(name: str) -> str | None:
    """The field of `remember` that a name is a slip for. As metadata, it would silently do nothing."""
    return next((near for near in get_close_matches(name[:40], _FIELDS, 1, 0.86) if near != name), None)
