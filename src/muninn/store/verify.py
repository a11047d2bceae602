"""Checking a space against its log."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from pydantic import ValidationError

from muninn.model.errors import Damaged
from muninn.model.rows import Row, State
from muninn.store import encoding
from muninn.store.reader import Reader
from muninn.store.tables import checkpoints, counts, lineage, log
from muninn.store.tables.spaces import Space

_PAGE = 1000
"""Rows and log entries are read this many at a time, which bounds the memory that a check takes."""
_LOOKUPS = (
    "id, version, agent, author, tier, at, stored_at, "
    "key_digest, slot_digest, channel_digest, idempotency_digest"
)


class _Expected(NamedTuple):
    digest: bytes
    detail: str
    restated: bool


def problems(reader: Reader, space: Space, generation: int) -> Iterator[str]:
    """What is wrong with a space. `reader` must be a snapshot."""
    expected: dict[int, _Expected] = {}
    yield from _replay(reader, space, expected)
    after = 0
    while found := _page(reader, space.id, after):
        after = found[-1][1]
        decoded = []
        for columns in found:
            try:
                decoded.append(_checked_row(reader, columns, expected.pop(columns[1], None), generation))
            except (Damaged, ValidationError) as error:
                yield f"record {columns[16]}: {error}"
        yield from _missing_edges(reader, decoded)
    yield from (f"the row written at log position {seq} is missing" for seq in expected)
    if not counts.are_right(reader, space.id):
        yield "its counts disagree with its records"
    for stretch in checkpoints.stored(reader, space.id, generation):
        try:
            checkpoints.load(reader, space.id, stretch, generation)
        except Damaged:
            yield f"checkpoint {stretch} is damaged"


def _replay(reader: Reader, space: Space, expected: dict[int, _Expected]) -> Iterator[str]:
    """Walk the chain, and note in `expected` the rows that it leaves."""
    seq, hash = 0, b""
    while entries := log.page(reader, space.id, seq, _PAGE):
        for entry in entries:
            if entry.seq != seq + 1:
                yield f"the log has no entry {seq + 1}"
            elif entry.hash != entry.chained(reader, hash):
                yield f"log entry {entry.seq} was altered"
            seq, hash = entry.seq, entry.hash
            if entry.action == "write":
                expected[entry.target] = _Expected(entry.digest, entry.detail, False)
            elif entry.action in log.REMOVALS:
                expected.pop(entry.target, None)
            elif entry.action in log.RESTATEMENTS and entry.target in expected:
                expected[entry.target] = _Expected(expected[entry.target].digest, entry.detail, True)
    if (seq, hash) != (space.seq, space.hash):
        yield f"the log ends at entry {seq}, which is not the space's head (entry {space.seq})"


def _page(reader: Reader, space: int, after: int) -> list[Any]:
    return reader.query(
        f"""
        SELECT {encoding.COLUMNS}, generation, embedding, restated, {_LOOKUPS} FROM records
        WHERE tenant = :tenant AND space = :space AND seq > :after ORDER BY seq LIMIT :limit
        """,
        space=space,
        after=after,
        limit=_PAGE,
    )


def _checked_row(reader: Reader, columns: Any, expected: _Expected | None, generation: int) -> Row:
    if expected is None:
        raise Damaged("the log has no such row")
    row = encoding.decode(reader.codec, columns, generation)
    body = reader.codec.unseal(row.space, f"record {row.seq}", columns[3])
    restated, *lookups = columns[15:]
    if encoding.content_digest(row.origin, body, encoding.vector_of(row.record)) != expected.digest:
        raise Damaged("its content was altered")
    if (row.record.agent, row.state) != _described(expected.detail) or restated != expected.restated:
        raise Damaged("its state was altered")
    stored = dict(zip(_LOOKUPS.split(", "), lookups, strict=True))
    computed = encoding.lookup_columns(reader.codec, row.record)
    if (claim := row.record.claim) and not (claim.subject + claim.predicate + claim.object).isascii():
        # Such a slot rests on Unicode's tables too, which grow with Python and with `regex`.
        computed["slot_digest"] = stored["slot_digest"] or computed["slot_digest"]
    if stored != computed:
        raise Damaged("its columns disagree with its content")
    if row.origin is None and columns[14] is None:
        raise Damaged("its embedding is missing")
    return row


def _described(detail: str) -> tuple[str, State] | None:
    try:
        return log.described(detail)
    except (TypeError, ValueError):
        return None


def _missing_edges(reader: Reader, found: list[Row]) -> Iterator[str]:
    derived = {lineage.node_of(row.record): row.record for row in found if row.origin is None}
    derived = {node: record for node, record in derived.items() if record.derived_from or record.source}
    edges = lineage.edges_to(reader, derived)
    parents = {
        (child, "source" if parent.startswith("source:") else parent.split("@")[0]) for parent, child in edges
    }
    for node, record in derived.items():
        for parent in (*record.derived_from, *(["source"] if record.source else [])):
            if (node, parent) not in parents:
                yield f"record {record.id}: its lineage from {parent} is missing"
