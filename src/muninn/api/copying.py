"""Copying between stores that this process has opened, and moving a tenant between shards."""

from muninn.api.memory import Memory
from muninn.api.sharded import ShardedTransport
from muninn.api.transport import LocalTransport
from muninn.model.errors import Conflict, InvalidInput, NotFound
from muninn.model.inputs import checked_name
from muninn.model.shards import Copied, ShardStatus
from muninn.operations.exchange.copying import Copy, Progress, copy_operators_keys, tenants_of
from muninn.operations.sharding import moving, removal
from muninn.operations.sharding.shards import Shard, Shards
from muninn.store import copy_rows
from muninn.store.store import Store


def copy(
    source: Memory,
    target: Memory,
    *,
    tenant: str | None = None,
    replace: bool = False,
    delete_source: bool = False,
    advance: Progress = lambda lines: None,
) -> list[Copied]:
    """Copy one tenant, or else all with the operators' keys, and verify each.

    Raises `Conflict` if the source is written meanwhile, or if the target has such a tenant of its own.
    """
    old, new = _local(source), _local(target)
    _check_distinct(old, new)
    names = _tenants(old)
    if tenant is not None and checked_name("tenant", tenant) not in names:
        raise NotFound(f"The source has no tenant {tenant!r}.")
    copies = [
        Copy(old.runtime_for(name), new.runtime_for(name, to_write=True), name)
        for name in (names if tenant is None else [tenant])
    ]
    results = [each.fill(replace=replace, advance=advance) for each in copies]
    if tenant is None:
        copy_operators_keys(_home(old), _home(new))
    for each in copies:  # only now, since the first may have been written while the last was copied
        each.confirm()
    if tenant is None and (added := sorted({*_tenants(old)} - {*names})):
        raise Conflict(
            f"The tenant {added[0]!r} was made during the copy. Stop the writers, and run this again."
        )
    for each in copies if delete_source else ():
        each.delete_source()
    return [result.model_copy(update={"source_deleted": delete_source}) for result in results]


def move(
    memory: Memory,
    tenant: str,
    shard: str,
    *,
    replace: bool = False,
    delete_source: bool = False,
    advance: Progress = lambda lines: None,
) -> Copied | None:
    """Move a tenant to the shard with this id. Its writes are refused meanwhile. None if it was there already."""
    shards = _shards(memory)
    target, name = _shard(shards, shard), checked_name("tenant", tenant)
    moved = moving.move(shards, name, target, replace=replace, advance=advance)
    if delete_source:
        moving.delete_left_behind(shards, name)
    return moved and moved.model_copy(update={"source_deleted": delete_source})


def shards(memory: Memory) -> list[ShardStatus]:
    """Each shard and its tenants, in the order of `storage.shards`."""
    return _shards(memory).status()


def remove_shard(memory: Memory, shard: str) -> None:
    """Take the shard with this id out of the store. Raises `Conflict` while it has tenants, or old copies."""
    shards = _shards(memory)
    removal.remove(shards, _shard(shards, shard))


def _shard(shards: Shards, id: str) -> Shard:
    if id not in shards.members:
        raise InvalidInput(f"There is no such shard. Choose from: {', '.join(shards.members)}.")
    return shards.by_id(id)


def _local(memory: Memory) -> LocalTransport:
    if not isinstance(memory._transport, LocalTransport):
        raise InvalidInput("This needs the store itself: a file or a postgresql:// URL, and not a server's.")
    return memory._transport


def _shards(memory: Memory) -> Shards:
    if not isinstance(transport := _local(memory), ShardedTransport):
        raise InvalidInput("This store is one database. List several in storage.shards.")
    return transport.shards


def _stores(transport: LocalTransport) -> list[Store]:
    """The home shard's first. Raises if one is down."""
    if isinstance(transport, ShardedTransport):
        return [shard.store for shard in transport.shards.every()]
    return [transport.runtime.store]


def _home(transport: LocalTransport) -> Store:
    return _stores(transport)[0]


def _tenants(transport: LocalTransport) -> list[str]:
    return sorted({name for store in _stores(transport) for name in tenants_of(store)})


def _check_distinct(old: LocalTransport, new: LocalTransport) -> None:
    """Two names may lead to one store, which --replace would then empty. Only it has the same random revisions."""
    for store in _stores(old):
        for name in store.tenants()[:1]:
            own = copy_rows.revision(store.reader(name))
            if any(copy_rows.revision(other.reader(name)) == own for other in _stores(new)):
                raise InvalidInput(
                    "The target is the source itself, or a backup of it. Copy into another store; "
                    "for another shard of this one, use --to-shard."
                )
