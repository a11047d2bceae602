"""What a route is, and the one that each operation gets."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from muninn.api.deferred import every_operation
from muninn.api.memory import Memory
from muninn.api.wire import CALLER, PREFIX, Acting, Form, form_of
from muninn.model.errors import InvalidInput, suggest
from muninn.operations.declaration import Arguments, Operation
from muninn.serving import shapes
from muninn.serving.access import keyed


class Asked(NamedTuple):
    """A request that has been parsed, but not yet checked."""

    tenant: Any
    agent: Any
    scope: dict[str, Any]
    """As `shapes.scope_of` takes it."""
    arguments: dict[str, Any]


@dataclass(frozen=True)
class Endpoint:
    method: str
    path: str
    form: Form
    operation: Operation[..., Any]
    """The one whose role it needs."""

    @property
    def is_generated(self) -> bool:
        return self.path.startswith(PREFIX)

    @property
    def is_tenant_wide(self) -> bool:
        return shapes.is_tenant_wide(self.form.name)

    def read(self, members: dict[str, Any]) -> Asked:
        acting = read_acting(members.pop(CALLER, {}))
        return acting._replace(arguments=members)

    def handle(self, memory: Memory, asked: Asked) -> Memory:
        """`memory` as the tenant and the agent that the request names, if its key allows them."""
        return keyed(memory).handle(asked.tenant, asked.agent)

    def run(self, memory: Memory, asked: Asked) -> Any:
        return shapes.call(shapes.scope_of(memory, asked.scope), self.operation, asked.arguments)


class Shaped(Endpoint):
    """A hand-written route. Its function takes a `Memory`, and calls the operations itself."""

    def read(self, members: dict[str, Any]) -> Asked:
        tenant, agent = members.pop("tenant_id", None), members.pop("agent_id", None)
        if (source := members.get("source_agent_id")) is not None and agent not in (None, source):
            raise InvalidInput("agent_id and source_agent_id name two agents. Give one of them.")
        return Asked(tenant, source if agent is None else agent, {}, members)

    def handle(self, memory: Memory, asked: Asked) -> Memory:
        on = asked.arguments["id"] if "/memory/{id}" in self.path else None
        return shapes.acting(memory, asked.tenant, asked.agent, on=on)

    def run(self, memory: Memory, asked: Asked) -> Any:
        shapes.require_role(memory, self.operation)
        _, checked = self.form.arguments.check((), asked.arguments)
        return self.form.arguments.function(memory, **checked)


SHAPED: list[Shaped] = []


def shaped(
    method: str, path: str, operation: Operation[..., Any]
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Declare a route under /api/v1. Its arguments come from its path, its query and its body alike."""

    def declare(function: Callable[..., Any]) -> Callable[..., Any]:
        form = Form(Arguments(function.__name__, function))
        SHAPED.append(Shaped(method, f"/api/v1{path}", form, operation))
        return function

    return declare


def generated() -> Iterator[Endpoint]:
    for name, operation in sorted(every_operation().items()):
        yield Endpoint("POST", PREFIX + name, form_of(operation.arguments), operation)


def read_acting(acting: Any) -> Asked:
    if not isinstance(acting, dict):
        raise InvalidInput(f'"{CALLER}" must be an object, such as {{"agent": "scout"}}.')
    for name in acting.keys() - Acting.__optional_keys__:
        raise InvalidInput(f"Unknown field {name[:60]!r}. {suggest(name[:60], Acting.__optional_keys__)}")
    return Asked(acting.pop("tenant", None), acting.pop("agent", None), acting, {})
