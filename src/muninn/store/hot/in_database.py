"""The hot tier of a store without Redis. Entries are rows, and nodes learn of changes by looking."""

from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager, nullcontext

from muninn.model.records import Record
from muninn.model.results import Noted
from muninn.model.settings import WorkingSettings
from muninn.store import encoding
from muninn.store.hot.tier import CurrentCall, IdentifierCache, SessionAddress
from muninn.store.reader import Reader
from muninn.store.store import Store
from muninn.store.tables import upkeep, working
from muninn.store.tables.working import Session
from muninn.store.writer import Writer


class InDatabase:
    is_external = False

    def __init__(self, store: Store) -> None:
        self._store = store
        self.hints = IdentifierCache()

    def add(
        self, call: CurrentCall, place: SessionAddress, noted: Noted, tokens: int, limits: WorkingSettings
    ) -> Noted:
        def job(writer: Writer) -> Noted:
            spaces = [space.id for space in writer.lock_or_create(place.identifier)]
            if working.orphans(writer, [noted.record]):
                raise working.parent_gone()
            own = Session(writer, spaces, place.agent, place.session)
            held = own.entries()
            key = noted.record.key and encoding.key_digest(writer.codec, noted.record.key)
            replaced = {each.id for each in held if key and each.key_digest == key}
            kept = [each for each in held if each.expires_at > call.now and each.id not in replaced]
            total, evicted = tokens + sum(each.tokens for each in kept), set[str]()
            for oldest in kept:
                if len(kept) - len(evicted) < limits.max_entries and total <= limits.max_tokens:
                    break
                evicted.add(oldest.id)
                total -= oldest.tokens
            gone = own.records(call.now, evicted) if evicted else []
            own.remove(replaced | evicted)
            own.add(spaces[0], max(writer.now, held[-1].seq + 1 if held else 0), noted.record, tokens)
            return noted.model_copy(update={"evicted": tuple(gone)})

        return call.write(job)

    def entries(self, call: CurrentCall, place: SessionAddress) -> list[Record]:
        return Session(call.reader, place.ids, place.agent, place.session).records(call.now)

    def remove(self, call: CurrentCall, place: SessionAddress, ids: Collection[str] | None) -> int:
        def job(writer: Writer) -> int:
            own = Session(writer, place.ids, place.agent, place.session)
            doomed = [each for each in own.entries() if ids is None or each.id in ids]
            own.remove([each.id for each in doomed])
            return sum(each.expires_at > call.now for each in doomed)

        return call.write(job) if place.spaces else 0

    def external_entries(self, reader: Reader, spaces: Collection[int]) -> list[Record]:
        return []

    def count_external(self, tenant: str, spaces: Collection[int]) -> int:
        return 0

    def delete_expired(self, call: CurrentCall) -> int:
        if not working.has_expired(call.reader, call.now):
            return 0
        return call.write(lambda writer: working.delete_expired(writer, call.now))

    def tenants_with_expired(self, among: Collection[str]) -> set[str]:
        return upkeep.tenants_with_expired_entries(self._store.database)

    def encrypt(self) -> None:
        pass

    def finish_erasures(self, tenant: str | None = None) -> bool:
        return True

    def discard(self, tenant: str, spaces: Sequence[int]) -> None:
        pass

    def probe(self) -> None:
        pass

    def announce_erasure(self, spaces: Collection[int]) -> None:
        self.hints.forget(spaces)

    def listen(self, on_erasure: Callable[[list[int]], None], on_connect: Callable[[], None]) -> None:
        pass

    def announce_change(self, tenant: str) -> None:
        pass

    def watching(self, tenant: str, wake: Callable[[], object]) -> AbstractContextManager[None]:
        return nullcontext()

    def close(self) -> None:
        pass
