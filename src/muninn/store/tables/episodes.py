"""The latest things that were said in some spaces. As in `rows`, nothing here checks who is asking."""

from collections.abc import Callable, Collection, Sequence

from muninn.model.rows import Row
from muninn.model.times import NEVER, micros
from muninn.store import encoding
from muninn.store.reader import Reader
from muninn.store.tables import rows

_DOWN_THE_CHANNELS = f"""
    SELECT channel_digest, {encoding.COLUMNS} FROM records
    WHERE tenant = :tenant AND space = :space AND tier = 'episodic' AND latest = 1 AND status <> 'retracted'
    AND (channel_digest, at, seq) < (:channel, :at, :seq)
    ORDER BY channel_digest DESC, at DESC, seq DESC LIMIT :limit
"""
_AFTER_EVERY_DIGEST = "g"
_FIRST_FEW = 4
_MOST_AT_ONCE = 4096


def place_of(row: Row) -> tuple[int, int, int]:
    return micros(row.record.at), row.space, row.seq


def before(reader: Reader, spaces: Collection[int], place: Sequence[int], limit: int) -> list[Row]:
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
