"""The idempotency keys of rows: what a row says, and how many rows of the file have said so before.

Neither the file's name nor a row's place is part of one. The turns of a chat with no name also share the digest
of its opening, so that "yes" in one chat is not taken for "yes" in another.
"""

from collections import Counter
from collections.abc import Sequence
from hashlib import blake2b

from muninn.importers.items import Row
from muninn.model.errors import InvalidInput
from muninn.store.import_marks import PREFIX

OPENING_TURNS = 2


class Keys:
    """For one pass through one file."""

    def __init__(self) -> None:
        self._repeats: Counter[int] = Counter()
        self._chats: dict[tuple[object, int], tuple[str, str]] = {}
        self._given: dict[tuple[object, str], tuple[int | None, str]] = {}

    def open_chats(self, owner: object, rows: Sequence[Row], digests: Sequence[str]) -> None:
        """Name the chats that start among these rows, which must then have their whole opening."""
        openings: dict[int, list[str]] = {}
        for row, digest in zip(rows, digests, strict=True):
            if row.chat is not None and (owner, row.chat) not in self._chats:
                openings.setdefault(row.chat, []).append(digest)
        for chat, turns in openings.items():
            opening = _joined(*turns[:OPENING_TURNS])
            repeat = self._count(owner, opening)
            self._chats[owner, chat] = opening, f"chat-{opening[:12]}" + f"-{repeat}" * (repeat > 1)

    def fields(self, owner: object, row: Row, digest: str) -> dict[str, str]:
        """Its idempotency key, and for a turn of a chat with no name, its session."""
        if key := row.record.get("idempotency_key"):
            first, its_digest = self._given.setdefault((owner, key), (row.line, digest))
            if its_digest != digest:
                raise InvalidInput(f"The idempotency key {key!r} is also that of line {first}.")
            return {}
        named = {}
        if row.chat is not None:
            opening, named["session"] = self._chats[owner, row.chat]
            digest = _joined(opening, digest, "turn")
        # Pages of an export may overlap, and a revision with an id is the same one each time.
        repeat = 1 if row.revised and "key" in row.record else self._count(owner, digest)
        return named | {"idempotency_key": f"{PREFIX}{digest}:{repeat}"}

    def _count(self, owner: object, digest: str) -> int:
        # A number takes less room than the text, and there is one for each row of the file.
        which = int(_joined(repr(owner), digest), 16)
        self._repeats[which] += 1
        return self._repeats[which]


def _joined(*parts: str) -> str:
    return blake2b("\0".join(parts).encode(errors="surrogatepass"), digest_size=12).hexdigest()
