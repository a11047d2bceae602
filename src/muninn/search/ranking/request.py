"""What a search asks for, and what it gives back."""

from collections.abc import Collection, Mapping, Set
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from muninn.model.filters import Filter
from muninn.model.records import Tier
from muninn.model.rows import Span
from muninn.model.weights import Weights
from muninn.search.learned.classifier import Classifier

RowId = tuple[int, int]
"""A position in the indexes, and a seq."""


@dataclass(slots=True, kw_only=True)
class Search:
    """Times given as integers are in microseconds."""

    text: str
    vector: NDArray[np.float32] | None = None
    english_vectors: bool = True
    """Whether the vectors come from a model that reads only English, as the default one does.

    Keywords then decide a query in another script. Pass False for any other model, and for the caller's vectors.
    """
    cosine_scale: float = 1.0
    """For the weak mark, if the model's cosines run higher or lower than those of the default."""
    dimension: int = 0
    """Of the stored vectors. It is needed only if there is no `vector`."""
    reader: str | None
    weights: Weights
    now: datetime
    """Anchors the dates in `text`, and recency."""
    clock: int
    """Decides what has expired."""
    limit: int = 10
    min_score: float = 0.0
    tiers: Collection[Tier] | None = None
    where: Filter | None = None
    since: int | None = None
    until: int | None = None
    """Both ends are included."""
    as_of: int | None = None
    known_at: int | None = None
    exclude: Set[RowId] = frozenset()
    """Rows to leave out."""
    related: str = ""
    """More words to look for, which count for little."""
    projects: tuple[int, ...] = ()
    """If any index is a project's: for each, a number from 1 that its project has, or 0 for the general memory."""
    deep: bool = False
    """Whether to weigh more candidates."""
    readings: Mapping[RowId, float] | None = None
    """The reranker's logit for each row that it has read."""
    tokens: int | None = None
    """The budget, if the search is for a prompt. Matches are then chosen by their chance of bearing on it."""
    leave_out: Set[int] = frozenset()
    """The digests of texts that the prompt has already."""
    classifier: Classifier | None = None
    """The classifier that suits `vector`. By default, the one that reads only words."""

    @property
    def has_several_projects(self) -> bool:
        return max(self.projects, default=0) > 1


@dataclass(slots=True)
class Match:
    index: int
    """A position in the indexes."""
    seq: int
    span: Span
    """The best passage."""
    score: float
    breakdown: dict[str, float]
    """Each signal's share of the score."""
    weak: bool
    duplicates: tuple[int, ...]
    """The seqs of the other searchable rows of the same index that have the same text."""
    duplicates_elsewhere: tuple[tuple[int, int], ...] = ()
    """The same in the other indexes, each as a position and a seq."""
    similarity: float = 0.0
    keyword_match: float = 0.0
    in_conversation: bool = False
    standing: float = 0.0
    """In a search for a prompt, its claim to be there whatever is asked."""
    updated_by: tuple[RowId, ...] = ()
    """The later matches that change, correct or settle it."""


@dataclass(frozen=True, slots=True)
class Ranking:
    matches: list[Match]
    candidates: int
    """How many rows were scored."""
    anything: float = 1.0
    """In a search for a prompt, the chance that anything bears on it."""
