"""The right results for inputs that fuzzing found a fault with."""

import json

import pytest
from fuzzing import seeds
from fuzzing.properties import NOW
from support import OWN_VECTORS

from muninn import InvalidInput, Memory
from muninn.importers import import_path
from muninn.text.channels import read_channel
from muninn.text.contacts import parse_identifier
from muninn.text.extraction import extract_claims


@pytest.fixture
def empty():
    with Memory(":memory:", config=OWN_VECTORS, background=False) as memory:
        yield memory


def test_a_sentence_that_never_ends_is_read_to_its_end():
    text = "so and so and " * 1000 + "I live in Oslo"
    assert [each.object for each in extract_claims(text, me="Jo", role="user", at=NOW)] == ["Oslo"]


def test_odd_html_is_read_as_a_browser_reads_it():
    html = f"<p><![if !vml]>Late<![endif]><![ x]> &#{'6' * 5000};</p>"
    assert read_channel("email", html)[0].content == "Late \ufffd"


def test_a_long_header_counts_only_if_it_is_read():
    assert read_channel("email", f"Subject: Late\nReferences: {'<a@b> ' * 9000}\n\n")[0].content == "Late"
    with pytest.raises(InvalidInput, match="Content-Type is over the limit of 4,096"):
        read_channel("email", "Subject: Late\nContent-Type: a/b; c=" + '"' * 5000)


def test_a_number_with_two_trunk_prefixes_is_no_number():
    assert parse_identifier("phone", "+1 1 415 555 2671").value == "+14155552671"
    with pytest.raises(InvalidInput):
        parse_identifier("phone", "+1 11 415 555 2671")


@pytest.mark.parametrize(
    "line", ["a: !!bool maybe", "a: !!timestamp soon", "a: !!int ''", "a: {!!merge b: {c: 1}}"]
)
def test_front_matter_with_an_odd_tag_is_kept_as_text(empty, tmp_path, line):
    (path := tmp_path / "note.md").write_text(f"---\n{line}\n---\nText")
    import_path(empty, path)
    assert next(iter(empty.records())).metadata["a"] == line.removeprefix("a: ")


def test_an_export_that_would_make_a_damaged_store_is_refused(empty):
    lines = [*map(json.loads, seeds.EXPORT.split("\n"))]
    with pytest.raises(InvalidInput, match="no edge before it"):
        empty.admin.import_(
            [line | {"parent": "other@1"} if line["type"] == "edge" else line for line in lines]
        )
    records = [line["record"] for line in lines if line["type"] == "record"]
    next(each for each in records if "claim" in each)["entity"] = {"name": "Al"}
    with pytest.raises(InvalidInput, match="a claim or an entity"):
        empty.admin.import_(lines)
