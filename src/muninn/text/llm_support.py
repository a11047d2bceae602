"""Whether the words of a conversation support a fact that an LLM has proposed.

This compares words, so it works in any language. It can tell that a name or a value was made up, and cannot tell
whether the predicate is the right one.
"""

import regex

from muninn.model.claims import Claim
from muninn.model.entities import USER
from muninn.text.folding import fold
from muninn.text.terms import stem, stems_of, words

_SENTENCE = regex.compile(r"(?:[^\p{Sentence_Terminal}\n]|\.(?=\w))+.?")
_LAST_CLAUSE = regex.compile(r"(?r)[^,;:，、；،—]*\Z")
_QUESTION_MARKS = ("?", "？", "؟")


def terms_of(phrase: str) -> set[str]:
    """The terms that a phrase stands or falls by. Stop words count only in a name that has nothing else: "The Who"."""
    return set(stems_of(phrase)) or (set() if phrase.islower() else _all_terms(phrase))


def _all_terms(text: str) -> set[str]:
    return set(map(stem, words(fold(text))))


class Said:
    """The terms of one turn."""

    def __init__(self, text: str) -> None:
        self.stated: set[str] = set()
        """Those outside of what it asks. "I'm vegan, any ideas?" states its first clause."""
        self.asked: set[str] = set()
        """Those of its questions, which the next turn may answer without repeating them."""
        for sentence in _SENTENCE.findall(text):
            is_question = sentence.endswith(_QUESTION_MARKS)
            self.stated |= _all_terms(_LAST_CLAUSE.sub("", sentence, count=1) if is_question else sentence)
            self.asked |= _all_terms(sentence) if is_question else set()
        self.all = self.stated | self.asked

    def has(self, quoted: str | None, *, besides: str = "") -> bool:
        """Whether an LLM's quotation is from this turn, and says more than `besides`."""
        terms = _all_terms(quoted or "") - _all_terms(besides)
        return bool(terms) and terms <= self.all


def repeats(claim: Claim, other: Claim) -> bool:
    """Whether a fact says no more of its subject than another fact of the same turn, under whatever predicate."""
    same_subject = terms_of(claim.subject) - {USER} == terms_of(other.subject) - {USER}
    return same_subject and terms_of(claim.object) <= terms_of(other.object)
