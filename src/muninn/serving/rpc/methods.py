"""The unary methods that need a key. Each runs on a thread, and gives the fields of its response."""

from collections.abc import Callable
from typing import Any

from muninn.api.deferred import every_operation
from muninn.api.handle import Blocking
from muninn.api.memory import Memory
from muninn.api.scope import Scope
from muninn.api.wire import form_of
from muninn.model.errors import InvalidInput, NotFound, suggest
from muninn.model.records import Record
from muninn.operations.call import Call
from muninn.operations.trust.holds import Held
from muninn.serving import shapes
from muninn.serving.access import runtime_of
from muninn.serving.rpc.messages import (
    json_object,
    memory_record,
    moment,
    named_in,
    new_record,
    options,
    write_response,
)
from muninn.store.tables import rows

MAX_RECORDS = 10_000
"""Of `WriteMany`. Clients refuse a reply of over 4 MiB, and would take a batch that was stored for one that failed."""

_OPERATIONS = every_operation()

Fields = dict[str, Any]


def scope_of(memory: Memory, request: Any) -> Scope[Blocking]:
    """The gateway's handle, as whom the request names, if its key allows that."""
    memory = shapes.acting(memory, request.tenant_id or None, request.agent_id or None)
    return shapes.scope_of(memory, named_in(request))


def _owner(memory: Memory, request: Any, id: str) -> Memory:
    return shapes.acting(memory, request.tenant_id or None, request.agent_id or None, on=id or None)


def write(memory: Memory, request: Any) -> Fields:
    return write_response(scope_of(memory, request).remember(**new_record(request)))


def write_many(memory: Memory, request: Any) -> Fields:
    scope, named = scope_of(memory, request), named_in(request)
    batch = []
    for position, each in enumerate(request.records):
        try:
            if (
                each.tenant_id not in ("", scope._caller.tenant)
                or each.agent_id not in ("", scope._caller.agent)
                or named_in(each) not in ({}, named)
            ):
                raise InvalidInput("It names another tenant, agent, person or project than the batch does.")
            batch.append(new_record(each))
        except InvalidInput as error:
            raise InvalidInput(f"records[{position}]: {error}") from None
    return {"results": [write_response(saved) for saved in scope.remember_many(batch)]}


def retrieve(memory: Memory, request: Any) -> Fields:
    found: Fields = {**shapes.retrieve(scope_of(memory, request), **{"query": "", **options(request)})}
    found["query_time_us"] = round(found.pop("query_time_ms") * 1000)
    return found


def get(memory: Memory, request: Any) -> Fields:
    memory = _owner(memory, request, request.id)
    record, usage = memory.get(request.id), memory.usage(request.id)
    read = {"last_accessed": moment(usage.last_read), "access_count": min(usage.count, 2**32 - 1)}
    return {"record": memory_record(record, memory._caller.tenant) | read | _keeping(memory, record)}


def _keeping(memory: Memory, record: Record) -> Fields:
    """Return the fields that come from the store and not from the record: its embedding model, and any legal hold."""
    call = Call(runtime_of(memory), memory._caller)
    fields: Fields = {} if record.vector else {"embedding_model_version": call.model.embedder.identity}
    held = Held(call.reader)
    if held.placed and any(map(held.on, rows.latest(call.reader, [record.id]))):
        fields["retention_class"] = "legal_hold"
    return fields


def supersede(memory: Memory, request: Any) -> Fields:
    _owner(memory, request, request.record_id).supersede(request.record_id, request.superseded_by)
    return {"success": True}


def trace_lineage(memory: Memory, request: Any) -> Fields:
    return shapes.trace(_owner(memory, request, request.record_id), request.record_id).model_dump()


def context(memory: Memory, request: Any) -> Fields:
    return scope_of(memory, request).context(**options(request)).model_dump()


def forget(memory: Memory, request: Any) -> Fields:
    forgotten = scope_of(memory, request).forget(request.ids[:])
    return {"ids": forgotten.ids, "fact_ids": forgotten.facts}


def call(memory: Memory, request: Any) -> Fields:
    scope = scope_of(memory, request)
    if (operation := _OPERATIONS.get(request.operation)) is None:
        name = request.operation[:60]
        raise NotFound(f"There is no operation {name!r}. {suggest(name, _OPERATIONS)}")
    shapes.require_role(scope, operation)
    text, brings_data = request.arguments_json or "{}", operation.role != "reader"
    result = shapes.call(scope, operation, json_object("arguments_json", text, brings_data=brings_data))
    return {"result_json": form_of(operation.arguments).result.dump_json(result)}


METHODS: dict[str, Callable[[Memory, Any], Fields]] = {
    "Write": write,
    "WriteMany": write_many,
    "Retrieve": retrieve,
    "Get": get,
    "Supersede": supersede,
    "TraceLineage": trace_lineage,
    "Context": context,
    "Forget": forget,
    "Call": call,
}
WRITES = {
    "Write": _OPERATIONS["remember"],
    "WriteMany": _OPERATIONS["remember_many"],
    "Supersede": _OPERATIONS["supersede"],
    "Forget": _OPERATIONS["forget"],
}
"""For each method that a reader may not call, the operation whose role it needs."""
