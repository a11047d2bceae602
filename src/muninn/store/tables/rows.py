"""Finding rows. Nothing here checks who is asking: callers pass what they find through `may_see`."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, LiteralString

from muninn.model.rows import Place, Row, State
from muninn.model.times import NEVER, micros
from muninn.store import encoding
from muninn.store.database import EVERY_TENANT, Queries
from muninn.store.reader import Reader
from muninn.store.tables import rows

_BARE = f"SELECT {encoding.COLUMNS} FROM records WHERE tenant = :tenant AND "
_EMBEDDED = f"SELECT {encoding.COLUMNS}, generation, embedding FROM records WHERE tenant = :tenant AND "


def select(
    reader: Reader, condition: LiteralString, generation: int | None = None, /, **values: Any
) -> list[Row]:
    """The rows that meet a condition; with their embeddings, if the model's `generation` is given."""
    found = reader.query((_BARE if generation is None else _EMBEDDED) + condition, **values)
    return [encoding.decode(reader.codec, columns, generation) for columns in found]


def at(reader: Reader, space: int, seqs: Collection[int], generation: int | None = None) -> list[Row]:
    if not seqs:
        return []
    return select(reader, "space = :space AND seq IN :seqs", generation, space=space, seqs=seqs)


def at_places(reader: Reader, places: Iterable[Place]) -> dict[Place, Row]:
    """The rows at these places, less those that have been deleted."""
    seqs: dict[int, list[int]] = {}
    for space, seq in places:
        seqs.setdefault(space, []).append(seq)
    return {(space, row.seq): row for space, own in seqs.items() for row in at(reader, space, own)}


def between(reader: Reader, space: int, after: int, through: int, generation: int | None = None) -> list[Row]:
    return select(
        reader,
        "space = :space AND seq > :after AND seq <= :through ORDER BY seq",
        generation,
        space=space,
        after=after,
        through=through,
    )


def page(reader: Reader, space: int, after: int, limit: int, generation: int | None = None) -> list[Row]:
    return select(
        reader,
        "space = :space AND seq > :after ORDER BY seq LIMIT :limit",
        generation,
        space=space,
        after=after,
        limit=limit,
    )


def page_before(reader: Reader, space: int, before: int, limit: int) -> list[Row]:
    """The rows before a position, the last written first."""
    condition = "space = :space AND seq < :before ORDER BY seq DESC LIMIT :limit"
    return select(reader, condition, space=space, before=before, limit=limit)


def latest(reader: Reader, ids: Collection[str], generation: int | None = None) -> list[Row]:
    return select(reader, "id IN :ids AND latest = 1", generation, ids=ids)


def versions(reader: Reader, ids: Collection[str]) -> list[Row]:
    """Every version of these records, oldest first."""
    return sorted(select(reader, "id IN :ids", ids=ids), key=lambda row: row.record.version)


def numbered(reader: Reader, id: str, versions: Collection[int]) -> list[Row]:
    return select(reader, "id = :id AND version IN :versions", id=id, versions=versions) if versions else []


def edited(reader: Reader, spaces: Collection[int]) -> list[Row]:
    """The latest version of each record that has several."""
    return select(
        reader, "space IN :spaces AND version > 1 AND latest = 1 ORDER BY space, seq", spaces=spaces
    )


def procedures(reader: Reader, spaces: Collection[int]) -> list[Row]:
    condition = "space = :space AND key_digest IS NOT NULL AND latest = 1 AND tier = 'procedural'"
    return [row for space in spaces for row in select(reader, condition, space=space)]


def last_version(reader: Reader, id: str) -> int:
    found = reader.query("SELECT max(version) FROM records WHERE tenant = :tenant AND id = :id", id=id)
    return found[0][0] or 0


def generation_of(reader: Reader, row: Row) -> int:
    statement = "SELECT generation FROM records WHERE tenant = :tenant AND space = :space AND seq = :seq"
    return int(reader.query(statement, space=row.space, seq=row.seq)[0][0])


def by_key(reader: Reader, spaces: Collection[int], key: str) -> list[Row]:
    digest = encoding.key_digest(reader.codec, key)
    condition = "space = :space AND key_digest = :digest AND latest = 1"
    return [row for space in spaces for row in select(reader, condition, space=space, digest=digest)]


def by_idempotency_key(
    reader: Reader, spaces: Collection[int], agent: str, keys: Collection[str]
) -> list[Row]:
    digests = [encoding.idempotency_digest(reader.codec, agent, key) for key in keys]
    condition = "space = :space AND idempotency_digest IN :digests"
    return [
        row for space in spaces if keys for row in select(reader, condition, space=space, digests=digests)
    ]


def extracted_from(reader: Reader, episodes: Collection[Row]) -> list[Row]:
    """The facts that were extracted from these rows."""
    condition = "space = :space AND origin IN :seqs"
    found = [
        fact
        for space, seqs in by_space(episodes).items()
        for fact in select(reader, condition, space=space, seqs=seqs)
    ]
    return sorted(found, key=lambda fact: fact.seq)


def in_slot(
    reader: Reader, spaces: Collection[int], slot: str, audiences: Collection[str], limit: int = 2**31 - 1
) -> list[Row]:
    """The assertions in a slot; of each space, the `limit` that are latest in the world."""
    condition = """
        space = :space AND slot_digest = :digest AND audience IN :audiences AND status = 'active'
        ORDER BY at DESC, seq DESC LIMIT :limit
    """
    digest = encoding.slot_digest(reader.codec, slot)
    return [
        row
        for space in spaces
        for row in select(reader, condition, space=space, digest=digest, audiences=audiences, limit=limit)
    ]


def superseded_by(reader: Reader, ids: Collection[str]) -> list[Row]:
    return select(reader, "superseded_by IN :ids", ids=ids)


def unembedded(reader: Reader, limit: int) -> list[Row]:
    """Rows that were written while the embedder was down."""
    return select(reader, "generation = 0 LIMIT :limit", 0, limit=limit)


def of_other_models(reader: Reader, space: int, after: int, generation: int, limit: int) -> list[Row]:
    condition = """
        space = :space AND seq > :after AND origin IS NULL AND generation <> :current ORDER BY seq LIMIT :limit
    """
    return select(reader, condition, generation, space=space, after=after, current=generation, limit=limit)


def restated(reader: Reader, space: int) -> list[tuple[int, State]]:
    """The state of each row whose state has changed since it was written."""
    found = reader.query(
        """
        SELECT seq, status, trust, audience, expires_at, ended_at, valid_until, superseded_by, latest
        FROM records WHERE tenant = :tenant AND space = :space AND restated = 1
        """,
        space=space,
    )
    return [(columns[0], encoding.decode_state(columns[1:])) for columns in found]


def by_space(rows: Collection[Row]) -> dict[int, list[int]]:
    seqs: dict[int, list[int]] = {}
    for row in rows:
        seqs.setdefault(row.space, []).append(row.seq)
    return seqs


# The latest things that were said in some spaces. As in `rows`, nothing here checks who is asking.


_DOWN_THE_CHANNELS = f"""
    SELECT channel_digest, {encoding.COLUMNS} FROM records
    WHERE tenant = :tenant AND space = :space AND tier = 'episodic' AND latest = 1 AND status <> 'retracted'
    AND (channel_digest, at, seq) < (:channel, :at, :seq)
    ORDER BY channel_digest DESC, at DESC, seq DESC LIMIT :limit
"""
_AFTER_EVERY_DIGEST = "g"
_FIRST_FEW = 4
"""Rows in the first read of a channel. Its latest episode is nearly always the one that is wanted."""
_MOST_AT_ONCE = 4096
"""Reads grow fourfold while nothing is wanted, up to this many rows."""


def episode_order(row: Row) -> tuple[int, int, int]:
    return micros(row.record.at), row.space, row.seq


def episodes_before(reader: Reader, spaces: Collection[int], place: Sequence[int], limit: int) -> list[Row]:
    """Current episodes, the latest in the world first."""
    condition = """
        space IN :spaces AND tier = 'episodic' AND latest = 1 AND status <> 'retracted'
        AND (at, space, seq) < (:at, :space, :seq) ORDER BY at DESC, space DESC, seq DESC LIMIT :limit
    """
    values = dict(zip(("at", "space", "seq"), place, strict=True))
    return rows.select(reader, condition, spaces=spaces, limit=limit, **values)


def last_on_each_channel(reader: Reader, space: int, wanted: Callable[[Row], bool]) -> list[Row]:
    """For each channel, and for none, the latest current episode that is `wanted`.

    It goes down the index of channels, and on to the next one as soon as it has an episode of this one.
    """
    last: dict[str, Row] = {}
    channel, at, seq, limit = _AFTER_EVERY_DIGEST, 0, 0, _FIRST_FEW
    while True:
        found = reader.query(_DOWN_THE_CHANNELS, space=space, channel=channel, at=at, seq=seq, limit=limit)
        for channel, *columns in found:
            if channel not in last and wanted(row := encoding.decode(reader.codec, columns)):
                last[channel] = row
        if len(found) < limit:
            return list(last.values())
        if channel in last:
            at, limit = -NEVER, _FIRST_FEW
        else:
            at, seq, limit = micros(row.record.at), row.seq, min(4 * limit, _MOST_AT_ONCE)


def last_written(reader: Reader, space: int, limit: int, below: int = NEVER) -> list[Row]:
    """The last rows that callers stored, the last first."""
    condition = "space = :space AND seq < :below AND origin IS NULL ORDER BY seq DESC LIMIT :limit"
    return rows.select(reader, condition, space=space, below=below, limit=limit)


# Finding where a record is, by its id alone.


_OWNER = "SELECT agent FROM records WHERE records.tenant = tenants.tenant AND id = :id LIMIT 1"


def owners(queries: Queries, id: str, tenant: str | None) -> dict[str, str]:
    """The record's owner in each tenant that has it, or only in this one. An import puts an id in a second."""
    statement = f"SELECT tenant, owner FROM (SELECT tenant, ({_OWNER}) AS owner FROM tenants) AS each WHERE owner <> ''"
    if tenant is None:
        return dict(queries.query(EVERY_TENANT + statement, {"id": id}))
    return dict(queries.query(statement + " AND tenant = :tenant", {"id": id, "tenant": tenant}))
