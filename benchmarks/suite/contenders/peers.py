"""Each peer at its best, with no LLM. These run in the peers' environment, which has no Muninn.

All embed with the floor's own code, so none pays for a slower way to run the same model file. A record's `id`
is its place in the corpus. `fill` is never timed, and takes vectors that were computed before.
"""

import numpy as np

INDEXED_FROM = 10_000
"""Below this, LanceDB's exact scan is about as fast as its HNSW index, and finds more."""


def _column(records, name):
    return [record[name] for record in records]


class Chroma:
    """Vectors only."""

    package = "chromadb"

    def __init__(self, folder, embedder):
        import chromadb

        self._embedder = embedder
        self._client = chromadb.PersistentClient(folder, chromadb.Settings(anonymized_telemetry=False))
        self._collection = self._client.get_or_create_collection(
            "memories", embedding_function=None, configuration={"hnsw": {"space": "cosine"}}
        )

    def fill(self, records, vectors):
        step = self._client.get_max_batch_size()
        for start in range(0, len(records), step):
            self._add(records[start : start + step], vectors[start : start + step])

    def _add(self, records, vectors):
        self._collection.add(
            ids=_column(records, "id"), documents=_column(records, "content"), embeddings=np.array(vectors)
        )

    def write(self, record):
        self._add([record], [self._embedder.one(record["content"])])

    def write_many(self, records):
        self._add(records, self._embedder.many(_column(records, "content")))

    def search(self, query, limit=10):
        return self.search_by_vector(query, self._embedder.one(query), limit)

    def search_by_vector(self, query, vector, limit=10):
        found = self._collection.query([vector], n_results=limit)
        return list(zip(found["ids"][0], found["documents"][0], strict=True))

    search_well = search

    def count(self):
        return self._collection.count()


class LanceDB:
    """Hybrid search, with its default full-text index and reranker. Writes do not update the indexes."""

    package = "lancedb"

    def __init__(self, folder, embedder):
        import lancedb
        import pyarrow as pa

        self._embedder = embedder
        schema = pa.schema({"id": pa.string(), "content": pa.string(), "vector": pa.list_(pa.float32(), 384)})
        self._table = lancedb.connect(folder).create_table("memories", schema=schema, exist_ok=True)

    def fill(self, records, vectors):
        from lancedb.index import FTS, HnswSq

        self._add(records, vectors)
        self._table.create_index("content", config=FTS())
        if len(records) >= INDEXED_FROM:
            self._table.create_index("vector", config=HnswSq(distance_type="cosine"))

    def _add(self, records, vectors):
        import pyarrow as pa

        vectors = pa.FixedSizeListArray.from_arrays(np.array(vectors, np.float32).ravel(), 384)
        self._table.add(
            pa.table(
                {"id": _column(records, "id"), "content": _column(records, "content"), "vector": vectors}
            )
        )

    def write(self, record):
        self._add([record], [self._embedder.one(record["content"])])

    def write_many(self, records):
        self._add(records, self._embedder.many(_column(records, "content")))

    def search(self, query, limit=10):
        words = query.replace('"', " ")  # Quotes would ask for a phrase, which its default index refuses.
        search = self._table.search(query_type="hybrid").vector(self._embedder.one(query)).text(words)
        found = search.distance_type("cosine").select(["id", "content"]).limit(limit).to_list()
        return [(each["id"], each["content"]) for each in found]

    search_well = search

    def count(self):
        return self._table.count_rows()


class Mem0:
    """On its default store, a local Qdrant, with BM25 on. It has no batch write."""

    package = "mem0ai"
    _USER = "user"

    def __init__(self, folder, embedder):
        from fastembed import SparseTextEmbedding
        from mem0 import Memory
        from spacy.lang.en import STOP_WORDS

        # It insists on building clients for a service. The embedder is replaced, and infer=False calls no LLM.
        unused = {"provider": "openai", "config": {"api_key": "unused"}}
        store = {"path": f"{folder}/qdrant", "embedding_model_dims": 384, "on_disk": True}
        self._memory = Memory.from_config(
            {
                "vector_store": {"provider": "qdrant", "config": store},
                "history_db_path": f"{folder}/history.db",
                "embedder": unused,
                "llm": unused,
            }
        )
        self._embedder, self._known = embedder, {}
        self._memory.embedding_model = self
        # All that it would download for BM25 is a list of stop words.
        self._memory.vector_store._bm25_encoder = SparseTextEmbedding(
            "Qdrant/bm25", specific_model_path=folder, stopwords=STOP_WORDS
        )

    def embed(self, text, memory_action=None):
        return (self._known[text] if text in self._known else self._embedder.one(text)).tolist()

    def embed_batch(self, texts, memory_action=None):
        return [self.embed(text) for text in texts]

    def fill(self, records, vectors):
        self._known = dict(zip(_column(records, "content"), vectors, strict=True))
        for record in records:
            self.write(record)
        self._known = {}
        explained = self._search(records[len(records) // 2]["content"], explain=True)
        assert any(each["score_details"]["bm25_score"] for each in explained), "mem0's BM25 is off."

    def write(self, record):
        self._memory.add(record["content"], user_id=self._USER, metadata={"place": record["id"]}, infer=False)

    def _search(self, query, **options):
        return self._memory.search(query, filters={"user_id": self._USER}, threshold=0, **options)["results"]

    def search(self, query, top_k=10):
        return [(each["metadata"]["place"], each["memory"]) for each in self._search(query, top_k=top_k)]

    def search_well(self, query, limit=10):
        """Its BM25 only rescores what the vectors found, so it finds most when it is asked for many."""
        return self.search(query, top_k=200)[:limit]

    def count(self):
        store = self._memory.vector_store
        return store.client.count(store.collection_name).count


PEERS = {"mem0": Mem0, "LanceDB": LanceDB, "Chroma": Chroma}
