"""The identifier cache in Redis. Each space lists the hints that lead to it, so that they are erased with it."""

from contextlib import suppress
from typing import Any

from muninn.store.hot.redis_link import Link, source_of
from muninn.store.hot.tier import HotTierDown

_SECONDS = 24 * 3600
_MOST_SPELLINGS = 32
"""For one space."""


class SharedHints:
    def __init__(self, link: Link, client: Any) -> None:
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
