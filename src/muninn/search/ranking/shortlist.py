"""The first pass through a large corpus, whose work hardly grows with the corpus.

The best rows by words and by meaning make a *shortlist* of a thousand or so. A scan of the shortlist picks the seeds,
and the ranker gets a part of the corpus that has only those and the turns around them.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from muninn.model.errors import Unavailable
from muninn.model.rows import quantize
from muninn.search.columns import Column, Ints, Passage, distinct
from muninn.search.indexing.corpus import Corpus, PartView
from muninn.search.learned.models import Asks
from muninn.search.ranking import unasked
from muninn.search.ranking.candidates import NEIGHBOURS, NOTICEABLE, OWN, Scan, classify_query
from muninn.search.ranking.keywords import WordMatches, match_identifiers, match_keywords
from muninn.search.ranking.large_corpus import Plan
from muninn.search.ranking.request import ModelResults, RemoteAnswer, Search

_MOST_LASTING = 50_000
"""A profile is drawn from only the lasting statements that were written last, which bounds its time."""
_REACH = OWN + int(np.abs(NEIGHBOURS).max())
"""The window of a seed's furthest neighbour ends this many turns from the seed."""


def ask_services(plans: Sequence[Plan], vector: NDArray[np.float32] | None) -> dict[int, RemoteAnswer]:
    """The proposals for each space whose vectors are in a service. Call it while no index is locked."""
    answers = {}
    for plan in plans:
        if plan.remote and vector is not None:
            passages, is_complete = plan.remote.unsent(plan.by_meaning.everything)
            try:
                proposed = plan.by_meaning.best(partial(plan.remote.propose, quantize(vector)))
                passages = np.concatenate((passages, proposed))
            except Unavailable:
                is_complete = False
            rows = plan.by_meaning.tables.passages[Passage.ROW].take(passages)
            seqs = plan.by_meaning.tables.rows[Column.SEQ].take(rows)
            answers[plan.index.space] = RemoteAnswer(seqs, plan.remote.last_seq, is_complete)
    return answers


class Shortlist(NamedTuple):
    corpus: Corpus
    plans: Sequence[Plan]
    models: ModelResults
    mean_cosine: float
    """Of the whole corpus, estimated from a sample."""
    scan: Scan
    """Of the shortlisted rows."""

    @classmethod
    def of(
        cls, corpus: Corpus, search: Search, words: WordMatches, plans: Sequence[Plan], models: ModelResults
    ) -> "Shortlist":
        views = [
            PartView(plan.index, plan.selection, distinct(np.concatenate([*_rows(plan, search, models)])))
            for plan in plans
        ]
        part = corpus.part(views)
        bm25 = [view.best(plan.keywords.at(view.passages)) for view, plan in zip(views, plans, strict=True)]
        words = words._replace(
            keywords=words.keywords._replace(by_place=np.concatenate(bm25)),
            identifiers=match_identifiers(part, search.query),
            related=words.related and match_keywords(part, words.related.terms),
        )
        mean = _mean_cosine(plans, models.vector)
        return cls(corpus, plans, models, mean, Scan.of(part, search, words, models, mean))

    def choose(self, count: int) -> tuple[Scan, Ints]:
        """A scan of the turns around `count` seeds, and the places in it that are worth scoring."""
        first, words = self.scan, self.scan.words
        seeds = first.seeds(count)
        # Scores are relative to the best rows, so those must be in the part too.
        tops = [first.nearest, *(each.by_place.argmax() for each in (words.keywords, words.related) if each)]
        views, places, start = [], [], 0
        for position, plan in enumerate(self.plans):
            own_seeds, own_tops = (_rows_at(first.corpus, position, some) for some in (seeds, np.array(tops)))
            views.append(view := _view_around(plan, own_seeds, own_tops))
            places.append(start + np.isin(view.rows, own_seeds, assume_unique=True, kind="sort").nonzero()[0])
            start += len(view.rows)
        part = self.corpus.part(views)
        scan = Scan.of(
            part, first.search, words.matched_in(part, first.search), self.models, self.mean_cosine
        )
        return scan, scan.with_neighbours(np.concatenate(places))


def _rows(plan: Plan, search: Search, models: ModelResults) -> Iterator[Ints]:
    """The shortlist of one index, in parts that may overlap."""
    yield plan.rows_by_words
    if search.tokens is not None:
        yield from _unasked_rows(plan, search, models)
    if models.vector is not None:
        index = plan.index
        nearest = plan.by_meaning.best(partial(index.vector_index.propose, quantize(models.vector)))
        rows = index.rows_of(nearest)
        if index.vectors.first_in_memory:
            rows = np.concatenate((rows, _remote_rows(plan, models.remote.get(index.space))))
        yield plan.searchable_with_vectors_of(rows)


def _remote_rows(plan: Plan, answer: RemoteAnswer | None) -> Ints:
    """What the service proposed, and the rows whose vectors have left this process since it was asked."""
    table, first_in_memory = plan.index.rows, plan.index.vectors.first_in_memory
    seqs, last_seq, _ = answer or RemoteAnswer(np.empty(0, np.int64), 0, is_complete=True)
    proposed = table[Column.SEQ].searchsorted(seqs).clip(max=len(plan.index) - 1)
    since = table[Column.SEQ].searchsorted(last_seq, side="right")
    return np.concatenate(
        (proposed, np.arange(since, table[Column.FIRST_PASSAGE].searchsorted(first_in_memory)))
    )


def _unasked_rows(plan: Plan, search: Search, models: ModelResults) -> Iterator[Ints]:
    """Only a request for an overview or for the latest looks beyond the rows that may be standing statements."""
    index, request = plan.index, classify_query(search, models.vector).request[0]
    rows = index.subset("standing", unasked.may_stand)
    if request[[Asks.OVERVIEW, Asks.LATELY]].max() > NOTICEABLE:
        rows = distinct(np.concatenate((rows, index.subset("lasting", unasked.is_lasting)[-_MOST_LASTING:])))
    rows = rows[plan.selection.searchable.take(rows)]

    def column(name: Column) -> Ints:
        return np.asarray(index.rows[name].take(rows))

    return map(
        rows.take, unasked.best_rows(unasked.labels_of(column), column, request, plan.by_meaning.count)
    )


def _mean_cosine(plans: Sequence[Plan], vector: NDArray[np.float32] | None) -> float:
    if vector is None:
        return 0
    query = quantize(vector)
    totals, counts = zip(
        *(plan.sample.cosines(plan.index, plan.selection, query) for plan in plans), strict=True
    )
    return float(sum(totals) / (sum(counts) or 1))


def _view_around(plan: Plan, seeds: Ints, others: Ints) -> PartView:
    """A view of the seeds, of every turn that scoring them or their neighbours will look at, and of `others`."""
    index, selection = plan.index, plan.selection
    seeds_in_conversation = seeds[selection.turns.take(seeds)]
    around = index.order.around(index.rows, selection.turns, selection.count, seeds_in_conversation, _REACH)
    rows = index.order.sort(index.rows, np.concatenate((seeds, around, others, plan.identifier_holders)))
    turns = selection.turns.take(rows)
    return PartView(
        index, selection, np.concatenate((rows[turns], rows[~turns])), int(np.count_nonzero(turns))
    )


def _rows_at(corpus: Corpus, position: int, places: Ints) -> Ints:
    """The rows of one index at those of `places` that are in it."""
    start, end = corpus.starts[position : position + 2]
    return corpus.views[position].rows.take(places[(places >= start) & (places < end)] - start)
