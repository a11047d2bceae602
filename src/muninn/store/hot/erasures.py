"""Making Redis follow the store's erasures.

The audit's chain of erasures is the list of work, and Redis holds the hash of the last entry that it has followed.
So a Redis that was down, or that comes back with older data, shows by itself what it has yet to delete. Hashes
differ from store to store, so several can share the one set.
"""

import json
from typing import Any, LiteralString

from muninn.store.database import EVERY_TENANT
from muninn.store.hot.redis_link import Link
from muninn.store.hot.redis_sessions import Sessions
from muninn.store.reader import Reader
from muninn.store.store import Store

_PAGE = 100
_HEADS: LiteralString = "SELECT tenant, seq, hash FROM audit_chains WHERE kind = 'erasure'"


def follow(store: Store, link: Link, client: Any, sessions: Sessions, tenant: str | None) -> None:
    if tenant is None:
        heads = store.database.query(EVERY_TENANT + _HEADS, {})
    else:
        heads = store.reader(tenant).query(_HEADS + " AND tenant = :tenant")
    marks = link.key("followed")

    def marked(hashes: list[bytes]) -> list[int]:
        with link.trying():
            return list(client.smismember(marks, hashes))

    def catch_up(reader: Reader, seq: int, head: bytes) -> None:
        reached = None
        while not reached and (entries := _back_from(reader, seq)):
            spaces: list[int] = []
            for (_, detail, hash), is_marked in zip(
                entries, marked([each[2] for each in entries]), strict=True
            ):
                if is_marked:
                    reached = hash
                    break
                spaces += map(int, json.loads(detail).get("spaces") or ())
            sessions.wipe(reader.tenant, spaces)
            seq = entries[-1][0] - 1
        sessions.drop_orphans(reader)
        with link.trying():
            client.eval(_MOVE_MARK, 1, marks, reached or b"", head)

    for (name, seq, head), is_marked in zip(
        heads, marked([each[2] for each in heads]) if heads else (), strict=True
    ):
        if not is_marked:
            catch_up(store.reader(name), seq, head)


_MOVE_MARK = "redis.call('SREM', KEYS[1], ARGV[1]); redis.call('SADD', KEYS[1], ARGV[2])"
"""As a script that starts by deleting, it runs on a full Redis too."""


def _back_from(reader: Reader, seq: int) -> list[tuple[int, str, bytes]]:
    return reader.query(
        """
        SELECT seq, detail, hash FROM audit WHERE tenant = :tenant AND kind = 'erasure' AND seq <= :seq
        ORDER BY seq DESC LIMIT :limit
        """,
        seq=seq,
        limit=_PAGE,
    )
