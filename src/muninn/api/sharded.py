"""Running each operation on its tenant's shard, and on every shard those that span tenants."""

import logging
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import tee
from typing import Any

from muninn.api.closing import close_put_off, closer
from muninn.api.transport import LocalTransport
from muninn.model.callers import Caller
from muninn.model.errors import MuninnError, Unavailable
from muninn.model.interrupts import interruptible
from muninn.model.keys import ApiKey
from muninn.model.receipts import Receipt
from muninn.model.results import Checked, Page
from muninn.model.settings import Settings
from muninn.model.shards import Misplaced
from muninn.operations.call import Call
from muninn.operations.declaration import Operation
from muninn.operations.paging import not_a_cursor
from muninn.operations.privacy.receipts import is_intact
from muninn.operations.runtime import Runtime
from muninn.operations.sharding.moving import delete_left_behind
from muninn.operations.sharding.repair import mend
from muninn.operations.sharding.shards import Shard, Shards
from muninn.store.tables import keys, placements, record_owners

Spanning = Callable[[Shards, Operation[..., Any], Caller, dict[str, Any]], Any]

_log = logging.getLogger("muninn")
_ERASURES = ("person.erase", "admin.erase", "admin.purge")


class ShardedTransport(LocalTransport):
    def __init__(self, shards: Shards) -> None:
        self.shards = shards
        self._finalizer = closer(self, shards.close)
        shards.on_return = mend
        mend(shards)

    @property
    def runtime(self) -> Runtime:  # type: ignore[override]
        """For what concerns no tenant: the home shard's, or else any."""
        opened = [(each.id != self.shards.home_id, each.opened) for each in self.shards.all if each.opened]
        return min(opened, key=lambda pair: pair[0])[1]

    def runtime_for(self, tenant: str, *, to_write: bool = False) -> Runtime:
        shards = self.shards
        return (shards.place(tenant) if to_write else shards.find(tenant) or shards.home).runtime

    def runtimes(self) -> list[Runtime]:
        return [shard.opened for shard in self.shards.up() if shard.opened]

    @interruptible
    def run(self, operation: Operation[..., Any], caller: Caller, args: Any, kwargs: Any) -> Any:
        close_put_off()
        return self._across(
            operation, caller, args, kwargs, lambda: self._run(operation, caller, list(args), dict(kwargs))
        )

    def run_in(self, call: Call, operation: Operation[..., Any], args: Any, kwargs: Any) -> Any:
        return self._across(operation, call.caller, args, kwargs, lambda: operation(call, *args, **kwargs))

    def _across(
        self,
        operation: Operation[..., Any],
        caller: Caller,
        args: Any,
        kwargs: Any,
        on_own_shard: Callable[[], Any],
    ) -> Any:
        if caller.is_at_least("operator") and (span := _SPANNING.get(operation.name)):
            args, kwargs = operation.arguments.check(args, kwargs)
            named = dict(zip(operation.signature.parameters, args, strict=False))
            return span(self.shards, operation, caller, named | kwargs)
        result = on_own_shard()
        if operation.name in _ERASURES:
            try:
                delete_left_behind(self.shards, caller.tenant)
            except Unavailable as error:
                _log.warning("An old copy of %r may be left on another shard: %s", caller.tenant, error)
        return result

    def _run(
        self, operation: Operation[..., Any], caller: Caller, args: list[Any], kwargs: dict[str, Any]
    ) -> Any:
        """A read is checked afterwards, so that it is never of a copy that was out of date or being deleted."""
        shards, tenant, reads = self.shards, caller.tenant, operation.role == "reader"
        while True:
            known = (shards.hint(tenant) if reads else None) or shards.find(tenant)
            shard = (
                known or shards.home
            )  # where a tenant that was never placed is empty, and cannot be written
            call = Call(shard.runtime, caller)
            try:
                result = operation(
                    call,
                    *[_spared(args, place) for place in range(len(args))],
                    **{name: _spared(kwargs, name) for name in kwargs},
                )
            except Misplaced:
                if call.has_written or shards.place(tenant) is known:
                    raise
            except Unavailable:
                shard.suspect()
                if not reads or call.has_written or shards.find(tenant) is known:
                    raise
            except MuninnError:
                if call.has_written or shards.find(tenant) is known:
                    raise
            else:
                if not reads or call.has_written or shards.find(tenant) is known:
                    return result

    def admit(self, caller: Caller) -> None:
        Call(self.runtime_for(caller.tenant), caller).identifier  # noqa: B018 - parsing it is the check

    def key_by_hash(self, hash: bytes) -> ApiKey | None:
        """A key that a move left behind only says whose it is. The tenant's own shard says whether it holds."""
        for shard in self.shards.up():
            with suppress(Unavailable), shard.asked() as store:
                if key := keys.by_hash(store.database, hash):
                    break
        else:
            self.shards.every()  # the key may be on one that is down, or that this process does not know
            return None
        with self._keeper(key).asked() as store:
            return keys.by_hash(store.database, hash)

    def key_is_live(self, key: ApiKey, hash: bytes) -> bool:
        with self._keeper(key).asked() as store:
            return keys.is_live(store.database, hash)

    def _keeper(self, key: ApiKey) -> Shard:
        return (self.shards.find(key.tenant) if key.tenant else None) or self.shards.home

    def owners(self, id: str, tenant: str | None) -> dict[str, str]:
        if tenant is not None:
            return record_owners.owners(self.runtime_for(tenant).store.database, id, tenant)
        return {
            name: owner
            for shard in self.shards.every()
            for name, owner in record_owners.owners(shard.store.database, id, None).items()
            if self.shards.find(name) is shard
        }

    def probe(self) -> None:
        """One shard is enough. Every node would fail this together, and take the other shards' tenants along."""
        for shard in self.shards.all:
            shard.suspect()
        fault = Unavailable(f"Every shard is down. {self.shards.all[0].fault}")
        for shard in self.shards.up():
            try:
                with shard.asked() as store:
                    return store.probe()
            except Unavailable as error:
                fault = error
        raise fault

    def adopt(self, settings: Settings) -> None:
        self.shards.settings = settings
        for runtime in (shard.opened for shard in self.shards.all if shard.opened):
            runtime.adopt(settings)


def _spared(arguments: Any, place: int | str) -> Any:
    """An argument, which if it is an iterator can be read again by the next attempt."""
    if not isinstance(value := arguments[place], Iterator):
        return value
    arguments[place], value = tee(value)
    return value


def _on_each(shards: Shards, operation: Operation[..., Any], caller: Caller, **kwargs: Any) -> list[Any]:
    """It begins only if all are up."""
    return [operation(Call(shard.runtime, caller), **kwargs) for shard in shards.every()]


def _check(shards: Shards, operation: Operation[..., Any], caller: Caller, kwargs: dict[str, Any]) -> Checked:
    own = shards.find(caller.tenant) or shards.home
    done = [
        operation(Call(shard.runtime, caller), **(kwargs if shard is own else {})) for shard in shards.every()
    ]
    return Checked(spaces=sum(each.spaces for each in done), entries=sum(each.entries for each in done))


def _reembed(
    shards: Shards, operation: Operation[..., Any], caller: Caller, kwargs: dict[str, Any]
) -> Page[Any]:
    if kwargs["cursor"] is None:  # every shard takes the new model at once
        first = _on_each(shards, operation, caller, cursor=None)
        return Page([item for page in first for item in page.items], f"{shards.home_id}/")
    return _in_turn(shards, operation, caller, kwargs)


def _in_turn(
    shards: Shards, operation: Operation[..., Any], caller: Caller, kwargs: dict[str, Any]
) -> Page[Any]:
    """A listing, from one shard after another."""
    id, _, cursor = (kwargs["cursor"] or f"{shards.home_id}/").partition("/")
    if id not in (ids := [shard.id for shard in shards.every()]):
        raise not_a_cursor()
    page = operation(Call(shards.by_id(id).runtime, caller), cursor)
    if page.cursor is not None:
        return Page(page.items, f"{id}/{page.cursor}")
    return Page(page.items, None if id == ids[-1] else f"{ids[ids.index(id) + 1]}/")


def _upkeep(
    shards: Shards, operation: Operation[..., Any], caller: Caller, kwargs: dict[str, Any]
) -> Page[Any]:
    """A shard that is down is an error only once the others' tenants have had their turn."""
    if not (tenant := kwargs.get("tenant")):
        later = []
        for shard in shards.up():
            with suppress(Unavailable), shard.asked() as store:
                later += [name for name in store.tenants() if name > (kwargs["cursor"] or "")]
        if not (tenant := min(later, default=None)):
            mend(shards)
            shards.every()
            return Page([], None)
    page = operation(Call((shards.find(tenant) or shards.home).runtime, caller), None, tenant=tenant)
    return Page(page.items, None if kwargs.get("tenant") else tenant)


def _receipts(
    shards: Shards, operation: Operation[..., Any], caller: Caller, kwargs: dict[str, Any]
) -> Page[Any]:
    page = _in_turn(shards, operation, caller, kwargs)
    shard = shards.by_id((kwargs["cursor"] or shards.home_id).partition("/")[0])
    strangers = placements.strangers(shard.store.database)
    return Page([receipt for receipt in page.items if receipt.tenant not in strangers], page.cursor)


def _replay(
    shards: Shards, operation: Operation[..., Any], caller: Caller, kwargs: dict[str, Any]
) -> list[Any]:
    given: dict[Shard, list[Receipt]] = {}
    for receipt in kwargs["receipts"]:
        # Any shard refuses a changed one, and that must come before another erases.
        if not is_intact(receipt):
            operation(Call(shards.home.runtime, caller), [receipt])
        given.setdefault(shards.place(receipt.tenant), []).append(receipt)
    done = [each for shard, own in given.items() for each in operation(Call(shard.runtime, caller), own)]
    for tenant in {each.tenant for each in done if each.outcome == "erased"}:
        delete_left_behind(shards, tenant)
    return done


_SPANNING: dict[str, Spanning] = {
    "check": _check,
    "admin.reembed": _reembed,
    "admin.all_receipts": _receipts,
    "admin.replay_erasures": _replay,
    "admin.upkeep": _upkeep,
    "admin.tenants": lambda shards, operation, caller, _: sorted(
        set().union(*_on_each(shards, operation, caller))
    ),
    "admin.encrypt": lambda shards, operation, caller, _: all(_on_each(shards, operation, caller)),
    "admin.rotate_master_key": lambda shards, operation, caller, _: sum(_on_each(shards, operation, caller)),
}
