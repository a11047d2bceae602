"""How often, and when last, each record was read."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from muninn.store.reader import Reader
from muninn.store.writer import Writer

_ADD = """
    INSERT INTO usage (tenant, id, space, count, last_read)
    VALUES (:tenant, :id, :space, :count, :at)
    ON CONFLICT (tenant, id) DO UPDATE SET
        count = usage.count + excluded.count,
        last_read = CASE WHEN excluded.last_read > usage.last_read THEN excluded.last_read ELSE usage.last_read END
"""


class Reads(NamedTuple):
    times: int
    last_read: int


def add(writer: Writer, reads: Mapping[str, Reads]) -> None:
    """A record that has gone meanwhile is passed over."""
    spaces = dict(
        writer.query("SELECT id, space FROM usage WHERE tenant = :tenant AND id IN :ids", ids=list(reads))
    )
    statement = "SELECT id, space FROM records WHERE tenant = :tenant AND id IN :ids"
    spaces.update(writer.query(statement, ids=reads.keys() - spaces.keys()))
    writer.run_many(
        _ADD,
        [
            {"id": id, "space": space, "count": reads[id].times, "at": reads[id].last_read}
            for id, space in sorted(spaces.items())
        ],
    )


def of(reader: Reader, ids: Collection[str]) -> dict[str, Reads]:
    found = reader.query(
        "SELECT id, count, last_read FROM usage WHERE tenant = :tenant AND id IN :ids", ids=ids
    )
    return {id: Reads(count, last_read) for id, count, last_read in found}
