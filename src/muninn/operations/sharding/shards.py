"""A store on several databases: opening them, and finding the one that has a tenant.

The home shard records where each tenant was first placed. A shard that a tenant has left points to the next.
Each write checks the shard's own record in its transaction, so what a process remembers is only a hint.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial

from muninn.inference.llm import LlmFunction
from muninn.model.errors import InvalidInput, MuninnError, Unavailable
from muninn.model.settings import Settings
from muninn.model.shards import Misplaced, ShardStatus
from muninn.operations.audit_trail import Note
from muninn.operations.jobs.background import Background
from muninn.operations.runtime import Runtime
from muninn.operations.sharding.adding import enrol
from muninn.store.database import open_database
from muninn.store.store import Store
from muninn.store.tables import placements
from muninn.store.tables.placements import Placement

_log = logging.getLogger("muninn")
_RECHECK = 1.0
"""Seconds between two tries of a shard that is down."""
_REMEMBERED = 100_000


class Shard:
    """While it is known to be down, calls fail at once, and so hold no thread that other tenants need."""

    def __init__(self, shards: "Shards", url: str, id: str | None, name: str) -> None:
        self._shards, self._url = shards, url
        self.id, self.name = id, name
        self.opened: Runtime | None = None
        self.fault: str | None = None
        self._background: Background | None = None
        self._checker: threading.Thread | None = None
        self._checked_at = 0.0
        self._closed = False
        self._opening = threading.Lock()

    @property
    def runtime(self) -> Runtime:
        if (fault := self.fault) or self.opened is None:
            self.suspect()
            raise Unavailable(f"A shard is down, and is tried again each second. {fault}")
        return self.opened

    @property
    def store(self) -> Store:
        return self.runtime.store

    @contextmanager
    def asked(self) -> Iterator[Store]:
        """For short reads, which fail only if the database does."""
        store = self.store
        try:
            yield store
        except Unavailable as error:
            self.fault = str(error)
            raise

    def placement(self, tenant: str) -> Placement | None:
        with self.asked() as store:
            return store.placement(tenant)

    def claim(self, tenant: str, placement: Placement) -> None:
        self.store.database.write(
            partial(placements.claim, tenant=tenant, placement=placement), tenant=tenant
        )

    def change(self, tenant: str, old: Placement | None, new: Placement) -> bool:
        change = partial(placements.change, tenant=tenant, old=old, new=new)
        return self.store.database.write(change, tenant=tenant, alone=True)

    def suspect(self) -> None:
        """Find out, on another thread, whether it is up."""
        if time.monotonic() > self._checked_at + _RECHECK and not (
            self._checker and self._checker.is_alive()
        ):
            self._checked_at = time.monotonic()
            self._checker = threading.Thread(target=self.check, name="muninn-shard", daemon=True)
            self._checker.start()

    def check(self) -> None:
        try:
            self.open().store.probe()
        except MuninnError as error:
            if self.fault is None and not self._closed:
                _log.warning("A shard is down: %s", error)
            self.fault = str(error)
        else:
            was_down, self.fault = self.fault, None
            with suppress(Unavailable):
                if self.id == self._shards.home_id:
                    self._shards.refresh()
            if was_down:
                self._shards.on_return(self._shards)

    def open(self) -> Runtime:
        with self._opening:
            if self._closed:
                raise Unavailable("This memory is closed. Open it again.")
            if self.opened is None:
                self.id = self.id or self._identify()
                self.opened = runtime = self._shards.new_runtime(self._url, self.id)
                runtime.trail.timed = self._shards.background
                self._background = Background(runtime) if self._shards.background else None
            return self.opened

    def _identify(self) -> str:
        with closing(open_database(self._url, self._shards.settings.storage)) as database:
            id = placements.mark(database).id if database.is_initialised(database) else None
            self.name = database.name
        if id is None or id not in self._shards.members.keys() - {each.id for each in self._shards.all}:
            raise InvalidInput(
                f"{self.name} is not the shard that is missing. Check storage.shards, and restart."
            )
        return id

    def close(self) -> None:
        self._closed = True
        if self._background:
            self._background.stop()
        if self.opened:
            self.opened.close()


class Shards:
    def __init__(self, settings: Settings, llm: LlmFunction | None, *, background: bool) -> None:
        self.settings, self._llm, self.background = settings, llm, background
        self.members, listed = enrol(settings)
        self.home_id = next(iter(self.members))
        self.all = [Shard(self, each.url, each.id, each.name) for each in listed]
        self.on_return: Callable[[Shards], None] = lambda shards: None
        """Called when a shard that was down answers again."""
        self._hints: dict[str, Shard] = {}
        self._refreshing = threading.Lock()
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            for shard, each in zip(self.all, listed, strict=True):
                shard.fault = each.fault
                if not each.fault:
                    shard.open()
            on_failure.pop_all()

    def new_runtime(self, url: str, id: str) -> Runtime:
        storage = self.settings.storage
        share = {"index_budget_mb": max(1, storage.index_budget_mb // len(storage.shards))}
        settings = self.settings.model_copy(update={"storage": storage.model_copy(update=share)})
        runtime = Runtime(url, settings, self._llm, shard=id)
        runtime.trail.forward = self._forward
        if id != self.home_id:
            runtime.store.home = lambda: self.home.store
        return runtime

    @property
    def home(self) -> Shard:
        return self.by_id(self.home_id)

    def by_id(self, id: str) -> Shard:
        if shard := next((each for each in self.all if each.id == id), None):
            return shard
        if id not in self.members:
            raise Unavailable(
                f"The shard {id} was added after this process began. List it in storage.shards."
            )
        for shard in self.all:
            if shard.id is None:
                shard.suspect()
        raise Unavailable(f"The shard {id} ({self.members[id]}) is down, and is tried again each second.")

    def up(self) -> list[Shard]:
        """Those that are not known to be down."""
        for shard in self.all:
            if shard.fault:
                shard.suspect()
        return [shard for shard in self.all if not shard.fault]

    def refresh(self) -> dict[str, str]:
        """Let go of the shards that were removed since this process began. Returns the store's members now."""
        with self.home.asked() as store:
            mark = placements.mark(store.database)
        with self._refreshing:
            gone = [shard for shard in self.all if shard.id in mark.removed]
            self.members = {id: name for id, name in self.members.items() if id not in mark.removed}
            if self.members.keys() <= {shard.id for shard in self.all}:  # so one never reached is no member
                gone += [shard for shard in self.all if shard.id is None]
            self.all = [shard for shard in self.all if shard not in gone]
        for shard in gone:
            shard.fault = "It was removed."
            shard.close()
        return mark.members

    def every(self) -> list[Shard]:
        """In an order on which all processes agree, the home shard first. Raises if one is down, or is not listed."""
        found = [self.by_id(id) for id in sorted(self.refresh(), key=lambda id: (id != self.home_id, id))]
        for shard in found:
            shard.runtime  # noqa: B018 - it raises
        return found

    def hint(self, tenant: str) -> Shard | None:
        """Where the tenant was last seen, which costs no query."""
        shard = self._hints.get(tenant)
        return shard if shard and not shard.fault else None

    def find(self, tenant: str) -> Shard | None:
        """Where the tenant is now. None only if it is certain that it has never been placed."""
        if hinted := self.hint(tenant):
            with suppress(Unavailable):  # the tenant may have left before its shard went down
                if (placed := hinted.placement(tenant)) and placed.is_readable:
                    return hinted
                hinted.runtime.active_tenants.discard(tenant)
            self._hints.pop(tenant, None)
        try:
            shard = self._follow(tenant) or self._search(tenant)
        except Unavailable:
            if not (shard := self._search(tenant)):
                raise
        if shard:
            if len(self._hints) >= _REMEMBERED:
                self._hints.clear()
            self._hints[tenant] = shard
        return shard

    def place(self, tenant: str) -> Shard:
        """The tenant's shard. A new tenant gets the one with the fewest, of those that are up."""
        while not (shard := self.find(tenant)):
            sizes = []
            for each in self.up():
                with suppress(Unavailable), each.asked() as store:
                    if each.id not in placements.mark(store.database).removed:
                        sizes.append((placements.count(store.database), str(each.id)))
            id = min(sizes, default=(0, self.home_id))[1]
            try:
                self.home.claim(tenant, Placement("here" if id == self.home_id else "away", id))
            except Misplaced:  # it was removed just now
                self.refresh()
        return shard

    def _follow(self, tenant: str) -> Shard | None:
        """It also takes the last step of a placement or a move, which whoever began it may not live to."""
        shard = self.home
        if not (placed := shard.placement(tenant)):
            return None
        for _ in range(4 * len(self.members)):
            if placed.is_readable:
                return shard
            last, shard = placed, self.by_id(placed.shard)
            found = shard.placement(tenant)
            if found is None and last.move == 0:
                shard.claim(tenant, Placement("here", last.shard))
                found = shard.placement(tenant)
            elif found and (last.state, found.state, found.move) == ("away", "arriving", last.move):
                shard.change(tenant, found, Placement("here", last.shard, found.move))
                found = shard.placement(tenant)
            if found is None:
                break
            placed = found
        raise Unavailable(
            f"The tenant {tenant!r} was moved to {shard.name}, which does not have it. "
            "Was a shard restored to a time before the move?"
        )

    def _search(self, tenant: str) -> Shard | None:
        """For when the way to it leads through a shard that is down, or that has gone back in time."""
        for shard in self.up():
            with suppress(Unavailable):
                if (placed := shard.placement(tenant)) and placed.is_readable:
                    return shard
        return None

    def _forward(self, tenant: str, notes: list[Note]) -> None:
        """Audit entries follow their tenant. Those of one that is being moved wait for the end of that."""
        if shard := self.find(tenant):
            shard.runtime.trail.take_over(notes)

    def status(self) -> list[ShardStatus]:
        return [self._status(shard) for shard in self.all]

    def _status(self, shard: Shard) -> ShardStatus:
        bare = ShardStatus(id=shard.id, database=shard.name, home=shard.id == self.home_id)
        try:
            with shard.asked() as store:
                states = placements.with_data(store.database)
        except Unavailable as error:
            return bare.model_copy(update={"error": shard.fault or str(error)})
        groups = {"tenants": ("here", "leaving"), "moving": ("leaving", "arriving"), "left_behind": ("away",)}
        return bare.model_copy(
            update={
                group: tuple(tenant for tenant, state in states.items() if state in wanted)
                for group, wanted in groups.items()
            }
        )

    def close(self) -> None:
        for _ in range(2):  # a shard may hand entries to one that has had its turn
            for shard in self.up():
                with suppress(MuninnError):
                    shard.runtime.trail.flush()
        with ExitStack() as each:
            for shard in self.all:
                each.callback(shard.close)
