"""Where to look in a large corpus, as far as the query's words tell: its best keyword matches, and the groups of
rows that get a bonus."""

from collections.abc import Iterator, Sequence

import numpy as np

from muninn.model.times import NEVER
from muninn.search.indexing.columns import Column, Floats, Ints, Passage
from muninn.search.indexing.index import Index
from muninn.search.indexing.selection import Selection
from muninn.search.indexing.view import PartView
from muninn.search.large.sample import Sample
from muninn.search.ranking.corpus import Corpus
from muninn.search.ranking.keyword_stage import Wording
from muninn.search.ranking.keywords import Keywords, gains
from muninn.search.ranking.request import Search
from muninn.search.ranking.scan import NOTICEABLE, during, recency_weight

_LONG, _COMMON = 20_000, 8
"""A term is common if it has so many postings, and is in more than one passage in this many."""
_SAMPLED = 12
"""About how many of the best passages are in the sample that tells where to cut."""
_FAINTEST = np.finfo(np.float32).tiny
_WITNESSES = 4
_ROOTED = 500_000
"""Beyond this many passages, a lead reaches further with the root of their number."""


class Leads(Wording):
    """Its keywords have the rarities of the whole corpus, but are matched with hardly any of its rows."""

    def __init__(self, corpus: Corpus, search: Search) -> None:
        pairs = list(zip(corpus.indexes, corpus.selections, strict=True))
        self.samples = [Sample.of(*pair) for pair in pairs]
        stubs = [PartView(*pair, sample.rows[:1]) for pair, sample in zip(pairs, self.samples, strict=True)]
        super().__init__(corpus.part(stubs), search)
        self._states = [selection.derived for selection in corpus.selections]
        self.words = [Words(corpus, *pair, self.keywords) for pair in pairs]
        self.groups = [[*self._groups(corpus, position, search)] for position in range(len(pairs))]
        """Of each index. The rows of a group ascend, and may not all be searchable."""
        keys = [code.key for code in self.query.codes]
        self.witnesses = [_holders(*pair, keys) for pair in pairs]
        """Rows that hold the query's identifiers, which show that the corpus has them."""

    def holds_for(self, corpus: Corpus) -> bool:
        return all(own is other.derived for own, other in zip(self._states, corpus.selections, strict=True))

    def _groups(self, corpus: Corpus, position: int, search: Search) -> Iterator[Ints]:
        index, query, sample = corpus.indexes[position], self.query, self.samples[position]
        if len(sample.rows) and recency_weight(search.weights, query) > NOTICEABLE:
            yield from _above(index, sample, Column.AT)
        if len(sample.rows) and search.weights.signals["importance"] > NOTICEABLE:
            yield from _above(index, sample, Column.IMPORTANCE)
        if search.weights.profile == "classic":
            return
        for speakers in [*self.named.values()][:1]:
            yield index.spoken_by(speakers[0])
        for period in query.periods:
            yield index.subset(period, lambda table: during(table.__getitem__, *period))  # noqa: B023 - called at once
        if self.related is not None:
            yield corpus.rows_holding(position, self.related.terms)
        if query.codes:
            yield corpus.rows_holding(position, [code.key for code in query.codes])
        if any(code.strict for code in query.codes) and not query.only_codes:
            # Look-alikes are barred, and are also the nearest rows.
            others = np.ones(len(index), np.bool_)
            others[corpus.rows_holding(position, [code.family for code in query.codes])] = False
            if not others.all():
                yield others.nonzero()[0]


class Words:
    """The BM25 of the passages of one index. A common term is looked up only for those that are in question."""

    def __init__(self, corpus: Corpus, index: Index, selection: Selection, keywords: Keywords) -> None:
        self._corpus, self._index, self._keywords = corpus, index, keywords
        self._allowed, lengths = selection.passages(index), index.passages[Passage.LENGTH]
        self._scores = np.zeros(len(lengths), np.float32)
        self._common: list[int] = []
        self._best: dict[int, Ints] = {}
        lists, matched, reach = index.postings.holders(keywords.terms), 0, reach_of(index, selection)
        for which in np.argsort(-keywords.rarity, kind="stable").tolist():
            holders, times = lists[which]
            frequency = selection.frequency(index, keywords.terms[which], holders)
            common = frequency > max(_LONG, selection.passage_count // _COMMON)
            if common and matched >= reach:
                self._common.append(which)
            elif frequency:
                passages = holders.astype(np.int64)
                if 2 * frequency < len(passages):
                    (seen,) = self._allowed.take(passages).nonzero()
                    passages, times = passages.take(seen), times.take(seen)
                some = gains(corpus, keywords.rarity[which], times, lengths.take(passages))
                np.add.at(self._scores, passages, some)
                matched = max(matched, frequency)
        self.best(reach)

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

    def best(self, count: int, among: Ints | None = None) -> Ints:
        """The `count` best passages of `among`, or of all that are searchable and match."""
        if among is not None:
            found = self._promising(count, among) if len(among) > 4 * count else among
            return self._greatest(found if len(found) >= count else among, count)
        if count not in self._best:
            found = self._promising(count, None)
            if len(found) < count and self._common:
                found = np.concatenate((found, self._with_only_common_terms(count - len(found))))
            self._best[count] = self._greatest(found, count)
        return self._best[count]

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


def reach_of(index: Index, selection: Selection) -> int:
    """How many passages the lead by words gives."""
    return int(index.vectors.reach * max(selection.passage_count / _ROOTED, 1) ** 0.5)


def _above(index: Index, sample: Sample, column: Column) -> Iterator[Ints]:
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
            last = passages[selection.passages(index).take(passages)][-_WITNESSES:]
            found.append(index.rows_of(last.astype(np.int64)))
    return np.concatenate(found)
