import pytest
from hypothesis import given
from hypothesis import strategies as st

from muninn.text.identifiers import find_identifiers, find_inner_identifiers, find_letter_codes
from muninn.text.terms import fold, stem, words


def terms(text):
    return {stem(word) for word in words(fold(text))}


def strict(text):
    return [one.key for one in find_identifiers(fold(text)) if one.strict]


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("Köln", "koln"),
        ("Ko\u0308ln", "KÖLN"),
        ("Straße", "strasse"),
        ("Łódź", "lodz"),
        ("İstanbul", "istanbul"),
        ("Hà Nội", "ha noi"),
        ("Tromsø", "tromso"),
        ("Αθήνα", "ΑΘΗΝΑ"),
        ("в Москве", "Москва"),
        ("ёлка", "елка"),
        ("في القَاهِرَة", "قاهره"),
        ("שָׁלוֹם", "שלום"),
        ("मैं जयपुर में", "जयपुर"),
        ("我的猫叫团团", "团团"),
        ("我的猫叫团团", "猫"),
        ("买了iPhone手机", "iphone"),
        ("ｶﾀｶﾅです", "カタカナ"),
        ("서울에", "서울"),
        ("อยู่ที่เชียงใหม่", "เชียงใหม่"),
        ("٤٢ and ४३", "42 43"),
        ("co\u00adoperate", "cooperate"),
        ("Ana’s", "ana"),
        ("she bought bikes", "buying bike"),
        ("1,450", "1450"),
    ],
)
def test_a_query_finds_other_spellings(text, query):
    assert terms(query)
    assert terms(query) <= terms(text)


@pytest.mark.parametrize(("one", "other"), [("कल", "काल"), ("がき", "かき"), ("C++", "C#"), ("ป่า", "ป้า")])
def test_marks_that_spell_a_word_are_kept(one, other):
    assert terms(one) != terms(other)


def test_an_indic_word_is_not_split_at_its_vowels():
    assert words(fold("जयपुर में")) == ["जयपुर", "में"]


@pytest.mark.parametrize(
    "text", ["KTR-5093", "ktr5093", "ＫＴＲ－５０９３", "#KTR_5093.", "KTR–5093", "订单KTR-5093到了"]
)
def test_every_spelling_of_a_code_has_one_key(text):
    assert strict(text) == ["ktr5093"]


@pytest.mark.parametrize(
    "text",
    ["7731", "BA117", "KTR-2019", "INV/2024/0042", "a3f9c2e1", "ana@example.com", "10.0.0.12", "555-0134"],
)
def test_codes_are_strict(text):
    assert len(strict(text)) == 1


@pytest.mark.parametrize(
    "text",
    [
        "in 2023, the 1990s, mid-2024 and 2023-24",
        "$1250, 1,250, 5000 or 12.75",
        "2024-03-15, 15/03/2024, 10:30 or 10:30am",
        "1080p, 2500kg, 1920x1080 and a 1250-word essay",
        "gpt-4, covid-19, v2.10.14 and app.py",
    ],
)
def test_quantities_and_names_are_not(text):
    assert strict(text) == []


@pytest.mark.parametrize(
    "text", ["WHERE IS ORDER NUMBER TWO", "Do I REALLY like it?", "an LGBTQ group", "AES-GCM over HTTPS"]
)
def test_capitals_alone_make_no_code(text):
    assert find_letter_codes(text) == []


def test_identifiers_inside_others():
    inner = find_inner_identifiers("https://shop.example/orders/ktr-5093 or +91 98765 43210")
    assert {"ktr5093", "5093", "9876543210"} <= {one.key for one in inner}


@given(st.text(st.characters() | st.sampled_from("a1-./@ \ud800\0")))
def test_any_text_is_analysed(text):
    folded = fold(text)
    assert all(words(folded))
    assert all(one.key for one in find_identifiers(folded) + find_inner_identifiers(folded))
