"""Any number of memories with vectors, made from real sentences that are embedded only once.

A memory is two or three sentences drawn at random. Its vector is the normalised sum of theirs, each weighed by
the root of its length, which is near to what the model gives for the whole text.
"""

import re
from datetime import UTC, datetime, timedelta

import numpy as np

BATCH = 500
_SENTENCE = re.compile(r"(?<=[.!?])\s+|\n+")
_PROSE = re.compile(r"[A-Z][^`*#|{}=]{14,198}[.!?]")
_START = datetime(2020, 1, 1, tzinfo=UTC)


class Composer:
    def __init__(self, conversations, bare, cache):
        """`cache` is a file for the sentences' vectors."""
        messages = [message for conversation in conversations for message in conversation["messages"]]
        pieces = (piece.strip() for message in messages for piece in _SENTENCE.split(message["text"]))
        self.sentences = list(dict.fromkeys(filter(_PROSE.fullmatch, pieces)))
        self.speakers = [message["speaker"] for message in messages]
        if not cache.exists():
            np.save(cache, np.array([bare.one(sentence) for sentence in self.sentences], np.float16))
        self.vectors = np.load(cache, mmap_mode="r")
        if len(self.vectors) != len(self.sentences):
            raise SystemExit(f"{cache.parent} was made from other files. Give another folder.")
        self.weights = np.sqrt([len(sentence) for sentence in self.sentences])

    def texts(self, number):
        """Those of one batch, and their vectors."""
        generator = np.random.default_rng(number)
        drawn = generator.integers(len(self.sentences), size=(BATCH, 3))
        sizes = generator.integers(2, 4, size=BATCH)
        weights = self.weights[drawn] * (np.arange(3) < sizes[:, None])
        vectors = np.einsum("ms,msd->md", weights, self.vectors[drawn].astype(float))
        texts = [
            " ".join(self.sentences[n] for n in some[:size]) for some, size in zip(drawn, sizes, strict=True)
        ]
        return texts, vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def batch(self, number):
        """Records for `remember_many`, in sessions of twenty turns an hour apart."""
        texts, vectors = self.texts(number)
        return [
            {
                "content": text,
                "vector": vector,
                "speaker": self.speakers[n % len(self.speakers)],
                "session": f"s{n // 20}",
                "at": _START + timedelta(hours=n // 20, minutes=n % 20),
                "metadata": {"shelf": n // 20 % 100},
            }
            for n, (text, vector) in enumerate(zip(texts, vectors.tolist(), strict=True), number * BATCH)
        ]
