"""The model's vectors for the texts that fill stores, so that no store has to compute them again."""

from functools import cache

import numpy as np
from common.floor import MODEL, BareEmbedder

from suite.cache import cached, digest

CHUNK = 5000


@cache
def bare():
    return BareEmbedder()


def vectors_of(work, texts):
    """In chunks, which smaller corpora share with larger ones."""

    def chunk(some):
        def build(folder):
            np.save(folder / "vectors.npy", np.array(bare().many(some), np.float32))

        return np.load(cached(work / "vectors" / digest(some), [MODEL], build) / "vectors.npy")

    return np.concatenate([chunk(texts[start : start + CHUNK]) for start in range(0, len(texts), CHUNK)])
