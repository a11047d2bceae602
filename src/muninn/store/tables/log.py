"""The log: one hash chain of changes for each space."""

import json
from functools import lru_cache
from typing import Literal, LiteralString, NamedTuple, get_args

from muninn.model.rows import State
from muninn.store.reader import Reader

Note = Literal["conflict", "contradiction", "write_spike", "influence_spike"]
"""Something to tell subscribers about a row, which changes nothing."""
Restatement = Literal["replace", "supersede", "restore", "promote", "quarantine", "retract"]
Action = Literal["write", "embed", "forget", "expire"] | Restatement | Note

REMOVALS: frozenset[Action] = frozenset({"forget", "expire"})
RESTATEMENTS: frozenset[Action] = frozenset(get_args(Restatement))


class LogEntry(NamedTuple):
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
    """The `detail` of an entry.

    `key` is the id of the API key that acted. The state is last, so that it can gain fields.
    """
    return json.dumps([owner, key, *state], separators=(",", ":"))


def described(detail: str) -> tuple[str, State]:
    owner, _, *state = json.loads(detail)
    return owner, State(*state)


def acting_key(detail: str) -> str | None:
    key: str | None = json.loads(detail)[1]
    return key


_SELECT = "SELECT space, seq, at, actor, action, target, record, detail, digest, hash FROM log "


def page(reader: Reader, space: int, after: int, limit: int) -> list[LogEntry]:
    found = reader.query(
        _SELECT + "WHERE tenant = :tenant AND space = :space AND seq > :after ORDER BY seq LIMIT :limit",
        space=space,
        after=after,
        limit=limit,
    )
    return [LogEntry(*entry) for entry in found]


def changes_since(reader: Reader, space: int, seq: int, hash: bytes) -> list[LogEntry] | None:
    """The entries after a head that change rows written up to it; None if the log no longer has that head."""
    found = reader.query(
        _SELECT + "WHERE tenant = :tenant AND space = :space AND seq >= :seq AND target <= :seq ORDER BY seq",
        space=space,
        seq=seq,
    )
    entries = [LogEntry(*entry) for entry in found]
    return entries[1:] if entries and entries[0].hash == hash else None


# A tenant's logs, read as one sequence in the order of commit.


Position = tuple[int, ...]
"""A transaction, a space and a seq."""

FEED_START: Position = (0, 0, 0)


def feed_after(reader: Reader, position: Position, limit: int) -> list[tuple[Position, LogEntry]]:
    """The entries after a position. It stops before any running transaction, so that a cursor never skips an entry."""
    return _feed_page(
        reader,
        "> (:txn, :space, :seq) AND txn < oldest_running_txn() ORDER BY txn, space, seq",
        position,
        limit,
    )


def feed_before(reader: Reader, position: Position, limit: int) -> list[tuple[Position, LogEntry]]:
    """The entries before a position, the last committed first."""
    return _feed_page(
        reader, "< (:txn, :space, :seq) ORDER BY txn DESC, space DESC, seq DESC", position, limit
    )


def _feed_page(
    reader: Reader, side: LiteralString, position: Position, limit: int
) -> list[tuple[Position, LogEntry]]:
    statement = f"""
        SELECT txn, space, seq, at, actor, action, target, record, detail, digest, hash FROM log
        WHERE tenant = :tenant AND (txn, space, seq) {side} LIMIT :limit
    """
    txn, space, seq = position
    found = reader.query(statement, txn=txn, space=space, seq=seq, limit=limit)
    return [(tuple(columns[:3]), LogEntry(*columns[1:])) for columns in found]


def feed_end(reader: Reader) -> Position:
    found = reader.query(
        """
        SELECT txn, space, seq FROM log WHERE tenant = :tenant AND txn < oldest_running_txn()
        ORDER BY txn DESC, space DESC, seq DESC LIMIT 1
        """
    )
    return tuple(found[0]) if found else FEED_START
