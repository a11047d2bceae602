"""Copying between stores that this process has opened."""

from muninn.api.memory import Memory
from muninn.api.transport import LocalTransport
from muninn.model.errors import Conflict, InvalidInput, NotFound
from muninn.model.inputs import checked_name
from muninn.model.receipts import Copied
from muninn.operations.exchange.copying import Copy, Progress, copy_operators_keys, tenants_of
from muninn.operations.runtime import Runtime
from muninn.store import copy_rows
from muninn.store.copy_rows import Leftover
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

    Of a former shard, a tenant that had moved away or was still arriving is copied only if it is named.
    Raises `Conflict` if the source is written meanwhile, or if the target has such a tenant of its own.
    """
    old, new = _runtime(source), _runtime(target)
    _check_distinct(old.store, new.store)
    if tenant is not None and checked_name("tenant", tenant) not in tenants_of(old.store):
        raise NotFound(f"The source has no tenant {tenant!r}.")
    names = _in_use(old.store) if tenant is None else {tenant}
    copies = [Copy(old, new, name) for name in sorted(names)]
    results = [each.fill(replace=replace, advance=advance) for each in copies]
    if tenant is None:
        copy_operators_keys(old.store, new.store)
    for each in copies:  # only now, since the first may have been written while the last was copied
        each.confirm()
    if tenant is None and (added := sorted(_in_use(old.store) - names)):
        raise Conflict(
            f"The tenant {added[0]!r} was made during the copy. Stop the writers, and run this again."
        )
    for each in copies if delete_source else ():
        each.delete_source()
    return [result.model_copy(update={"source_deleted": delete_source}) for result in results]


def left_out(source: Memory, target: Memory) -> dict[str, Leftover]:
    """The tenants of a former shard that `copy` passes over, and that the target has not got from another."""
    old = _runtime(source).store
    lacking = tenants_of(old) - tenants_of(_runtime(target).store)
    return {
        name: state
        for name, state in sorted(copy_rows.shard_leftovers(old.database).items())
        if name in lacking
    }


def _in_use(store: Store) -> set[str]:
    return tenants_of(store) - copy_rows.shard_leftovers(store.database).keys()


def _runtime(memory: Memory) -> Runtime:
    if not isinstance(memory._transport, LocalTransport):
        raise InvalidInput("This needs the store itself: a file or a postgresql:// URL, and not a server's.")
    return memory._transport.runtime


def _check_distinct(old: Store, new: Store) -> None:
    """Refuse two names for one store, which --replace would empty. Revisions are random, so equal ones give it away."""
    for name in old.tenants()[:1]:
        if copy_rows.revision(old.reader(name)) == copy_rows.revision(new.reader(name)):
            raise InvalidInput("The target is the source itself, or a backup of it. Copy into another store.")
