"""mem0's memories: the reply of `get_all`, a bare list of its items, or the export of its Qdrant collection."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC
from typing import Any, cast

from muninn.importers.columns import name_in, refusal
from muninn.importers.files import File
from muninn.importers.items import Identifier, Item, Reading, Refused, Relation, Row, Skipped
from muninn.importers.json_values import Value, values
from muninn.importers.records import Objects, object_in
from muninn.model import times
from muninn.model.errors import InvalidInput
from muninn.model.graph import Triple
from muninn.model.inputs import MAX_SOURCE_CHARACTERS, MAX_TTL

_COLUMNS = {
    "content": ["memory"],
    "at": ["created_at"],
    "person": ["user_id"],
    "agent": ["agent_id"],
    "session": ["run_id"],
    "speaker": ["actor_id"],
}
_NO_FIELD = (
    "email",
    "phone",
    "whatsapp",
    "source",
    "key",
    "importance",
    "channel",
    "tier",
    "trust",
    "visibility",
)
_DERIVED = ("id", "hash", "score", "structured_attributes", "text_lemmatized", "updated_at")
"""What is kept another way, or was worked out from the rest."""


def read(file: File, reading: Reading) -> Iterator[Item]:
    usual = {**dict.fromkeys(_NO_FIELD, ()), **_COLUMNS}
    columns = {**reading.columns, **{field: usual[field] for field in usual if field not in reading.columns}}
    objects = Objects(file, replace(reading, columns=columns))
    kept = {name for names in reading.columns.values() for name in names}
    owners: set[tuple[Identifier | None, str | None]] = set()
    relations: list[Value] = []
    for each in values(file):
        if isinstance(each, Refused):
            yield each
        elif each.within == "relations":
            relations.append(each)
        else:
            try:
                item = _memory(objects, each.line, object_in(each), kept)
            except InvalidInput as error:
                yield refusal(file, each.line, error)
                continue
            if isinstance(item, Row) and len(owners) < 2:
                owners.add((item.person, None if item.person else item.agent))
            yield item
    for each in relations:
        yield _relation(file, each, owners)


def _memory(objects: Objects, line: int, data: dict[str, Any], kept: set[str]) -> Row | Skipped:
    own = {
        name: value for name, value in data.items() if (name in kept or name not in _DERIVED) and value != []
    }
    row = objects.row(line, own)
    record = row.record
    if data.get("id") is not None:
        record["key"] = f"mem0:{name_in('id', data['id'])}"
    row.revised = objects.times.read(data.get("updated_at"), line) or record.get("at")
    record["at"] = record.get("at") or row.revised
    # mem0 leaves out who is meant, as in "Lives in Lisbon", which only a stated fact may.
    if (
        row.person
        and record.get("role", "user") == "user"
        and len(record["content"]) <= MAX_SOURCE_CHARACTERS // 2
    ):
        record["facts"] = [record["content"]]
    if end := objects.times.read(data.get("expiration_date"), line):
        left = times.parse_moment("expiration_date", end, UTC) - times.from_micros(times.clock())
        if left.total_seconds() <= 0:
            return Skipped(row.file, line, "a memory that has expired")
        record["ttl"] = min(left, MAX_TTL).total_seconds()
    return row


def _relation(file: File, value: Value, owners: set[tuple[Identifier | None, str | None]]) -> Item:
    """A relation names no user, so it can be placed only in a file of one."""
    if len(owners) != 1:
        return Refused(
            file.name, value.line, "Nothing says whose this relation is. Export one user at a time."
        )
    data = value.data if isinstance(value.data, dict) else {}
    ((person, agent),) = owners
    ends = data.get("source"), data.get("target") or data.get("destination")
    source, target = ("user" if person and _is_user(end, person[1]) else end for end in ends)
    triple = cast(Triple, {"source": source, "relation": data.get("relationship"), "target": target})
    return Relation(file.name, value.line, triple, person=person, agent=agent)


def _is_user(end: object, id: str) -> bool:
    return str(end).lower().removeprefix("user_id:").lstrip("_ ") == id.lower()
