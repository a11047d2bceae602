"""Muninn's points in Qdrant. A point is a passage's vector, with its space and its row's `seq` and nothing else.

Each space also has a *mark*: a point with no vector, which names the furthest log entry that was sent.
"""

import os
import uuid
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice

import numpy as np
from numpy.typing import NDArray
from qdrant_client import QdrantClient, models
from qdrant_client.common.client_exceptions import QdrantException
from qdrant_client.http.exceptions import ApiException, UnexpectedResponse

from muninn.model.breaker import CircuitBreaker
from muninn.model.errors import Unavailable
from muninn.model.rows import Embedding
from muninn.model.settings import QdrantSettings
from muninn.store.tables.qdrant_feeds import Feed

_VECTOR = "passage"
_WRITE_TIMEOUT = 20
_MOST_POINTS = 512
_MOST_NUMBERS = 500_000
"""In one request. As JSON they take under 4 MB, and a server takes 32 MB by default."""
_INDEXES: dict[str, models.PayloadSchemaParams] = {
    "space": models.KeywordIndexParams(type=models.KeywordIndexType.KEYWORD, is_tenant=True),
    "seq": models.IntegerIndexParams(type=models.IntegerIndexType.INTEGER, lookup=True, range=True),
}
_ORDERING = models.WriteOrdering.MEDIUM
"""In a cluster, one peer orders the writes, so that no replica applies a deletion before the point."""


class Qdrant:
    """Every write is applied when it returns. Any failure raises `Unavailable`."""

    def __init__(self, settings: QdrantSettings) -> None:
        self._settings = settings
        self._clients: dict[tuple[int, float], QdrantClient] = {}
        self.breaker = CircuitBreaker(1, settings.cooldown)
        """A recall asks it before it queries. Upkeep does not, since nobody waits for upkeep."""

    def name(self, collection: str) -> str:
        return f"{self._settings.prefix}-{collection}"

    def mark(self, feed: Feed) -> tuple[int, bytes] | None:
        """The position and hash that the space's mark names."""
        with self._client(self._settings.timeout, may_lack=True) as client:
            for point in client.retrieve(self.name(feed.collection), [_id(feed.space, 0, 0)]):
                if point.payload:
                    return point.payload["through"], bytes.fromhex(point.payload["hash"])
        return None

    def nearest(
        self,
        feed: Feed,
        query: NDArray[np.int8],
        limit: int,
        *,
        between: tuple[int, int],
        only: list[int] | None = None,
        without: list[int] | None = None,
    ) -> list[int]:
        """The seq of each of the nearest points, best first."""
        must = [
            _of_space(feed),
            models.FieldCondition(key="seq", range=models.Range(gte=between[0], lte=between[1])),
        ]
        with self._client(self._settings.timeout) as client:
            found = client.query_points(
                self.name(feed.collection),
                query.astype(np.float32).tolist(),
                using=_VECTOR,
                query_filter=models.Filter(
                    must=[*must, _of_rows(only)] if only else [*must],
                    must_not=[_of_rows(without)] if without else None,
                ),
                limit=limit,
                with_payload=False,
            )
        self.breaker.succeeded()
        return [uuid.UUID(str(point.id)).int >> 20 & (1 << 44) - 1 for point in found.points]

    def begin(self, feed: Feed, dimension: int) -> None:
        """Make the collection if there is none, and leave it with nothing of the space."""
        name = self.name(feed.collection)
        with self._client(_WRITE_TIMEOUT) as client:
            if not client.collection_exists(name):
                vectors = models.VectorParams(size=dimension, distance=models.Distance.COSINE)
                try:
                    client.create_collection(name, {_VECTOR: vectors})
                except UnexpectedResponse:
                    # A lease is for one space, so another node may have made it for another of the tenant's.
                    if not client.collection_exists(name):
                        raise
            # Before any point, so that Qdrant builds its links with them. Strict mode refuses a filter without one.
            for field, schema in _INDEXES.items():
                client.create_payload_index(name, field, schema, wait=True)
        self.delete(feed)

    def put(self, feed: Feed, mark: tuple[int, bytes], embeddings: Mapping[int, Embedding]) -> None:
        """The mark goes first, so that nothing here is ever ahead of it."""
        payload = {"space": str(feed.space), "through": mark[0], "hash": mark[1].hex()}
        batch = [models.PointStruct(id=_id(feed.space, 0, 0), vector={}, payload=payload)]
        width = max(
            (one.vectors.shape[1] for one in embeddings.values() if one.vectors is not None), default=1
        )
        points, size = _points(feed.space, embeddings), min(_MOST_POINTS, _MOST_NUMBERS // width)
        with self._client(_WRITE_TIMEOUT) as client:
            while batch:
                _applied(client.upsert(self.name(feed.collection), batch, wait=True, ordering=_ORDERING))
                batch = [*islice(points, size)]

    def delete(self, feed: Feed, seqs: Collection[int] | None = None) -> None:
        """These rows of the space, or all of it with its mark."""
        doomed = models.Filter(
            must=[_of_space(feed)] if seqs is None else [_of_space(feed), _of_rows([*seqs])]
        )
        with self._client(_WRITE_TIMEOUT, may_lack=True) as client:
            _applied(client.delete(self.name(feed.collection), doomed, wait=True, ordering=_ORDERING))

    def drop(self, collection: str) -> None:
        with self._client(_WRITE_TIMEOUT, may_lack=True) as client:
            client.delete_collection(self.name(collection))

    def collections(self, start: str) -> list[str]:
        """Those under our prefix whose names start so."""
        with self._client(self._settings.timeout) as client:
            names = [each.name for each in client.get_collections().collections]
        return [name.removeprefix(self.name("")) for name in names if name.startswith(self.name(start))]

    def probe(self) -> None:
        with self._client(self._settings.timeout) as client:
            client.collection_exists(self.name("probe"))

    def close(self) -> None:
        for key in [*self._clients]:
            if key[0] == os.getpid():
                self._clients.pop(key).close()

    @contextmanager
    def _client(self, timeout: float, *, may_lack: bool = False) -> Iterator[QdrantClient]:
        """With `may_lack`, a collection that does not exist ends the block quietly."""
        # A child that wrote to its parent's connections would read the parent's replies.
        key, settings = (os.getpid(), timeout), self._settings
        if key not in self._clients:
            self._clients[key] = QdrantClient(
                url=settings.url,
                api_key=settings.api_key.get_secret_value() if settings.api_key else None,
                timeout=int(np.ceil(timeout)),
                check_compatibility=False,
            )
        try:
            yield self._clients[key]
        except (ApiException, QdrantException, ValueError) as error:
            if may_lack and _lacks_collection(error):
                return
            self.breaker.failed(_cause(error))
            raise Unavailable(f"Qdrant at {settings.url} {_cause(error)}.") from None


def _id(space: int, seq: int, passage: int) -> str:
    """The same for each sending, so that to send twice does no harm."""
    return str(uuid.UUID(int=space << 64 | seq << 20 | passage))


def _points(space: int, embeddings: Mapping[int, Embedding]) -> Iterator[models.PointStruct]:
    for seq, (_, vectors) in embeddings.items():
        # A caller's own vector stands for every passage, and one point is enough for it.
        distinct = {vector.tobytes(): vector for vector in (() if vectors is None else vectors)}
        for number, vector in enumerate(distinct.values()):
            yield models.PointStruct(
                id=_id(space, seq, number),
                vector={_VECTOR: vector.astype(np.float32).tolist()},
                payload={"space": str(space), "seq": seq},
            )


def _of_space(feed: Feed) -> models.FieldCondition:
    return models.FieldCondition(key="space", match=models.MatchValue(value=str(feed.space)))


def _of_rows(seqs: list[int]) -> models.FieldCondition:
    return models.FieldCondition(key="seq", match=models.MatchAny(any=seqs))


def _applied(result: models.UpdateResult) -> None:
    """A server that runs out of patience answers 200 before it has applied the change."""
    if result.status != models.UpdateStatus.COMPLETED:
        raise QdrantException


def _lacks_collection(error: Exception) -> bool:
    """A 404 from a proxy, or from a wrong path, does not show that anything is gone."""
    return (
        isinstance(error, UnexpectedResponse) and error.status_code == 404 and b"Collection" in error.content
    )


def _cause(error: Exception) -> str:
    """Never the server's own words, which may quote a vector."""
    if isinstance(error, QdrantException):
        return "is overloaded"
    if not isinstance(error, UnexpectedResponse):
        return "cannot be reached, or gave no usable answer in time"
    if error.status_code in (401, 403):
        return "refused the key. Check qdrant.api_key"
    return f"answered with status {error.status_code}. See its log"
