"""Finding one's way: who the caller is, and which tenants and agents there are."""

from muninn.model.directory import AgentStats, CallerInfo
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.oversight.keys import key_by_id
from muninn.store.tables import counts


@operation("reader", audited=False)
def whoami(call: Call) -> CallerInfo:
    """The tenant, agent and role that the caller acts with, and its API key without the secret."""
    caller = call.caller
    key = key_by_id(call, call.reader, caller.key) if caller.key else None
    return CallerInfo(tenant=caller.tenant, agent=caller.agent, role=caller.role, key=key)


@operation("operator", "admin", audited=False)
def tenants(call: Call) -> list[str]:
    """The name of every tenant in the store, sorted."""
    return call.runtime.store.tenants()


@operation("admin", "admin", audited=False)
def agents(call: Call) -> list[AgentStats]:
    """The agents that own a record in the tenant, by name."""
    found = counts.by_agent(call.reader, call.now)
    return [AgentStats(name=name, records=records) for name, records in sorted(found.items())]
