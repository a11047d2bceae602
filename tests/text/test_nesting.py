"""Millions of empty objects are refused before they are parsed."""

import pytest

from muninn import InvalidInput
from muninn.importers.files import File
from muninn.importers.json_values import objects, values
from muninn.text import nesting
from muninn.text.channels.inbound import read_channel

MANY = '{"content": "Hi", "more": [' + "{}," * 3000 + "{}]}"


@pytest.fixture(autouse=True)
def low_limit(monkeypatch):
    monkeypatch.setattr(nesting, "MAX_PARTS", 1000)


def test_in_a_payload():
    with pytest.raises(InvalidInput, match="payload is over the limit of 1,000 lists and objects"):
        read_channel("app", MANY)


@pytest.mark.parametrize("text", [MANY, f'{{"content": "Hi"}}\n{MANY}\n'], ids=["json", "lines"])
def test_in_a_file(tmp_path, text):
    (path := tmp_path / "many.json").write_text(text)
    with pytest.raises(InvalidInput, match="over the limit of 1,000 lists and objects"):
        list(objects(File(path.name, path)) if "\n" in text else values(File(path.name, path)))
