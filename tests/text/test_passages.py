import itertools

import pytest
from huggingface_hub import hf_hub_download
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer

from muninn.text.tokens import split_passages


def assert_covers(text, spans):
    assert (spans[0][0], spans[-1][1]) == (0, len(text))
    for (start, end), (next_start, next_end) in itertools.pairwise(spans):
        assert start < next_start <= end < next_end


@pytest.mark.parametrize("text", ["", " ", "I moved to Lisbon.", "An ordinary message, if a long one. " * 12])
def test_an_ordinary_message_is_one_passage(text):
    assert split_passages(text) == [(0, len(text))]


@given(st.lists(st.tuples(st.text(max_size=12), st.integers(1, 400)), max_size=5))
def test_passages_cover_any_text(parts):
    text = "".join(part * times for part, times in parts)
    assert_covers(text, split_passages(text))


@pytest.mark.parametrize("unit", ["a", " ", "猫", "word ", "\n", "\ud800"])
def test_a_megabyte_of_one_thing(unit):
    text = unit * (1_000_000 // len(unit))
    spans = split_passages(text)
    assert_covers(text, spans)
    assert 100 < len(spans) < 10_000


def test_cuts_fall_between_sentences():
    text = "".join(f"This is sentence number {n}, and it ends here. " for n in range(200))
    assert all(text[start:end].endswith("here. ") for start, end in split_passages(text))


def test_a_word_in_an_unbroken_run_survives_the_cut():
    for position in range(150, 450, 7):
        text = "山" * position + "我的猫叫团团" + "水" * (600 - position)
        assert any("我的猫叫团团" in text[start:end] for start, end in split_passages(text))


@pytest.mark.parametrize(
    "unit",
    [
        "The committee reconsidered its unanimous recommendation, again. ",
        "我的猫叫团团，它喜欢睡觉。",
        "저는 서울에 살고 있습니다. ",
        "मैं जयपुर में रहती हूँ। ",
        "Я живу в Москве уже давно. ",
        "Die Straßenverkehrsordnung regelt Geschwindigkeitsbegrenzungen. ",
        'x[i] = {"k": f(a_b, 0x3F)};\n',
        "4029 1837 5521, ",
    ],
)
def test_a_passage_fits_the_default_model(unit):
    tokenizer = Tokenizer.from_file(hf_hub_download("Xenova/all-MiniLM-L6-v2", "tokenizer.json"))
    tokenizer.padding = tokenizer.truncation = None
    encode, text = tokenizer.compile().encode, unit * 100
    assert 80 < max(len(encode(text[start:end]).ids) for start, end in split_passages(text)) <= 256
