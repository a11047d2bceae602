"""The work that no caller waits for. Each job is idempotent, and safe when several processes run it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from muninn.model import times
from muninn.model.access import Caller
from muninn.model.inputs import Name
from muninn.model.results import Page
from muninn.model.settings.storage import AUDIT_DAYS
from muninn.model.upkeep import UpkeepReport
from muninn.operations.agents.working import delete_expired_entries
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.faults import describe
from muninn.operations.jobs.consolidation import ACTOR, Consolidator
from muninn.operations.jobs.embedding import embed_waiting
from muninn.operations.jobs.qdrant_feed import feed_vectors, tenants_to_feed
from muninn.operations.jobs.retention import apply_retention, delete_expired
from muninn.operations.oversight.audit import keep_up
from muninn.operations.people.fuzzy_matching import propose_links
from muninn.operations.privacy.at_rest import finish_scrubbing
from muninn.operations.privacy.copies import evict_erased
from muninn.operations.repeated_requests import delete_expired_replies
from muninn.operations.runtime import Runtime
from muninn.operations.trust.holds import Held
from muninn.search.indexing.checkpoint import Checkpoint, Stretch, classifier_for
from muninn.store.database import Queries
from muninn.store.tables import candidates, checkpoints, receipts, replies, rows, spaces, upkeep
from muninn.store.tables.checkpoints import STRETCH


class Job(NamedTuple):
    step: Callable[[Call], int]
    """Does a little for the call's tenant, and returns how much: 0 when nothing is left."""
    tenants: Callable[[Runtime], set[str]]
    """Those that may have work for it."""


def _asking(query: Callable[[Queries], set[str]]) -> Callable[[Runtime], set[str]]:
    return lambda runtime: query(runtime.store.database)


def _scrubber(runtime: Runtime) -> set[str]:
    """Pick one tenant to scrub for all, since the files are shared. Redis may have gone back to older data at any
    time.
    """
    is_due = (
        runtime.hot.is_external or runtime.vector_indexes.service or receipts.pending(runtime.store.database)
    )
    return set(sorted(runtime.active_tenants)[:1] if is_due else ())


def build_checkpoints(call: Call) -> int:
    """Store the checkpoints that reads have built, or else build one that is missing, so that a start is quick."""
    if saved := call.runtime.catalog.save_checkpoints():
        return saved
    generation = call.survey.generation
    for space in spaces.longer_than(call.reader, STRETCH - 1):
        for number in sorted(
            {*range(space.seq // STRETCH)} - checkpoints.stored(call.reader, space.id, generation)
        ):
            found = rows.between(call.reader, space.id, number * STRETCH, (number + 1) * STRETCH, generation)
            if not found:
                continue
            stretch = Stretch.build(found, classifier_for(call.reader))
            if call.write(Checkpoint(space, number, generation, stretch.to_bytes()).save):
                return 1
    return 0


def _auditors(runtime: Runtime) -> set[str]:
    before = times.clock() - AUDIT_DAYS * times.DAY
    return configuring(runtime, "audit") | upkeep.tenants_with_old_reads(runtime.store.database, before)


JOBS = {
    "expiry": Job(delete_expired, _asking(upkeep.tenants_with_expired)),
    "embedding": Job(embed_waiting, _asking(upkeep.tenants_with_unembedded)),
    "vectors": Job(feed_vectors, tenants_to_feed),
    "checkpoints": Job(build_checkpoints, _asking(upkeep.tenants_without_checkpoints)),
    "audit": Job(keep_up, _auditors),
    "candidates": Job(propose_links, _asking(candidates.tenants_due)),
    "scrubbing": Job(finish_scrubbing, _scrubber),
    "working": Job(
        delete_expired_entries, lambda runtime: runtime.hot.tenants_with_expired(set(runtime.active_tenants))
    ),
    "replies": Job(delete_expired_replies, _asking(replies.tenants_with_expired)),
}


def configuring(runtime: Runtime, section: str) -> set[str]:
    """The tenants for which a section of the settings may not be the default."""
    if getattr(runtime.settings, section).model_fields_set:
        return set(runtime.active_tenants)
    return upkeep.tenants_overriding(runtime.store.database, section)


def steps(runtime: Runtime, caller: Caller, job: Job) -> Iterator[int]:
    while count := job.step(Call(runtime, caller)):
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
