from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from muninn.text.dates import find_dates

MONDAY = datetime(2024, 12, 2, tzinfo=UTC)


@pytest.mark.parametrize(
    ("words", "since", "days"),
    [
        ("2023年", "2023-01-01", 365),
        ("2024年8月", "2024-08-01", 31),
        ("２０２４年８月３日", "2024-08-03", 1),
        ("去年十月", "2023-10-01", 31),
        ("十一月二十五号", "2024-11-25", 1),
        ("昨天", "2024-12-01", 1),
        ("上周三", "2024-11-27", 1),
        ("这周末", "2024-12-07", 2),
        ("上个月", "2024-11-01", 30),
        ("两个月前", "2024-10-01", 31),
        ("先週", "2024-11-25", 7),
    ],
)
def test_a_date_and_its_place(words, since, days):
    (found,) = find_dates(text := f"她{words}去了北京", MONDAY)
    assert text[found.start : found.end] == words
    assert (str(found.since.date()), (found.until - found.since).days) == (since, days)


@pytest.mark.parametrize(
    "text", ["休息了三个月", "以前天天跑步", "十三月", "2月30日", "看这个月亮", "晚上月色很好"]
)
def test_what_is_no_date(text):
    assert find_dates(text, MONDAY) == []


@settings(max_examples=200, derandomize=True)
@given(st.text("012一二十两年月日号天前上下个周末去", max_size=12))
def test_dates_never_overlap_or_raise(text):
    edges = [edge for found in find_dates(text, MONDAY) for edge in (found.start, found.end)]
    assert edges == sorted(edges)
