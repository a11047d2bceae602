import random
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from muninn.model.errors import InvalidInput
from muninn.model.filters import MAX_CONDITIONS, MAX_DEPTH, MAX_VALUES, parse_filter
from muninn.search.indexing.metadata import MetadataColumns

ROWS = [
    {"age": 5, "vip": True, "tags": ["a", "b"], "note": "late order"},
    {"age": 15.0, "vip": 1, "tags": ["ab"], "address": {"city": "Köln"}},
    {"age": 25, "vip": None, "id": 2**53 + 1, "address.city": "Rome"},
    {"age": "15", "day": "2025-06-10", "id": 2**53, "tags": [1, ["a"], {"k": 1}]},
    {},
]


def columns_of(rows):
    columns = MetadataColumns()
    for row, metadata in enumerate(rows):
        columns.add(row, metadata)
    return columns


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ({}, [0, 1, 2, 3, 4]),
        ({"age": 15}, [1]),
        ({"age": {"gte": 10, "lte": 20}}, [1]),
        ({"age": {"gt": 5, "lt": 25}}, [1]),
        ({"age": {"gte": "1"}}, [3]),
        ({"age": {"ne": 15}}, [0, 2, 3, 4]),
        ({"age": {"in": [5, "15", None]}}, [0, 3]),
        ({"age": {"in": {5}}}, [0]),
        ({"age": {"in": []}}, []),
        ({"vip": True}, [0]),
        ({"vip": 1}, [1]),
        ({"vip": {"gt": 0}}, [1]),
        ({"vip": None}, [2]),
        ({"id": 2**53 + 1}, [2]),
        ({"id": {"gt": float(2**53)}}, [2]),
        ({"tags": {"contains": "a"}}, [0]),
        ({"tags": {"contains": True}}, []),
        ({"tags": ["a", "b"]}, [0]),
        ({"tags": "ab"}, []),
        ({"note": {"contains": "te or"}}, [0]),
        ({"day": {"gte": "2025-06", "lt": "2025-07"}}, [3]),
        ({"address.city": {"in": ["Köln", "Rome"]}}, [1, 2]),
        ({"age": 5, "vip": False}, []),
        ({"or": [{"age": 5}, {"and": [{"age": 25}, {"not": {"vip": True}}]}]}, [0, 2]),
        ({"or": []}, []),
        ({"absent": {"lt": 1}}, []),
    ],
)
def test_meaning(where, expected):
    parsed = parse_filter(where)
    assert [row for row, metadata in enumerate(ROWS) if parsed.matches(metadata)] == expected
    assert columns_of(ROWS).matches(parsed, len(ROWS)).nonzero()[0].tolist() == expected


def nested(depth):
    where = {"a": 1}
    for _ in range(depth - 1):
        where = {"not": where}
    return where


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("age > 3", "must be a mapping"),
        ({1: 2}, "a key must be text"),
        ({"age": {"$gte": 1}}, "Did you mean 'gte'?"),
        ({"address": {"city": "Rome"}}, "'address.city'"),
        ({"OR": [{"a": 1}]}, "Did you mean 'or'?"),
        ({"$not": {"a": 1}}, "Did you mean 'not'?"),
        ({"and": {"a": 1}}, "must be a list of filters"),
        ({"or": [{"a": 1}, 2]}, "where['or'][1] must be a mapping"),
        ({"age": {}}, "has no operator"),
        ({"age": {"in": "abc"}}, "needs a list"),
        ({"age": {"gt": True}}, "needs a number or text"),
        ({"age": {"gt": None}}, "needs a number or text"),
        ({"tags": {"contains": ["a"]}}, "takes one value"),
        ({"age": float("nan")}, "not a finite number"),
        ({"day": {"gte": date(2025, 1, 1)}}, "ISO 8601"),
        ({"a": [[1]]}, "not list"),
        (nested(MAX_DEPTH + 1), "more than 16 deep"),
        ({"or": [{}] * (MAX_CONDITIONS + 1)}, "more than 256 conditions"),
        ({"a": {"in": [1] * (MAX_VALUES + 1)}}, "more than 10,000 values"),
        ({"a": "x" * 1_000_001}, "characters"),
    ],
)
def test_a_bad_filter_is_refused_with_the_cause(where, expected):
    with pytest.raises(InvalidInput) as caught:
        parse_filter(where)
    assert expected in str(caught.value)


def test_filters_at_the_limits_work():
    assert not parse_filter(nested(MAX_DEPTH)).matches({"a": 1})
    assert parse_filter({"or": [{"a": n} for n in range(MAX_CONDITIONS)]}).matches({"a": 255})
    assert parse_filter({"a": {"in": list(range(MAX_VALUES))}}).matches({"a": 9999})


def test_later_changes_to_the_metadata_are_not_seen():
    metadata = {"tags": ["a"], "n": {"m": 1}}
    columns = columns_of([metadata])
    metadata["tags"].append("b")
    metadata["n"]["m"] = 2
    assert columns.matches({"tags": ["a"], "n.m": 1}, 1).all()


ORDERED = st.sampled_from(
    [0, 1, 1.0, -0.0, 2.5, 2**53, 2**53 + 1, 2.0**53, 10**400, "", "a", "ab", "b\0", "1"]
)
SCALARS = ORDERED | st.booleans() | st.none()
LISTS = st.lists(SCALARS, max_size=2)
KEYS = st.sampled_from(["a", "b", "a.b"])
METADATA = st.dictionaries(
    KEYS, SCALARS | LISTS | st.lists(LISTS | st.just({"a": 1}), max_size=2) | st.dictionaries(KEYS, SCALARS)
)
TESTS = st.one_of(
    SCALARS,
    st.dictionaries(st.sampled_from(["eq", "ne"]), SCALARS | LISTS, min_size=1),
    st.dictionaries(st.sampled_from(["gt", "gte", "lt", "lte"]), ORDERED, min_size=1, max_size=2),
    st.fixed_dictionaries({"in": LISTS}),
    st.fixed_dictionaries({"contains": SCALARS}),
)
FILTERS = st.recursive(
    st.dictionaries(KEYS, TESTS, min_size=1, max_size=1),
    lambda inner: (
        st.fixed_dictionaries({"not": inner})
        | st.dictionaries(st.sampled_from(["and", "or"]), st.lists(inner, max_size=3), min_size=1)
    ),
    max_leaves=4,
)


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.lists(METADATA, max_size=6), max_size=3), st.lists(FILTERS, max_size=4), st.integers(-2, 2)
)
def test_columns_agree_with_the_slow_meaning(batches, filters, extra):
    columns, rows = MetadataColumns(), []
    for batch in batches:
        for metadata in batch:
            columns.add(len(rows), metadata)
            rows.append(metadata)
        size = max(0, len(rows) + extra)
        for where in map(parse_filter, filters):
            assert columns.matches(where, size).tolist() == [where.matches(m) for m in [*rows, {}, {}][:size]]


def test_substrings_among_many_distinct_texts():
    chance = random.Random(2)
    texts = ["".join(chance.choices("ab\0ÿ猫\ud83d", k=chance.randrange(30))) for _ in range(600)]
    columns = columns_of([{"s": text} for text in texts])
    needles = ["", "z", "a" * 99_999, texts[0] + texts[1]]
    needles += [text[chance.randrange(4) :][: chance.randrange(1, 25)] for text in texts[:60]]
    for needle in needles:
        columns.add(len(texts), {"s": needle[:-1]})
        texts.append(needle[:-1])
        found = columns.matches({"s": {"contains": needle}}, len(texts))
        assert found.tolist() == [needle in text for text in texts]


def test_columns_agree_through_large_and_small_additions():
    chance = random.Random(1)
    columns, rows = MetadataColumns(), []
    filters = [{"n": {"gte": 300, "lt": 600}}, {"s": {"contains": "9"}}, {"few": {"contains": "b"}}, {"n": 7}]
    for count in (900, 1, 200, 600, 2):
        for _ in range(count):
            rows.append(
                {"n": chance.randrange(999), "s": str(chance.randrange(999)), "few": chance.choice("abc")}
            )
            columns.add(len(rows) - 1, rows[-1])
        for where in map(parse_filter, filters):
            assert columns.matches(where, len(rows)).tolist() == [where.matches(m) for m in rows]
