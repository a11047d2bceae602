"""Muninn and the floors, with the calls of a peer."""

import os
from pathlib import Path

MUNINN, EMBEDDING, FSYNC = "Muninn", "bare embedding", "bare fsync"


class Muninn:
    """With default settings."""

    package = "muninn-memory"

    def __init__(self, folder, embedder):
        from muninn import Memory

        self._memory = Memory(Path(folder, "memory.db"))

    def write(self, record):
        self._memory.remember(**_fields(record))

    def write_many(self, records):
        self._memory.remember_many(map(_fields, records))

    def search(self, query, vector=None):
        hits = self._memory.recall(query, limit=10, vector=vector)
        assert not hits.degraded
        return [(hit.id, hit.content) for hit in hits]

    search_by_vector = search

    def context(self, query, tokens):
        return self._memory.context(query, tokens=tokens).ids

    def count(self):
        return self._memory.stats().records


def _fields(record):
    return {name: value for name, value in record.items() if name != "id"}


class Embedding:
    package = "onnxruntime"

    def __init__(self, folder, embedder):
        self._embedder = embedder

    def write(self, record):
        self._embedder.one(record["content"])

    def write_many(self, records):
        self._embedder.many([record["content"] for record in records])

    def search(self, query):
        self._embedder.one(query)


class Fsync:
    """Overwrites a page of a file and waits for the disk, which is the least that a durable write can do."""

    package = None

    def __init__(self, folder, embedder=None):
        self._file = Path(folder, "fsync").open("wb", buffering=0)  # noqa: SIM115 (closed with its owner)

    def write(self, record=None):
        os.pwrite(self._file.fileno(), os.urandom(4096), 0)
        getattr(os, "fdatasync", os.fsync)(self._file.fileno())


OWN = {MUNINN: Muninn, EMBEDDING: Embedding, FSYNC: Fsync}
