"""Reading past damaged values, so that they can be erased."""

from muninn.model.errors import Damaged
from muninn.model.records import Record
from muninn.model.times import from_micros
from muninn.store import encoding
from muninn.store.codec import Codec
from muninn.store.reader import Reader

_STAND_INS = {"identifier": b'["id", "(damaged)"]', "hold": b"(damaged)", "vector": b""}
"""By the first word of a value's label. A hold whose reason is lost still holds."""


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
        """From the row's other columns, which have all that the lineage and the log need."""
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
