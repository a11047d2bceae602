"""How each row stands to the identifiers in a query."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from muninn.search.indexing.analysis import ANY_CODE, WHOLE
from muninn.search.indexing.columns import Floats, Ints, Mask, anywhere
from muninn.search.ranking.corpus import Corpus
from muninn.search.ranking.query import Query

_MOST_CODES = 64
_PASTED = 24
"""A query of more terms is pasted output, whose ids and numbers differ each time. They rule nothing out."""


class Exact(NamedTuple):
    """Arrays are by place, but for `passages`."""

    codes: Floats | None
    """How much of the strict identifiers it holds. None if no row holds any."""
    mentions: Floats | None
    """The same, for the identifiers that may be ordinary words."""
    barred: Mask
    """It must not be offered: it has a look-alike in place of a strict identifier."""
    doubtful: Mask
    """It may be offered, but has another identifier than the one that was asked for."""
    passages: Ints
    """Those that hold one of the identifiers."""


def match_identifiers(corpus: Corpus, query: Query) -> Exact | None:
    """None if the query's identifiers have no bearing on any row."""
    codes = query.codes[:_MOST_CODES]
    if not codes:
        return None
    strict = np.array([code.strict for code in codes])
    found = corpus.find([key for code in codes for key in (code.key, code.family)])
    if not (len(found.key) or strict.any()):
        return None
    held = np.zeros((2 * len(codes), corpus.size), np.uint8)
    np.maximum.at(
        held.ravel(), found.key * corpus.size + found.place, np.minimum(found.times, WHOLE).astype(np.uint8)
    )
    same, alike = held[::2], held[1::2]
    present, lacking = anywhere(same, 1), ~anywhere(same)
    look_alike = lacking & anywhere(alike)
    absent = strict.any() and not present[strict].any()
    if len(query.terms) > _PASTED:
        look_alike[:], absent = False, False
    doubtful = look_alike.copy()
    if absent:
        doubtful[corpus.find([ANY_CODE]).place] = True
    return Exact(
        codes=_share(same[strict & present]),
        mentions=_share(same[~strict & present]),
        barred=lacking if absent and query.only_codes else look_alike & strict.any(),
        doubtful=doubtful & lacking,
        passages=found.passage[found.key % 2 == 0],
    )


def _share(held: NDArray[np.uint8]) -> Floats | None:
    """An identifier inside a longer one counts half."""
    return held.sum(axis=0, dtype=np.float32) / (WHOLE * len(held)) if len(held) else None
