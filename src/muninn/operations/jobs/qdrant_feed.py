"""Keeping Qdrant equal to the logs of the large spaces. Any node may do it, under a lease for each space."""

import hmac
from contextlib import suppress
from functools import partial

from muninn.model import times
from muninn.model.errors import InvalidInput, Unavailable
from muninn.model.upkeep import QdrantStatus
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.embedding_model import parse
from muninn.operations.runtime import Runtime
from muninn.search.vectors.qdrant_index import QdrantService
from muninn.store.reader import Reader
from muninn.store.tables import log, qdrant_feeds, spaces, tenants
from muninn.store.tables.qdrant_feeds import Feed

STEP = 1024
"""Log entries sent under one lease."""
_LEASE = 120_000_000
"""Microseconds. Two minutes outlast a slow step, and bound the wait after a node dies with the lease."""
_STEPS_TO_ERASE = 8
"""An erasure does this much of the feeding that comes before its own, and leaves the rest to upkeep."""


def feed_vectors(call: Call) -> int:
    """One step for each of the tenant's spaces that needs one. Returns how many log entries they covered."""
    service = call.runtime.vector_indexes.service
    return _Feeder(call.runtime, service, call.caller.tenant).step() if service else 0


def tenants_to_feed(runtime: Runtime) -> set[str]:
    if runtime.vector_indexes.service is None:
        return set()
    database = runtime.store.database
    return qdrant_feeds.tenants(database) | qdrant_feeds.tenants_with_long_logs(
        database, runtime.vector_indexes.service.settings.threshold
    )


def erase_vectors(runtime: Runtime, tenant: str) -> bool:
    """Remove from Qdrant what the store no longer has. Returns whether it is all gone.

    It never is for a process that has no Qdrant, while the store says that another has left some there.
    """
    reader = runtime.store.reader(tenant)
    if runtime.vector_indexes.service:
        with suppress(Unavailable):
            for _ in range(_STEPS_TO_ERASE):
                owing = _owing(reader)
                if not (owing and _Feeder(runtime, runtime.vector_indexes.service, tenant).step(owing)):
                    break
    return not _owing(reader)


@operation("admin", "admin", audited=False)
def qdrant_status(call: Call) -> list[QdrantStatus]:
    """The tenant's spaces that keep their vectors in Qdrant, and how far behind it is with each."""
    service = _required(call)
    return [
        QdrantStatus(
            space=str(feed.space),
            collection=service.qdrant.name(feed.collection),
            entries=head,
            behind=max(head - feed.seq, 0) if service.is_sound(call.reader, feed) else head,
        )
        for feed, head in _Feeder(call.runtime, service, call.caller.tenant).wanted().items()
    ]


@operation("operator", "admin")
def reset_qdrant(call: Call) -> int:
    """Drop all of the tenant's collections from Qdrant, and return how many. Upkeep or `flush` fills them again."""
    qdrant, stem = _required(call).qdrant, _stem(call.reader)
    doomed = qdrant.collections(stem) if stem else []
    for collection in doomed:
        qdrant.drop(collection)
    for feed in qdrant_feeds.every(call.reader):
        call.write(partial(qdrant_feeds.reset, feed=feed))
    return len(doomed)


class _Feeder:
    def __init__(self, runtime: Runtime, service: QdrantService, tenant: str) -> None:
        self._service = service
        self._reader = runtime.store.reader(tenant)
        self._write = partial(runtime.store.write, tenant, "")
        description, self._generation = tenants.current_model(self._reader)
        self._dimension: int | None = (parse(description) or {}).get("dimension")

    def wanted(self) -> dict[Feed, int]:
        """The feed that each large space has or should have, and the head of the space's log."""
        reader = self._reader
        if not (self._dimension and (stem := _stem(reader))):
            return {}
        collection = f"{stem}{self._generation}-{self._dimension}"
        begun = {feed.space: feed for feed in qdrant_feeds.every(reader) if feed.collection == collection}
        return {
            begun.get(space.id, Feed(space.id, collection, self._generation, 0)): space.seq
            for space in spaces.longer_than(reader, self._service.settings.threshold - 1)
        }

    def step(self, only: list[Feed] | None = None) -> int:
        done = 0
        for feed in qdrant_feeds.every(self._reader) if only is None else only:
            if _is_obsolete(self._reader, feed):
                done += self._leased(feed, remove=True)
            elif only is not None or self._is_behind(feed):
                done += self._leased(feed, remove=False)
        if only is None:
            begun = {feed[:2] for feed in qdrant_feeds.every(self._reader)}
            done += sum(self._leased(feed, remove=False) for feed in self.wanted() if feed[:2] not in begun)
        return done

    def _is_behind(self, feed: Feed) -> bool:
        space = spaces.by_id(self._reader, feed.space)
        return space is None or feed.seq < space.seq or not self._service.is_sound(self._reader, feed)

    def _leased(self, feed: Feed, *, remove: bool) -> int:
        now = times.clock()
        until = now + _LEASE
        if (held := self._write(partial(qdrant_feeds.claim, feed=feed, now=now, until=until))) is None:
            return 0
        reached = held.seq
        try:
            reached, count = (0, self._remove(held)) if remove else self._send(held)
        except BaseException:
            self._write(partial(qdrant_feeds.release, feed=held, until=until, seq=reached))
            raise
        end = qdrant_feeds.remove if remove else partial(qdrant_feeds.release, seq=reached)
        self._write(partial(end, feed=held, until=until))
        is_rewound = not remove and held.seq > 0 and reached == 0
        return self._leased(feed, remove=False) if is_rewound else count

    def _remove(self, feed: Feed) -> int:
        sharing = (each for each in qdrant_feeds.every(self._reader) if each.collection == feed.collection)
        if all(_is_obsolete(self._reader, each) for each in sharing):
            self._service.qdrant.drop(feed.collection)
        else:
            self._service.qdrant.delete(feed)
        return 1

    def _send(self, feed: Feed) -> tuple[int, int]:
        """Returns the position reached, and the number of entries. Sending them twice does no harm."""
        reader, qdrant = self._reader, self._service.qdrant
        if (after := max(feed.seq, 0)) and not self._service.is_sound(reader, feed):
            # The store must know first. A step that was cut short would leave a mark that vouches for no points.
            return 0, 0
        if not after:
            qdrant.begin(feed, int(feed.collection.rpartition("-")[2]))
        if not (entries := log.page(reader, feed.space, after, STEP)):
            return after, 0
        written = {entry.target for entry in entries if entry.action in ("write", "embed")}
        last = entries[-1]
        qdrant.put(
            feed, (last.seq, last.hash), qdrant_feeds.embeddings(reader, feed.space, written, feed.generation)
        )
        if removed := {entry.target for entry in entries if entry.action in log.REMOVALS}:
            qdrant.delete(feed, removed)
        return last.seq, len(entries)


def _stem(reader: Reader) -> str | None:
    """How the tenant's collections' names start. It differs between stores, and does not give the tenant away."""
    secret = tenants.secret(reader)
    return hmac.digest(secret, b"qdrant", "sha256")[:12].hex() + "-" if secret else None


def _is_obsolete(reader: Reader, feed: Feed) -> bool:
    return feed.generation < tenants.current_model(reader)[1] or spaces.by_id(reader, feed.space) is None


def _owing(reader: Reader) -> list[Feed]:
    return [
        feed
        for feed in qdrant_feeds.every(reader)
        if _is_obsolete(reader, feed) or qdrant_feeds.has_removals_after(reader, feed.space, feed.seq)
    ]


def _required(call: Call) -> QdrantService:
    if call.runtime.vector_indexes.service is None:
        raise InvalidInput("No Qdrant is configured. Set MUNINN_QDRANT_URL.")
    return call.runtime.vector_indexes.service
