"""Taking an empty shard out of a store, while nodes serve it.

It first stops taking tenants. The others then stop pointing at it, and the home shard's commit, which comes last,
is what removes it. A removal that is cut short is finished by running it again.
"""

from functools import partial

from muninn.model.errors import Conflict, InvalidInput
from muninn.operations.sharding.shards import Shard, Shards
from muninn.store.tables import placements

_NAMED = 5


def remove(shards: Shards, shard: Shard) -> None:
    home, *others = shards.every()
    if shard is home:
        raise InvalidInput(
            "The home shard cannot be removed, since it keeps the operators' keys and settles placements. "
            "Remove the others, or bring the store to other databases with `muninn copy`."
        )
    if left := shard.store.database.write(placements.retire, tenant=None):
        names = ", ".join([*left][:_NAMED]) + ", ..." * (len(left) > _NAMED)
        raise Conflict(
            f"The shard {shard.id} still has tenants, or old copies of them: {names}. For each, run "
            "`muninn copy --tenant NAME --to-shard ID --delete-source`."
        )
    homes = {
        tenant: str(found.id)
        for tenant in placements.every(shard.store.database)
        if (found := shards.find(tenant))
    }
    for each in (*others, home):
        if each is not shard:
            each.store.database.write(
                partial(placements.bypass, retired=str(shard.id), homes=homes), tenant=None
            )
    shards.refresh()
