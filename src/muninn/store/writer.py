"""Changing rows. Every change extends its space's log in the same transaction."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, LiteralString

from muninn.model import times
from muninn.model.records import Record
from muninn.model.rows import Embedding, Row, State
from muninn.store import encoding
from muninn.store.database import Transaction
from muninn.store.encoding import Codec
from muninn.store.reader import Reader
from muninn.store.tables import checkpoints, counts, extractions, import_marks, lineage, log, rows, spaces
from muninn.store.tables.spaces import Identifier, Space

_INSERT = """
    INSERT INTO records (
        tenant, space, seq, id, version, agent, author, tier, at, stored_at, origin,
        key_digest, slot_digest, channel_digest, idempotency_digest,
        status, trust, audience, expires_at, ended_at, valid_until, superseded_by, latest, restated,
        generation, body, vector, embedding
    ) VALUES (
        :tenant, :space, :seq, :id, :version, :agent, :author, :tier, :at, :stored_at, :origin,
        :key_digest, :slot_digest, :channel_digest, :idempotency_digest,
        :status, :trust, :audience, :expires_at, :ended_at, :valid_until, :superseded_by, :latest, 0,
        :generation, :body, :vector, :embedding
    )
"""
_RESTATE = """
    UPDATE records SET status = :status, trust = :trust, audience = :audience, expires_at = :expires_at,
        ended_at = :ended_at, valid_until = :valid_until, superseded_by = :superseded_by, latest = :latest,
        restated = 1
    WHERE tenant = :tenant AND space = :space AND seq = :seq
"""
_EMBED = """
    UPDATE records SET generation = :generation, embedding = :embedding
    WHERE tenant = :tenant AND space = :space AND seq = :seq
"""
_LINK = "INSERT INTO lineage (tenant, parent, child) VALUES (:tenant, :parent, :child) ON CONFLICT DO NOTHING"
_LOG = """
    INSERT INTO log (tenant, space, seq, txn, at, actor, action, target, record, detail, digest, hash)
    VALUES (:tenant, :space, :seq, next_txn(), :at, :actor, :action, :target, :record, :detail, :digest, :hash)
"""
_ADVANCE = """
    UPDATE spaces SET seq = :seq, hash = :hash, last_stored = coalesce(:stored_at, last_stored)
    WHERE tenant = :tenant AND id = :space
"""
_IN_ORDER = (_LINK, _LOG, _ADVANCE, extractions.QUEUE, import_marks.ADD)

NOT_EMBEDDED = 0
"""The generation of a row that waits for its vectors."""


class Writer(Reader):
    """One transaction. Changes are sent in batches, and always before the next query."""

    def __init__(
        self, transaction: Transaction, tenant: str, codec: Codec, actor: str, key: str | None = None
    ) -> None:
        super().__init__(transaction, tenant, codec)
        self._transaction = transaction
        self.actor = actor
        self.key = key
        """The id of the API key that acts."""
        self.now = times.clock()
        self.has_deleted = False
        self._heads: dict[int, tuple[int, bytes]] = {}
        self._advanced: set[int] = set()
        self._last_stored: dict[int, int] = {}
        self._pending: dict[str, list[dict[str, Any]]] = {}
        self.totals: Counter[str] = Counter()
        """What this transaction adds to the tenant's totals. `finish` stores it."""

    def query(self, statement: LiteralString, /, **parameters: Any) -> list[Any]:
        self.flush()
        return super().query(statement, **parameters)

    def run_many(self, statement: LiteralString, batch: list[dict[str, Any]]) -> None:
        self.flush()
        if batch:
            self._transaction.run_many(statement, [{**each, "tenant": self.tenant} for each in batch])

    def flush(self) -> None:
        while self._advanced:
            space = self._advanced.pop()
            seq, hash = self._heads[space]
            stored_at = self._last_stored.get(space)
            self._defer(_ADVANCE, {"space": space, "seq": seq, "hash": hash, "stored_at": stored_at})
        if not self._pending:
            return
        if added := self._pending.pop(_INSERT, None):
            self._transaction.run_many(_INSERT, added)
            self._count(counts.of_new(added))
        restated, embedded = self._pending.pop(_RESTATE, []), self._pending.pop(_EMBED, [])
        if changed := restated + embedded:
            self._recount(changed, -1)
            self._transaction.run_many(_RESTATE, restated)
            self._transaction.run_many(_EMBED, embedded)
            self._recount(changed, 1)
        for statement in _IN_ORDER:
            if batch := self._pending.pop(statement, None):
                self._transaction.run_many(statement, batch)

    def finish(self) -> None:
        """Send all that is left. Totals go last and in order, so they are locked briefly and never deadlock."""
        self.flush()
        stripe = min(self._heads, default=0) % counts.STRIPES
        changed = sorted((name, total) for name, total in self.totals.items() if total)
        self.run_many(
            counts.ADD_TO_TOTALS,
            [{"name": name, "stripe": stripe, "total": total} for name, total in changed],
        )

    def create_space(
        self,
        identifier: Identifier | None,
        now: int,
        person: str | None = None,
        first_person: str | None = None,
    ) -> None:
        """Add the space of an identifier, unless it exists. It is a new person's, unless `person` is given."""
        is_new = not (person and counts.owners_among(self, [person]).total())
        if (owner := spaces.create(self, identifier, now, person, first_person)) and is_new:
            self.totals.update(counts.owners_among(self, [owner]))

    @contextmanager
    def recounting(self, people: Collection[str]) -> Iterator[None]:
        """Around a change to which of these ids belong to a person or a project. The transaction must run alone."""
        self.totals.subtract(counts.owners_among(self, people))
        yield
        self.totals.update(counts.owners_among(self, people))

    def unite(self, group: Collection[spaces.Member]) -> None:
        """Make these spaces one person, with the id of the oldest. The transaction must run alone."""
        with self.recounting({id for member in group for id in (member.person, member.first_person)}):
            spaces.unite(self, group)

    def lock(self, name: str) -> list[Space]:
        """Lock the workspace, or all of a person's spaces. Rows read before this may be out of date."""
        locked = spaces.lock_person(self, name)
        self._heads.update((space.id, (space.seq, space.hash)) for space in locked)
        return locked

    def lock_or_create(self, identifier: Identifier | None) -> list[Space]:
        """Like `lock`, but it creates the identifier's space if need be, and returns that space first."""
        name = spaces.name_of(self, identifier)
        if not (locked := self.lock(name)):
            self.create_space(identifier, self.now)
            locked = self.lock(name)
        return sorted(locked, key=lambda space: space.name != name)

    def lock_with(self, space: int) -> list[Space]:
        """Like `lock`, given the id of one of the spaces."""
        found = spaces.by_id(self, space)
        return self.lock(found.name) if found else []

    def append(
        self,
        space: int,
        record: Record,
        state: State,
        embedding: Embedding,
        generation: int,
        origin: int | None = None,
    ) -> Row:
        row = Row(space, self._head(space)[0] + 1, record, state, embedding, origin)
        body, vector = encoding.body_of(record), encoding.vector_of(record)
        columns = encoding.lookup_columns(self.codec, record)
        columns.update(
            encoding.state_columns(state),
            space=space,
            seq=row.seq,
            origin=origin,
            generation=generation,
            body=self.codec.seal(space, f"record {row.seq}", body),
            vector=self.codec.seal(space, f"vector {row.seq}", vector) if vector else None,
            embedding=self._sealed_embedding(row) if origin is None else None,
        )
        self._defer(_INSERT, columns)
        self._last_stored[space] = columns["stored_at"]
        self._log("write", row, encoding.content_digest(origin, body, vector))
        return row

    def restate(self, row: Row, action: log.Restatement, **changes: Any) -> Row:
        state = row.state._replace(**changes)
        if state != row.state:
            row = replace(row, state=state)
            self._defer(_RESTATE, {**encoding.state_columns(state), "space": row.space, "seq": row.seq})
            self._log(action, row)
        return row

    def note(self, row: Row, note: log.Note) -> None:
        self._log(note, row)

    def embed(self, embedded: Collection[Row], generation: int) -> None:
        """Store the embeddings that these rows now carry."""
        for row in embedded:
            place = {"space": row.space, "seq": row.seq}
            self._defer(_EMBED, {**place, "generation": generation, "embedding": self._sealed_embedding(row)})
            self._log("embed", row)
        self._drop_checkpoints(embedded)

    def queue_extraction(self, row: Row, *, shares: bool = False) -> None:
        job = {"space": row.space, "seq": row.seq, "shares": int(shares), "now": self.now}
        self._defer(extractions.QUEUE, job)

    def link(self, edges: Iterable[lineage.Edge]) -> None:
        for parent, child in edges:
            self._defer(_LINK, {"parent": parent, "child": child})

    def mark(self, digests: Iterable[str]) -> None:
        """Record these digests, so that no import brings in what they stand for."""
        for digest in sorted(digests):  # No space's lock covers them, so two imports could deadlock.
            self._defer(import_marks.ADD, {"digest": digest})

    def mark_imported(self, doomed: Iterable[Row]) -> None:
        """Mark those of the rows that an import has brought."""
        keyed = [
            (row, key)
            for row in doomed
            if (key := row.record.idempotency_key or "").startswith(import_marks.PREFIX)
        ]
        owners = {space: spaces.identifier_of(self, space) for space in {row.space for row, _ in keyed}}
        self.mark(import_marks.of_key(self, owners[row.space], row.record.author, key) for row, key in keyed)

    def delete(self, doomed: Collection[Row], action: log.Action) -> None:
        self.mark_imported(doomed)
        self.remove(doomed, action)
        gone = [row.record.id for row in doomed if row.state.latest]
        self.query("DELETE FROM usage WHERE tenant = :tenant AND id IN :ids", ids=gone)
        lineage.bury(self, doomed)

    def remove(self, doomed: Collection[Row], action: log.Action) -> None:
        """Delete the rows, but leave their lineage and usage.

        That is right only for versions that are then appended again.
        """
        for row in doomed:
            self._log(action, row)
            self.has_deleted = True
        self.flush()
        self._recount([{"space": row.space, "seq": row.seq} for row in doomed], -1)
        for space, seqs in rows.by_space(doomed).items():
            statement = "DELETE FROM records WHERE tenant = :tenant AND space = :space AND seq IN :seqs"
            self.query(statement, space=space, seqs=seqs)
        self._drop_checkpoints(doomed)

    def _recount(self, places: list[dict[str, Any]], sign: int) -> None:
        """Count these rows with the sign -1 before they change or go, and with 1 after they have changed."""
        seqs: dict[int, list[int]] = {}
        for place in places:
            seqs.setdefault(place["space"], []).append(place["seq"])
        for space, own in seqs.items():
            found = super().query(counts.AT_POSITIONS, space=space, seqs=own)
            self._count(Counter({(space, row[:-1]): sign * row[-1] for row in found}))

    def _count(self, changes: counts.Changes) -> None:
        batch = []
        for (space, kind), total in changes.items():
            self.totals[counts.name_of(kind)] += total
            batch.append({"tenant": self.tenant, "space": space, "total": total, **counts.columns_of(kind)})
        if batch:
            self._transaction.run_many(counts.ADD, batch)

    def _drop_checkpoints(self, changed: Collection[Row]) -> None:
        for space, seqs in rows.by_space(changed).items():
            checkpoints.drop(self, space, {checkpoints.stretch_of(seq) for seq in seqs})

    def _sealed_embedding(self, row: Row) -> bytes:
        return self.codec.seal(row.space, f"embedding {row.seq}", encoding.pack_embedding(row.embedding))

    def _head(self, space: int) -> tuple[int, bytes]:
        if space not in self._heads:
            self.lock_with(space)
        return self._heads[space]

    def _log(self, action: log.Action, row: Row, digest: bytes = b"") -> None:
        seq, previous = self._head(row.space)
        detail = log.describe(row.record.agent, row.state, self.key)
        entry = log.LogEntry(
            row.space, seq + 1, self.now, self.actor, action, row.seq, row.record.id, detail, digest
        )
        hash = entry.chained(self, previous)
        self._heads[row.space] = entry.seq, hash
        self._advanced.add(row.space)
        self.totals[counts.LOG_ENTRIES] += 1
        self._defer(_LOG, {**entry._asdict(), "hash": hash})

    def _defer(self, statement: str, parameters: dict[str, Any]) -> None:
        parameters["tenant"] = self.tenant
        self._pending.setdefault(statement, []).append(parameters)
