"""The keys of an encrypted store.

A master key, which the store never holds, wraps one key for each space and one root key. The root key gives
those for digests, for the log's chain, and for what belongs to no space.
"""

import hmac
import os
from collections.abc import Sequence
from contextlib import suppress

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from muninn.model.errors import Damaged, Forbidden, InvalidInput
from muninn.store.database import Queries, stored_root
from muninn.store.encoding import NO_SPACE, Codec, damaged

_NONCE = 12
"""The nonce length in bytes that AES-GCM is specified for."""
_MOST_CACHED = 50_000
"""The most unwrapped keys of spaces to keep in memory, so that a store of many people does not keep them all."""


def _encrypt(key: AESGCM, place: bytes, data: bytes) -> bytes:
    nonce = os.urandom(_NONCE)
    return nonce + key.encrypt(nonce, data, place)


def _decrypt(key: AESGCM, place: bytes, stored: bytes) -> bytes | None:
    with suppress(InvalidTag, ValueError):
        return key.decrypt(stored[:_NONCE], stored[_NONCE:], place)
    return None


class Keyring:
    def __init__(self, masters: Sequence[bytes]) -> None:
        self._masters = [AESGCM(master) for master in masters]
        self._root: tuple[bytes, bytes, AESGCM] | None = None
        self.spaces: dict[int, AESGCM] = {}
        """The keys that have been unwrapped."""

    def wrap(self, space: int, key: bytes, like: bytes | None = None) -> bytes:
        """Under the newest master key; or under the one that wraps the root key `like`, during a rotation."""
        master = self._masters[0] if like is None else self._open(NO_SPACE, like)[0]
        return _encrypt(master, b"key %d" % space, key)

    def unwrap(self, space: int, wrapped: bytes) -> bytes:
        return self._open(space, wrapped)[1]

    def _open(self, space: int, wrapped: bytes) -> tuple[AESGCM, bytes]:
        for master in self._masters:
            if key := _decrypt(master, b"key %d" % space, wrapped):
                return master, key
        raise Forbidden(
            "The encryption key is not this store's. Set encryption.key to the right one; "
            "if you are rotating, set encryption.previous_key to the old one."
        )

    def admit(self, wrapped_root: bytes | None) -> None:
        """Take the store's root key, or raise if these master keys do not open the store."""
        if wrapped_root is None:
            raise InvalidInput(
                "An encryption key is set, but this store holds data that is not encrypted. "
                "Run `muninn encryption enable`, or remove the key."
            )
        root = self.unwrap(NO_SPACE, wrapped_root)
        if self._root is None:
            self.use_root(root)

    def use_root(self, root: bytes) -> None:
        digests, chain, common = (
            hmac.digest(root, use, "sha256") for use in (b"digests", b"chain", b"common")
        )
        self._root = digests, chain, AESGCM(common)

    def forget_root(self) -> None:
        self._root = None
        self.spaces.clear()

    def root(self, queries: Queries) -> tuple[bytes, bytes, AESGCM]:
        while (root := self._root) is None:
            self.admit(stored_root(queries))
        return root

    def remember(self, space: int, key: bytes) -> AESGCM:
        if len(self.spaces) >= _MOST_CACHED:
            self.spaces.clear()
        self.spaces[space] = cipher = AESGCM(key)
        return cipher


class Cipher(Codec):
    """The codec of an encrypted store: AES-256-GCM, keyed digests, and an HMAC chain."""

    def __init__(self, keyring: Keyring, queries: Queries, tenant: str) -> None:
        self._keyring = keyring
        self._queries = queries
        self._tenant = tenant

    def admit(self, wrapped_root: bytes | None) -> None:
        self._keyring.admit(wrapped_root)

    def new_key(self, space: int) -> bytes | None:
        self._keyring.remember(space, key := os.urandom(32))
        return self._keyring.wrap(space, key, like=stored_root(self._queries))

    def seal(self, space: int, label: str, data: bytes) -> bytes:
        return _encrypt(self._key(space), self._place(space, label), data)

    def unseal(self, space: int, label: str, stored: bytes) -> bytes:
        if (data := _decrypt(self._key(space), self._place(space, label), stored)) is None:
            raise damaged(space, label)
        return data

    def digest(self, *parts: str) -> str:
        return self.keyed(super().digest(*parts))

    def keyed(self, plain_digest: str) -> str:
        """Keying the plain digest, not the value, lets a store be encrypted without knowing the values."""
        return hmac.digest(self._keyring.root(self._queries)[0], plain_digest.encode(), "sha256")[:16].hex()

    def chain(self, previous: bytes, entry: bytes) -> bytes:
        return hmac.digest(self._keyring.root(self._queries)[1], previous + entry, "sha256")

    def _place(self, space: int, label: str) -> bytes:
        return f"{self._tenant}\0{space}\0{label}".encode()

    def _key(self, space: int) -> AESGCM:
        if key := self._keyring.spaces.get(space):
            return key
        common = self._keyring.root(self._queries)[2]
        if space == NO_SPACE:
            return common
        found = self._queries.query(
            "SELECT wrapped_key FROM spaces WHERE tenant = :tenant AND id = :space",
            {"tenant": self._tenant, "space": space},
        )
        if not found or found[0][0] is None:
            raise Damaged(f"Space {space} has no key. It was erased just now, or the store is damaged.")
        return self._keyring.remember(space, self._keyring.unwrap(space, found[0][0]))
