"""Computing the stored slots and topics again, after a release has changed the rules that make them.

No hash of the log covers them, and the records give them. Such a release brings a migration that says
`UPDATE muninn SET stale_slots = 1`. The work is done here, since it needs the keys of an encrypted store.
"""

from collections.abc import Callable

from muninn.model.claims import slot_of
from muninn.model.rows import Row
from muninn.store import encoding
from muninn.store.database import Queries, Transaction
from muninn.store.encoding import Codec
from muninn.store.tables import lineage, rows, spaces
from muninn.store.tables.lineage import DOUBTED, WITNESS, node_of
from muninn.store.writer import Writer
from muninn.text.statements import topics_of

_PAGE = 1000
"""Rows are read this many at a time, which bounds the memory that the renewal takes."""


def are_stale(queries: Queries) -> bool:
    return bool(queries.query("SELECT stale_slots FROM muninn", {})[0][0])


def renew(transaction: Transaction, codec: Callable[[Queries, str], Codec]) -> None:
    """Compute all slots and topics again, in a transaction on the whole store, unless another process did so first."""
    if not are_stale(transaction):
        return
    for (tenant,) in transaction.query("SELECT tenant FROM tenants", {}):
        writer = Writer(transaction, tenant, codec(transaction, tenant), actor="")
        for space in spaces.every(writer):
            after = 0
            while page := rows.page(writer, space.id, after, _PAGE):
                _renew_slots(writer, page)
                _add_topics(writer, page)
                after = page[-1].seq
    transaction.query("DELETE FROM checkpoints", {})
    transaction.query("UPDATE muninn SET stale_slots = 0", {})


def _renew_slots(writer: Writer, page: list[Row]) -> None:
    writer.run_many(
        """
        UPDATE records SET slot_digest = :digest
        WHERE tenant = :tenant AND space = :space AND seq = :seq AND slot_digest <> :digest
        """,
        [
            {"space": row.space, "seq": row.seq, "digest": encoding.slot_digest(writer.codec, slot_of(claim))}
            for row in page
            if (claim := row.record.claim)
        ],
    )


def _add_topics(writer: Writer, page: list[Row]) -> None:
    """Add the topics that today's rules give. The old topics stay, since past promotions rest on them."""
    nodes = {node_of(row.record): row for row in page}
    edges = lineage.edges_to(writer, nodes)
    for kind, node in {
        (kind, node) for mark, node in edges for kind in (DOUBTED, WITNESS) if mark.startswith(kind)
    }:
        row = nodes[node]
        claims = [
            each.record.claim for each in (row, *rows.extracted_from(writer, [row])) if each.record.claim
        ]
        topics = topics_of(row.record.content, row.record.speaker, claims)
        writer.link((mark, node) for mark in lineage.topic_nodes(writer, kind, [row.space], topics))
    writer.flush()
