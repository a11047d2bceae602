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
"""The cache is emptied at this size, which keeps it to a few megabytes. Refilling it costs only look-ups."""


class HintBackend(Protocol):
    """The hints that all nodes share. No method raises."""

    def get(self, name: str) -> int | None: ...

    def put(self, tenant: str, name: str, space: int) -> None: ...


class IdentifierCache:
    """This process's hints, in front of any shared ones. It needs no lock, since a hint may always be lost."""

    def __init__(self, shared: HintBackend | None = None) -> None:
        self._shared = shared
        self._spaces: dict[str, int] = {}
        self._secrets: dict[str, bytes] = {}

    def name(self, reader: Reader, kind: str, spelling: str) -> str | None:
        """The cache key of a spelling, or None if the tenant does not exist.

        It is a keyed digest, because telephone numbers are few enough to try them all.
        """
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
        """Drop this process's hints to these spaces, or to all.

        The cached secrets go too, since a purge deletes one.
        """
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
    """The hot tier cannot be used now, though the database may well be up."""


class RequestDigests(NamedTuple):
    """Identifies a request that may be sent again, and must be carried out once. Both fields are keyed digests."""

    request: str
    content: str


class CurrentCall(Protocol):
    """What the tier needs of a call."""

    reader: Reader
    now: int
    once: RequestDigests | None

    def write(self, job: Callable[[Writer], T]) -> T: ...


class SessionAddress(NamedTuple):
    """One agent's session, in the workspace or across a person's spaces."""

    identifier: Identifier | None
    spaces: list[Space]
    agent: str
    session: str

    @property
    def ids(self) -> list[int]:
        return [space.id for space in self.spaces]


class HotTier(Protocol):
    """Working memory, and messages between nodes.

    A method that reads or changes entries may raise `HotTierDown`. No other does, unless it says so.
    """

    is_external: bool
    """Whether the entries are outside the database, and so outside its transactions."""
    hints: IdentifierCache

    def add(
        self, call: CurrentCall, place: SessionAddress, noted: Noted, tokens: int, limits: WorkingSettings
    ) -> Noted:
        """Atomically add an entry, replace any with its key, and evict the oldest. Returns it with `evicted`."""

    def entries(self, call: CurrentCall, place: SessionAddress) -> list[Record]:
        """The session's entries, oldest first."""

    def remove(self, call: CurrentCall, place: SessionAddress, ids: Collection[str] | None) -> int:
        """Remove these entries, or with None all. Returns how many of them had not expired."""

    def external_entries(self, reader: Reader, spaces: Collection[int]) -> list[Record]:
        """Every entry of these spaces that is outside the database."""

    def count_external(self, tenant: str, spaces: Collection[int]) -> int: ...

    def delete_expired(self, call: CurrentCall) -> int: ...

    def tenants_with_expired(self, among: Collection[str]) -> set[str]: ...

    def encrypt(self) -> None:
        """Seal again what was written before the store was encrypted. It may raise `HotTierDown`."""

    def finish_erasures(self, tenant: str | None = None) -> bool:
        """Delete what is left of a tenant's erased spaces, or of every tenant's. Returns whether none is left."""

    def discard(self, tenant: str, spaces: Sequence[int]) -> None:
        """Delete the external entries of spaces that were removed without an erasure. It may raise `HotTierDown`."""

    def probe(self) -> None:
        """Raise `HotTierDown` unless it would take an entry now."""

    def announce_erasure(self, spaces: Collection[int]) -> None:
        """Tell every node, this one too, which spaces lost rows."""

    def listen(self, on_erasure: Callable[[list[int]], None], on_connect: Callable[[], None]) -> None:
        """Call `on_erasure`, on a thread, for other nodes' erasures.

        Some may have been missed before each `on_connect`.
        """

    def announce_change(self, tenant: str) -> None:
        """Wake the tenant's subscribers on every node. It does not wait."""

    def watching(self, tenant: str, wake: Callable[[], object]) -> AbstractContextManager[None]:
        """During the block, `wake` is called on another thread after most changes. Some are missed, so poll too."""

    def close(self) -> None: ...
