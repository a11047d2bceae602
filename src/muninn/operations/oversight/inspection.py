"""Looking at a tenant as a whole: who the caller is, what there is, and whether it is sound."""

from itertools import islice

from muninn.model.audit import Heads
from muninn.model.errors import Damaged, Diverged
from muninn.model.keys import AgentStats, CallerInfo
from muninn.model.results import Checked, Stats
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.embedding_model import parse
from muninn.operations.oversight.audit import KINDS, departures
from muninn.operations.oversight.keys import key_by_id
from muninn.operations.trust import lineage_check
from muninn.store import verify
from muninn.store.tables import audit, counts, spaces, tenants

_MOST_REPORTED = 20
"""One fault often causes thousands of problems, and the first few are enough to tell which."""


@operation("admin", audited=False)
def check(call: Call, *, heads: Heads | None = None) -> Checked:
    """Verify the database, each log's chain, and each record against its log and its lineage.

    Raises `Damaged` if one fails. An operator checks every tenant, and an admin its own. `heads`, from
    `admin.heads()`, must still be in the tenant's chains.
    """
    store, everything = call.runtime.store, call.caller.is_at_least("operator")
    problems = store.database.verify() if everything else []
    lengths = []
    for tenant in store.tenants() if everything else [call.caller.tenant]:
        with store.snapshot(tenant) as snapshot:
            generation = tenants.current_model(snapshot)[1]
            for space in spaces.every(snapshot):
                found = islice(verify.problems(snapshot, space, generation), _MOST_REPORTED)
                problems += [f"tenant {tenant!r}, space {space.id}: {problem}" for problem in found]
                lengths.append(space.seq)
            for kind in KINDS:
                problems += [f"tenant {tenant!r}: {problem}" for problem in audit.problems(snapshot, kind)]
            if strays := counts.without_space(snapshot):
                problems.append(f"tenant {tenant!r}: {strays} rows belong to a space that is missing")
            if not problems and not counts.totals_are_right(snapshot):
                problems.append(f"tenant {tenant!r}: its totals disagree with its spaces")
            if not problems:  # it reads rows as if they were sound
                found = islice(lineage_check.problems(snapshot), _MOST_REPORTED)
                problems += [f"tenant {tenant!r}: {problem}" for problem in found]
    verdict = Damaged if problems else Diverged
    if heads:
        with store.snapshot(call.caller.tenant) as snapshot:
            problems += departures(snapshot, heads)
    if problems:
        listed = "".join(f"\n- {problem}" for problem in problems[:_MOST_REPORTED])
        raise verdict(f"{store.database.name} is damaged. Restore it from a backup.{listed}")
    return Checked(spaces=len(lengths), entries=sum(lengths))


@operation("admin", audited=False)
def stats(call: Call) -> Stats:
    """Counts for the whole tenant."""
    store = call.runtime.store
    with store.snapshot(call.caller.tenant) as snapshot:
        model, generation = tenants.current_model(snapshot)
        return Stats(
            store=store.database.name,
            tenant=call.caller.tenant,
            model=parse(model).get("identity"),
            **counts.of_tenant(snapshot, call.now, generation),
        )


@operation("reader", audited=False)
def whoami(call: Call) -> CallerInfo:
    """The tenant, agent and role that the caller acts with, and its API key without the secret."""
    caller = call.caller
    key = key_by_id(call, call.reader, caller.key) if caller.key else None
    return CallerInfo(tenant=caller.tenant, agent=caller.agent, role=caller.role, key=key)


@operation("operator", "admin", audited=False)
def tenants_(call: Call) -> list[str]:
    """The name of every tenant in the store, sorted."""
    return call.runtime.store.tenants()


@operation("admin", "admin", audited=False)
def agents(call: Call) -> list[AgentStats]:
    """The agents that own a record in the tenant, by name."""
    found = counts.by_agent(call.reader, call.now)
    return [AgentStats(name=name, records=records) for name, records in sorted(found.items())]
