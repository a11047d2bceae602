"""The edges from what a version came from, to that version.

A version's node is "<id>@<version>". Every other node is "<kind>:<name>", with one of the kinds below, and is a
parent of the versions that it bears on. So one query brings all that decides a version's standing.
"""

from collections.abc import Callable, Collection, Iterable
from hashlib import blake2b
from typing import LiteralString, NamedTuple

from muninn.model.records import Record, Trust
from muninn.model.rows import Row
from muninn.model.times import micros
from muninn.store.reader import Reader

SOURCE = "source:"
SITE = "site:"
GROUND = "ground:"
"""With a record's id. Its children rest on that record, which was already forgotten, hidden or retracted when they
were written; or they are tool calls in a transcript, which may repeat it. An erasure follows it to both, and a
forget to the tool calls."""
RETRACTION = "retraction:"
"""The prefix of a retraction's node. Its children, which may be sources, sites and supersessions, are retracted."""
HOLD = "hold:"
"""The prefix of a hold's node. Its children came from a source after the retraction with the same id."""
APPROVAL = "approval:"
SUPERSESSION = "supersession:"
"""One call of `supersede`, named by its caller, time and successor. Its children are the versions that it ended."""
DOUBTED = "doubted:"
"""The prefix of a topic's node whose children are the untrusted versions on that topic, in one space."""
WITNESS = "witness:"
"""The prefix of a topic's node whose children are the versions on that topic that were written as verified."""

_ADD_GHOST = """
    INSERT INTO ghosts (tenant, node, space, author, stored_at, trust)
    VALUES (:tenant, :node, :space, :author, :stored_at, :trust) ON CONFLICT DO NOTHING
"""
_DURING_A_RUN = 10_000
"""How many of a tenant's latest log entries are searched for what was deleted while an agent ran."""

Edge = tuple[str, str]
"""A parent and a child."""


class Ghost(NamedTuple):
    """A deleted version that others were derived from."""

    author: str
    trust: Trust


def is_version(node: str) -> bool:
    return ":" not in node


def is_origin(node: str) -> bool:
    """Whether a node is something that a version came from, rather than a retraction, a hold or a topic."""
    return is_version(node) or node.startswith((SOURCE, SITE))


def id_of(node: str) -> str:
    return node.partition("@")[0]


def node_of(record: Record) -> str:
    return f"{record.id}@{record.version}"


def own_trust(record: Record) -> Trust:
    """The most that a version claims for itself. An extracted fact, which has no clock, goes by its episode."""
    return "verified" if record.claim and record.derived_from and not record.clock else record.trust


def source_node(reader: Reader, source: str) -> str:
    """The node of a source, given in its canonical form."""
    return SOURCE + reader.codec.digest("source", source)


def site_node(reader: Reader, site: str) -> str:
    return SITE + reader.codec.digest("site", site)


def supersession_node(author: str, at: int, successor: str = "") -> str:
    """The node of one call of `supersede`. One author's nodes sort by time, in any collation."""
    return f"{SUPERSESSION}{blake2b(author.encode(), digest_size=8).hexdigest()}{max(at, 0):019}{successor}"


def topic_nodes(reader: Reader, kind: str, spaces: Iterable[int], topics: Iterable[str]) -> list[str]:
    digests = [reader.codec.digest("topic", topic) for topic in topics]
    return [f"{kind}{space}/{digest}" for space in spaces for digest in digests]


def counterparts(topics: Iterable[str], kind: str, spaces: Collection[int]) -> list[str]:
    """The nodes of this kind for the same topics, in each of these spaces."""
    return [f"{kind}{space}/{topic.partition('/')[2]}" for topic in topics for space in spaces]


def edges_from(reader: Reader, parents: Collection[str]) -> list[Edge]:
    statement = "SELECT parent, child FROM lineage WHERE tenant = :tenant AND parent IN :nodes"
    return reader.query(statement, nodes=parents) if parents else []


def edges_to(reader: Reader, children: Collection[str]) -> list[Edge]:
    statement = "SELECT parent, child FROM lineage WHERE tenant = :tenant AND child IN :nodes"
    return reader.query(statement, nodes=children) if children else []


def latest_children(reader: Reader, parent: str, limit: int, *, but_not_of: str = "") -> list[str]:
    statement = """
        SELECT child FROM lineage WHERE tenant = :tenant AND parent = :parent AND NOT EXISTS (
            SELECT 1 FROM lineage AS other
            WHERE other.tenant = :tenant AND other.parent = :other AND other.child = lineage.child
        ) ORDER BY child DESC LIMIT :limit
    """
    return [child for (child,) in reader.query(statement, parent=parent, other=but_not_of, limit=limit)]


def of_kind(reader: Reader, kind: str) -> list[Edge]:
    """All edges from nodes of one kind."""
    statement = """
        SELECT parent, child FROM lineage WHERE tenant = :tenant AND parent > :word AND parent < :next_word
        AND substr(parent, 1, length(:kind)) = :kind
    """
    # Bounds of letters alone hold in any collation.
    word = kind.removesuffix(":")
    return reader.query(statement, kind=kind, word=word, next_word=word[:-1] + chr(ord(word[-1]) + 1))


def drop_supersessions(reader: Reader, children: Collection[str]) -> None:
    statement = """
        DELETE FROM lineage WHERE tenant = :tenant AND child IN :nodes AND substr(parent, 1, 13) = 'supersession:'
    """
    reader.query(statement, nodes=children)


def unlink(reader: Reader, parents: Collection[str]) -> None:
    reader.query("DELETE FROM lineage WHERE tenant = :tenant AND parent IN :nodes", nodes=parents)


def rekey(reader: Reader, keyed: Callable[[str], str]) -> None:
    """Replace each digest in a node's name, when the store is encrypted."""
    for side in ("parent", "child"):
        column: LiteralString = side
        for (node,) in reader.query(f"SELECT DISTINCT {column} FROM lineage WHERE tenant = :tenant"):
            if node.startswith((SOURCE, SITE, DOUBTED, WITNESS)):
                digest = node.partition(":")[2].rpartition("/")[2]
                statement = f"UPDATE lineage SET {column} = :new WHERE tenant = :tenant AND {column} = :old"
                reader.query(statement, old=node, new=node.removesuffix(digest) + keyed(digest))


def written_by(reader: Reader, author: str, since: int, until: int) -> list[str]:
    """The nodes of the versions that an agent wrote in a period, deleted ones included, and of its supersessions."""
    during = " WHERE tenant = :tenant AND author = :author AND stored_at >= :since AND stored_at <= :until"
    values = {"author": author, "since": since, "until": until}
    # An extracted fact follows its episode, but a procedure's outcome has an author of its own.
    own = " AND (origin IS NULL OR tier = 'procedural')"
    stored = reader.query("SELECT id, version FROM records" + during + own, **values)
    deleted = reader.query("SELECT node FROM ghosts" + during, **values)
    calls = reader.query(
        "SELECT DISTINCT parent FROM lineage WHERE tenant = :tenant AND parent >= :first AND parent < :end",
        first=supersession_node(author, since),
        end=supersession_node(author, until + 1),
    )
    return [f"{id}@{version}" for id, version in stored] + [node for (node,) in (*deleted, *calls)]


def ghosts(reader: Reader, nodes: Collection[str]) -> dict[str, Ghost]:
    statement = "SELECT node, author, trust FROM ghosts WHERE tenant = :tenant AND node IN :nodes"
    return {node: Ghost(*rest) for node, *rest in reader.query(statement, nodes=nodes)} if nodes else {}


def bury(reader: Reader, deleted: Collection[Row]) -> None:
    """Replace deleted versions with ghosts, which keep only what the trust of their descendants depends on."""
    nodes = {node_of(row.record): row for row in deleted}
    for node in {parent for parent, _ in edges_from(reader, nodes)}:
        row = nodes[node]
        reader.query(
            _ADD_GHOST,
            node=node,
            space=row.space,
            author=row.record.author,
            stored_at=micros(row.record.stored_at),
            trust=own_trust(row.record),
        )
    prune(reader, nodes)


def keep_owners(reader: Reader, ids: Collection[str]) -> None:
    """Give a ghost to each of these records that was just deleted, so that its person's erasure finds its id.

    The log has the id too, but a copy of the store starts a new log.
    """
    statement = """
        SELECT record, space, actor, at FROM (
            SELECT record, space, actor, at, action FROM log WHERE tenant = :tenant ORDER BY txn DESC LIMIT :limit
        ) AS recent
        WHERE record IN :ids AND action IN ('forget', 'expire')
            AND NOT EXISTS (SELECT 1 FROM records WHERE tenant = :tenant AND id = recent.record)
    """
    for id, space, actor, at in reader.query(statement, ids=ids, limit=_DURING_A_RUN) if ids else ():
        reader.query(_ADD_GHOST, node=f"{id}@1", space=space, author=actor, stored_at=at, trust="untrusted")


def prune(reader: Reader, deleted: Collection[str]) -> None:
    """Drop the edges to deleted versions, but for those that still lead on to something."""
    reader.query(
        """
        DELETE FROM lineage WHERE tenant = :tenant AND child IN :nodes AND (
            substr(parent, 1, 8) IN ('doubted:', 'witness:') OR NOT EXISTS (
                SELECT 1 FROM lineage AS onward WHERE onward.tenant = :tenant AND onward.parent = lineage.child
            )
        )
        """,
        nodes=deleted,
    )
