"""The part of a passage that bears on a question, in whole sentences."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import regex

from muninn.model.rows import Span
from muninn.search.analysis import analyse
from muninn.text.extraction.doubts import opens_a_draft, preface
from muninn.text.terms import Cue, fold
from muninn.text.tokens import Counter

GAP = "…"

_END = re.compile(r"[.!?…。！？।؟\n](?:(?<=[.!?…])[\"'”’)]?\s++(?![a-z])|(?<![.!?…])\s*)")
_NOT_AN_END = re.compile(r"(?:\b(?:[A-Z]|Mrs?|Ms|Dr|St|vs|e\.g|i\.e)|\n *\d{1,2})\.$")
_NEARBY = 1500
"""A text with at most so many characters is excerpted from all its passages."""
_LONGEST = 640
"""In bytes. A longer sentence is taken clause by clause."""
_CLAUSE = r".{{1,{0}}}$|.{{1,{0}}}(?:[,;]\s|[，、；])|.{{1,{0}}}\s|\X{{1,{0}}}"
_CLAUSES = {size: regex.compile(_CLAUSE.format(_LONGEST // size), regex.DOTALL) for size in (1, 2, 3, 4)}
_TAKES_BACK = re.compile(
    r"^\W*(?:no|nope|not (?:any ?more|really|yet|now|true)|(?:just )?kidding|scratch that)[,.!]"
)
"""Short as it is, what stands beside it means the opposite without it."""
_RARITY_SCALE = 3.0
"""A rare term is then worth about three common ones."""
_AHEAD = 12
"""Where words are not spaced, a character is read with this many after it, which covers any term."""
_OPENING = 2.0
"""This is added to the first sentence of a long text, if it matches at all."""
_INFORMATIVE = Cue.SELF | Cue.TIME | Cue.NUMBER
"""A sentence about its speaker, or with a time or a number, is more often the one that answers."""
_LONGEST_FRAME = 200
"""In characters. A longer first sentence is not kept merely to say whose words follow it."""
_SMALL_TALK = 0.4
"""Less than this is what a greeting or a question back is worth."""


class _Sentence(NamedTuple):
    span: Span
    worth: float


def terms_of(text: str) -> set[int]:
    analysis = analyse(fold(text))
    return {*analysis.content, *analysis.topics}


def weigh_terms(rarity: Mapping[int, float]) -> dict[int, float]:
    """What each of the query's terms adds to the worth of a sentence, from its inverse document frequency."""
    return {term: 1 + each / _RARITY_SCALE for term, each in rarity.items()}


class Excerpt:
    """Of `text[span]`. What is left out, there or around it, shows as `GAP`."""

    def __init__(self, text: str, span: Span, weights: Mapping[int, float]) -> None:
        self._text, self._span, self._weights = text, span, weights

    def whole(self) -> str:
        return self._text.strip() if self._span == (0, len(self._text)) else self._framed([self._span])

    def all(self) -> str:
        """With the rest of the text."""
        return self._text

    def essence(self, tokens: float, count: Counter) -> str:
        """The best sentence, and as many of the next best as fit in `tokens`. Small talk is left out."""
        best, *rest = self._ranked()
        chosen, spent = [best.span], count(self._text[slice(*best.span)])
        for sentence in rest:
            if sentence.worth < _SMALL_TALK or spent >= tokens:
                break
            if spent + (price := count(self._text[slice(*sentence.span)])) <= tokens:
                chosen.append(sentence.span)
                spent += price
        return self._framed(sorted(chosen))

    def scraps(self) -> Iterator[str]:
        """The best sentence, and then ever shorter parts of it around its best word."""
        start, end = self._ranked()[0].span
        yield self._join([(start, end)])
        words = [
            word.span()
            for word in regex.finditer(r"\p{ASCII}+?(?:\s+|$)|\X", self._text, pos=start, endpos=end)
        ]
        # Outside ASCII each is one character, which is no term without those that follow it.
        read = (self._text[a : b if self._text[a].isascii() else min(a + _AHEAD, end)] for a, b in words)
        worth = [sum(self._weights.get(term, 0) for term in terms_of(each)) for each in read]
        middle, reach = worth.index(max(worth)), len(words)
        while (reach := reach * 3 // 4) >= 3:
            first = min(max(middle - reach // 3, 0), len(words) - reach)
            yield self._join([(words[first][0], words[first + reach - 1][1])])

    def _ranked(self) -> list[_Sentence]:
        span = (0, len(self._text)) if len(self._text) <= _NEARBY else self._span
        return sorted(map(self._weigh, _sentences(self._text, span)), key=lambda each: -each.worth)

    def _weigh(self, span: Span) -> _Sentence:
        """A sentence with none of the query's words may still be the answer, the more likely the more it says."""
        analysis = analyse(folded := fold(self._text[slice(*span)]))
        match = sum(self._weights.get(term, 0) for term in {*analysis.content, *analysis.topics})
        said = len({*analysis.content} - self._weights.keys())
        substance = said / (said + 5) * (1.3 if analysis.cues & _INFORMATIVE else 1)
        if _TAKES_BACK.search(folded):
            substance = max(substance, 1.0)
        if span[0] == 0 and match and len(self._text) > _LONGEST:  # A long text opens with what it is about.
            substance += _OPENING
        return _Sentence(span, match / 2 + substance * (0.3 if analysis.cues & Cue.QUESTION else 1))

    def _framed(self, spans: list[Span]) -> str:
        start = spans[0][0]
        end = len(frame_of(self._text)) if start else 0
        return self._join([(0, end), *spans] if 0 < end <= start else spans)

    def _join(self, spans: list[Span]) -> str:
        parts, reached = [], 0
        for start, end in spans:
            parts += [f" {GAP} " * _has_words(self._text, reached, start), self._text[start:end]]
            reached = end
        return "".join([*parts, f" {GAP}" * _has_words(self._text, reached, len(self._text))]).strip()


def frame_of(text: str) -> str:
    """The opening, if it says that the rest is pasted or a draft. Without it, an excerpt reads as the speaker's own."""
    opening = text[:_LONGEST_FRAME]
    if first_line := preface(opening):
        return opening[: opening.index(first_line) + len(first_line)]
    _, end = next(_sentences(opening, (0, len(opening))))
    return opening[:end] if end < len(opening) and opens_a_draft(opening[:end]) else ""


def _has_words(text: str, start: int, end: int) -> bool:
    return end - start > _LONGEST or bool(text[start:end].strip())


def sentences_of(text: str) -> list[str]:
    return [text[start:end].strip() for start, end in _sentences(text, (0, len(text)))]


def _sentences(text: str, span: Span) -> Iterator[Span]:
    start, last = span
    ends = [
        found.end()
        for found in _END.finditer(text, start, last)
        if not _NOT_AN_END.search(text, max(found.start() - 6, 0), found.start() + 1)
    ]
    for end in dict.fromkeys([*ends, last]):
        if (size := len(text[start:end].encode())) <= _LONGEST:
            yield start, end
        else:
            clauses = _CLAUSES[round(size / (end - start))]
            yield from (clause.span() for clause in clauses.finditer(text, start, end))
        start = end
