"""Near misses: hits that have the form of an answer, and are about someone or something else.

"My name is Ana" is as near to "What is my mother's name?" as a true answer, in words and in meaning alike.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from muninn.model.rows import quantize
from muninn.search.indexing.analysis import analyse
from muninn.search.indexing.columns import Ints, Mask
from muninn.search.indexing.index import Index
from muninn.search.ranking.candidates import Candidates
from muninn.search.ranking.corpus import Corpus
from muninn.search.ranking.request import Search
from muninn.text.cues import Cue
from muninn.text.question_topic import Sought

_NEAR = 0.26
"""The default model's cosine of a word and a text about it. "Shoe" has 0.33 with "I wear 42 in trainers"."""
_SIZES = ["size small medium large xs s m l xl xxl king queen double"]
"""A text with no number and none of these may be about shoes, but gives no shoe size."""


def qualifier_to_embed(indexes: Sequence[Index], search: Search) -> str:
    """The text to make `search.qualifier_vector` from. Empty if a row has the very words that are asked for."""
    if not ((sought := search.sought) and sought.qualifier):
        return ""
    words = [sought.qualifier, sought.attribute]
    if _holding(Corpus(indexes, search).holding(_terms(words)), words).all(axis=0).any():
        return ""
    # By itself, "cat" is also near to people's names.
    return f"pet {sought.qualifier}" if sought.kin else sought.qualifier


def near_misses(c: Candidates, best: Ints, sought: Sought) -> Mask:
    """A turn may lean on those around it, so it misses only if no row at all speaks of what is sought."""
    search, corpus, places = c.scan.search, c.scan.corpus, c.places.take(best)
    missing = np.zeros(len(best), np.bool_)
    alone = ~c.in_conversation.take(best)
    if kin := sought.kin:
        own, general, rivals = (_holding(corpus, words).any(axis=0) for words in kin[:3])
        about = own | (general & ~rivals)
        if kin.is_pet:
            missing |= (rivals & ~about).take(places) & (alone | ~about.any())
        else:
            missing |= ~about.take(places) & ((alone & c.has(Cue.SELF).take(best)) | ~about.any())
    if sought.trait:
        about = _holding(corpus, sought.trait).any(axis=0)
        missing |= ~about.take(places) & (alone | ~about.any())
    if search.qualifier_vector is not None and c.scan.has_vectors:
        about = _holding(corpus, [sought.qualifier]).any(axis=0)
        far = corpus.measure(quantize(search.qualifier_vector), places) < _NEAR
        far &= ~np.isin(places, c.scan.blind)
        missing |= far & ~about.take(places) & (alone | ~about.any())
    if sought.attribute == "size":
        sized = c.has(Cue.NUMBER).take(best) | _holding(corpus, _SIZES).any(axis=0).take(places)
        missing |= ~sized & (alone | ~sized.any())
    return missing


def sought_terms(sought: Sought) -> list[int]:
    """Those of which `near_misses` asks whether any row has them."""
    kin = [*sought.kin[0], *sought.kin[1]] if sought.kin else []
    return _terms([sought.qualifier or "", *kin, *sought.trait])


def _terms(words: Iterable[str]) -> list[int]:
    return [*dict.fromkeys(analyse(" ".join(words)).terms)]


def _holding(corpus: Corpus, words: Iterable[str]) -> Mask:
    """For each term of these words, the places that hold it or are spoken by someone of that name."""
    terms = _terms(words)
    found = corpus.find(terms)
    held = np.zeros((len(terms), corpus.size), np.bool_)
    held[found.key, found.place] = True
    for line, term in zip(held, terms, strict=True):
        for speaker in corpus.speakers_named(term):
            line |= corpus.spoken_by(speaker)
    return held
