"""What a deep search gives the reranker to read: its best candidates, each with what it replies to."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from muninn.model.records import Record
from muninn.model.rows import Span
from muninn.search.indexing.columns import Column
from muninn.search.indexing.index import Index
from muninn.search.ranking.candidates import OWN, Candidates
from muninn.search.ranking.keyword_stage import Wording
from muninn.search.ranking.ranker import best_span, find_candidates, pick, weigh
from muninn.search.ranking.request import RowId, Search
from muninn.text.cues import Cue

MOST = 100
"""More than the reranker has time for, unless the texts are very short."""

_FRAGMENT = 8
"""A turn of fewer terms than this says little without the one before it."""
_LEAD = 120
"""In characters."""
_QUESTION = re.compile(r"[^.!?。！？؟\n]*[?？؟]")


class Listed(NamedTuple):
    row: RowId
    span: Span
    lead: RowId | None
    """The earlier turn that it leans on."""

    def rows(self) -> Iterator[RowId]:
        return filter(None, (self.row, self.lead))


def shortlist(indexes: Sequence[Index], search: Search, wording: Wording | None = None) -> list[Listed]:
    """Best first. Like candidates, the turns that they lean on are rows that the search may use."""
    c = find_candidates(indexes, search, wording)
    if c is None:
        return []
    best = pick(c, weigh(c)[1].sum(axis=0), replace(search, limit=MOST, min_score=0))
    leads, listed = _leads(c), []
    for number in best.tolist():
        place, lead = c.places.item(number), leads[number]
        first, count = c.columns[[Column.FIRST_PASSAGE, Column.PASSAGES], number].tolist()
        row = c.row_at(place)
        span = best_span(c.scan, row[0], first, count)
        listed.append(Listed(row, span, c.row_at(place - lead) if lead and count == 1 else None))
    return listed


def texts_of(listed: Sequence[Listed], records: Mapping[RowId, Record]) -> dict[RowId, str]:
    """The text to read for each, in order. A row that `records` lacks is passed over."""
    texts = {}
    for row, (start, end), lead in listed:
        if record := records.get(row):
            said = record.content[start:end]
            if record.speaker and record.speaker != record.role:
                said = f"{record.speaker}: {said}"
            texts[row] = f"{_ending(records[lead].content)} {said}" if lead and lead in records else said
    return texts


def _leads(c: Candidates) -> list[int]:
    """How many turns back each one's lead is, or 0: the question that it answers, or what a fragment follows."""
    asked = c.prompts.argmax(axis=0)
    follows = c.linked[OWN - 1] & (c.columns[Column.LENGTH] < _FRAGMENT) & ~c.has(Cue.QUESTION)
    leads: list[int] = ((asked + 1) * c.prompts.any(axis=0)).clip(follows).tolist()
    return leads


def _ending(text: str) -> str:
    """Its last question, or else its last words."""
    end = text[-4 * _LEAD :]
    questions = [found for found in _QUESTION.findall(end) if len(found) > 1]
    return (questions[-1] if questions else end)[-_LEAD:].strip()
