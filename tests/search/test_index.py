"""The index and its fast paths, against slow and obvious ones."""

import math
import random
import zlib
from dataclasses import replace

import bm25s
import numpy as np
import pytest
from support.indexing import (
    ACTIVE,
    corpus_of,
    index_of,
    matches,
    meant_by,
    rank,
    row,
    search,
    seq_of,
    seqs,
)
from support.random_rows import CLOCK, PLAIN, assert_same, random_rows, random_search, searchable

from muninn.model.errors import InvalidInput
from muninn.model.records import TRUST_MULTIPLIER
from muninn.model.rows import Embedding
from muninn.search import analysis
from muninn.search.indexing.index import Index
from muninn.search.indexing.segment import Segment
from muninn.search.ranking import keywords

SEEDS = range(25)


@pytest.mark.parametrize("seed", SEEDS)
def test_rows_that_are_not_searchable_might_never_have_been_there(seed):
    rng = random.Random(seed)
    rows = random_rows(rng, rng.choice([8, 60, 300]))
    index = index_of(rows)
    for _ in range(6):
        asked = random_search(
            rng, reader=rng.choice(["me", "third", None]), weights=rng.choice([None, "classic"])
        )
        without = index_of([one for one in rows if searchable(one, asked)])
        assert_same(rank([index], asked), rank([without], asked))
        assert meant_by([index], asked) == meant_by([without], asked)


@pytest.mark.parametrize("seed", SEEDS)
def test_exactly_the_searchable_rows_are_found(seed):
    rng = random.Random(seed)
    rows = random_rows(rng, 80)
    asked = random_search(rng, weights="classic", limit=100, min_score=-1)
    found = [
        seq for match in rank([index_of(rows)], asked).matches for _, seq in (match.place, *match.duplicates)
    ]
    assert sorted(found) == [one.seq for one in rows if searchable(one, asked)]


@pytest.mark.parametrize("seed", SEEDS)
def test_an_index_does_not_depend_on_how_it_was_fed(seed):
    rng = random.Random(seed)
    rows, index, start = random_rows(rng, 120), Index(), 0
    while start < len(rows):
        batch = rows[start : (start := start + rng.choice([1, 1, 2, 30]))]
        early = [replace(one, state=ACTIVE, embedding=Embedding(one.embedding.spans, None)) for one in batch]
        index.add(Segment.from_bytes(Segment.build(early).to_bytes()))
        rank([index], random_search(rng))
        for one in batch:
            index.restate(one.seq, one.state)
            index.set_embedding(one.seq, one.embedding)
    gone = set(rng.sample(range(200), 30))
    for seq in gone:
        index.remove(seq)
        index.restate(seq, ACTIVE)
    for _ in range(4):
        asked = random_search(rng)
        assert_same(
            rank([index], asked), rank([index_of([one for one in rows if one.seq not in gone])], asked)
        )


@pytest.mark.parametrize("seed", SEEDS)
def test_several_indexes_rank_as_one(seed):
    rng = random.Random(seed)
    rows = [replace(one, state=ACTIVE) for one in random_rows(rng, 200) if one.record.session]
    parts = [index_of([one for one in rows if one.record.session == name]) for name in "ab"]
    asked = replace(random_search(rng, limit=200), exclude=frozenset())
    apart = rank([parts[0], Index(), parts[1]], asked).matches
    together = rank([index_of(rows)], asked).matches
    assert {seq_of(m): m.score for m in apart} == pytest.approx(
        {seq_of(m): m.score for m in together}, abs=1e-5
    )
    assert all(parts[m.place[0] // 2].row_of(seq_of(m)) is not None for m in apart)


@pytest.mark.parametrize("seed", SEEDS)
def test_scores_are_explained_ordered_and_between_0_and_1(seed):
    rng = random.Random(seed)
    found = rank([index_of(random_rows(rng, 150))], random_search(rng, since=None, limit=30)).matches
    for match in found:
        assert sum(match.breakdown.values()) == pytest.approx(match.score)
        assert min(match.breakdown.values()) >= 0
        assert match.score <= 1
    assert [m.score for m in found] == pytest.approx(sorted((m.score for m in found), reverse=True))


def test_bm25_agrees_with_another_library():
    rng = random.Random(1)
    documents = [rng.choices(PLAIN, range(1, 13), k=rng.randint(1, 30)) for _ in range(300)]
    oracle = bm25s.BM25(k1=keywords.K1, b=keywords.B, method="lucene")
    oracle.index(documents, show_progress=False)
    corpus = corpus_of(
        [index_of([row(seq, " ".join(words)) for seq, words in enumerate(documents)])], search("")
    )
    for _ in range(10):
        query = rng.sample(PLAIN, 3)
        ours = keywords.match_keywords(corpus, analysis.analyse(" ".join(query)).terms)
        assert ours.by_place == pytest.approx(oracle.get_scores(query), rel=1e-4)


def test_classic_is_the_reference_formula_over_every_row():
    rng = np.random.default_rng(2)
    trusts = list(TRUST_MULTIPLIER)
    rows = [
        row(
            seq,
            f"oak {seq}" if seq % 9 == 0 else f"elm {seq}",
            vector=rng.normal(size=16),
            days_ago=seq / 2,
            importance=rng.random(),
            state=ACTIVE._replace(trust=trusts[seq % 3]),
        )
        for seq in range(400)
    ]
    query = rows[5].embedding.vectors[0].astype(float)

    def expected(one):
        vector = one.embedding.vectors[0].astype(float)
        cosine = vector @ query / np.linalg.norm(vector) / np.linalg.norm(query)
        parts = 0.5 * cosine + 0.2 * math.exp(-0.01 * one.seq / 2) + 0.2 * one.record.importance
        return (parts + 0.1 * (one.seq % 9 == 0)) * TRUST_MULTIPLIER[one.state.trust]

    found = matches(index_of(rows), "oak", vector=query, weights="classic", limit=400, min_score=-1)
    assert {seq_of(m): m.score for m in found} == pytest.approx({r.seq: expected(r) for r in rows}, abs=1e-6)


def test_a_quarantined_row_neither_lends_nor_borrows():
    held = ACTIVE._replace(status="quarantined")

    def scores(question_state, reply_state):
        rows = [
            row(1, "Which tree do you like?", session="s", speaker="A", state=question_state),
            row(2, "The oak.", session="s", speaker="B", state=reply_state),
        ]
        return {seq_of(match): match.score for match in matches(index_of(rows), "tree")}

    assert scores(ACTIVE, ACTIVE)[2] > 0.2
    assert scores(held, ACTIVE)[2] < 0.03
    assert scores(ACTIVE, held)[2] < 0.03


def test_expiry_is_seen_without_a_write_and_in_both_directions():
    index = index_of([row(1, "oak", state=ACTIVE._replace(expires_at=CLOCK + 5))])
    assert [seqs(index, "oak", clock=CLOCK + later) for later in (0, 4, 5, 0)] == [[1], [1], [], [1]]


def test_a_fact_borrows_its_episodes_vector_and_is_found_only_when_asked_for():
    index = index_of(
        [
            row(1, "first episode", vector=[1, 0]),
            row(2, "second episode", vector=[0, 1]),
            row(3, "one fact", tier="semantic", origin=1),
            row(4, "another fact", tier="semantic", origin=2),
        ]
    )
    assert seqs(index, "x", vector=[1, 0], tiers=["semantic"]) == [3, 4]
    assert seqs(index, "x", vector=[0, 1], tiers=["semantic"]) == [4, 3]
    assert sorted(seqs(index, "fact", tiers=["semantic", "episodic"])) == [1, 2]
    index.restate(1, ACTIVE._replace(status="retracted"))
    assert seqs(index, "x", vector=[1, 0], tiers=["semantic"], min_score=0.1) == []


def test_copies_fold_across_indexes_and_cannot_crowd_out_the_rest():
    copies = [row(seq, "oak oak", days_ago=500 - seq) for seq in range(500)]
    others = [row(500 + n, f"an oak and {n} more words than that") for n in range(20)]
    first, *rest = matches([index_of(copies + others), index_of([row(7, "oak oak", days_ago=9)])], "oak")
    assert (first.place, first.duplicates) == ((0, 499), (*((0, seq) for seq in range(499)), (1, 7)))
    assert len(rest) == 9


def test_ties_go_to_the_more_recent_however_many_there_are():
    rows = [row(seq, f"oak {seq}", days_ago=seq * 7 % 300) for seq in range(300)]
    newest = [one.seq for one in sorted(rows, key=lambda one: one.record.at, reverse=True)][:10]
    assert seqs(index_of(rows), "oak") == seqs(index_of(rows), "oak", weights={"recency": 0}) == newest


def test_a_checkpoint_of_another_version_or_cut_short_is_not_loaded(monkeypatch):
    data = Segment.build([row(1, "oak", vector=[1, 2], speaker="Ana\n", metadata={"a": "\n"})]).to_bytes()
    assert len(Segment.from_bytes(data)) == 1
    assert all(Segment.from_bytes(data[:size]) is None for size in range(0, len(data), 37))
    monkeypatch.setattr(analysis, "VERSION", analysis.VERSION + 1)
    assert Segment.from_bytes(data) is None


def test_a_vector_of_another_size_is_refused():
    index = index_of([row(1, "oak", vector=[1, 2])])
    with pytest.raises(InvalidInput, match="3 dimensions"):
        seqs(index, "oak", vector=[1, 2, 3])
    with pytest.raises(InvalidInput, match="3 dimensions"):
        index.add(Segment.build([row(2, "elm", vector=[1, 2, 3])]))
    assert seqs(index, "oak elm") == [1]


def test_nothing_to_search():
    assert seqs([], "oak") == seqs(Index(), "oak") == seqs(index_of([]), "oak", vector=[1, 2]) == []
    assert index_of([]).nbytes < index_of([row(1, "oak", vector=[1, 2])]).nbytes


def test_a_change_to_the_analysis_raises_its_version():
    text = "Yesterday my sister bought 2 puppies in Köln? 我的猫 जयपुर Москве KTR-5093, room 210, a/b.py"
    segment = Segment.build([row(1, text, speaker="Ana", session="s", role="user")])
    keys, starts, passages, counts = segment.postings
    arrays = (
        segment.rows,
        segment.passages,
        keys.repeat(np.diff(starts)),
        np.column_stack((passages, counts)),
    )
    assert (analysis.VERSION, zlib.crc32(repr([array.tolist() for array in arrays]).encode())) == (
        9,
        475211596,
    )
