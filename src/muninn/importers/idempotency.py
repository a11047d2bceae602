"""The idempotency keys of rows, by which a call or a whole import can be tried again.

A key is a row's id, or else what the row says and how many rows of its file have said so before.
Neither the file's name nor a row's place is part of one. The session of a chat with no id is, so that "yes" in one
chat is not taken for "yes" in another.
"""

import time
from collections import Counter
from collections.abc import Callable
from hashlib import blake2b
from typing import TypeVar

from muninn.importers.items import Row
from muninn.model.errors import InvalidInput, RateLimited
from muninn.store.tables.import_marks import PREFIX

R = TypeVar("R")

_LONGEST_WAIT = 120


class Keys:
    """For one pass through one import."""

    def __init__(self) -> None:
        self._repeats: Counter[int] = Counter()
        self._given: dict[tuple[object, str], tuple[int | None, str]] = {}

    def fields(self, owner: object, row: Row, digest: str, session: str | None) -> dict[str, str]:
        """Its idempotency key, and its `session` if it is a turn of a chat with no id."""
        if key := row.record.get("idempotency_key"):
            first, its_digest = self._given.setdefault((owner, key), (row.line, digest))
            if its_digest != digest:
                raise InvalidInput(f"The idempotency key {key!r} is also that of line {first}.")
            return {}
        named = {}
        if session:
            named["session"], digest = session, turn_digest(session, digest)
        # Pages of an export may overlap, and a revision with an id is the same one each time.
        repeat = (
            1 if row.id or (row.revised and "key" in row.record) else self._count((owner, row.file), digest)
        )
        return named | {"idempotency_key": key_of(digest, repeat)}

    def _count(self, owner: object, digest: str) -> int:
        # A number takes less room than the text, and there is one for each row of the file.
        which = int(joined(repr(owner), digest), 16)
        self._repeats[which] += 1
        return self._repeats[which]


def key_of(digest: str, repeat: int) -> str:
    return f"{PREFIX}{digest}:{repeat}"


def turn_digest(session: str, digest: str) -> str:
    return joined(session, digest, "turn")


def joined(*parts: str) -> str:
    return blake2b("\0".join(parts).encode(errors="surrogatepass"), digest_size=12).hexdigest()


def patiently(work: Callable[[], R]) -> R:
    """Waits out a server's rate limit, but not a limit on a source, which may last an hour."""
    waited = 0.0
    while True:
        try:
            return work()
        except RateLimited as error:
            if (waited := waited + (pause := max(error.retry_after, 0.1))) > _LONGEST_WAIT:
                raise
            time.sleep(pause)
