"""The work that no caller waits for. Each job is idempotent, and safe when several processes run it."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from muninn.model import times
from muninn.model.callers import Caller
from muninn.model.inputs import Name
from muninn.model.results import Page
from muninn.model.upkeep import UpkeepReport
from muninn.operations.agents.working import delete_expired_entries
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.failures import describe
from muninn.operations.jobs.checkpoints import build_checkpoints, evict_erased
from muninn.operations.jobs.consolidation import ACTOR, Consolidator
from muninn.operations.jobs.embedding import embed_waiting
from muninn.operations.jobs.qdrant_feed import feed_vectors, tenants_to_feed
from muninn.operations.jobs.retention import apply_retention
from muninn.operations.oversight.audit import keep_up
from muninn.operations.people.fuzzy_matching import propose_links
from muninn.operations.privacy.holds import Held
from muninn.operations.privacy.receipts import finish_scrubbing
from muninn.operations.repeated_requests import delete_expired_replies
from muninn.operations.runtime import Runtime
from muninn.operations.writing.forget import delete_expired
from muninn.store.tables import candidates, receipts, replies, upkeep

JOBS: dict[str, Callable[[Call], int]] = {
    "expiry": delete_expired,
    "embedding": embed_waiting,
    "vectors": feed_vectors,
    "checkpoints": build_checkpoints,
    "audit": keep_up,
    "candidates": propose_links,
    "scrubbing": finish_scrubbing,
    "working": delete_expired_entries,
    "replies": delete_expired_replies,
}
"""Each does one short step for the call's tenant, and returns how much it did: 0 when nothing is left."""

WAITING: dict[str, Callable[[Runtime], set[str]]] = {
    "expiry": lambda runtime: upkeep.tenants_with_expired(runtime.store.database),
    "embedding": lambda runtime: upkeep.tenants_with_unembedded(runtime.store.database),
    "vectors": tenants_to_feed,
    "checkpoints": lambda runtime: upkeep.tenants_without_checkpoints(runtime.store.database),
    "candidates": lambda runtime: candidates.tenants_due(runtime.store.database),
    # The files are shared, so one tenant's turn serves them all. Redis may have gone back to older data.
    "scrubbing": lambda runtime: (
        set(sorted(runtime.active_tenants)[:1])
        if runtime.hot.is_apart or runtime.outside or receipts.pending(runtime.store.database)
        else set()
    ),
    "audit": lambda runtime: configuring(runtime, "audit"),
    "working": lambda runtime: runtime.hot.tenants_with_expired(set(runtime.active_tenants)),
    "replies": lambda runtime: replies.tenants_with_expired(runtime.store.database, times.clock()),
}
"""For a job, the tenants that may have work for it. Without an entry, each round tries it for them all."""


def configuring(runtime: Runtime, section: str) -> set[str]:
    """The tenants for which a section of the settings may not be the default."""
    if getattr(runtime.settings, section).model_fields_set:
        return set(runtime.active_tenants)
    return upkeep.tenants_overriding(runtime.store.database, section)


def steps(runtime: Runtime, caller: Caller, job: Callable[[Call], int]) -> Iterator[int]:
    while count := job(Call(runtime, caller)):
        yield count


@operation("writer")
def flush(call: Call) -> dict[str, int]:
    """Do this tenant's queued work now, and return how much each job did.

    If a job fails, the others still run, and then its error is raised.
    """
    done, errors = _run_all(call.runtime, call.caller)
    for error in errors.values():
        raise error
    evict_erased(call.runtime)
    return done


@operation("operator", "admin")
def upkeep_(call: Call, cursor: Name | None, *, tenant: Name | None = None) -> Page[UpkeepReport]:
    """Run every job once for every tenant, or for one, yielding a report on each. A job's failure is not raised."""
    every = tenant is None
    if not (tenant := tenant or upkeep.tenant_after(call.runtime.store.database, cursor or "")):
        return Page([], None)
    caller = replace(call.caller, tenant=tenant, agent=ACTOR, person=None)
    done, errors = _run_all(call.runtime, caller)
    report = UpkeepReport(
        tenant=tenant,
        done=done,
        errors={name: describe(error) for name, error in errors.items()},
        holds=tuple(hold for hold, _ in Held(call.runtime.store.reader(tenant)).placed),
    )
    return Page([report], tenant if every else None)


def _run_all(runtime: Runtime, caller: Caller) -> tuple[dict[str, int], dict[str, Exception]]:
    # The LLM reads an episode before retention takes it, and the facts that retention keeps need vectors.
    work = {
        "consolidation": Consolidator(runtime).drain(caller.tenant),
        "retention": apply_retention(Call(runtime, caller)),
        **{name: steps(runtime, caller, job) for name, job in JOBS.items()},
    }
    done, errors = dict.fromkeys(work, 0), {}
    for name, counts in work.items():
        try:
            for count in counts:
                done[name] += count
        except Exception as error:  # noqa: BLE001 - the edge of a job
            errors[name] = error
    return done, errors
