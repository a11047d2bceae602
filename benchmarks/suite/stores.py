"""Filled stores, kept in the work folder. A run works on a copy."""

import json
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import apsw
import numpy as np

import muninn
from muninn import Memory
from muninn.inference.onnx import OnnxEmbedder
from muninn.store.migrate import MIGRATIONS
from suite.cache import cached, digest
from suite.contenders.processes import RECIPE, started
from suite.vectors import vectors_of

SOURCE = digest(
    *sorted(
        each
        for each in Path(muninn.__file__).parent.rglob("*")
        if each.suffix in (".py", ".json", ".npz", ".sql")
    )
)
FILE = "memory.db"
REGULAR = "regular"
"""The person who has a tenth as many memories as the workspace."""
LAYOUT = 1
"""Raise it when `_fill` changes what it stores."""
_FORMAT = [*MIGRATIONS, Path(muninn.__file__).parent / "store" / "encoding.py"]
_CHANNELS = ("voice", "whatsapp", "web")
_BATCH = 2000


def project(number):
    return f"Project {number}"


def projects(size):
    return max(10, size // 100)


@contextmanager
def known_vectors(texts, vectors):
    """Inside, the embedder looks these texts up. Passing `vector=` instead would store more than users do."""
    known, embed = dict(zip(texts, vectors, strict=True)), OnnxEmbedder.embed

    def look_up(embedder, wanted):
        missing = [text for text in wanted if text not in known]
        known.update(zip(missing, embed(embedder, missing), strict=True))
        return np.array([known[text] for text in wanted], np.float32).reshape(-1, embedder.dimension)

    with mock.patch.object(OnnxEmbedder, "embed", look_up):
        yield


def _fill(memory, records):
    """The workspace, a graph, a regular customer and occasional ones, which all grow with the size."""
    size, ids = len(records), []
    for start in range(0, size, _BATCH):
        ids += [saved.id for saved in memory.remember_many(records[start : start + _BATCH])]
    count = projects(size)
    memory.graph.upsert(
        entities=[{"name": project(n), "type": "concept"} for n in range(count)],
        relations=[
            {"source": project(n), "relation": "depends_on", "target": project((n + step) % count)}
            for n in range(count)
            for step in (1, 2, 3)
        ],
    )
    memory.person(REGULAR).remember_many(
        {**each, "channel": _CHANNELS[n // 20 % len(_CHANNELS)]}
        for n, each in enumerate(records[: size // 10])
    )
    for n in range(size // 100):
        memory.person(f"customer-{n}").remember_many(records[3 * n : 3 * n + 3])
    return ids


def drop_checkpoints(file):
    connection = apsw.Connection(str(file))
    connection.execute("DELETE FROM checkpoints")
    connection.close()


def muninn_store(data, size):
    """It is filled again when the stored format has changed, and indexed again when any source has."""

    def fill(folder):
        records = data.memories(size)
        texts = [each["content"] for each in records]
        with (
            known_vectors(texts, vectors_of(data.work, texts)),
            Memory(folder / FILE, background=False) as memory,
        ):
            (folder / "ids.json").write_text(json.dumps(_fill(memory, records)))

    def index(_):
        drop_checkpoints(folder / FILE)
        with Memory(folder / FILE, background=False) as memory:
            memory.recall("Builds the index.")
            memory.flush()

    folder = cached(data.work / f"Muninn-{size}", [data.source, LAYOUT, *_FORMAT], fill)
    cached(folder / f"index-{size}", [SOURCE], index)
    return folder


def peer_store(data, name, size):
    def fill(folder):
        texts = [each["content"] for each in data.memories(size)]
        with started(name, folder, data.work) as peer:
            peer.fill(
                [{"id": str(n), "content": text} for n, text in enumerate(texts)],
                vectors_of(data.work, texts),
            )

    return cached(data.work / f"{name}-{size}", [data.source, *RECIPE], fill)
