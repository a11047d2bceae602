"""From a key to a handle that can do what the key allows, and no more."""

from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import Any, cast

from muninn.api.memory import Memory
from muninn.api.transport import LocalTransport
from muninn.model import times
from muninn.model.access import DEFAULT_NAME, ROLE_RANK, Caller
from muninn.model.errors import Forbidden
from muninn.model.inputs import checked_name
from muninn.model.keys import ApiKey
from muninn.model.records import TRUST_RANK
from muninn.operations.audit_trail import Note
from muninn.operations.declaration import Operation
from muninn.operations.runtime import Runtime
from muninn.store.tables.audit import Happening


@dataclass(frozen=True, slots=True)
class Credentials:
    """The key, the names and the tracing headers that a request gives."""

    key: str | None = field(repr=False)
    tenant: str | None = None
    """As the request names it. Only an operator's key may name another than its own."""
    agent: str | None = None
    surface: str = "rest"
    route: str = ""
    """For metrics, traces and logs: a route's template or a method's name, never a path with an id in it."""
    request_id: str | None = None
    traceparent: str | None = None
    """The W3C header of that name."""


def presented_key(api_key: str | None, authorization: str | None) -> str | None:
    """The key in the headers `X-Api-Key` and `Authorization`."""
    scheme, _, token = (authorization or "").strip().partition(" ")
    return (api_key or "").strip() or (token.strip() if scheme.lower() == "bearer" else None)


class KeyedTransport:
    """Checks each call against a key, so that `memory.tenant(...)` and `.agent(...)` grant nothing more."""

    def __init__(self, local: LocalTransport, key: ApiKey, tenant_since: int | None = None) -> None:
        self._local = local
        self.key = key
        self.tenant_since = tenant_since
        """It tells the key's tenant from one of the same name in another store, which may share a Redis."""
        self.runtime = local.runtime
        """Whoever makes a `Call` of their own from it must `admit` its caller first."""
        self.default_name, self.poll_pause = local.default_name, local.poll_pause

    def handle(self, tenant: str | None, agent: str | None) -> Memory:
        key, memory = self.key, Memory.__new__(Memory)
        memory._transport = self
        memory._caller = Caller(
            (key.tenant or DEFAULT_NAME) if tenant is None else checked_name("tenant", tenant),
            (key.agent or DEFAULT_NAME) if agent is None else checked_name("agent", agent),
            key.role,
            key.ceiling,
            key=key.id,
        )
        self._check(memory._caller, "request")
        return memory

    def run(self, operation: Operation[..., Any], caller: Caller, args: Any, kwargs: Any) -> Any:
        self._check(caller, operation.name)
        return self._local.run(operation, caller, args, kwargs)

    def admit(self, caller: Caller) -> None:
        self._check(caller, "request")
        self._local.admit(caller)

    @property
    def threads(self) -> Executor:
        return self._local.threads

    def close(self) -> None:
        """The store is the server's."""

    def _check(self, caller: Caller, action: str) -> None:
        key = self.key
        if key.tenant not in (None, caller.tenant):
            cause = f"This key is for the tenant {key.tenant!r}, and the request names another."
        elif key.agent not in (None, caller.agent):
            cause = f"This key is for the agent {key.agent!r}, and the request names another."
        elif (
            caller.key != key.id
            or ROLE_RANK[caller.role] > ROLE_RANK[key.role]
            or TRUST_RANK[caller.ceiling] > TRUST_RANK[key.ceiling]
        ):
            cause = f"This key has the role {key.role!r} and the ceiling {key.ceiling!r}, and no more."
        else:
            return
        # In the key's own tenant: a stranger must not be able to write to another's audit.
        detail = {"error": Forbidden.code, "ids": [], "key": key.id}
        refusal = Happening(times.clock(), key.agent or caller.agent, action, detail)
        tenant = key.tenant or caller.tenant
        self.runtime.trail.note(Note(tenant, "refusal", refusal))
        raise Forbidden(cause)


def keyed(memory: Memory) -> KeyedTransport:
    """Return the transport of a handle that the gateway made."""
    return cast(KeyedTransport, memory._transport)


def runtime_of(memory: Memory) -> Runtime:
    return keyed(memory).runtime
