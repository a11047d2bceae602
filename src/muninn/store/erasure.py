"""Deleting all that the tables hold of some spaces, or of a tenant. The transaction must run alone."""

import re
from collections.abc import Callable, Collection
from typing import LiteralString

from muninn.model.errors import Damaged
from muninn.model.records import Record
from muninn.model.times import from_micros
from muninn.store import encoding
from muninn.store.encoding import Codec
from muninn.store.migrate import MIGRATIONS, table_names
from muninn.store.reader import Reader
from muninn.store.tables import counts
from muninn.store.tables.lineage import GROUND, edges_from
from muninn.store.tables.spaces import members_of_spaces
from muninn.store.writer import Writer

AUDIT: tuple[LiteralString, ...] = ("audit", "audit_chains")
"""The audit's tables. A purge keeps only the chain of erasures in them."""
KEPT = ("muninn", "placements", "event_clocks", "receipts")
LATER = ("feeds",)
"""Tables whose rows are deleted later, once the vectors that they stand for have left Qdrant."""


def _tables() -> dict[LiteralString, tuple[LiteralString, ...]]:
    """Each of the schema's other tables, with its columns that name a space. So erasure cannot miss a new one."""
    schema = re.sub("--.*", "", "".join(file.read_text(encoding="utf-8") for file in MIGRATIONS))
    found = {
        name: ("id",) if name == "spaces" else tuple(re.findall(r"[(,]\s*(space|other)\s+BIGINT", columns))
        for name, columns in re.findall(r"CREATE TABLE (\w+) ([^;]*)", schema)
    }
    return {name: found[name] for name in table_names() if name not in (*AUDIT, *KEPT, *LATER)}


BY_SPACE = {name: columns for name, columns in _tables().items() if columns}
BY_TENANT = tuple(name for name in _tables() if name not in BY_SPACE)


def nodes_in(reader: Reader, spaces: Collection[int]) -> list[str]:
    """The lineage nodes of all that these spaces hold, and of what they once held."""
    stored = reader.query(
        "SELECT id, version FROM records WHERE tenant = :tenant AND space IN :ids", ids=spaces
    )
    deleted = reader.query("SELECT node FROM ghosts WHERE tenant = :tenant AND space IN :ids", ids=spaces)
    logged = reader.query(
        "SELECT DISTINCT record FROM log WHERE tenant = :tenant AND space IN :ids", ids=spaces
    )
    nodes = [f"{id}@{version}" for id, version in stored] + [node for (node,) in deleted]
    return nodes + [GROUND + id for (id,) in logged]


def spaces_of_people(reader: Reader, is_wanted: Callable[[str], bool]) -> set[int]:
    """The spaces of the wanted people. `is_wanted` gets the id that each space's person had before any link."""
    found = reader.query("SELECT id, first_person FROM spaces WHERE tenant = :tenant")
    return {space for space, person in found if is_wanted(person)}


def remains_of(reader: Reader, id: str) -> list[str]:
    """The nodes by which a record's descendants are found, though the record was forgotten."""
    # The range holds "<id>@<version>" in any collation.
    statement = "SELECT node FROM ghosts WHERE tenant = :tenant AND node > :id AND node < :beyond"
    found = reader.query(statement, id=id, beyond=f"{id}z")
    ghosts = [node for (node,) in found if node.startswith(f"{id}@")]
    return ghosts + [parent for parent, _ in edges_from(reader, [GROUND + id])[:1]]


def wipe_nodes(reader: Reader, nodes: Collection[str]) -> None:
    """Delete lineage nodes and the edges to them. `nodes` must include all their descendants."""
    reader.query("DELETE FROM lineage WHERE tenant = :tenant AND child IN :nodes", nodes=nodes)
    reader.query("DELETE FROM ghosts WHERE tenant = :tenant AND node IN :nodes", nodes=nodes)


def wipe_spaces(writer: Writer, spaces: Collection[int]) -> None:
    writer.totals.subtract(counts.of_spaces(writer, spaces))
    with writer.recounting({member.person for member in members_of_spaces(writer, spaces)}):
        for table, columns in BY_SPACE.items():
            for column in columns:
                writer.query(f"DELETE FROM {table} WHERE tenant = :tenant AND {column} IN :ids", ids=spaces)


def wipe_tenant(writer: Writer) -> None:
    writer.totals.clear()
    for table in (*BY_SPACE, *BY_TENANT):
        writer.query(f"DELETE FROM {table} WHERE tenant = :tenant")
    for table in AUDIT:
        writer.query(f"DELETE FROM {table} WHERE tenant = :tenant AND kind <> 'erasure'")


_COUNTED: dict[str, tuple[LiteralString, LiteralString]] = {
    "records": ("records", "origin IS NULL AND latest = 1"),
    "old_versions": ("records", "origin IS NULL AND latest = 0"),
    "facts": ("records", "origin IS NOT NULL"),
    "working": ("working", "1 = 1"),
    "identifiers": ("spaces", "body IS NOT NULL"),
    "profiles": ("profiles", "1 = 1"),
    "candidates": ("candidates", "1 = 1"),
    "checkpoints": ("checkpoints", "1 = 1"),
    "queued_jobs": ("extractions", "state <> 'done'"),
}


def count(reader: Reader, spaces: Collection[int] | None) -> dict[str, int]:
    """Count what these spaces hold, by kind. With None, count the whole tenant."""
    found = {}
    for name, (table, condition) in _COUNTED.items():
        scopes = [f"{column} IN :ids" for column in BY_SPACE[table]] if spaces is not None else ["1 = 1"]
        statement = f"SELECT count(*) FROM {table} WHERE tenant = :tenant AND {condition} AND "
        found[name] = sum(reader.query(statement + scope, ids=spaces)[0][0] for scope in scopes)
    return found


# Reading past damaged values, so that they can be erased.


_STAND_INS = {"identifier": b'["id", "(damaged)"]', "hold": b"(damaged)", "vector": b""}
"""What replaces a damaged value, by the first word of its label. A hold whose reason is lost still holds."""


class Salvaging(Codec):
    """A reader's codec, which gives an empty stand-in for what does not open. Nothing read so may be stored again."""

    def __init__(self, reader: Reader) -> None:
        self._reader, self._codec = reader, reader.codec

    def unseal(self, space: int, label: str, stored: bytes) -> bytes:
        try:
            return self._codec.unseal(space, label, stored)
        except Damaged:
            kind, _, name = label.partition(" ")
            if kind == "record":
                return encoding.body_of(self._record(space, int(name)))
            if kind in _STAND_INS:
                return _STAND_INS[kind]
            raise

    def seal(self, space: int, label: str, data: bytes) -> bytes:
        return self._codec.seal(space, label, data)

    def digest(self, *parts: str) -> str:
        return self._codec.digest(*parts)

    def chain(self, previous: bytes, entry: bytes) -> bytes:
        return self._codec.chain(previous, entry)

    def _record(self, space: int, seq: int) -> Record:
        """Rebuild a damaged record from its row's other columns, which have all that the lineage and the log need."""
        ((id, version, agent, author, tier, at, stored_at, episode),) = self._reader.query(
            """
            SELECT own.id, own.version, own.agent, own.author, own.tier, own.at, own.stored_at, episode.id
            FROM records AS own LEFT JOIN records AS episode
                ON episode.tenant = own.tenant AND episode.space = own.space AND episode.seq = own.origin
            WHERE own.tenant = :tenant AND own.space = :space AND own.seq = :seq
            """,
            space=space,
            seq=seq,
        )
        return Record(
            id=id,
            version=version,
            content="",
            tier=tier,
            agent=agent,
            editor=None if author == agent else author,
            at=from_micros(at),
            stored_at=from_micros(stored_at),
            derived_from=(episode,) if episode else (),
        )
