"""The values that pass between the stages of a search. None is changed after it is made."""

from collections.abc import Mapping, Set
from dataclasses import dataclass
from types import MappingProxyType
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from muninn.model.rows import Place, Span
from muninn.model.validity import Assertion
from muninn.model.weights import Weights
from muninn.search.columns import Ints
from muninn.search.indexing.index import Filters
from muninn.search.learned.models import Classifier
from muninn.search.ranking.query import Query


class Embedder(NamedTuple):
    """What ranking needs to know of the model that the vectors come from."""

    classifier: Classifier
    english_only: bool = True
    """If the model reads only English, as the default one does, keywords decide a query in another script."""
    cosine_scale: float = 1.0
    """Corrects the weak mark for a model whose cosines run higher or lower than those of the default."""
    dimension: int = 0
    """Of the stored vectors. It is needed only when the query has no vector."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Search:
    """A parsed request."""

    query: Query
    filters: Filters
    weights: Weights
    embedder: Embedder
    limit: int = 10
    min_score: float = 0.0
    deep: bool = False
    """A reranker will read the best candidates, so more are proposed."""
    tokens: int | None = None
    """The budget, if the search is for a prompt. Matches are then chosen by their chance of bearing on it."""
    leave_out: Set[int] = frozenset()
    """The digests of texts that the prompt has already."""
    explain: bool = True
    """Whether each match gets its breakdown by signal."""
    projects: tuple[int, ...] = ()
    """If any index is a project's: for each, a number from 1 that its project has, or 0 for the general memory."""


class RemoteAnswer(NamedTuple):
    """What a vector service has proposed for one space."""

    seqs: Ints
    last_seq: int
    """It says nothing of later rows."""
    is_complete: bool


class ModelResults(NamedTuple):
    """The results of the slow steps, which run while no index is locked."""

    vector: NDArray[np.float32] | None = None
    remote: Mapping[int, RemoteAnswer] = MappingProxyType({})
    """By space."""
    rerank_scores: Mapping[Place, float] | None = None
    """The reranker's logit for each row that it has read."""


class Match(NamedTuple):
    place: Place
    span: Span
    """The best passage."""
    score: float = 0.0
    breakdown: Mapping[str, float] = MappingProxyType({})
    """Each signal's share of the score."""
    weak: bool = True
    duplicates: tuple[Place, ...] = ()
    """The other searchable rows that have the same text."""
    similarity: float = 0.0
    keyword_match: float = 0.0
    in_conversation: bool = False
    standing: float = 0.0
    """In a search for a prompt, its claim to be there whatever is asked."""
    updated_by: tuple[Place, ...] = ()
    """The later matches that change, correct or settle it."""
    digest: int = 0
    """Of its whole text, or 0 if that is not at hand."""
    played_since: Place | None = None
    """In a search for a prompt, the turn that opened the role-play in which it was said."""
    facts: tuple[tuple[Place, Assertion | None], ...] = ()
    """The facts that it states, each with the assertion that has displaced it."""
    outdated: bool = False


class Ranking(NamedTuple):
    matches: tuple[Match, ...] = ()
    """Best first."""
    candidates: int = 0
    """How many rows were scored."""
    anything: float = 0.0
    """In a search for a prompt, the chance that anything bears on it."""
    degraded: bool = False
    """Whether some rows could be matched only by their words."""
    term_rarity: Mapping[int, float] = MappingProxyType({})
    """In a search for a prompt, the inverse document frequency of each of the query's terms."""
