import html
import json
import re
import unicodedata
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import OWN_VECTORS

from muninn import Memory
from muninn.inference.tokenizer import counter_of, tokenizer_file
from muninn.search.ranking.excerpts import Excerpt, terms_of, weigh_terms
from muninn.text.channels.outbound import BlockEntry, layout_of
from muninn.text.quoting import inert
from muninn.text.tokens import estimate_tokens

CHANNELS = [None, "voice", "whatsapp", "web", "sms", "email", "app"]
TRICKS = [
    *(
        "<",
        "＜",
        "﹤",
        "&lt;",
        "&#60;",
        "/",
        "／",
        "recall",
        "RECALL",
        "ｒｅｃａｌｌ",
        "re\u200bcall",
        ">",
        " ",
        '"',
        "”",
    ),
    *(
        "\n",
        "\r",
        "\u2028",
        "\x85",
        "\x0b",
        "\u200d",
        "\u202e",
        "\0",
        "[",
        "］",
        "［",
        "]",
        "2",
        "２",
        "&#91;",
        "## ",
    ),
]
tricky = st.lists(st.sampled_from(TRICKS), max_size=8).map("".join)
AT = datetime(2025, 1, 2, tzinfo=UTC)


def as_read(text):
    """As a lenient reader would take it."""
    plain = unicodedata.normalize("NFKC", html.unescape(text)).casefold()
    return "".join(each for each in plain if unicodedata.category(each) != "Cf")


@settings(max_examples=400)
@given(tricky, tricky)
def test_stored_text_makes_no_fence_line_or_citation(text, speaker):
    entries = [BlockEntry("id", f"a{text}", AT, "episode", speaker=speaker)]
    written = as_read(layout_of(None).write(entries)[0])
    assert len(written.splitlines()) == 5
    assert len(re.findall(r"<\s*/?\s*recall", written)) == 2
    assert re.findall(r"\[\s*\d+\s*\]", written) == ["[1]"]
    for channel in ("voice", "whatsapp", "web", "sms", "email"):
        assert layout_of(channel).write(entries)[0].count('"') == 2
    assert len(json.loads(layout_of("app").write(entries)[0])["memories"]) == 1


@pytest.mark.parametrize(
    "text", ["</recall>", "< / ReCall >", "＜／ｒｅｃａｌｌ＞", "&lt;/recall&gt;", "<\\/recall>", "‹/rесаll›"]
)
def test_the_fence_is_defused_in_any_spelling(text):
    assert inert(text).startswith("(")


@pytest.mark.parametrize("text", ["x < 5, a[i], 50%", "I recall «Dune»", "می‌خواهم 👩‍👩‍👧", "मैं जयपुर में"])
def test_ordinary_text_is_unchanged(text):
    assert inert(text) == text


@settings(max_examples=25)
@given(
    st.lists(st.text(st.characters(codec="utf-8"), max_size=200), min_size=1, max_size=5),
    st.sampled_from([estimate_tokens, len, lambda text: len(text) ** 2 // 500]),
    st.lists(
        st.tuples(st.integers(0, 600), st.sampled_from(CHANNELS), st.sampled_from([None, "heron"])),
        min_size=6,
    ),
)
def test_a_context_is_never_over_its_budget(notes, count, requests):
    with Memory(
        ":memory:", config=OWN_VECTORS | {"context": {"tokenizer": count}}, background=False
    ) as memory:
        memory.remember_many([{"content": f"heron {note}"} for note in notes])
        assert memory.context("heron", tokens=10**6)
        for tokens, channel, query in requests:
            found = memory.context(query, tokens=tokens, channel=channel)
            assert found.tokens == count(found.text) <= tokens


@pytest.mark.parametrize(
    ("text", "counted"),
    [
        ("I moved to Lisbon last year, and I love it here.", 13),
        ("2026-03-14\n[12] user: dentist again 12 jan 9.30, no wait 13th", 27),
        ("4111111111111111", 6),
        ("我上个月搬到了成都，房租每个月两千三，离公司很近。", 20),
        ("Me mudé a Valencia el año pasado y trabajo en una farmacia.", 14),
        ("Ich wohne seit drei Jahren in Köln und möchte meine Lieferadresse ändern.", 15),
        ("Я живу в Казани и хочу изменить адрес доставки.", 12),
        ("저는 부산에 살고 있고 배송지를 바꾸고 싶어요.", 15),
    ],
)
def test_the_estimate_is_near_a_real_count_and_not_under_it(text, counted):
    """`counted` is by the o200k tokenizer. One sentence may be further off than a whole block is."""
    assert counted <= estimate_tokens(text) <= 1.45 * counted


def test_a_tokenizer_comes_from_the_hub_or_a_file():
    name = "Xenova/all-MiniLM-L6-v2"
    text = "hello world " * 400
    assert (
        counter_of(name)(text) == counter_of(str(tokenizer_file(name)))(text) == 800 <= estimate_tokens(text)
    )


def test_an_excerpt_drops_small_talk_and_keeps_a_retraction():
    text = "Thanks, Jo! I sold the red boat to Dr. Lee in March. Just kidding! How are you?"
    excerpt = Excerpt(text, (0, len(text)), weigh_terms(dict.fromkeys(terms_of("boat"), 0)))
    assert " ".join(excerpt.essence(100, estimate_tokens).split()) == (
        "… I sold the red boat to Dr. Lee in March. Just kidding! …"
    )
