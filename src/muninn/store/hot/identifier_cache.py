"""The identifier cache: which space a spelling led to last time. Whoever takes a hint must confirm it in the store."""

from collections.abc import Collection
from hashlib import blake2b
from typing import Protocol, TypeVar

from muninn.store.reader import Reader
from muninn.store.tables import tenants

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
