"""SQLite, PostgreSQL and Citus rank alike: the same hits in the same order, with the same scores to the last bit."""

import itertools
import random
from datetime import UTC, datetime, timedelta

import pytest

from muninn import Memory

NOW = datetime(2026, 6, 1, tzinfo=UTC)
SAID = {
    "I live in {}": ["Berlin", "Lisbon", "Oslo", "São Paulo"],
    "I work at {}": ["Acme", "Globex", "Initech"],
    "We talked about {} all evening": ["jazz", "the budget", "Émile's wedding", "hiking"],
    "The invoice for {} is still unpaid": ["March", "the laptops", "order 4471"],
    "Thanks, {}": ["bye", "see you"],
}
QUESTIONS = [
    "Where do I live?",
    "Who is my employer?",
    "unpaid invoices",
    "What did Ann say last March?",
    "thanks",
]
OPTIONS = [{}, {"limit": 50}, {"as_of": "2026-02-01"}, {"tiers": ["semantic"]}, {"where": {"third": 1}}]


def rankings(url):
    generator = random.Random(7)
    with Memory(url, background=False) as memory:
        person = memory.person("ann")
        for scope in (memory, person):
            saved = scope.remember_many(
                {
                    "content": (form := generator.choice(list(SAID))).format(generator.choice(SAID[form])),
                    "speaker": generator.choice(["Ann", "Bob"]),
                    "session": f"s{n // 8}",
                    "at": NOW - timedelta(days=generator.randrange(0, 200, 10)),  # with many ties
                    "metadata": {"n": n, "third": n % 3},
                }
                for n in range(60)
            )
            scope.forget(saved[3].id)
            scope.update(saved[9].id, "I moved to Rome")
        found = [
            scope.recall(question, now=NOW, **options, **more)
            for question, options in itertools.product(QUESTIONS, OPTIONS)
            for scope, more in ((memory, {}), (person, {"include_workspace": True}))
        ]
    return [
        [
            (hit.record.metadata["n"], hit.content, hit.score, hit.breakdown, hit.weak, hit.outdated)
            for hit in hits
        ]
        for hits in found
    ]


@pytest.mark.parametrize("server", ["postgres", "citus"])
def test_rankings_are_identical(tmp_path, server, request):
    url = request.getfixturevalue(server).create_database(ordinary=True)
    on_sqlite = rankings(tmp_path / "memory.db")
    assert sum(map(len, on_sqlite)) > 300
    assert rankings(url) == on_sqlite
