"""Planning the search of a large corpus: all that can be worked out before the query has its vector.

That is the best matches by keyword, and the groups of rows that get a bonus, such as those of a named speaker. Each
group is searched by itself, since its best rows may be far down in the corpus as a whole.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from muninn.model.times import NEVER
from muninn.search.columns import Column, Floats, Ints, Mask, Passage, Tables, distinct
from muninn.search.indexing.corpus import Corpus, PartView
from muninn.search.indexing.index import Index, Selection
from muninn.search.ranking import unasked
from muninn.search.ranking.candidates import NOTICEABLE, during, recency_weight
from muninn.search.ranking.keywords import Keywords, WordMatches, gains, match_words
from muninn.search.ranking.request import Search
from muninn.search.vectors.proposers import Allowed, RemoteProposer

_PASSAGES_FOR_A_SEED = 3
"""Words and meaning each shortlist at least this many passages for each seed that is wanted."""
_DEARER = 4
"""A passage costs far more to find by meaning than by words, so meaning shortlists this many times fewer."""
_WELL_SERVED = 8
"""A group that has one in this many of the best rows needs no search of its own."""
_DEEPER_FROM = 500_000
"""Beyond this many passages, the shortlist grows with the square root of their number."""
_LONG, _COMMON = 20_000, 8
"""A term is common if it has so many postings, and is in more than one passage in this many."""
_SAMPLED = 12
"""About this many of the best passages are in the sample that tells where to cut."""
_FAINTEST = np.finfo(np.float32).tiny
_HOLDERS = 4
"""This many rows with each of the query's identifiers are kept in view, to show that the corpus has it."""
SAMPLE_SIZE = 1024
"""The mean cosine comes from this many rows, or up to twice as many. Its error is then about 0.003."""
MOST_LONG = 128
"""The best passage of a long row depends on the query, so each search measures up to this many such rows."""
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
"""Multiplying by this spreads consecutive numbers evenly, as in Fibonacci hashing."""


@dataclass(frozen=True, slots=True)
class Scope:
    """Where to look for the best passages of one index, and how many to take."""

    tables: Tables
    everything: Allowed
    groups: Sequence[Allowed]
    depth: int
    """This many of the best passages are taken."""
    count: int
    """They must hold this many different texts."""

    def best(self, propose: Callable[[Allowed, int], Ints]) -> Ints:
        """The best passages of all, and the best of each group that those include too few of."""
        found = [best := self._enough(propose, self.everything, self.depth)]
        for group in self.groups:
            if self._texts_in(best[group.mask.take(best)]) < max(self.count, self.depth // _WELL_SERVED):
                is_small = group.count <= self.depth // 2
                found.append(group.listed if is_small else self._enough(propose, group, self.depth // 2))
        return np.concatenate(found)

    def _enough(self, propose: Callable[[Allowed, int], Ints], allowed: Allowed, depth: int) -> Ints:
        """It asks for more if copies, or the passages of a few long texts, fill the answer."""
        while len(found := propose(allowed, depth)) >= depth and self._texts_in(found) < self.count:
            depth = 4 * len(found)
        return found

    def _texts_in(self, passages: Ints) -> int:
        rows = self.tables.passages[Passage.ROW].take(passages)
        return len(distinct(self.tables.rows[Column.DIGEST].take(rows)))


@dataclass(frozen=True, slots=True)
class Plan:
    """The search of one index, as far as it can go without a vector."""

    index: Index
    selection: Selection
    sample: "Sample"
    keywords: "KeywordScores"
    rows_by_words: Ints
    identifier_holders: Ints
    by_meaning: Scope
    remote: RemoteProposer | None

    def searchable_with_vectors_of(self, rows: Ints) -> Ints:
        """The searchable rows among `rows`, and the extracted facts that borrow their vectors."""
        selection = self.selection
        if not selection.borrows:
            return rows[selection.searchable.take(rows)]
        (searchable,) = selection.searchable.nonzero()
        return searchable[np.isin(selection.sources(self.index, searchable), rows)]


def plan_search(
    corpus: Corpus, search: Search, related_names: str, count: int
) -> tuple[WordMatches, list[Plan]]:
    """The word matches have the rarities of the whole corpus, but are matched with only one row of each index."""
    pairs = list(zip(corpus.indexes, corpus.selections, strict=True))
    stub = corpus.part([PartView(*pair, Sample.of(*pair).rows[:1]) for pair in pairs])
    words = match_words(stub, search, related_names)
    return words, [_plan(corpus, position, search, words, count) for position in range(len(pairs))]


def _plan(corpus: Corpus, position: int, search: Search, words: WordMatches, count: int) -> Plan:
    index, selection = corpus.indexes[position], corpus.selections[position]
    sample, size = Sample.of(index, selection), index.passages.shape[1]
    remote = index.vector_index.remote and index.vector_index.remote(index.tables)

    def passages_of(rows: Ints) -> Allowed:
        return Allowed(index.passages_at(rows)[0], size)

    # A service is asked while the index is not locked, and the selection may change meanwhile.
    everything = Allowed(selection.passages(index).copy() if remote else selection.passages(index), size)
    groups = [
        rows[selection.searchable.take(rows)] for rows in _groups(corpus, position, search, words, sample)
    ]
    depth = max(_depth(index, selection), _PASSAGES_FOR_A_SEED * count)
    by_words = Scope(index.tables, everything, [*map(passages_of, groups)], depth, count)
    by_meaning = replace(by_words, depth=max(depth // _DEARER, _PASSAGES_FOR_A_SEED * count))
    if selection.borrows:
        (searchable,) = selection.searchable.nonzero()
        lent = [passages_of(distinct(selection.sources(index, rows))) for rows in (searchable, *groups)]
        by_meaning = replace(by_meaning, everything=lent[0], groups=lent[1:])
    keywords = KeywordScores(corpus, index, selection, words.keywords)
    best = everything.listed if selection.count <= depth else by_words.best(keywords.propose)
    rows = np.concatenate((sample.rows[:1], index.rows_of(best)))  # No shortlist may be empty.
    holders = _holders(index, selection, [code.key for code in search.query.codes])
    return Plan(index, selection, sample, keywords, rows, holders, by_meaning, remote or None)


def _groups(
    corpus: Corpus, position: int, search: Search, words: WordMatches, sample: "Sample"
) -> Iterator[Ints]:
    """The rows of each group that gets a bonus. They ascend, and may not all be searchable."""
    index, query = corpus.indexes[position], search.query
    if search.tokens is not None:
        yield index.subset("lasting", unasked.is_lasting)
    if len(sample.rows) and recency_weight(search) > NOTICEABLE:
        yield from _above(index, sample, Column.AT)
    if len(sample.rows) and search.weights.signals["importance"] > NOTICEABLE:
        yield from _above(index, sample, Column.IMPORTANCE)
    if search.weights.profile == "classic":
        return
    for speaker in words.speakers[:1]:
        yield index.spoken_by(speaker)
    for period in query.periods:
        yield index.subset(period, lambda table: during(table.__getitem__, *period))  # noqa: B023 - called at once
    if words.related is not None:
        yield corpus.rows_holding(position, words.related.terms)
    if query.codes:
        yield corpus.rows_holding(position, [code.key for code in query.codes])
    if any(code.strict for code in query.codes) and not query.only_codes:
        # Rows with a look-alike of the identifier are barred, and are also the nearest.
        others = np.ones(len(index), np.bool_)
        others[corpus.rows_holding(position, [code.family for code in query.codes])] = False
        if not others.all():
            yield others.nonzero()[0]


def _depth(index: Index, selection: Selection) -> int:
    """How many passages are shortlisted by words."""
    return int(index.vectors.depth * max(selection.passage_count / _DEEPER_FROM, 1) ** 0.5)


def _above(index: Index, sample: "Sample", column: Column) -> Iterator[Ints]:
    """The rows in about the top half, sixteenth and 256th by a column, and those above all of the sample."""
    values = np.sort(index.rows[column].take(sample.rows))
    rows = None
    for least in sorted({int(values[-1 - len(values) // share]) for share in (2, 16, 256, NEVER)}):
        above = (index.rows[column] if rows is None else index.rows[column].take(rows)) > least
        rows = above.nonzero()[0] if rows is None else rows[above]
        yield rows


def _holders(index: Index, selection: Selection, keys: Sequence[int]) -> Ints:
    found = [np.empty(0, np.int64)]
    for passages, _ in index.postings.holders(keys):
        if len(passages):
            last = passages[selection.passages(index).take(passages)][-_HOLDERS:]
            found.append(index.rows_of(last.astype(np.int64)))
    return np.concatenate(found)


class KeywordScores:
    """The BM25 of the passages of one index. A common term is looked up only for those that are in question."""

    def __init__(self, corpus: Corpus, index: Index, selection: Selection, keywords: Keywords) -> None:
        self._corpus, self._index, self._keywords = corpus, index, keywords
        self._allowed, lengths = selection.passages(index), index.passages[Passage.LENGTH]
        self._searchable = selection.passage_count
        self._scores = np.zeros(len(lengths), np.float32)
        self._common: list[int] = []
        lists, matched, depth = index.postings.holders(keywords.terms), 0, _depth(index, selection)
        for which in np.argsort(-keywords.rarity, kind="stable").tolist():
            holders, times = lists[which]
            frequency = selection.frequency(index, keywords.terms[which], holders)
            common = frequency > max(_LONG, selection.passage_count // _COMMON)
            if common and matched >= depth:
                self._common.append(which)
            elif frequency:
                passages = holders.astype(np.int64)
                if 2 * frequency < len(passages):
                    (seen,) = self._allowed.take(passages).nonzero()
                    passages, times = passages.take(seen), times.take(seen)
                some = gains(corpus, keywords.rarity[which], times, lengths.take(passages))
                np.add.at(self._scores, passages, some)
                matched = max(matched, frequency)

    def at(self, passages: Ints) -> Floats:
        scores = self._scores.take(passages)
        if self._common:
            times = self._index.postings.counts(
                [self._keywords.terms[each] for each in self._common], passages
            )
            lengths = self._index.passages[Passage.LENGTH].take(passages)
            scores += gains(self._corpus, self._keywords.rarity[self._common, None], times, lengths).sum(
                axis=0
            )
        return scores

    def propose(self, allowed: Allowed, count: int) -> Ints:
        """The `count` best of the allowed passages. Of all the searchable ones, only those that match."""
        if allowed.count < self._searchable:
            among = allowed.listed
            found = self._promising(count, among) if len(among) > 4 * count else among
            return self._greatest(found if len(found) >= count else among, count)
        found = self._promising(count, None)
        if len(found) < count and self._common:
            found = np.concatenate((found, self._with_only_common_terms(count - len(found))))
        return self._greatest(found, count)

    def _promising(self, count: int, among: Ints | None) -> Ints:
        """Those that match best without the common terms. A sample tells where to cut, which spares a sort."""
        # The common terms may yet change the order, so then more are kept until they are looked up.
        kept = 2 * count if self._common else count
        stride = max(kept // _SAMPLED, 1)
        scores = self._scores if among is None else self._scores.take(among)
        sample = scores[::stride] * self._allowed[::stride] if among is None else scores[::stride]
        sample = np.sort(sample[sample > 0])[::-1]
        for least in (*sample[2 * _SAMPLED : 2 * _SAMPLED + 1], _FAINTEST):
            (found,) = (scores >= least).nonzero()
            found = found.compress(self._allowed.take(found)) if among is None else among.take(found)
            if len(found) > kept:
                own = self._scores.take(found)
                return found.compress(own >= np.partition(own, -kept)[-kept])
        return found

    def _with_only_common_terms(self, count: int) -> Ints:
        scores = self.at(rest := np.flatnonzero(self._allowed & (self._scores == 0)))
        best = np.argsort(scores, kind="stable")[-count:]
        return rest.take(best[scores.take(best) > 0])

    def _greatest(self, passages: Ints, count: int) -> Ints:
        """Of those that tie, the newest."""
        if len(passages) <= count:
            return passages
        scores = self.at(passages) if len(passages) < _LONG else self._scores.take(passages)
        least = np.partition(scores, -count)[-count]
        above, tied = passages[scores > least], passages[scores == least]
        if len(tied) > count:
            times = self._index.rows[Column.AT].take(self._index.rows_of(tied))
            oldest = np.partition(times, -count)[-count]
            tied = np.concatenate((tied[times > oldest], tied[times == oldest][-count:]))
        return np.concatenate((above, tied))


class Sample:
    """A fair sample of the searchable rows of an index, which stands in for all of them in the mean cosine.

    Rows are drawn by their position in the log, so nothing that other rows say bears on it.
    """

    def __init__(self, rows: Ints, changes: int) -> None:
        self.rows, self._changes = rows, changes
        self._sum: Floats | None = None
        """The sum of the unit vectors of those rows that have one passage."""

    @classmethod
    def of(cls, index: Index, selection: Selection) -> "Sample":
        if "sample" not in selection.derived:
            rows, kept = _draw(index, selection), selection.sample
            same = kept and kept._changes == len(index.changed) and np.array_equal(kept.rows, rows)
            selection.sample = selection.derived["sample"] = kept if same else cls(rows, len(index.changed))
        sample: Sample = selection.derived["sample"]
        return sample

    def cosines(self, index: Index, selection: Selection, query: NDArray[np.int8]) -> tuple[float, float]:
        """For all searchable rows, about what their cosines add up to, and how many have one."""
        if self._sum is None:
            self._sum = self._add_up(index, selection, len(query))
        total = float(self._sum @ query) / (float(np.linalg.norm(query)) or 1)
        if len(self._long):
            some = self._long[:: -(-len(self._long) // MOST_LONG)]
            total += float(PartView(index, selection, some).cosines(query)[1].mean()) * len(self._long)
        share = selection.count / (len(self.rows) or 1)
        return share * total, share * self._embedded

    def _add_up(self, index: Index, selection: Selection, width: int) -> Floats:
        sources = selection.sources(index, self.rows)
        firsts, counts = index.rows[Column.FIRST_PASSAGE : Column.PASSAGES + 1, sources]
        embedded = ~index.vectors.lacking(firsts)
        self._embedded, self._long = int(np.count_nonzero(embedded)), self.rows[embedded & (counts > 1)]
        vectors = index.vectors.read(index.tables, firsts[embedded & (counts == 1)], width).astype(np.float32)
        total: Floats = np.maximum(np.einsum("ij,ij->i", vectors, vectors), 1) ** -0.5 @ vectors
        return total


def _draw(index: Index, selection: Selection) -> Ints:
    if bits := max((selection.count // SAMPLE_SIZE).bit_length() - 1, 0):
        rows = index.subset(("drawn", bits), lambda table: _is_drawn(table[Column.SEQ], bits))
        if len(rows := rows[selection.searchable.take(rows)]):
            return rows
    return selection.searchable.nonzero()[0][: 2 * SAMPLE_SIZE]


def _is_drawn(seqs: Ints, bits: int) -> Mask:
    """One in two to the power of `bits`, evenly spread."""
    drawn: Mask = seqs.astype(np.uint64) * _GOLDEN <= np.uint64((1 << 64 - bits) - 1)
    return drawn
