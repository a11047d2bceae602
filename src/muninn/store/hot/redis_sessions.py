"""Working memory's entries in Redis. `working.lua` has their layout, and every change to them."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, LiteralString, NamedTuple

import redis

from muninn.model.errors import Conflict, Damaged, Unavailable
from muninn.model.records import Record
from muninn.model.results import Noted
from muninn.model.settings import WorkingSettings
from muninn.model.times import micros
from muninn.store.database import EVERY_TENANT
from muninn.store.encoding import Codec
from muninn.store.hot.redis_link import RedisLink, digest, source_of
from muninn.store.hot.tier import CurrentCall, RequestDigests, SessionAddress
from muninn.store.reader import Reader
from muninn.store.store import Store
from muninn.store.tables import spaces, tenants
from muninn.store.tables.working import opened, orphans, sealed

_ONCE_SECONDS = 15 * 60
"""How long Redis remembers that a request was carried out, so that a retry does not repeat it."""
_TOMBSTONE_SECONDS = 3600
"""An erased space refuses entries for this long, in case one was already on its way."""
_AT_ONCE = 200
"""Keys for one script or pipeline. Redis has one thread, so a long one would hold up every other client."""
_SCANNED_AT_ONCE = 1000
"""The COUNT of each SCAN, which weighs round trips against the length of each."""
_ATTEMPTS = 4
"""An entry is tried again when its space has just been erased or restored, which seldom happens twice in a row."""
_OF_A_SPACE = ("space", "grave", "hints")
_PLAIN, _ENCRYPTED = b"p", b"e"


class _StoredEntry(NamedTuple):
    seq: int
    id: str
    space: int
    expires_at: int
    head: bytes
    form: bytes
    body: bytes


def _held(space: int, id: bytes, value: bytes) -> _StoredEntry:
    seq, _, expires_at, _, body = value.split(b" ", 4)
    return _StoredEntry(
        int(seq), id.decode(), space, int(expires_at), value[: -len(body)], body[:1], body[1:]
    )


def _form(codec: Codec) -> bytes:
    return _PLAIN if type(codec) is Codec else _ENCRYPTED


def _records(reader: Reader, held: Iterable[_StoredEntry]) -> list[Record]:
    """Decode entries, oldest first. An encrypted store ignores unencrypted entries until `encrypt` has sealed them."""
    form = _form(reader.codec)
    return [
        opened(reader.codec, each.space, each.id, each.body) for each in sorted(held) if each.form == form
    ]


def _parts(items: Sequence[Any]) -> Iterator[Sequence[Any]]:
    return (items[start : start + _AT_ONCE] for start in range(0, len(items), _AT_ONCE))


class Sessions:
    def __init__(self, store: Store, link: RedisLink, client: Any) -> None:
        self._store, self._link, self._client = store, link, client
        self._script = client.register_script(source_of("working"))
        self._secret = lru_cache(10_000)(self._read_secret)

    def add(
        self, call: CurrentCall, place: SessionAddress, noted: Noted, tokens: int, limits: WorkingSettings
    ) -> Noted:
        reader, record = call.reader, noted.record
        tenant, name = reader.tenant, spaces.name_of(reader, place.identifier)
        for _ in range(_ATTEMPTS):
            if not place.spaces:
                if earlier := self._earlier(call):
                    return self._repeat(call, place, noted, earlier)
                place = self._created(tenant, place)
            place = place._replace(spaces=sorted(place.spaces, key=lambda space: space.name != name))
            own = place.ids[0]
            try:
                body = _form(reader.codec) + sealed(reader.codec, own, record)
            except Damaged:
                if spaces.by_id(reader, own):
                    raise
                place = place._replace(spaces=[])
                continue
            outcome, *rest = self._run(
                "add",
                self._sessions(tenant, place),
                body,
                now=str(call.now),
                id=record.id,
                key=digest("key", record.key, key=self._secret(tenant, own)) if record.key else "-",
                tokens=tokens,
                expires_at=str(micros(record.expires_at or record.stored_at)),
                max_entries=limits.max_entries,
                max_tokens=limits.max_tokens,
                index=self._link.key("space", tenant, own),
                grave=self._link.key("grave", tenant, own),
                due=self._link.key("due", tenant),
                **self._once(call),
            )
            if outcome == b"done":
                evicted = _records(reader, (_held(place.ids[at - 1], id, value) for at, id, value in rest))
                return noted.model_copy(update={"evicted": tuple(evicted)})
            if outcome == b"repeated":
                return self._repeat(call, place, noted, rest[0])
            if spaces.by_id(reader, own):  # a restore has brought it back
                with self._link.trying():
                    self._client.delete(self._link.key("grave", tenant, own))
            else:  # as any write that comes after an erasure, it starts a new person
                place = place._replace(spaces=[])
        raise Unavailable("The entry was not added, because its owner was being erased. Try again.")

    def entries(self, call: CurrentCall, place: SessionAddress) -> list[Record]:
        found = self._read(list(zip(place.ids, self._sessions(call.reader.tenant, place), strict=True)))
        return _records(call.reader, (each for _, each in found if each.expires_at > call.now))

    def remove(self, call: CurrentCall, place: SessionAddress, ids: Collection[str] | None) -> int:
        if not place.spaces:
            return 0
        chosen: dict[str, Any] = {} if ids is None else {"ids": [id for id in ids if id.isascii()]}
        sessions = self._sessions(call.reader.tenant, place)
        outcome, count = self._run("remove", sessions, now=str(call.now), **chosen, **self._once(call))
        return int(count if outcome == b"done" else _outcome(call.once, count))

    def in_spaces(self, reader: Reader, ids: Collection[int]) -> list[Record]:
        return _records(reader, (each for _, each in self._read(self._indexed(reader.tenant, ids))))

    def count(self, tenant: str, ids: Collection[int]) -> int:
        return sum(self._each("HLEN", [(session,) for _, session in self._indexed(tenant, ids)]))

    def delete_expired(self, tenant: str, now: int) -> int:
        while True:
            seen, count = self._run("expire", [self._link.key("due", tenant)], now=str(now))
            if count or not seen:
                return int(count)

    def tenants_with_expired(self, among: Sequence[str], now: int) -> set[str]:
        counts = self._each("ZCOUNT", [(self._link.key("due", tenant), "-inf", now) for tenant in among])
        return {tenant for tenant, count in zip(among, counts, strict=True) if count}

    def encrypt(self, reader: Reader) -> None:
        for session, each in self._read(self._indexed(reader.tenant, [s.id for s in spaces.every(reader)])):
            if each.form == _PLAIN:
                body = sealed(reader.codec, each.space, opened(Codec(), each.space, each.id, each.body))
                self._run("replace", [session], each.head + _ENCRYPTED + body, id=each.id)

    def wipe(self, tenant: str, ids: Sequence[int]) -> None:
        for part in _parts(ids):
            keys = [self._link.key(kind, tenant, space) for space in part for kind in _OF_A_SPACE]
            due = self._link.key("due", tenant)
            while not self._run("wipe", keys, due=due, room=_AT_ONCE, grave_seconds=_TOMBSTONE_SECONDS):
                pass
        with self._link.trying():
            if ids and self._may_have_evicted():
                self._wipe_unindexed(tenant, ids)

    def drop_orphans(self, reader: Reader) -> None:
        """Delete the entries, in any of the tenant's spaces, that were derived from a version that is gone."""
        tenant = reader.tenant
        with self._link.trying():
            if self._may_have_evicted():
                live = list(
                    self._client.scan_iter(f"{self._link.settings.prefix}:session:*", _SCANNED_AT_ONCE)
                )
            else:
                live = self._client.zrange(self._link.key("due", tenant), 0, -1)
        owners = (
            {self._link.key("session", tenant, each.id): each.id for each in spaces.every(reader)}
            if live
            else {}
        )
        sessions = [
            (owners[key], each)
            for each in map(bytes.decode, live)
            if (key := each.rpartition(":")[0]) in owners
        ]
        for part in _parts(sessions):
            held, entries, damaged = list(self._read(part)), [], set()
            for _, each in held:
                try:
                    entries.append(
                        opened(
                            Codec() if each.form == _PLAIN else reader.codec, each.space, each.id, each.body
                        )
                    )
                except Damaged:
                    damaged.add(each.id)
            doomed = damaged | orphans(reader, entries)
            self._each("HDEL", [(session, each.id) for session, each in held if each.id in doomed])

    def _may_have_evicted(self) -> bool:
        """Hosted servers evict by default, and may take a space's index and leave its sessions."""
        try:
            return bool(self._client.info("stats").get("evicted_keys", 1))
        except redis.ResponseError:  # this user may not ask
            return True

    def _wipe_unindexed(self, tenant: str, ids: Sequence[int]) -> None:
        doomed = {self._link.key("session", tenant, space).encode() for space in ids}
        for session in self._client.scan_iter(f"{self._link.settings.prefix}:session:*", _SCANNED_AT_ONCE):
            if session.rpartition(b":")[0] in doomed:
                self._client.unlink(session)
                self._client.zrem(self._link.key("due", tenant), session)

    def _created(self, tenant: str, place: SessionAddress) -> SessionAddress:
        """Create the person's space. It bypasses the call, whose first write would mark its request as carried out."""
        made = self._store.write(tenant, place.agent, lambda writer: writer.lock_or_create(place.identifier))
        return place._replace(spaces=made)

    def _sessions(self, tenant: str, place: SessionAddress) -> list[str]:
        """The session's key in each space.

        It starts with the space's key, so that it can be found without the index.
        """
        return [
            f"{self._link.key('session', tenant, space)}:"
            + digest(space, place.agent, place.session, key=self._secret(tenant, space))
            for space in place.ids
        ]

    def _read_secret(self, tenant: str, space: int) -> bytes:
        """The key of the digests.

        It is cached by space, since a tenant's name may be used again after a purge, and a space's id is not.
        """
        return digest("hot", key=tenants.secret(self._store.reader(tenant)) or b"").encode()

    def _once(self, call: CurrentCall) -> dict[str, Any]:
        if call.once is None:
            return {}
        key = self._link.key("once", call.reader.tenant, call.once.request)
        return {"once": key, "content": call.once.content, "once_seconds": _ONCE_SECONDS}

    def _earlier(self, call: CurrentCall) -> bytes | None:
        """The outcome of an earlier attempt at this request.

        It asks even when there is no request id, so that no person is created while Redis is down.
        """
        with self._link.trying():
            earlier: bytes | None = self._client.get(self._once(call).get("once", self._link.key("once")))
        return earlier

    def _repeat(self, call: CurrentCall, place: SessionAddress, noted: Noted, earlier: bytes) -> Noted:
        id = _outcome(call.once, earlier)
        for record in self.entries(call, place):
            if record.id == id:
                return noted.model_copy(update={"id": id, "record": record})
        raise Conflict("This request was carried out, and is not repeated. Its entry has been deleted since.")

    def _indexed(self, tenant: str, ids: Collection[int]) -> list[tuple[int, str]]:
        found = self._each("ZRANGE", [(self._link.key("space", tenant, space), 0, -1) for space in ids])
        return [(space, each.decode()) for space, own in zip(ids, found, strict=True) for each in own]

    def _read(self, sessions: Sequence[tuple[int, str]]) -> Iterator[tuple[str, _StoredEntry]]:
        found = self._each("HGETALL", [(session,) for _, session in sessions])
        for (space, session), own in zip(sessions, found, strict=True):
            yield from ((session, _held(space, id, value)) for id, value in own.items())

    def _each(self, command: str, arguments: Sequence[tuple[Any, ...]]) -> list[Any]:
        """Run a command once for each set of arguments.

        A person's few sessions are read atomically, in one round trip.
        """
        replies = []
        for part in _parts(arguments):
            with self._link.trying():
                if len(part) == 1:
                    replies.append(self._client.execute_command(command, *part[0]))
                    continue
                pipeline = self._client.pipeline(transaction=command == "HGETALL")
                for each in part:
                    pipeline.execute_command(command, *each)
                replies += pipeline.execute()
        return replies

    def _run(self, step: str, keys: Sequence[str], body: bytes = b"", **given: Any) -> Any:
        with self._link.trying():
            return self._script(keys, [json.dumps({"step": step, **given}), body])


def _outcome(once: RequestDigests | None, earlier: bytes) -> str:
    content, outcome = earlier.decode().split()
    if once is None or content != once.content:
        raise Conflict("This Idempotency-Key was used for another request. Give each its own.")
    return outcome


# Making Redis follow the store's erasures.
#
# The audit's chain of erasures is the list of work, and Redis holds the hash of the last entry that it has followed.
# So a Redis that was down, or that comes back with older data, shows by itself what it has yet to delete. Hashes
# differ from store to store, so several can share the one set.


_PAGE = 100
"""Erasures are followed this many at a time, newest first. Redis usually lacks only the last one."""
_HEADS: LiteralString = "SELECT tenant, seq, hash FROM audit_chains WHERE kind = 'erasure'"


def follow_erasures(
    store: Store, link: RedisLink, client: Any, sessions: Sessions, tenant: str | None
) -> None:
    if tenant is None:
        heads = store.database.query(EVERY_TENANT + _HEADS, {})
    else:
        heads = store.reader(tenant).query(_HEADS + " AND tenant = :tenant")
    marks = link.key("followed")

    def marked(hashes: list[bytes]) -> list[int]:
        with link.trying():
            return list(client.smismember(marks, hashes))

    def catch_up(reader: Reader, seq: int, head: bytes) -> None:
        reached = None
        while not reached and (entries := _back_from(reader, seq)):
            spaces: list[int] = []
            for (_, detail, hash), is_marked in zip(
                entries, marked([each[2] for each in entries]), strict=True
            ):
                if is_marked:
                    reached = hash
                    break
                spaces += map(int, json.loads(detail).get("spaces") or ())
            sessions.wipe(reader.tenant, spaces)
            seq = entries[-1][0] - 1
        sessions.drop_orphans(reader)
        with link.trying():
            client.eval(_MOVE_MARK, 1, marks, reached or b"", head)

    for (name, seq, head), is_marked in zip(
        heads, marked([each[2] for each in heads]) if heads else (), strict=True
    ):
        if not is_marked:
            catch_up(store.reader(name), seq, head)


_MOVE_MARK = "redis.call('SREM', KEYS[1], ARGV[1]); redis.call('SADD', KEYS[1], ARGV[2])"
"""This is a script that starts by deleting, so that it runs on a full Redis too."""


def _back_from(reader: Reader, seq: int) -> list[tuple[int, str, bytes]]:
    return reader.query(
        """
        SELECT seq, detail, hash FROM audit WHERE tenant = :tenant AND kind = 'erasure' AND seq <= :seq
        ORDER BY seq DESC LIMIT :limit
        """,
        seq=seq,
        limit=_PAGE,
    )
