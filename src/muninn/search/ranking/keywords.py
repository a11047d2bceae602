"""Matching a query's words: BM25 over passages, its identifiers, and the speakers that it names."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from muninn.search.analysis import ANY_CODE, WHOLE, analyse
from muninn.search.columns import Floats, Ints, Mask, anywhere
from muninn.search.indexing.corpus import Corpus, Occurrences
from muninn.search.ranking.query import Query, asks_only_what_was_said, terms_in, without_terms
from muninn.search.ranking.request import Search
from muninn.text.identifiers import with_snake_case
from muninn.text.terms import fold

K1 = 1.2
"""The usual value for BM25."""
B = 0.3
"""It is lower than usual, since passages are short, and the longer of two messages tends to say more."""

_MOST_TERMS, _MOST_CODES = 128, 64
"""Each term and identifier costs a table of all the rows, and a pasted log may have thousands."""
_PASTED = 24
"""A query of more terms is pasted output, whose ids and numbers differ each time. They rule nothing out."""


class Keywords(NamedTuple):
    terms: Sequence[int]
    found: Occurrences
    by_passage: Floats
    by_place: Floats
    """The BM25 of the best passage."""
    rarity: Floats
    """Each term's inverse document frequency."""
    total_rarity: float
    shares: Floats
    """Each term's share of the total rarity."""
    known: Mask
    """Which terms occur at all."""
    held: Mask
    """For each term, the places that hold it."""


class Identifiers(NamedTuple):
    """How each place stands to the identifiers in a query."""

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


class WordMatches(NamedTuple):
    """How a corpus matches a query's words. None of it needs a vector."""

    keywords: Keywords
    identifiers: Identifiers | None
    related: Keywords | None
    """The matches of the names that the graph ties to those in the query."""
    speakers: list[int]
    """The speakers that the query names, in its order."""
    speaker_terms: list[int]
    """The terms that name them."""
    quoted_speakers: Sequence[int] = ()
    """Those speakers, if the query asks what they said and names no subject."""

    def matched_in(self, part: Corpus, search: Search) -> "WordMatches":
        """The matches of the same words in another part of the corpus."""
        return self._replace(
            keywords=match_keywords(part, self.keywords.terms),
            identifiers=match_identifiers(part, search.query),
            related=self.related and match_keywords(part, self.related.terms),
        )


def match_words(corpus: Corpus, search: Search, related_names: str) -> WordMatches:
    query = search.query
    named = {term: speakers for term in query.terms if (speakers := corpus.speakers_named(term))}
    speakers = [*dict.fromkeys(speaker for some in named.values() for speaker in some)]
    terms, quoted = query.terms, []
    # In a conversation, people say each other's names and not their own, so a speaker's name misleads.
    if named and search.weights.profile != "classic":
        # An unspaced name also leaves single characters, and pairs across its ends.
        if not query.text.isascii():
            terms = [*dict.fromkeys(analyse(fold(without_terms(query.text, named.__contains__))).content)]
        terms = [term for term in terms if term not in named]
        # "Marta Silva" does not ask for "Marta Costa", though each of its words may name several speakers.
        if asks_only_what_was_said(query, terms):
            quoted = [one for one in speakers if all(one in some for some in named.values())] or speakers
    related = terms_in(analyse(fold(with_snake_case(related_names)))) if related_names else None
    return WordMatches(
        keywords=match_keywords(corpus, terms or query.terms),
        identifiers=match_identifiers(corpus, query),
        related=None if related is None else match_keywords(corpus, related),
        speakers=speakers,
        speaker_terms=[*named],
        quoted_speakers=quoted,
    )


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
    total = float(rarity.sum())
    shares = (rarity / (total or 1)).astype(np.float32)
    return Keywords(terms, found, by_passage, by_place, rarity, total, shares, frequency > 0, held)


def gains(corpus: Corpus, rarity: Floats, times: NDArray[Any], length: Ints) -> Floats:
    """What a term adds to the BM25 of a passage of `length` that has it so many `times`."""
    counts, damping = times.astype(np.float32), length.astype(np.float32)
    damping *= K1 * B * corpus.passage_count / max(corpus.term_count, 1)
    damping += K1 * (1 - B)
    gained: Floats = rarity.astype(np.float32) * counts / (counts + damping)
    return gained


def match_identifiers(corpus: Corpus, query: Query) -> Identifiers | None:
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
    return Identifiers(
        codes=_share(same[strict & present]),
        mentions=_share(same[~strict & present]),
        barred=lacking if absent and query.only_codes else look_alike & strict.any(),
        doubtful=doubtful & lacking,
        passages=found.passage[found.key % 2 == 0],
    )


def _share(held: NDArray[np.uint8]) -> Floats | None:
    """An identifier inside a longer one counts half."""
    return held.sum(axis=0, dtype=np.float32) / (WHOLE * len(held)) if len(held) else None
