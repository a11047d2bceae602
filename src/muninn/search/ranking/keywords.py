"""Keyword matching: BM25 over passages."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from muninn.search.indexing.columns import Floats, Ints, Mask
from muninn.search.ranking.corpus import Corpus, Occurrences

K1 = 1.2
B = 0.3
"""Lower than usual, since passages are short, and the longer of two messages tends to say more."""

_MOST_TERMS = 128


class Keywords(NamedTuple):
    terms: Sequence[int]
    found: Occurrences
    by_passage: Floats
    by_place: Floats
    """The BM25 of the best passage."""
    rarity: Floats
    """Each term's inverse document frequency."""
    known: Mask
    """Which terms occur at all."""
    held: Mask
    """For each term, the places that hold it."""


def match_keywords(corpus: Corpus, terms: Sequence[int]) -> Keywords:
    """BM25 as Lucene defines it, with each passage as a document. A very long query keeps its rarest terms."""
    # A part counts without finding, which for thousands of terms would fill a huge table.
    found = corpus.find(terms[: _MOST_TERMS if corpus.is_part else None])
    frequency = corpus.frequencies(terms, found)
    if len(terms) > _MOST_TERMS:
        rarest = np.lexsort((frequency, frequency == 0))[:_MOST_TERMS]
        return match_keywords(corpus, [terms[position] for position in rarest])
    rarity = np.log((corpus.passage_count + 1) / (frequency + 0.5))
    by_passage = np.zeros(corpus.passage_starts[-1], np.float32)
    np.add.at(by_passage, found.passage, gains(corpus, rarity.take(found.key), found.times, found.length))
    by_place = np.zeros(corpus.size, np.float32)
    np.maximum.at(by_place, found.place, by_passage.take(found.passage))
    held = np.zeros((len(terms), corpus.size), np.bool_)
    held.put(found.key * corpus.size + found.place, True)
    return Keywords(terms, found, by_passage, by_place, rarity, frequency > 0, held)


def gains(corpus: Corpus, rarity: Floats, times: NDArray[Any], length: Ints) -> Floats:
    """What a term adds to the BM25 of a passage of `length` that has it so many `times`."""
    counts, damping = times.astype(np.float32), length.astype(np.float32)
    damping *= K1 * B * corpus.passage_count / max(corpus.term_count, 1)
    damping += K1 * (1 - B)
    gained: Floats = rarity.astype(np.float32) * counts / (counts + damping)
    return gained
