"""A stored version of a record, as the store hands it to the layers above."""

import json
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from muninn.model.records import Record, Standing, Trust
from muninn.model.times import NEVER

Span = tuple[int, int]
Place = tuple[int, int]
"""A space and a seq."""


class State(NamedTuple):
    """All that can change about a version after it is written. Times are in microseconds."""

    status: Standing
    trust: Trust
    audience: str
    """Who may see it; see `muninn.model.access`."""
    expires_at: int = NEVER
    ended_at: int = NEVER
    """The time in the store at which another version or record replaced it."""
    valid_until: int = NEVER
    """The time in the world from which that replacement holds."""
    superseded_by: str | None = None
    latest: bool = True
    """Whether this is the version that the record's id and key lead to."""


class Embedding(NamedTuple):
    """The passages of a text, and a vector for each."""

    spans: list[Span]
    vectors: NDArray[np.int8] | None
    """One row a span, each scaled so that its largest magnitude is 127. None until a model has run."""


NO_EMBEDDING = Embedding([], None)
"""The embedding of a row that was read without one."""


@dataclass(slots=True)  # never changed, but a frozen class is several times slower to make
class Row:
    space: int
    seq: int
    """The position in the space's log at which this version was written. It names the row in its space."""
    record: Record
    """The version as it was written. Where `state` has the same field, `state` is the truth."""
    state: State
    embedding: Embedding
    origin: int | None = None
    """For an extracted fact, the `seq` of its episode. Such a fact has no vectors, and borrows its episode's."""

    @property
    def place(self) -> Place:
        return self.space, self.seq


def quantize(vectors: NDArray[np.float32]) -> NDArray[np.int8]:
    """Rows of floats as int8. Only direction survives, which is all that a cosine needs."""
    peak = np.abs(vectors).max(axis=-1, keepdims=True)
    scaled: NDArray[np.float32] = np.rint(vectors / np.where(peak > 0, peak, 1) * 127)
    return scaled.astype(np.int8)


# What all embedders share: the type of their output, and the spelling of their identity.


Vectors = NDArray[np.float32]


def space_name(model: str, **traits: str | int | None) -> str:
    """An embedder's identity. Stores keep it, so its spelling is part of the stored format."""
    return " ".join(
        [model, *(f"{key}={json.dumps(value)}" for key, value in traits.items() if value is not None)]
    )
