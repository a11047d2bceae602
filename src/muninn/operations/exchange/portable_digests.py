"""Digests, and the nodes of the lineage that hold one, spelt so that any store can take them.

An encrypted store keys its digests. An export has the plain digest, which the importing store keys in its own
way. Where no record is left to compute that from, the keyed digest goes instead, and works under that key only.
"""

from collections.abc import Collection, Iterable
from copy import copy

from muninn.model.export_lines import KEYED
from muninn.model.rows import Row
from muninn.operations.trust.loaded_lineage import origin_nodes
from muninn.store.encoding import Codec
from muninn.store.keyring import Cipher
from muninn.store.reader import Reader
from muninn.store.tables import lineage, rows
from muninn.store.tables.lineage import DOUBTED, SITE, SOURCE, WITNESS, Edge, id_of, is_version
from muninn.text.statements import topics_of

TOPICS = (DOUBTED, WITNESS)
_ORIGINS = (SOURCE, SITE)
_MOST_TRIED = 200
"""Of the records from a retracted source, for one that still spells it out."""


def exported(reader: Reader, edges: Collection[Edge]) -> list[Edge]:
    """Spell these edges for an export. A topic loses its space, which is that of its child."""
    plain = _plain_digests(reader, edges) if isinstance(reader.codec, Cipher) else None

    def spelt(node: str) -> str:
        if not node.startswith((*_ORIGINS, *TOPICS)):
            return node
        digest = _digest(node)
        return f"{_kind(node)}{digest if plain is None else plain.get(digest, KEYED + digest)}"

    return sorted((spelt(parent), spelt(child)) for parent, child in edges)


def imported(reader: Reader, node: str, space: int | None = None) -> str:
    """Spell an exported node for this store. `space` is that of a topic's child."""
    if not node.startswith((*_ORIGINS, *TOPICS)):
        return node
    return f"{_kind(node)}{'' if space is None else f'{space}/'}{imported_digest(reader, _digest(node))}"


def exported_digest(reader: Reader, digest: str) -> str:
    """Spell a digest whose value is not stored anywhere, and so cannot be hashed again."""
    return KEYED + digest if isinstance(reader.codec, Cipher) else digest


def imported_digest(reader: Reader, digest: str) -> str:
    if isinstance(reader.codec, Cipher) and not digest.startswith(KEYED):
        return reader.codec.keyed(digest)
    return digest.removeprefix(KEYED)


def _plain_digests(reader: Reader, edges: Collection[Edge]) -> dict[str, str]:
    """Compute the plain digest for each keyed one, from the records at these edges."""
    nodes = {child for parent, child in edges if parent.startswith((*_ORIGINS, *TOPICS))}
    for origin in {child for _, child in edges if not is_version(child)}:
        nodes.update(child for _, child in lineage.edges_from(reader, [origin])[:_MOST_TRIED])
    found = rows.versions(reader, {*map(id_of, nodes)})
    facts, bare = rows.extracted_from(reader, found), copy(reader)
    bare.codec = Codec()
    keyed, plain = (_nodes_of(each, found, facts) for each in (reader, bare))
    return dict(zip(map(_digest, keyed), map(_digest, plain), strict=True))


def _nodes_of(reader: Reader, found: list[Row], facts: list[Row]) -> Iterable[str]:
    claims = {row.place: [row.record.claim] if row.record.claim else [] for row in found}
    for fact in facts:
        claims[fact.space, fact.origin or 0] += [fact.record.claim] if fact.record.claim else []
    for row in found:
        record = row.record
        yield from origin_nodes(reader, record.source) if record.source else ()
        topics = topics_of(record.content, record.speaker, claims[row.space, row.seq])
        yield from lineage.topic_nodes(reader, DOUBTED, [0], sorted(topics))


def _kind(node: str) -> str:
    return node[: node.index(":") + 1]


def _digest(node: str) -> str:
    return node.partition(":")[2].rpartition("/")[2]
