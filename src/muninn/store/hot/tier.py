"""The seam between the operations and the hot tier."""

from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from hashlib import blake2b
from typing import NamedTuple, Protocol, TypeVar

from muninn.model.errors import Unavailable
from muninn.model.records import Record
from muninn.model.results import Noted
from muninn.model.settings import WorkingSettings
from muninn.store.reader import Reader
from muninn.store.tables import tenants
from muninn.store.tables.spaces import Identifier, Space
from muninn.store.writer import Writer

T = TypeVar("T")

_MOST_HELD = 20_000


class Shared(Protocol):
    """Where other nodes' hints are. Nothing here raises."""

    def get(self, name: str) -> int | None: ...

    def put(self, tenant: str, name: str, space: int) -> None: ...


class Hints:
    """This process's, in front of any that are shared. It needs no lock, since a hint may always be lost."""

    def __init__(self, shared: Shared | None = None) -> None:
        self._shared = shared
        self._spaces: dict[str, int] = {}
        self._secrets: dict[str, bytes] = {}

    def name(self, reader: Reader, kind: str, spelling: str) -> str | None:
        """A digest, keyed because telephone numbers are few enough to try. None while there is no such tenant."""
        if not (secret := self._secrets.get(reader.tenant)):
            if not (secret := tenants.secret(reader)):
                return None
            _keep(self._secrets, reader.tenant, secret)
        spelt = f"{kind} {spelling}".encode(errors="surrogatepass")
        return blake2b(spelt, digest_size=16, key=secret, person=b"hints").hexdigest()

    def get(self, name: str) -> int | None:
        space = self._spaces.get(name)
        if space is None and self._shared and (space := self._shared.get(name)):
            _keep(self._spaces, name, space)
        return space

    def put(self, tenant: str, name: str, space: int) -> None:
        _keep(self._spaces, name, space)
        if self._shared:
            self._shared.put(tenant, name, space)

    def drop(self, name: str) -> None:
        self._spaces.pop(name, None)

    def forget(self, erased: Collection[int] | None = None) -> None:
        """This process's hints to these spaces, or to all. The secrets go too, since a purge ends one."""
        self._secrets.clear()
        gone = set(erased or ())
        for name, space in self._spaces.copy().items():
            if erased is None or space in gone:
                self.drop(name)


def _keep(held: dict[str, T], key: str, value: T) -> None:
    if len(held) >= _MOST_HELD:
        held.clear()
    held[key] = value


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
