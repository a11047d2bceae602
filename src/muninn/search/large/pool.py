"""The first pass through a large corpus, whose work hardly grows with it.

Leads by meaning and by words give a *pool* of a thousand rows or so. A `Scan` of the pool picks the seeds, and the
ranker gets a part of the corpus that has only those and the turns around them.
"""

from collections.abc import Callable, Iterator
from copy import copy
from functools import partial

import numpy as np

from muninn.model.rows import quantize
from muninn.search.indexing.columns import Column, Ints, Mask, distinct
from muninn.search.indexing.index import Index
from muninn.search.indexing.selection import Selection
from muninn.search.indexing.view import PartView
from muninn.search.large.leads import Leads, reach_of
from muninn.search.learned.classifier import Asks, Label
from muninn.search.ranking import unasked
from muninn.search.ranking.candidates import OWN
from muninn.search.ranking.corpus import Corpus
from muninn.search.ranking.exact import match_identifiers
from muninn.search.ranking.keyword_stage import Wording
from muninn.search.ranking.keywords import match_keywords
from muninn.search.ranking.request import Search
from muninn.search.ranking.scan import NEIGHBOURS, NOTICEABLE, Scan, reading_of, unasked_rows

_REACH = 3
"""Each lead gives at least this many times as many passages as there are to be seeds."""
_DEARER = 4
"""A passage costs far more to find by meaning than by words, so that lead gives this many times fewer."""
_MOST_LASTING = 50_000
"""A profile is drawn from this many of the lasting statements, those written last."""
_WELL_SERVED = 8
"""A group with one in this many of a lead's best rows needs no search of its own."""


def read_words(corpus: Corpus, search: Search) -> Wording:
    return Leads(corpus, search) if corpus.is_large else Wording(corpus, search)


def first_pass(corpus: Corpus, search: Search, wording: Wording | None) -> Callable[[int], tuple[Scan, Ints]]:
    """A function from a number of seeds to a scan, and the places in the scan's corpus that deserve the signals."""
    if wording is None or isinstance(wording, Leads) != corpus.is_large or not wording.holds_for(corpus):
        wording = read_words(corpus, search)
    if isinstance(wording, Leads):
        return _Pool(corpus, search, wording).choose
    scan = Scan(corpus, search, wording)
    return lambda count: (scan, scan.choose(count))


class _Pool:
    def __init__(self, corpus: Corpus, search: Search, leads: Leads) -> None:
        self._corpus, self._search, self._leads = corpus, search, leads
        self._vector = None if search.vector is None else quantize(search.vector)
        self._mean = self._mean_cosine()

    def choose(self, count: int) -> tuple[Scan, Ints]:
        corpus, search = self._corpus, self._search
        pool = self._scan_pool(count)
        seeds = pool.seeds(count)
        # What the scores are relative to must stay in view.
        tops = [pool.nearest, pool.keywords.by_place.argmax()]
        tops += [] if pool.related is None else [pool.related.by_place.argmax()]
        views, places, start = [], [], 0
        for position in range(len(corpus.indexes)):
            rows, others = (_rows_at(pool.corpus, position, some) for some in (seeds, np.array(tops)))
            view, chosen = self._surround(position, rows, others)
            views.append(view)
            places.append(start + chosen)
            start += len(view.rows)
        part = corpus.part(views)
        scan = Scan(part, search, Wording(part, search, self._leads.query), self._mean)
        return scan, scan.with_neighbours(np.concatenate(places))

    def _mean_cosine(self) -> float:
        if self._vector is None:
            return 0
        each = zip(self._leads.samples, self._corpus.indexes, self._corpus.selections, strict=True)
        totals, counts = zip(
            *(sample.cosines(index, own, self._vector) for sample, index, own in each), strict=True
        )
        return float(sum(totals) / (sum(counts) or 1))

    def _scan_pool(self, count: int) -> Scan:
        corpus, leads = self._corpus, self._leads
        views = [
            PartView(index, selection, distinct(np.concatenate([*self._pool(position, count)])))
            for position, (index, selection) in enumerate(zip(corpus.indexes, corpus.selections, strict=True))
        ]
        pool, wording = corpus.part(views), copy(leads)
        by_place = [
            view.best(words.at(view.passages)) for view, words in zip(views, leads.words, strict=True)
        ]
        wording.keywords = leads.keywords._replace(by_place=np.concatenate(by_place))
        wording.exact = match_identifiers(pool, leads.query)
        wording.related = leads.related and match_keywords(pool, leads.related.terms)
        return Scan(pool, self._search, wording, self._mean)

    def _pool(self, position: int, count: int) -> Iterator[Ints]:
        """The best rows of one index by each lead, and the best of each group that those have too few of."""
        index, selection = self._corpus.indexes[position], self._corpus.selections[position]
        reach = max(reach_of(index, selection), _REACH * count)
        yield self._leads.samples[position].rows[:1]
        if selection.count <= reach:
            yield selection.searchable.nonzero()[0]
        groups = self._leads.groups[position]
        if self._search.tokens is not None:
            yield from self._unasked(index, selection, count)
            groups = [*groups, index.subset("lasting", _is_lasting)]
        leads = [(self._by_words, reach)]
        if self._vector is not None:
            leads.append((self._by_meaning, max(reach // _DEARER, _REACH * count)))
        for lead, reach in leads:
            yield (best := _enough(partial(lead, position, None), reach, count))
            for group in groups:
                if np.count_nonzero(_within(group, best)) < max(count, reach // _WELL_SERVED):
                    rows = group[selection.searchable.take(group)]
                    few = len(rows) <= reach // 2
                    yield rows if few else _enough(partial(lead, position, rows), reach // 2, count)

    def _unasked(self, index: Index, selection: Selection, count: int) -> Iterator[Ints]:
        """Only a request for an overview or for the latest looks beyond the rows that may stand."""
        request = reading_of(self._search, self._leads.query).request[0]
        rows = index.subset("standing", unasked.may_stand)
        if request[[Asks.OVERVIEW, Asks.LATELY]].max() > NOTICEABLE:
            rows = distinct(np.concatenate((rows, index.subset("lasting", _is_lasting)[-_MOST_LASTING:])))
        rows = rows[selection.searchable.take(rows)]

        def column(name: Column) -> Ints:
            return np.asarray(index.rows[name].take(rows))

        return map(rows.take, unasked_rows(unasked.labels_of(column), column, request, count))

    def _by_words(self, position: int, rows: Ints | None, reach: int) -> Ints:
        index = self._corpus.indexes[position]
        among = None if rows is None else index.passages_at(rows)[0]
        return index.rows_of(self._leads.words[position].best(reach, among))

    def _by_meaning(self, position: int, rows: Ints | None, reach: int) -> Ints:
        assert self._vector is not None
        index, selection = self._corpus.indexes[position], self._corpus.selections[position]
        allowed: Mask | Ints
        if not selection.borrows:
            allowed = selection.passages(index) if rows is None else index.passages_at(rows)[0]
            return index.rows_of(index.vectors.nearest(self._vector, index.tables, allowed, reach))
        rows = selection.searchable.nonzero()[0] if rows is None else rows
        sources, near = selection.sources(index, rows), np.zeros(len(index), np.bool_)
        allowed = index.passages_at(distinct(sources))[0]
        near[index.rows_of(index.vectors.nearest(self._vector, index.tables, allowed, reach))] = True
        found: Ints = rows[near.take(sources)]
        return found

    def _surround(self, position: int, seeds: Ints, others: Ints) -> tuple[PartView, Ints]:
        """A view in which the seeds and their neighbours have their whole windows, and the seeds' places."""
        index, selection = self._corpus.indexes[position], self._corpus.selections[position]
        reach = OWN + int(np.abs(NEIGHBOURS).max())
        around = index.order.around(
            index.rows, selection.turns, selection.count, seeds[selection.turns.take(seeds)], reach
        )
        rows = index.order.sort(
            index.rows, np.concatenate((seeds, around, others, self._leads.witnesses[position]))
        )
        turns = selection.turns.take(rows)
        view = PartView(
            index, selection, np.concatenate((rows[turns], rows[~turns])), int(np.count_nonzero(turns))
        )
        return view, _within(seeds, view.rows).nonzero()[0]


def _is_lasting(table: Ints) -> Mask:
    labels = unasked.labels_of(table.__getitem__)
    return np.asarray(np.maximum(labels[:, Label.LASTING], labels[:, Label.CHANGE]) > 0.5)


def _rows_at(corpus: Corpus, position: int, places: Ints) -> Ints:
    """The rows of one index at those of `places` that are in it, ascending."""
    start, end = corpus.starts[position : position + 2]
    return np.sort(corpus.views[position].rows.take(places[(places >= start) & (places < end)] - start))


def _within(ascending: Ints, rows: Ints) -> Mask:
    if not len(ascending):
        return np.zeros(len(rows), np.bool_)
    within: Mask = ascending.take(ascending.searchsorted(rows), mode="clip") == rows
    return within


def _enough(lead: Callable[[int], Ints], reach: int, count: int) -> Ints:
    """The rows of the best passages, ascending. It asks for more if those of a few long texts fill the answer."""
    while len(rows := distinct(found := lead(reach))) < count and len(found) >= reach:
        reach = 4 * len(found)
    return rows
