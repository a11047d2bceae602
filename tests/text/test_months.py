from datetime import UTC, datetime

import pytest

from muninn.text.dates import find_asked_dates

NOW = datetime(2026, 11, 20, tzinfo=UTC)


@pytest.mark.parametrize(
    ("question", "year", "month"),
    [
        ("was haben wir im Mai besprochen?", 2026, 5),
        ("Was war im März 2024?", 2024, 3),
        ("de quoi a-t-on parlé en février ?", 2026, 2),
        ("¿qué hablamos en marzo de 2025?", 2025, 3),
        ("o que fizemos em outubro?", 2026, 10),
        ("cosa abbiamo detto a maggio?", 2026, 5),
        ("wat bespraken we in mei?", 2026, 5),
        ("o czym rozmawialiśmy w czerwcu?", 2026, 6),
        ("co było w styczniu?", 2026, 1),
        ("что мы обсуждали в мае?", 2026, 5),
        ("что было в марте?", 2026, 3),
        ("що було у травні?", 2026, 5),
        ("Mayıs ayında ne konuştuk?", 2026, 5),
        ("ماذا ناقشنا في مايو؟", 2026, 5),
        ("मई में हमने क्या बात की?", 2026, 5),
        ("10월에 무슨 얘기 했지?", 2026, 10),
        ("五月我们聊了什么", 2026, 5),
        ("what did we plan in April 2023?", 2023, 4),
    ],
)
def test_a_month_is_read_in_the_major_languages(question, year, month):
    (found,) = find_asked_dates(question, NOW)
    assert found.since == datetime(year, month, 1, tzinfo=UTC)
    assert 28 <= (found.until - found.since).days <= 31


@pytest.mark.parametrize(
    "question",
    [
        "What did Mai say?",
        "is there water in Mars rocks",
        "¿quién es Julio?",
        "он сидит в машине",
        "a mayo recipe",
    ],
)
def test_a_name_or_a_word_is_no_month(question):
    assert find_asked_dates(question, NOW) == []
