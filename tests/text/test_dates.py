from datetime import UTC, date, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from muninn.text.dates import find_dates
from muninn.text.requests import asks_about_past

NOW = datetime(2024, 2, 14, 10, tzinfo=UTC)  # a Wednesday


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("on 3 May 2023", "2023-05-03", "2023-05-03"),
        ("on 9th December, 2022", "2022-12-09", "2022-12-09"),
        ("it was the 3rd of May", "2023-05-03", "2023-05-03"),
        ("what did I do on May 3rd?", "2023-05-03", "2023-05-03"),
        ("Friday, Oct. 13, 2023", "2023-10-13", "2023-10-13"),
        ("The deadline is March 15", "2024-03-15", "2024-03-15"),
        ("We met on March 15", "2023-03-15", "2023-03-15"),
        ("We met on February 29", "2020-02-29", "2020-02-29"),
        ("at 2023-05-03T10:00Z", "2023-05-03", "2023-05-03"),
        ("03-May-2021", "2021-05-03", "2021-05-03"),
        ("13/02/2024", "2024-02-13", "2024-02-13"),
        ("02/13/2024", "2024-02-13", "2024-02-13"),
        ("in 2023", "2023-01-01", "2023-12-31"),
        ("my 2019 trip", "2019-01-01", "2019-12-31"),
        ("from 2019 to 2021", "2019-01-01", "2021-12-31"),
        ("in the 1990s", "1990-01-01", "1999-12-31"),
        ("what did we plan in May?", "2023-05-01", "2023-05-31"),
        ("I will move in May", "2024-05-01", "2024-05-31"),
        ("in December 2022", "2022-12-01", "2022-12-31"),
        ("in January last year", "2023-01-01", "2023-01-31"),
        ("last March", "2023-03-01", "2023-03-31"),
        ("last February", "2023-02-01", "2023-02-28"),
        ("next January", "2025-01-01", "2025-01-31"),
        ("summer 2022", "2022-06-01", "2022-08-31"),
        ("in the summer of 2022", "2022-06-01", "2022-08-31"),
        ("last summer", "2023-06-01", "2023-08-31"),
        ("this winter", "2023-12-01", "2024-02-29"),
        ("Q3 2023", "2023-07-01", "2023-09-30"),
        ("I was in Porto last week", "2024-02-05", "2024-02-11"),
        ("last weekend", "2024-02-10", "2024-02-11"),
        ("two weekends ago", "2024-02-03", "2024-02-04"),
        ("the week before last", "2024-01-29", "2024-02-04"),
        ("next Friday", "2024-02-16", "2024-02-16"),
        ("last Wednesday", "2024-02-07", "2024-02-07"),
        ("We spoke on Monday", "2024-02-12", "2024-02-12"),
        ("I'll call on Monday", "2024-02-19", "2024-02-19"),
        ("Tuesday last week", "2024-02-06", "2024-02-06"),
        ("the day before yesterday", "2024-02-12", "2024-02-12"),
        ("LAST NIGHT", "2024-02-13", "2024-02-13"),
        ("3 days ago", "2024-02-11", "2024-02-11"),
        ("a few years ago", "2019-01-01", "2022-12-31"),
        ("a month ago", "2024-01-01", "2024-01-31"),
        ("in two weeks", "2024-02-26", "2024-03-03"),
        ("in the past 3 days", "2024-02-11", "2024-02-14"),
        ("over the last month", "2024-01-14", "2024-02-14"),
        ("the second week of November", "2023-11-08", "2023-11-14"),
        ("the last week of August 2023", "2023-08-25", "2023-08-31"),
        ("mid-June 2023", "2023-06-11", "2023-06-20"),
        ("two days before August 11, 2023", "2023-08-09", "2023-08-09"),
        ("last weekend before April 10, 2023", "2023-04-08", "2023-04-09"),
        ("between August 11 and August 15 2021", "2021-08-11", "2021-08-15"),
        ("May 3–5, 2023", "2023-05-03", "2023-05-05"),
    ],
)
def test_reads(text, first, last):
    [span] = find_dates(text, NOW)
    assert span.since.date() == date.fromisoformat(first)
    assert span.until.date() == date.fromisoformat(last) + timedelta(days=1)


@pytest.mark.parametrize(
    "text",
    [
        "is the proxy on port 2019?",
        "we may go",
        "this may help",
        "these 2 may fail",
        "May I ask?",
        "they march on",
        "a gift for May Chen",
        "01/02/2024",
        "31 February 2023",
        "order KTR-2023-05-03",
        "version 1.13.2024.5",
        "explain it in 2000 words",
        "a budget of 2019",
        "Room 2021",
        "my last year at school",
        "every Monday",
        "I finished it in two days",
        "prices fall and spring back",
        "the cat sat",
        "",
    ],
)
def test_no_date(text):
    assert find_dates(text, NOW) == []


def test_days_are_those_of_the_speakers_zone():
    zone = timezone(timedelta(hours=-8))
    [span] = find_dates("yesterday", datetime(2024, 2, 14, 23, 30, tzinfo=zone))
    assert (span.since, span.until) == (
        datetime(2024, 2, 13, tzinfo=zone),
        datetime(2024, 2, 14, tzinfo=zone),
    )


def test_the_day_the_clocks_change_is_short():
    [span] = find_dates("yesterday", datetime(2024, 4, 1, 9, tzinfo=ZoneInfo("Europe/Berlin")))
    assert span.until.timestamp() - span.since.timestamp() == 23 * 3600


def test_offsets_are_those_of_the_original_text():
    text = "İß 团团 🎉 Yesterday, and on 3\u00a0May 2023."
    assert [text[s.start : s.end] for s in find_dates(text, NOW)] == ["Yesterday", "3\u00a0May 2023"]


WORDS = "last next the of in may February 29 31 0 999 2023 9999 years decades week ago before"
WORDS += " after between and - \ud800"


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(st.sampled_from(WORDS.split()), max_size=9), st.datetimes(timezones=st.just(UTC)))
def test_spans_are_ordered_and_never_empty(words, now):
    text = " ".join(words)
    position = 0
    for span in find_dates(text, now):
        assert position <= span.start < span.end <= len(text)
        assert span.since < span.until
        position = span.end


@pytest.mark.parametrize(
    ("query", "past"),
    [
        ("where did I use to live", True),
        ("What did I drive previously?", True),
        ("Who was my doctor before I moved?", True),
        ("What was my old address?", True),
        ("Where did I live?", True),
        ("Where did I work before Acme?", True),
        ("Where do I live?", False),
        ("Where did I move?", False),
        ("How old is my son?", False),
        ("Which tool is used to deploy?", False),
        ("What should I check before I deploy?", False),
        ("What should I do before the meeting?", False),
        ("When is my first meeting?", False),
    ],
)
def test_asks_about_past(query, past):
    assert asks_about_past(query) is past
