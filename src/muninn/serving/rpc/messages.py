"""Between the service's messages and the library's values."""

import json
from datetime import datetime
from typing import Any

import numpy as np
from pydantic_core import from_json

from muninn.model.audit import Event
from muninn.model.errors import InvalidInput
from muninn.model.records import Record
from muninn.model.results import Saved
from muninn.serving import shapes
from muninn.serving.protobuf import Schema
from muninn.text.nesting import check_request

MESSAGES = Schema(__package__, "muninn")
SERVICE = MESSAGES.file.services_by_name["MemoryService"]

_RENAMED = {"trust_tier": "trust", "source_ids": "derived_from", "ttl_seconds": "ttl", "embedding": "vector"}
_WHO = ("tenant_id", "agent_id", "person", "project")


def options(request: Any) -> dict[str, Any]:
    """What a request gives, but for who asks, under the library's names.

    A field at proto3's default is not on the wire, so it is left to the library's own.
    """
    found: dict[str, Any] = {}
    for field, value in request.ListFields():
        name = _RENAMED.get(field.name, field.name)
        if name.endswith("_json"):
            found[name.removesuffix("_json")] = json_object(name, value)
        elif isinstance(value, float) and field.type == field.TYPE_FLOAT:
            found[name] = float(str(np.float32(value)))  # 0.8, and not 0.800000011920929
        elif name not in _WHO:
            found[name] = value if isinstance(value, str | int | float) else value[:]
    return found


def named_in(request: Any) -> dict[str, str | None]:
    """The person or the project, as `shapes.scope_of` takes it. An empty one does not pass for the workspace."""
    if "person" not in request.DESCRIPTOR.fields_by_name:
        return {}
    named: dict[str, str | None] = {"project": request.project} if request.HasField("project") else {}
    if request.HasField("person"):
        named |= {field.name: value for field, value in request.person.ListFields()} or {"id": None}
    return named


def new_record(request: Any) -> Any:
    fields = options(request)
    if readers := fields.pop("readers", None):
        if "visibility" in fields:
            raise InvalidInput("Give visibility or readers, and not both.")
        fields["visibility"] = readers
    return {"content": "", **fields, **shapes.stored_as(fields.get("tier"), fields.get("visibility"))}


def write_response(saved: Saved) -> dict[str, Any]:
    record = saved.record
    return {
        "record_id": saved.id,
        "wal_offset": saved.position,
        "timestamp": moment(record.stored_at),
        "status": record.status,
        "version": record.version,
        "masked": [each.kind for each in saved.masked],
        "superseded": [each.id for each in saved.superseded],
        "conflicts": [each.other.id for each in saved.conflicts],
        "fact_ids": [each.id for each in saved.facts],
        "replayed": saved.replayed,
        "degraded": saved.degraded,
        "nearest": [
            {"id": hit.id, "content": hit.content, "at": moment(hit.record.at), "similarity": hit.similarity}
            for hit in saved.nearest
        ],
    }


def memory_record(record: Record, tenant: str) -> dict[str, Any]:
    listed = not isinstance(record.visibility, str)
    return {
        "id": record.id,
        "tenant_id": tenant,
        "agent_id": record.agent,
        "tier": shapes.tier_of(record),
        "schema_version": 1,
        "content": record.content,
        "embedding": record.vector,
        "importance": record.importance,
        "pinned": record.pinned,
        "retention_class": "ephemeral" if record.expires_at else "standard",
        "trust_tier": record.trust,
        "created_at": moment(record.stored_at),
        "visibility": "listed" if listed else record.visibility,
        "readers": record.visibility if listed else None,
        "source_ids": record.derived_from,
        "superseded_by": record.superseded_by,
        "version": record.version,
        "status": record.status,
        "at": moment(record.at),
        "expires_at": moment(record.expires_at),
        "source": record.source,
        "speaker": record.speaker,
        "role": record.role,
        "session": record.session,
        "channel": record.channel,
        "key": record.key,
        "metadata_json": json.dumps(record.metadata, ensure_ascii=False),
    }


def event_message(event: Event, tenant: str) -> dict[str, Any]:
    return {
        "action": event.action,
        "at": moment(event.at),
        "actor": event.actor,
        "record_id": event.id,
        "person_id": event.person,
        "project": event.project,
        "record": event.record and memory_record(event.record, tenant),
    }


def moment(time: datetime | None) -> str | None:
    return time.isoformat() if time else None


def json_object(name: str, text: str, *, brings_data: bool = False) -> dict[str, Any]:
    try:
        check_request(text.encode(), brings_data=brings_data)
        value = from_json(text, allow_inf_nan=False)
    except InvalidInput as error:
        raise InvalidInput(f"{name}: {error}") from None
    except ValueError as error:
        raise InvalidInput(f"{name} is not valid JSON: {error}.") from None
    if not isinstance(value, dict):
        raise InvalidInput(f"{name} must be a JSON object.")
    return value
