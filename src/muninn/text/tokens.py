"""Estimating tokens with no tokenizer.

The estimate follows the large vocabularies of today's models, such as o200k, and errs a little high.
`benchmarks/tokens.py` checks it against real tokenizers, and makes `whole_words.txt`, the list of English words
that vocabularies hold whole.
"""

import math
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import regex

from muninn.model.caches import deferred, erasable_cache
from muninn.model.rows import Span

Counter = Callable[[str], int]

WHOLE_WORDS = Path(__file__).with_name("whole_words.txt")

_SCRIPTS = {
    "han": (r"\p{Han}", 0.92),
    "kana": (r"\p{Hiragana}\p{Katakana}ー", 0.62),
    "hangul": (r"\p{Hangul}", 0.74),
    "cyrillic": (r"\p{Cyrillic}", 0.25),
    "abjad": (r"\p{Arabic}\p{Hebrew}\p{Greek}\p{Armenian}\p{Georgian}", 0.33),
    "abugida": (
        r"\p{Devanagari}\p{Bengali}\p{Gujarati}\p{Tamil}\p{Telugu}\p{Kannada}\p{Malayalam}\p{Thai}",
        0.42,
    ),
}
"""The characters of each group of scripts, and the tokens that one of them costs in ordinary text."""
_PIECE = deferred(
    regex.compile,
    "|".join(
        [
            r"(?P<ending>(?<=[a-z])['’](?:s|t|d|m|re|ve|ll)\b)",
            r"(?P<word>[\p{Latin}&&\p{Lu}]?[\p{Latin}&&\p{Ll}]+|[\p{Latin}&&\p{Lu}]+)",
            r"(?P<digits>[0-9]{1,3})",
            r"(?P<punctuation>[!-/:-@\[-`{-~]+)",
            *(rf"(?P<{name}>[{characters}]+)" for name, (characters, _) in _SCRIPTS.items()),
            r"(?P<single>[\p{ASCII}\p{Punctuation}])",
            ".",
        ]
    ),
    regex.DOTALL | regex.VERSION1,
)
_HARD_SPELLING = deferred(regex.compile, r"(?=[bcdfghjklmnpqrstvwxz]{3})|[jkyz]|aa|ii|uu")
"""Where a word that is not in the list tends to be split: it is random, or far from the best-served languages."""
_MOST_BYTES = 5
"""No token is taken to hold more. Smaller vocabularies split long words and other scripts much further."""
_LONGEST_CACHED = 32
"""Longer chunks seldom recur, and would only crowd the cache."""


def estimate_tokens(text: str) -> int:
    total = 0.0
    for line in text.split("\n"):
        first, *rest = line.split(" ")
        total += 1 + (_cached_cost if len(first) <= _LONGEST_CACHED else _cost)(first, False)
        short = max(map(len, rest), default=0) <= _LONGEST_CACHED
        total += sum(map(_cached_cost if short else _cost, rest))
    return math.ceil(max(total, len(text.encode(errors="surrogatepass")) / _MOST_BYTES)) if text else 0


def _cost(chunk: str, spaced: bool = True) -> float:
    """The cost of text that has no space in it. The space before it is a token only if a digit follows."""
    total = 0.25 if spaced and not chunk else float(spaced and chunk[0].isdigit())
    for piece in _PIECE.finditer(chunk):
        text, kind = piece[0], piece.lastgroup
        if kind == "word":
            total += _word_cost(text)
        elif kind == "punctuation":
            total += 0.75 + 0.25 * len(text)
        elif kind in _SCRIPTS:
            total += max(0.4 + _SCRIPTS[kind][1] * len(text), 1)
        elif kind == "ending":
            total += 0.5
        else:
            # Emoji and rare scripts are spelled out almost byte by byte.
            total += 1 if kind else 0.6 * len(text.encode(errors="surrogatepass"))
    return total


def _word_cost(word: str) -> float:
    lower = word.lower()
    if lower in _whole_words() and (len(word) < 4 or not word.isupper()):
        return 1
    accents = len(word.encode()) - len(word)
    splits = len(_HARD_SPELLING.findall(lower))
    return max((0.35 if word.isupper() else 0.2) * len(word) + 0.3 + 0.25 * accents + 0.42 * splits, 1)


@cache
def _whole_words() -> frozenset[str]:
    return frozenset(WHOLE_WORDS.read_text(encoding="ascii").lower().split())


_cached_cost = erasable_cache(1 << 14)(_cost)


# Cutting a long text into passages that an embedding model can read whole.


_BUDGET = 200
"""Estimated tokens a passage. MiniLM reads 256, and the rest is room for the estimate's error."""
_OVERLAP = 12
"""Characters repeated when a cut must fall inside a run, so that no word is lost to it."""

_TOKENS = np.ones(0x10000, np.float32)
"""The tokens that a character is likely to cost. A tokenizer is not used, so passages outlive a model."""
_TOKENS[[*range(ord("a"), ord("z") + 1)]] = 0.28
_TOKENS[[*range(ord("A"), ord("Z") + 1)]] = 0.7
_TOKENS[[*range(ord("0"), ord("9") + 1)]] = 0.9
_TOKENS[[*b" \t\r\n"]] = 0.1
_TOKENS[0xAC00:0xD7A4] = 3  # A Hangul syllable is read as its letters.

_BREAKS = [
    regex.compile(pattern, regex.REVERSE)
    for pattern in (
        r"\n[ \t\r]*\n",
        r"[.!?…][\"'”’)]?\s|[。！？।؟\n]",
        r"[,;]\s|[，、；]",
        r"(?<!\d)\s(?!\d)",
        r"\s",
    )
]
"""Where to cut, best first."""


def split_passages(text: str) -> list[Span]:
    """The spans that cover `text`, in order: one for an ordinary message, and never none."""
    if len(text) * (1 if text.isascii() else 3) <= _BUDGET:
        return [(0, len(text))]
    points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
    spent = _TOKENS.take(points, mode="clip").cumsum(dtype=np.float64)
    spans: list[Span] = []
    start = 0
    while (left := spent[-1] - spent[start]) > _BUDGET:
        # The last two passages share what is left, so that neither is a scrap.
        share = min(_BUDGET, left * 0.65)
        earliest, latest = spent.searchsorted([spent[start] + share / 2, spent[start] + share]).tolist()
        cut = next((found.end() for rule in _BREAKS if (found := rule.search(text, earliest, latest))), None)
        spans.append((start, cut or latest))
        start = cut or latest - _OVERLAP
    return [*spans, (start, len(text))]
