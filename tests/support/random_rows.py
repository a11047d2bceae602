"""Random rows and searches, and the obvious way to tell what a search may use."""

from datetime import timedelta

import pytest

from muninn.model.access import audience_of, may_see
from muninn.model.filters import parse_filter
from muninn.model.records import TRUST_MULTIPLIER
from muninn.model.rows import State
from muninn.model.times import NEVER, micros
from support.indexing import NOW, row, search

PLAIN = ["oak", "elm", "ash", "fir", "yew", "pine", "birch", "larch", "cedar", "willow", "maple", "beech"]
WORDS = [*PLAIN, "I", "you", "why?", "Ana", "Bob", "KTR-5093", "KTR-5039", "room 210", "yesterday", "latest"]
CLOCK = micros(NOW)


def some_time(rng):
    return CLOCK - rng.randrange(-2, 6) * 86_400_000_000


def random_rows(rng, count):
    rows = []
    for seq in range(1, count + 1):
        owner = rng.choice(["me", "me", "other"])
        ended = (some_time(rng), some_time(rng)) if rng.random() < 0.15 else (NEVER, NEVER)
        state = State(
            rng.choice(["active"] * 8 + ["quarantined", "retracted"]),
            rng.choice(list(TRUST_MULTIPLIER)),
            audience_of(owner, rng.choice(["private", "shared", "shared", ("me",), ("third",)])),
            some_time(rng) if rng.random() < 0.15 else NEVER,
            *ended,
        )
        fact = rng.random() < 0.1
        made = row(
            seq,
            " ".join(rng.choices(WORDS, k=rng.choice([1, 3, 6, 6, 6, 200]))),
            vector=None if fact or rng.random() < 0.1 else lambda _: [rng.gauss(0.3, 1) for _ in range(8)],
            state=state,
            origin=rng.randrange(seq) if fact else None,
            tier="semantic" if fact or rng.random() < 0.1 else "episodic",
            agent=owner,
            days_ago=rng.randrange(5),
            stored_at=NOW - timedelta(days=rng.randrange(5)),
            session=rng.choice([None, "a", "b"]),
            speaker=rng.choice([None, "Ana", "Ana", "Cy" if owner == "me" else "Bob"]),
            role=rng.choice([None, "user", "assistant"]),
            importance=rng.random(),
            metadata={"n": rng.randrange(10)},
        )
        rows.append(made)
    return rows


def random_search(rng, **options):
    filters = {
        name: some_time(rng) for name in ("since", "until", "as_of", "known_at") if rng.random() < 0.15
    }
    return search(
        " ".join(rng.choices(WORDS, k=3)),
        vector=rng.choice([None, *[[rng.gauss(0.3, 1) for _ in range(8)]] * 3]),
        tiers=rng.choice([None, None, ["episodic"], ["episodic", "semantic"]]),
        where=rng.choice([None, None, parse_filter({"n": {"lt": 7}})]),
        exclude={(0, rng.randrange(50))},
        related=rng.choice(["", "oak"]),
        **filters | options,
    )


def searchable(one, asked):
    state, record, at = one.state, one.record, micros(one.record.at)
    replaced = state.ended_at <= (asked.known_at or NEVER - 1)
    return (
        may_see(asked.reader, record.agent, state.audience, state.status)
        and state.status != "retracted"
        and state.expires_at > asked.clock
        and micros(record.stored_at) <= (asked.known_at or NEVER)
        and (asked.since or 0) <= at <= min(asked.until or NEVER, asked.as_of or NEVER)
        and not (replaced and (asked.as_of is None or state.valid_until <= asked.as_of))
        and (asked.tiers is None or record.tier in asked.tiers)
        and one.origin is None
        and (asked.where is None or record.metadata["n"] < 7)
        and (0, one.seq) not in asked.exclude
    )


def assert_same(found, expected):
    def shape(ranking):
        return [(m.place, m.span, m.weak, m.duplicates, list(m.breakdown)) for m in ranking.matches]

    assert shape(found) == shape(expected)
    assert found.candidates == expected.candidates
    assert [m.score for m in found.matches] == pytest.approx([m.score for m in expected.matches], abs=1e-6)
