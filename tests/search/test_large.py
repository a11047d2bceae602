"""The shortlist of a large corpus, against the arrays of all rows that a small one gets."""

import random
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest
from support.indexing import ACTIVE, NOW, index_of, prepared, rank, row, search, seq_of
from support.random_rows import CLOCK, assert_same, random_rows, random_search, searchable, some_time

from muninn.model.filters import parse_filter
from muninn.model.rows import Embedding
from muninn.search.columns import Column
from muninn.search.indexing import corpus, order, postings
from muninn.search.indexing import index as indexing
from muninn.search.indexing.index import Index, Selection
from muninn.search.indexing.order import Order
from muninn.search.indexing.segment import Segment
from muninn.search.ranking import large_corpus, ranker
from muninn.search.vectors import proposers
from muninn.search.vectors.proposers import Allowed, VectorIndex
from muninn.search.vectors.table import VectorTable


@contextmanager
def as_large(depth=1000):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(corpus, "LARGE", 0)
        patch.setattr(large_corpus, "MOST_LONG", 10**6)
        patch.setattr(VectorTable, "depth", depth)
        yield


def top(ranking):
    return [(m.place, m.span, m.weak, m.duplicates, round(m.score, 4)) for m in ranking.matches]


@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(n, marks=pytest.mark.slow) for n in range(2, 16))])
def test_a_shortlist_that_reaches_every_row_ranks_as_the_arrays_do(seed, monkeypatch):
    monkeypatch.setattr(indexing, "_ALWAYS_AFRESH", 0)
    monkeypatch.setattr(order, "_SLOT", 8)
    rng = random.Random(seed)
    rows, size = random_rows(rng, 330), 300
    indexes = [index_of(rows[:size]), *([Index(), index_of(random_rows(rng, 40))] if seed % 3 == 0 else [])]
    for _ in range(6):
        asked = random_search(rng, weights=rng.choice([None, None, "classic"]), limit=5)
        asked.tiers = ["semantic"] if rng.random() < 0.15 else asked.tiers
        with as_large():
            rank(indexes, asked)
            indexes[0].add(Segment.build(rows[size : (size := size + 5)]))
            indexes[0].remove(rng.randrange(size))
            found = rank(indexes, asked)
        indexes[0].selections.clear()
        expected = rank(indexes, asked)
        assert [each[:4] for each in top(found)] == [each[:4] for each in top(expected)]
        assert [m.score for m in found.matches] == pytest.approx(
            [m.score for m in expected.matches], abs=1e-5
        )


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, 5))])
def test_hidden_rows_alter_nothing_in_a_shortlist(seed):
    rng = random.Random(seed)
    rows = random_rows(rng, 900)
    index = index_of(rows)
    with as_large(depth=20), pytest.MonkeyPatch.context() as patch:
        patch.setattr(ranker, "SEEDS", 8)
        patch.setattr(large_corpus, "SAMPLE_SIZE", 16)
        patch.setattr(proposers, "_CHECKED", 8)
        for _ in range(3):
            asked = random_search(rng, limit=4)
            without = index_of([one for one in rows if searchable(one, asked)])
            assert_same(rank([index], asked), rank([without], asked))


@pytest.fixture(scope="module")
def crowd():
    """1,500 rows that match "oak" and the vector (1, 0) well, and some that are found for another reason."""
    rng = random.Random(0)
    rows = [
        row(
            seq,
            f"oak elm{seq} KTR-{seq + 1000}",
            vector=[1, rng.uniform(0, 0.5)],
            days_ago=rng.uniform(400, 500),
        )
        for seq in range(1500)
    ]
    rows += [row(1500 + n, f"fir{n}", vector=[-1, rng.uniform(0, 1)], days_ago=600) for n in range(300)]
    weak = {"vector": [1, 0.6], "days_ago": 450}
    odd = {
        "speaker": ("oak, they said at some length", weak | {"speaker": "Ana"}),
        "date": ("oak, on that very day", weak | {"days_ago": 1}),
        "important": ("oak, and it matters much", weak | {"importance": 1.0}),
        "filtered": ("nothing alike", weak | {"vector": [0.2, 1], "metadata": {"rare": True}}),
        "code": ("parcel ZX-77001", weak | {"vector": [0, 1]}),
        "related": ("oak, next to the willow tree", weak),
    }
    rows += [row(2000 + n, text, **fields) for n, (text, fields) in enumerate(odd.values())]
    return index_of(rows), {name: 2000 + n for n, name in enumerate(odd)}


@pytest.mark.parametrize(
    ("wanted", "text", "options"),
    [
        ("speaker", "Ana oak", {"weights": {"speaker": 1}}),
        ("date", "oak yesterday", {}),
        ("date", "the latest oak", {}),
        ("date", "oak", {"weights": "classic"}),
        ("important", "oak", {"weights": {"importance": 1}}),
        ("filtered", "oak", {"where": parse_filter({"rare": True})}),
        ("code", "oak ZX-77001", {}),
        ("related", "oak", {"related": "willow", "weights": {"related": 1}}),
        ("related", "oak KTR-0001 willow", {}),
    ],
)
def test_a_row_that_wins_by_a_bonus_is_found_far_down_by_words_and_by_meaning(crowd, wanted, text, options):
    index, seqs = crowd
    asked = search(text, vector=[1, 0], limit=3, **options)
    with as_large(depth=150):
        found = rank([index], asked)
    assert seqs[wanted] in [seq_of(match) for match in found.matches]
    own, expected = found.matches[0], rank([index], asked).matches[0]
    assert (seq_of(own), own.score) == (seq_of(expected), pytest.approx(expected.score, abs=0.001))


def test_a_common_term_that_is_only_looked_up_counts_in_full(monkeypatch):
    monkeypatch.setattr(large_corpus, "_LONG", 100)
    rng = random.Random(0)
    texts = [" ".join(["oak"] * rng.randrange(4) + ["elm"] * (n % 4 == 0) + [f"w{n}"]) for n in range(800)]
    index, asked = (
        index_of([row(n, text, days_ago=n % 97) for n, text in enumerate(texts)]),
        search("oak elm"),
    )
    with as_large(depth=150):
        found = rank([index], asked)
    assert top(found) == top(rank([index], asked))


def test_copies_and_long_texts_do_not_fill_a_shortlist():
    rows = [row(n, "oak oak", vector=[1, 0], days_ago=n % 50) for n in range(400)]
    rows.append(row(400, "Oak oak oak. " * 12_000, vector=[1, 0]))
    rows += [row(500 + n, f"an oak and {n} more", vector=[1, 0.2 + n / 100]) for n in range(200)]
    index, asked = index_of(rows), search("oak", vector=[1, 0])
    assert index.passages.shape[1] > len(index) + 150
    with as_large(depth=20):
        found = rank([index], asked)
    assert top(found) == top(rank([index], asked))


@pytest.mark.parametrize("seed", range(4))
def test_a_selection_that_follows_changes_is_the_one_made_afresh(seed, monkeypatch):
    monkeypatch.setattr(indexing, "_ALWAYS_AFRESH", 0)
    rng = random.Random(seed)
    rows, size = random_rows(rng, 500), 400
    index, asked = index_of(rows[:size]), random_search(rng)
    key = int(index.postings._runs[0].keys[np.diff(index.postings._runs[0].starts).argmax()])
    kept = Selection.of(index, asked.filters)
    for _ in range(40):
        match rng.randrange(5):
            case 0:
                index.add(Segment.build(rows[size : (size := size + 2)]))
            case 1:
                index.remove(rng.randrange(size))
            case 2:
                index.restate(rng.randrange(size), rng.choice(rows).state)
            case 3:
                index.set_embedding(
                    seq := rng.randrange(1, size), Embedding(rows[seq - 1].embedding.spans, None)
                )
            case 4:
                asked = replace(asked, clock=rng.choice([CLOCK, some_time(rng), some_time(rng) - 1]))
        assert Selection.of(index, asked.filters) is kept
        states = [
            (
                each.searchable.tolist(),
                each.turns.tolist(),
                each.passages(index).tolist(),
                (each.count, each.passage_count, each.term_count),
                each.frequency(index, key, index.postings.holders([key])[0].passages),
            )
            for each in (kept, Selection(index, asked.filters, kept._excluded))
        ]
        assert states[0] == states[1]


@pytest.mark.parametrize("share", [1, 0.5, 0.02])
def test_the_turns_around_a_row_are_those_of_the_sorted_whole(share, monkeypatch):
    monkeypatch.setattr(order, "_SLOT", 32)
    rng, kept = np.random.default_rng(0), Order()
    table = rng.integers(60, size=(len(Column), 4200))
    wanted = (rng.random(4200) < share) & (table[Column.SESSION] % 7 != 3)
    for size in range(4000, 4200, 9):
        turns, some = wanted[:size], table[:, :size]
        whole = [n for n in np.lexsort((some[Column.AT], some[Column.SESSION])).tolist() if turns[n]]
        places = [0, len(whole) - 1, whole.index(max(whole)), *rng.integers(len(whole), size=3)]
        seeds = np.array([whole[place] for place in places])
        found = kept.sort(some, kept.around(some, turns, len(whole), seeds, 3)).tolist()
        assert found == [n for n in whole if n in set(found)]
        assert {n for place in places for n in whole[max(place - 3, 0) : place + 4]} <= set(found)
    assert kept.rows(table).tolist() == np.lexsort((table[Column.AT], table[Column.SESSION])).tolist()


def test_postings_are_the_same_however_their_runs_were_merged(monkeypatch):
    monkeypatch.setattr(postings, "_FULL", 300)
    rng, kept, expected, size = np.random.default_rng(0), postings.Postings(), {}, 0
    for _ in range(60):
        count = rng.choice([0, 1, 1, 30])
        entries = [
            (k, n, rng.integers(1, 300)) for n in range(count) for k in rng.choice(40, 5, replace=False)
        ]
        keys, passages, times = np.array(entries, np.int64).reshape(-1, 3).T
        kept.add(postings.Run.sort(keys, passages.astype(np.int32), times), size)
        for key, passage, each in entries:
            expected.setdefault(key, []).append((size + passage, min(each, 255)))
        size += count
        (holders,) = kept.holders([key := rng.integers(42)])
        assert list(zip(*holders, strict=True)) == expected.get(key, [])
        assert list(zip(*kept.find([key])[1:], strict=True)) == expected.get(key, [])
        assert kept.count(np.array([key])) == len(expected.get(key, []))


def test_rows_that_expire_leave_a_shortlist():
    rows = [row(n, f"oak w{n}", state=ACTIVE._replace(expires_at=CLOCK + n)) for n in range(1, 2200)]
    index = index_of([*rows, row(3000, "oak", at=NOW - timedelta(days=9))])
    with as_large():
        found = [rank([index], search("w7", clock=CLOCK + later)).matches[:1] for later in (0, 6, 7, 3)]
    assert [seq_of(each[0]) == 7 for each in found] == [True, True, False, True]


@pytest.mark.parametrize("text", ["zebra", "willow"])
def test_with_no_vector_a_shortlist_offers_no_row_that_the_arrays_would_not(crowd, text):
    with as_large():
        found = rank([crowd[0]], search(text))
    assert top(found) == top(rank([crowd[0]], search(text)))


def test_copies_of_a_rare_term_leave_room_for_the_rows_of_a_common_one(monkeypatch):
    monkeypatch.setattr(large_corpus, "_LONG", 100)
    rows = [row(n, "rare", vector=[1, 0]) for n in range(160)]
    index = index_of(rows + [row(200 + n, f"oak elm{n}", vector=[1, 0]) for n in range(900)])
    with as_large(depth=150):
        assert len(rank([index], search("rare oak", vector=None)).matches) == 10


def test_a_query_with_thousands_of_dates_and_terms_is_cut_before_the_work(crowd, monkeypatch):
    text = " ".join(f"{NOW - timedelta(days=n):%Y-%m-%d} elm{n}" for n in range(1500))
    asked, counts = [], postings.Postings.counts
    monkeypatch.setattr(
        postings.Postings, "counts", lambda *given: asked.append(len(given[1])) or counts(*given)
    )
    with as_large():
        assert len(prepared([crowd[0]], search(text, vector=None)).search.query.periods) == 16
    assert max(asked) <= 128


def test_passages_with_no_vector_are_not_among_the_nearest():
    held = VectorIndex.in_memory()
    held.store.put(0, np.array([[9, 1]] * 3 + [[0, 0]] * 200, np.int8))
    assert held.propose(np.array([9, 0], np.int8), Allowed(np.arange(203), 203), 60).tolist() == [0, 1, 2]
