"""The hot tier on Redis or Valkey."""

from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager, suppress
from functools import partial
from typing import Any

from muninn.model import times
from muninn.model.records import Record
from muninn.model.results import Noted
from muninn.model.settings import RedisSettings, WorkingSettings
from muninn.store.hot import redis_sessions
from muninn.store.hot.in_database import InDatabase
from muninn.store.hot.pubsub import PubSub
from muninn.store.hot.redis_link import RedisLink, source_of
from muninn.store.hot.redis_sessions import Sessions
from muninn.store.hot.tier import CurrentCall, HotTierDown, IdentifierCache, SessionAddress
from muninn.store.reader import Reader
from muninn.store.store import Store
from muninn.store.tables import working


class InRedis:
    is_external = True

    def __init__(self, store: Store, settings: RedisSettings) -> None:
        self._store = store
        self._link = RedisLink(settings)
        self._client = self._link.connect()
        self._sessions = Sessions(store, self._link, self._client)
        self._link.on_demotion = partial(self._client.connection_pool.disconnect, inuse_connections=False)
        self.hints = IdentifierCache(RedisHints(self._link, self._client))
        self._pubsub = PubSub(self._link, self._client)
        self._before = InDatabase(store)
        """Working memory that was written to the database before Redis was configured must still expire there."""

    def add(
        self, call: CurrentCall, place: SessionAddress, noted: Noted, tokens: int, limits: WorkingSettings
    ) -> Noted:
        added = self._sessions.add(call, place, noted, tokens, limits)
        if working.orphans(call.reader, [added.record]):  # The erasure may have looked before the entry came.
            self._sessions.drop_orphans(call.reader)
            raise working.parent_gone()
        return added

    def entries(self, call: CurrentCall, place: SessionAddress) -> list[Record]:
        return self._sessions.entries(call, place)

    def remove(self, call: CurrentCall, place: SessionAddress, ids: Collection[str] | None) -> int:
        return self._sessions.remove(call, place, ids)

    def external_entries(self, reader: Reader, spaces: Collection[int]) -> list[Record]:
        return self._sessions.in_spaces(reader, spaces)

    def count_external(self, tenant: str, spaces: Collection[int]) -> int:
        with suppress(HotTierDown):
            return self._sessions.count(tenant, spaces)
        return 0

    def delete_expired(self, call: CurrentCall) -> int:
        count = self._before.delete_expired(call)
        with suppress(HotTierDown):
            count += self._sessions.delete_expired(call.reader.tenant, call.now)
        return count

    def tenants_with_expired(self, among: Collection[str]) -> set[str]:
        found = self._before.tenants_with_expired(among)
        with suppress(HotTierDown):
            found |= self._sessions.tenants_with_expired(list(among), times.clock())
        return found

    def encrypt(self) -> None:
        try:
            for tenant in self._store.tenants():
                self._sessions.encrypt(self._store.reader(tenant))
        except HotTierDown as error:
            raise HotTierDown(
                f"The store is encrypted, but not yet its working memory. Do this again once Redis is back. {error}"
            ) from None

    def finish_erasures(self, tenant: str | None = None) -> bool:
        with suppress(HotTierDown):
            redis_sessions.follow_erasures(self._store, self._link, self._client, self._sessions, tenant)
            return True
        return False

    def discard(self, tenant: str, spaces: Sequence[int]) -> None:
        self._sessions.wipe(tenant, spaces)

    def probe(self) -> None:
        """Test with a write, since a replica or a server that is full would answer a ping."""
        with self._link.trying():
            self._client.set(self._link.key("probe"), "", px=1)

    def announce_erasure(self, spaces: Collection[int]) -> None:
        self.hints.forget(spaces)
        self._pubsub.announce_erasure(spaces)

    def listen(self, on_erasure: Callable[[list[int]], None], on_connect: Callable[[], None]) -> None:
        def hear(spaces: list[int]) -> None:
            self.hints.forget(spaces)
            on_erasure(spaces)

        def make_up() -> None:
            self.hints.forget()
            on_connect()

        self._pubsub.listen(hear, make_up)

    def announce_change(self, tenant: str) -> None:
        self._pubsub.announce_change(tenant)

    def watching(self, tenant: str, wake: Callable[[], object]) -> AbstractContextManager[None]:
        return self._pubsub.watching(tenant, wake)

    def close(self) -> None:
        self._link.close()
        self._pubsub.close()
        self._client.close()


# The identifier cache in Redis. Each space lists the hints that lead to it, so that they are erased with it.


_SECONDS = 24 * 3600
"""How long Redis keeps a hint. One that has expired costs only a look-up in the store."""
_MOST_SPELLINGS = 32
"""The most hints for one space, so that a caller cannot fill Redis with spellings of one identifier."""


class RedisHints:
    def __init__(self, link: RedisLink, client: Any) -> None:
        self._link, self._client = link, client
        self._put = client.register_script(source_of("hint"))

    def get(self, name: str) -> int | None:
        with suppress(HotTierDown), self._link.trying():
            found = self._client.get(self._link.key("hint", name))
            return int(found) if found and found.isdigit() and int(found) < 1 << 63 else None
        return None

    def put(self, tenant: str, name: str, space: int) -> None:
        key = self._link.key
        keys = key("hint", name), key("hints", tenant, space), key("grave", tenant, space)
        with suppress(HotTierDown), self._link.trying():
            self._put(keys, [space, _SECONDS, _MOST_SPELLINGS])
