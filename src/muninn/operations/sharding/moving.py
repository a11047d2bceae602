"""Moving a tenant from one shard to another, while nodes serve it.

The old shard stops taking its writes, the new one is filled and verified, and one commit on the old shard hands it
over. Whatever is cut short before that commit is taken over by the next move; after it, any node finishes.
"""

from contextlib import suppress

from muninn.model.errors import Conflict, MuninnError, NotFound
from muninn.model.shards import Copied
from muninn.operations.exchange.copying import ACTOR, Copy, Progress
from muninn.operations.jobs.qdrant_feed import erase_vectors
from muninn.operations.sharding.shards import Shard, Shards
from muninn.store import copy_rows
from muninn.store.database import Transaction
from muninn.store.tables import placements, tenants
from muninn.store.tables.placements import Placement


def move(shards: Shards, tenant: str, target: Shard, *, replace: bool, advance: Progress) -> Copied | None:
    """None if it was there already. To name the shard that it is on calls off a move that was cut short."""
    if not (source := shards.find(tenant)):
        raise NotFound(f"There is no tenant {tenant!r}. `muninn shards` lists them.")
    before, there = source.placement(tenant), target.placement(tenant)
    if not (before and before.is_readable):
        raise _overtaken(tenant)
    if there and there.state == "away" and not replace and tenants.exists(target.store.reader(tenant)):
        raise Conflict(f"{target.name} still has an old copy of {tenant!r}. --replace deletes that first.")
    number, old, new = before.move + 1, str(source.id), str(target.id)
    if source is target:
        if before.state == "leaving":
            _step(source, tenant, before, Placement("here", old, number))
        return None
    leaving, arriving = Placement("leaving", old, number), Placement("arriving", old, number)
    _step(source, tenant, before, leaving)
    try:
        _step(target, tenant, there, arriving)
        # So that a subscriber's cursor, from the old server, passes none of the new one's events by.
        forget_clock = "DELETE FROM event_clocks WHERE tenant = :tenant"
        target.store.database.write(
            lambda queries: queries.query(forget_clock, {"tenant": tenant}), tenant=tenant
        )
        copy = Copy(source.runtime, target.runtime, tenant, number)
        copied = copy.fill(replace=True, advance=advance)
        _step(source, tenant, leaving, Placement("away", new, number))
    except BaseException:
        with suppress(MuninnError):
            # This fails if the handover was committed after all, and then the new copy is the tenant.
            if source.change(tenant, leaving, Placement("here", old, number)):
                _delete(target, tenant, arriving)
        raise
    target.change(tenant, arriving, Placement("here", new, number))
    erase_vectors(target.runtime, tenant)  # or else upkeep does
    return copied


def delete_left_behind(shards: Shards, tenant: str) -> bool:
    """What moves have left of a tenant on other shards. Returns whether there was any."""
    own = shards.find(tenant)
    current = own.placement(tenant) if own else None
    deleted = False
    for shard in [*shards.up(), *(each for each in shards.all if each.fault)] if current else ():
        placed = shard.placement(tenant)
        if not (current and placed) or placed.is_readable or placed.move > current.move:
            continue
        if placed.state == "away" or current.state == "here":
            deleted |= _delete(shard, tenant, placed)
    return deleted


def _delete(shard: Shard, tenant: str, placed: Placement) -> bool:
    store = shard.store

    def job(transaction: Transaction) -> bool:
        if not placements.change(transaction, tenant, placed, placed._replace(state="away")):
            return False
        writer = store.writer(transaction, tenant, ACTOR)
        existed = tenants.exists(writer)
        copy_rows.wipe(writer)
        copy_rows.forget_feeds(writer)  # the shard that has the tenant has taken them over
        return existed

    return store.database.write(job, tenant=tenant, alone=True)


def _step(shard: Shard, tenant: str, old: Placement | None, new: Placement) -> None:
    if not shard.change(tenant, old, new):
        raise _overtaken(tenant)


def _overtaken(tenant: str) -> Conflict:
    return Conflict(f"Another move of {tenant!r} has taken over. `muninn shards` shows where it is.")
