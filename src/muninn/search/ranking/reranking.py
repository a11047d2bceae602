"""What a deep search gives the reranker to read: its best candidates, each with the turn that it replies to."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from muninn.model.records import Record
from muninn.model.rows import Place, Span
from muninn.search.columns import Column, Ints
from muninn.search.ranking.candidates import OWN, Candidates
from muninn.search.ranking.ranker import pick, weigh
from muninn.text.terms import Cue

MOST = 100
"""This is more than the reranker has time for, unless the texts are very short."""

_FRAGMENT = 8
"""A turn of fewer terms than this says little without the one before it."""
_QUOTED = 120
"""This many characters of the earlier turn are read, which is about one question."""
_QUESTION = re.compile(r"[^.!?。！？؟\n]*[?？؟]")


class ToRerank(NamedTuple):
    place: Place
    span: Span
    replies_to: Place | None


def best_candidates(c: Candidates | None) -> list[ToRerank]:
    """Best first. Like the candidates, the turns that they reply to are rows that the search may use."""
    if c is None:
        return []
    best = pick(c, weigh(c).scores, MOST, min_score=0)
    places, back = c.places.take(best), _turns_back(c).take(best)
    earlier = [
        place if turns else None for place, turns in zip(c.addresses(places - back), back, strict=True)
    ]
    return [*map(ToRerank, c.addresses(places), c.best_spans(best), earlier)]


def texts_of(listed: Sequence[ToRerank], records: Mapping[Place, Record]) -> dict[Place, str]:
    """The text to read for each, in order. A row that `records` lacks is passed over."""
    texts = {}
    for place, (start, end), replies_to in listed:
        if record := records.get(place):
            said = record.content[start:end]
            if record.speaker and record.speaker != record.role:
                said = f"{record.speaker}: {said}"
            earlier = replies_to and records.get(replies_to)
            texts[place] = f"{_ending(earlier.content)} {said}" if earlier else said
    return texts


def _turns_back(c: Candidates) -> Ints:
    """How far back the question is that each answers, or the turn that a fragment follows. 0 if there is none."""
    to_question = (c.questions_before.argmax(axis=0) + 1) * c.questions_before.any(axis=0)
    is_fragment = c.linked[OWN - 1] & (c.columns[Column.LENGTH] < _FRAGMENT) & ~c.has(Cue.QUESTION)
    return np.asarray(np.maximum(to_question, is_fragment) * (c.columns[Column.PASSAGES] == 1))


def _ending(text: str) -> str:
    """Its last question, or else its last words."""
    end = text[-4 * _QUOTED :]
    questions = [found for found in _QUESTION.findall(end) if len(found) > 1]
    return (questions[-1] if questions else end)[-_QUOTED:].strip()
