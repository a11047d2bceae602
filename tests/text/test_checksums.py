"""python-stdnum is the oracle."""

import random
import re

import pytest
from stdnum import ean, luhn, numdb, verhoeff

from muninn.text.masking import numbers


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [(numbers.passes_luhn, luhn), (numbers.passes_ean, ean), (numbers.passes_verhoeff, verhoeff)],
)
def test_check_digits_agree_with_the_library(ours, theirs):
    chance = random.Random(1)
    numbers = ["".join(chance.choices("0123456789", k=chance.choice((12, 13)))) for _ in range(2000)]
    assert [ours(number) for number in numbers] == [theirs.is_valid(number) for number in numbers]
    assert any(map(ours, numbers))


def test_iban_layouts_are_those_of_the_registry():
    def spelt(layout):
        return "".join(kind * int(count) for count, kind in re.findall(r"(\d+)!?(\w)", layout))

    registry = {entry[1].lower(): spelt(entry[3]["bban"]) for entry in numdb.get("iban").prefixes}
    assert {country: spelt(layout) for country, layout in numbers.IBAN_LAYOUTS.items()} == registry
