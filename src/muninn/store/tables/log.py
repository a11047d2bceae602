"""The log: one hash chain of changes for each space."""

import json
from functools import lru_cache
from typing import Literal, NamedTuple, get_args

from muninn.model.rows import State
from muninn.store.reader import Reader

Note = Literal["conflict", "contradiction", "write_spike", "influence_spike"]
"""Something to tell subscribers about a row, which changes nothing."""
Restatement = Literal["replace", "supersede", "restore", "promote", "quarantine", "retract"]
Action = Literal["write", "embed", "forget", "expire"] | Restatement | Note

REMOVALS: frozenset[Action] = frozenset({"forget", "expire"})
RESTATEMENTS: frozenset[Action] = frozenset(get_args(Restatement))


class Entry(NamedTuple):
    space: int
    seq: int
    at: int
    actor: str
    action: Action
    target: int
    record: str
    detail: str
    digest: bytes
    hash: bytes = b""

    def chained(self, reader: Reader, previous: bytes) -> bytes:
        """The hash that this entry must have, after the entry whose hash is `previous`."""
        fields = "\0".join(map(str, (reader.tenant, *self[:8])))
        return reader.codec.chain(previous, fields.encode() + b"\0" + self.digest)


@lru_cache(maxsize=256)
def describe(owner: str, state: State, key: str | None = None) -> str:
    """`key` is the id of the API key that acted. The state is last, so that it can gain fields with defaults."""
    return json.dumps([owner, key, *state], separators=(",", ":"))


def described(detail: str) -> tuple[str, State]:
    owner, _, *state = json.loads(detail)
    return owner, State(*state)


def acting_key(detail: str) -> str | None:
    key: str | None = json.loads(detail)[1]
    return key


_SELECT = "SELECT space, seq, at, actor, action, target, record, detail, digest, hash FROM log "


def page(reader: Reader, space: int, after: int, limit: int) -> list[Entry]:
    found = reader.query(
        _SELECT + "WHERE tenant = :tenant AND space = :space AND seq > :after ORDER BY seq LIMIT :limit",
        space=space,
        after=after,
        limit=limit,
    )
    return [Entry(*entry) for entry in found]


def changes_since(reader: Reader, space: int, seq: int, hash: bytes) -> list[Entry] | None:
    """The entries after a head that change rows written up to it; None if the log no longer has that head."""
    found = reader.query(
        _SELECT + "WHERE tenant = :tenant AND space = :space AND seq >= :seq AND target <= :seq ORDER BY seq",
        space=space,
        seq=seq,
    )
    entries = [Entry(*entry) for entry in found]
    return entries[1:] if entries and entries[0].hash == hash else None
