"""Going through a whole tenant in order for an export, and putting back rows as they were for an import."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from muninn.model.export_lines import ConversationLine, GhostLine, RetractionLine
from muninn.model.records import Trust
from muninn.model.rows import Row
from muninn.model.times import micros
from muninn.store.reader import Reader
from muninn.store.tables import rows, tenants


class Journaled(NamedTuple):
    space: int
    id: str
    digests: tuple[str, str, str]
    turns: int
    used_at: int
    marks: bytes


def rows_after(reader: Reader, space: int, seq: int, limit: int, generation: int) -> list[Row]:
    condition = "(space, seq) > (:space, :seq) ORDER BY space, seq LIMIT :limit"
    return rows.select(reader, condition, generation, space=space, seq=seq, limit=limit)


def of_generation(reader: Reader, space: int, seqs: Collection[int], generation: int) -> set[int]:
    """Those of these rows that wait for no embedding."""
    statement = """
        SELECT seq FROM records WHERE tenant = :tenant AND space = :space AND seq IN :seqs AND generation = :current
    """
    return {seq for (seq,) in reader.query(statement, space=space, seqs=seqs, current=generation)}


def children_after(reader: Reader, child: str, limit: int) -> list[str]:
    """The next nodes of the lineage that have a parent."""
    statement = """
        SELECT DISTINCT child FROM lineage WHERE tenant = :tenant AND child > :child ORDER BY child LIMIT :limit
    """
    return [found for (found,) in reader.query(statement, child=child, limit=limit)]


def ghosts_after(reader: Reader, node: str, limit: int) -> list[tuple[str, int, str, int, Trust]]:
    statement = """
        SELECT node, space, author, stored_at, trust FROM ghosts
        WHERE tenant = :tenant AND node > :node ORDER BY node LIMIT :limit
    """
    return reader.query(statement, node=node, limit=limit)


def add_ghost(reader: Reader, ghost: GhostLine, space: int) -> None:
    reader.query(
        """
        INSERT INTO ghosts (tenant, node, space, author, stored_at, trust)
        VALUES (:tenant, :node, :space, :author, :stored_at, :trust) ON CONFLICT DO NOTHING
        """,
        space=space,
        stored_at=micros(ghost.stored_at),
        **ghost.model_dump(include={"node", "author", "trust"}),
    )


def add_retraction(reader: Reader, past: RetractionLine) -> None:
    reader.query(
        """
        INSERT INTO retractions (tenant, id, at, actor, api_key, kind, records, undone_at)
        VALUES (:tenant, :id, :at, :actor, :key, :kind, :records, :undone_at) ON CONFLICT DO NOTHING
        """,
        at=micros(past.at),
        undone_at=past.undone_at and micros(past.undone_at),
        **past.model_dump(include={"id", "actor", "key", "kind", "records"}),
    )


def conversations_after(reader: Reader, space: int, id: str, limit: int) -> list[Journaled]:
    found = reader.query(
        """
        SELECT space, id, thread_digest, opening_digest, ending_digest, turns, used_at, body FROM conversations
        WHERE tenant = :tenant AND (space, id) > (:space, :id) ORDER BY space, id LIMIT :limit
        """,
        space=space,
        id=id,
        limit=limit,
    )
    return [
        Journaled(
            space, id, tuple(digests), turns, used_at, reader.codec.unseal(space, f"conversation {id}", body)
        )
        for space, id, *digests, turns, used_at, body in found
    ]


def add_conversation(reader: Reader, line: ConversationLine, space: int, digests: Sequence[str]) -> None:
    reader.query(
        """
        INSERT INTO conversations (
            tenant, space, id, thread_digest, opening_digest, ending_digest, turns, used_at, body
        )
        VALUES (:tenant, :space, :id, :thread, :opening, :ending, :turns, :used_at, :body) ON CONFLICT DO NOTHING
        """,
        space=space,
        id=line.id,
        turns=line.turns,
        used_at=micros(line.used_at),
        body=reader.codec.seal(space, f"conversation {line.id}", line.marks),
        **dict(zip(("thread", "opening", "ending"), digests, strict=True)),
    )


def nodes_of(reader: Reader, ids: Collection[str]) -> set[str]:
    found = reader.query("SELECT id, version FROM records WHERE tenant = :tenant AND id IN :ids", ids=ids)
    return {f"{id}@{version}" for id, version in found}


def log_length(reader: Reader) -> int:
    return int(reader.query("SELECT coalesce(sum(seq), 0) FROM spaces WHERE tenant = :tenant")[0][0])


def adopt_secret(reader: Reader, secret: bytes, now: int) -> None:
    """Make `secret` the tenant's own, unless the tenant has written already and may hold hashes made with its old
    one."""
    if log_length(reader) == 0:
        tenants.set_secret(reader, secret, now)
