"""Choosing the vector index of each space from the settings. Nothing else in search names a back end."""

from collections.abc import Callable

from muninn.model.settings import Settings
from muninn.search.vectors.hnsw import Builder, Hnsw
from muninn.search.vectors.proposers import VectorIndex
from muninn.search.vectors.qdrant_index import QdrantService, QdrantVectors
from muninn.search.vectors.table import VectorTable
from muninn.store.reader import Reader
from muninn.store.tables.spaces import Space


class VectorIndexes:
    """Makes the vector indexes of one store, and owns what they share."""

    def __init__(self, settings: Settings, wake_upkeep: Callable[[], None]) -> None:
        self.service = QdrantService(settings, wake_upkeep) if settings.qdrant.url else None
        """Holds the vectors of the largest spaces, if one is configured."""
        self._builder = Builder(settings.storage.hnsw_threshold)

    def is_remote(self, space: Space) -> bool:
        """Whether a space has grown large enough for its vectors to leave this process."""
        return self.service is not None and space.seq >= self.service.settings.threshold

    def create(self, reader: Callable[[], Reader], space: Space, generation: int) -> VectorIndex:
        """An empty index for the vectors that one generation of the model gives to a space."""
        if self.service and self.is_remote(space):
            vectors = QdrantVectors(self.service, reader, space.id, generation)
            return VectorIndex(vectors, [vectors], vectors.remote_proposer)
        table = VectorTable()
        plain = VectorIndex.in_memory(table)
        return plain._replace(proposers=(Hnsw(table, self._builder, plain), *plain.proposers))

    def start_building(self) -> None:
        """Let approximate indexes be built in the background. Call it again in a forked child."""
        self._builder.start()

    def stop_building(self) -> None:
        self._builder.stop()

    def close(self) -> None:
        if self.service:
            self.service.close()
