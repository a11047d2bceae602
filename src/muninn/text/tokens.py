"""Counting tokens with no tokenizer. The estimate errs high, so that a text within it fits a real model's budget.

`whole_words.txt` lists words that common vocabularies hold whole; `benchmarks/tokens.py` makes it, and checks
the estimate against real tokenizers. Everything else is priced as if it were as hard to split as random letters.
"""

import math
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path

from muninn.model.caches import erasable_cache

Counter = Callable[[str], int]

WHOLE_WORDS = Path(__file__).with_name("whole_words.txt")

_PIECE = re.compile(
    r"(?P<ending>(?<=[a-z])'(?:s|t|d|m|re|ve|ll)\b)|(?P<word>[A-Z]?[a-z]+|[A-Z]+)|.", re.DOTALL
)
_CHEAP_LETTERS = {
    "…": 1.0,
    **dict.fromkeys("‘’“”–—", 2.0),
    **dict.fromkeys(map(chr, range(0x430, 0x450)), 1.5),  # Russian's small letters
    **dict.fromkeys(map(chr, range(0x3041, 0x30FD)), 2.0),  # kana
}
"""Any other character outside ASCII costs a token a byte, which no byte-level vocabulary exceeds."""
_LONGEST_CACHED = 32


def estimate_tokens(text: str) -> int:
    total = 0.0
    for line in text.split("\n"):
        first, *rest = line.split(" ")
        total += 1 + (_cached_cost if len(first) <= _LONGEST_CACHED else _cost)(first, False)
        short = max(map(len, rest), default=0) <= _LONGEST_CACHED
        total += sum(map(_cached_cost if short else _cost, rest))
    return math.ceil(total) if text else 0


def _cost(chunk: str, spaced: bool = True) -> float:
    """A word takes in the space before it. For anything else, that space may be a token."""
    opens_with_word = chunk[:1].isascii() and chunk[:1].isalpha()
    total = float(spaced and not opens_with_word)
    for piece in _PIECE.finditer(chunk):
        text = piece[0]
        if piece.lastgroup == "word":
            total += _word_cost(text, spaced and not piece.start())
        elif piece.lastgroup == "ending":
            total += 2
        else:
            total += _CHEAP_LETTERS.get(text) or len(text.encode(errors="surrogatepass"))
    return total


def _word_cost(word: str, spaced: bool) -> float:
    if word in _whole_words():
        # Small vocabularies split long words all the same.
        return 1 + 0.1 * max(len(word) - 6, 0) if spaced else 1 + len(word) // 4
    return len(word) if word.isupper() else min(len(word), 0.6 * len(word) + 0.8)


@cache
def _whole_words() -> frozenset[str]:
    return frozenset(WHOLE_WORDS.read_text(encoding="ascii").split())


_cached_cost = erasable_cache(1 << 14)(_cost)
