"""The seam between the operations and the hot tier."""

from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple, Protocol, TypeVar

from muninn.model.errors import Unavailable
from muninn.model.records import Record
from muninn.model.settings import WorkingSettings
from muninn.model.working import Noted
from muninn.store.hot.identifier_cache import Hints
from muninn.store.reader import Reader
from muninn.store.tables.spaces import Identifier, Space
from muninn.store.writer import Writer

T = TypeVar("T")


class HotTierDown(Unavailable):
    """Redis cannot be used now. The database may well be up."""


class Once(NamedTuple):
    """A request that may be sent again, and is to be carried out once. Both are keyed digests."""

    request: str
    content: str


class Calling(Protocol):
    """What the tier needs of a call."""

    reader: Reader
    now: int
    once: Once | None

    def write(self, job: Callable[[Writer], T]) -> T: ...


class Place(NamedTuple):
    """One agent's session, in the workspace or across a person's spaces."""

    identifier: Identifier | None
    spaces: list[Space]
    agent: str
    session: str

    @property
    def ids(self) -> list[int]:
        return [space.id for space in self.spaces]


class HotTier(Protocol):
    """What reads or changes entries may raise `HotTierDown`. Nothing else does, unless it says so."""

    is_apart: bool
    """Whether it is outside the database, and so outside its transactions."""
    hints: Hints

    def add(self, call: Calling, place: Place, noted: Noted, tokens: int, limits: WorkingSettings) -> Noted:
        """Atomically add an entry, replace any with its key, and evict the oldest. Returns it with `evicted`."""

    def entries(self, call: Calling, place: Place) -> list[Record]:
        """Oldest first."""

    def remove(self, call: Calling, place: Place, ids: Collection[str] | None) -> int:
        """Returns how many of them had not expired."""

    def held_apart(self, reader: Reader, spaces: Collection[int]) -> list[Record]:
        """Every entry of these spaces that is outside the database."""

    def count_apart(self, tenant: str, spaces: Collection[int]) -> int: ...

    def delete_expired(self, call: Calling) -> int: ...

    def tenants_with_expired(self, among: Collection[str]) -> set[str]: ...

    def encrypt(self) -> None:
        """Seal again what was written before the store was encrypted. It may raise `HotTierDown`."""

    def finish_erasures(self, tenant: str | None = None) -> bool:
        """Delete what is left of a tenant's erased spaces, or of every tenant's. Returns whether none is left."""

    def discard(self, tenant: str, spaces: Sequence[int]) -> None:
        """Delete what is held apart of spaces that went with no erasure. It may raise `HotTierDown`."""

    def probe(self) -> None:
        """Raise `HotTierDown` unless it would take an entry now."""

    def announce_erasure(self, spaces: Collection[int]) -> None:
        """Tell every node, this one too, which spaces lost rows."""

    def listen(self, on_erasure: Callable[[list[int]], None], on_connect: Callable[[], None]) -> None:
        """Hear of other nodes' erasures, on a thread. Some may have been missed before each `on_connect`."""

    def announce_change(self, tenant: str) -> None:
        """Wake the tenant's subscribers on every node. It does not wait."""

    def watching(self, tenant: str, wake: Callable[[], object]) -> AbstractContextManager[None]:
        """Meanwhile `wake` is called, on another thread, after most changes. So the watcher must poll too."""

    def close(self) -> None: ...
