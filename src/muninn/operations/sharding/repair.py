"""Bringing shards to agree again, after one was away or has gone back in time."""

import logging

from muninn.model.errors import Unavailable
from muninn.operations.sharding.moving import delete_left_behind
from muninn.operations.sharding.shards import Shard, Shards
from muninn.store import copy_rows
from muninn.store.tables import placements
from muninn.store.tables.placements import Placement

_log = logging.getLogger("muninn")


def mend(shards: Shards) -> None:
    """Safe beside moves and other processes, since each change holds only if its record is still as it was read."""
    try:
        _point_to_owners(shards)
        _finish_erasures(shards)
    except Unavailable as error:
        _log.warning("The shards were not compared with each other: %s", error)


def _point_to_owners(shards: Shards) -> None:
    """A shard that was restored may lack a placement, or take a tenant that has left for its own."""
    known: dict[Shard, dict[str, Placement]] = {}
    for shard in shards.up():
        with shard.asked() as store:
            known[shard] = placements.every(store.database)
    claims = [
        (tenant, placed) for own in known.values() for tenant, placed in own.items() if placed.state == "here"
    ]
    owners = dict(sorted(claims, key=lambda claim: claim[1].move))
    for shard, own in known.items():
        is_home = shard.id == shards.home_id
        for tenant, owner in (
            owners.items() if is_home else [each for each in owners.items() if each[0] in own]
        ):
            if owner.shard != shard.id and _misleads(placed := own.get(tenant), owner, is_home):
                shard.change(tenant, placed, owner._replace(state="away"))


def _misleads(placed: Placement | None, owner: Placement, is_home: bool) -> bool:
    if placed is None:
        return True
    if placed.is_readable:
        return placed.move < owner.move or (placed.state, placed.move) == ("leaving", owner.move)
    # The way from there leads through other shards, which may have forgotten it.
    return is_home and placed.state == "away" and placed.shard != owner.shard and placed.move < owner.move


def _finish_erasures(shards: Shards) -> None:
    """An erasure deletes its tenant's old copies, unless their shard is down or its process dies first."""
    for shard in shards.up():
        for tenant, state in placements.with_data(shard.store.database).items():
            if state == "away" and (owner := shards.find(tenant)):
                old, new = (copy_rows.receipt_ids(each.store.reader(tenant)) for each in (shard, owner))
                if new - old:
                    delete_left_behind(shards, tenant)
