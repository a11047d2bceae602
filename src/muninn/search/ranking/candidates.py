"""The rows that are scored in full, each in the window of the turns around it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from muninn.model.rows import Place, Span
from muninn.search.columns import DAY, NO_SESSION, Column, Floats, Ints, Mask, Passage, anywhere
from muninn.search.ranking.keywords import WordMatches
from muninn.search.ranking.query import Query
from muninn.search.ranking.request import Search
from muninn.search.ranking.scan import Scan
from muninn.search.ranking.updates import Statements
from muninn.text.terms import Cue

OWN = 4
"""A window reaches this many turns each way, so this is also the candidate's own position in it."""

_STEPS = np.arange(-OWN, OWN + 1)[:, None]
_BACK = slice(OWN - 1, None, -1)
_PAUSE = DAY // 4
"""Rows with no session that are further apart than this are not one conversation."""
_DIALOGUE = Cue.YOU | Cue.QUESTION


@dataclass(frozen=True, eq=False)
class Candidates:
    """Each array has a column for each candidate. Those that describe the window have a line for each turn in it.

    Where a window lacks a turn, the candidate stands in for it, so that a lone note does not fall behind a message
    in a chat.
    """

    scan: Scan
    search: Search
    query: Query
    words: WordMatches
    places: Ints
    columns: Ints
    cosines: Floats
    bm25: Floats
    around: Ints
    """The places in the window."""
    threads: NDArray[np.int16]
    """Turns are linked only within one thread, and never in thread 0."""
    voices: Ints
    cues: Ints
    linked: Mask
    """Which turns of the window are in the same conversation as the candidate."""
    in_conversation: Mask
    matches: Floats
    """The match of each turn of the window."""
    match: Floats
    nearby: Floats
    """The best match in the window."""
    held: Mask
    """For each of the query's terms, the turns of the window that hold it."""
    held_nearby: Mask
    coverage: Floats
    """The share of the query's terms, weighted by rarity, that the window holds."""

    @classmethod
    def at(cls, scan: Scan, places: Ints) -> "Candidates":
        corpus, keywords, around = scan.corpus, scan.words.keywords, places + _STEPS
        threads = corpus.threads(around)
        voices, cues = corpus.values(Column.VOICE, around), corpus.values(Column.CUES, around)
        linked = _linked(scan, around, threads, voices, cues)
        window = np.where(linked, around, places)
        cosines, bm25 = scan.cosines.take(window), keywords.by_place.take(window)
        matches, held = scan.match(cosines, bm25), keywords.held.take(window, axis=1)
        held_nearby = anywhere(held, 1)
        return cls(
            scan=scan,
            search=scan.search,
            query=scan.search.query,
            words=scan.words,
            places=places,
            columns=corpus.gather(slice(None), places),
            cosines=cosines[OWN],
            bm25=bm25[OWN],
            around=around,
            threads=threads,
            voices=voices,
            cues=cues,
            linked=linked,
            in_conversation=anywhere(linked),
            matches=matches,
            match=matches[OWN],
            nearby=matches.max(axis=0),
            held=held,
            held_nearby=held_nearby,
            coverage=keywords.shares @ held_nearby,
        )

    def has(self, cues: int) -> Mask:
        held: Mask = (self.cues[OWN] & cues) != 0
        return held

    def addresses(self, places: Ints) -> list[Place]:
        """The space and seq of the row at each of some places of the corpus."""
        corpus = self.scan.corpus
        seqs = corpus.values(Column.SEQ, places).tolist()
        if len(corpus.indexes) == 1:
            return [(corpus.indexes[0].space, seq) for seq in seqs]
        spaces = (corpus.indexes[corpus.position(place)].space for place in places.tolist())
        return [*zip(spaces, seqs, strict=True)]

    def best_spans(self, some: Ints) -> list[Span]:
        """For each of some candidates, the passage that matches best."""
        scan, corpus = self.scan, self.scan.corpus
        firsts, counts = self.columns[Column.FIRST_PASSAGE : Column.PASSAGES + 1].take(some, axis=1).tolist()
        spans = []
        for place, first, count in zip(self.places.take(some).tolist(), firsts, counts, strict=True):
            position, best = corpus.position(place), first
            if count > 1:
                own = corpus.passages_from(position, first, count)
                fit = scan.match(scan.passage_cosines[own], self.words.keywords.by_passage[own])
                if self.words.identifiers is not None:
                    holding = self.words.identifiers.passages
                    fit[holding[(holding >= own.start) & (holding < own.stop)] - own.start] += 1
                best += int(fit.argmax())
            table = corpus.indexes[position].passages
            spans.append((table.item(Passage.START, best), table.item(Passage.END, best)))
        return spans

    @cached_property
    def projects(self) -> Ints:
        """The number of each candidate's project. It is only for a search that has `projects`."""
        positions = np.searchsorted(self.scan.corpus.starts, self.places, "right") - 1
        return np.array(self.search.projects).take(positions)

    @property
    def are_projects_apart(self) -> bool:
        """Where several projects are searched, each keeps its own copy of a text."""
        return max(self.search.projects, default=0) > 1

    @property
    def texts(self) -> Ints:
        """A number for each candidate, which the copies that fold into one match share."""
        digests: Ints = self.columns[Column.DIGEST]
        return digests ^ self.projects if self.are_projects_apart else digests

    @cached_property
    def statements(self) -> Statements:
        width = self.search.embedder.dimension if self.scan.vector is None else len(self.scan.vector)
        vectors = self.scan.corpus.vectors(self.places, width) if width else np.zeros((len(self.places), 0))
        return Statements(self.columns, vectors)

    @cached_property
    def same_subject(self) -> Floats:
        """The cosine of each candidate's subject with the query's, by the classifier."""
        return np.asarray(self.statements.subjects @ self.scan.classification.subject[0].astype(np.float32))

    @cached_property
    def questions_before(self) -> Mask:
        """Which of the turns before a candidate, nearest first, are questions that it may answer.

        In a messenger, either side may send several turns in a row, so they are those of the other's last run.
        """
        own = self.voices[_BACK] == self.voices[OWN]
        asking: Mask = self.linked[_BACK] & (self.cues[_BACK] & Cue.QUESTION != 0)
        asking[1:] &= ~(own[1:] | np.logical_or.accumulate(own[1:] > own[:-1]))
        return asking

    @cached_property
    def rerank_logits(self) -> Floats:
        """The reranker's logits, less the highest of them. A candidate that it has not read has minus infinity."""
        scores = self.scan.rerank_scores or {}
        highest = max(scores.values(), default=0)
        return np.array([scores.get(place, -np.inf) - highest for place in self.addresses(self.places)])


def _linked(scan: Scan, around: Ints, threads: NDArray[np.int16], voices: Ints, cues: Ints) -> Mask:
    """Which turns are in the same conversation as their candidate.

    Rows that only follow each other are notes. They are a conversation if they share a session, or have none and
    are close in time, and if they also take turns or address someone.
    """
    sessions = scan.corpus.values(Column.SESSION, around)
    linked: Mask = (sessions == sessions[OWN]) & (threads == threads[OWN]) & (threads != 0)
    unnamed = sessions[OWN] == NO_SESSION
    if unnamed.any():
        times = scan.corpus.values(Column.AT, around)
        linked &= (np.abs(times - times[OWN]) <= _PAUSE) | ~unnamed
    dialogue = anywhere(linked & (voices != voices[OWN]) & (voices != 0)) & (voices[OWN] != 0)
    if not dialogue.all():
        addresses = (linked & (cues & _DIALOGUE != 0)).sum(axis=0)
        linked &= dialogue | (addresses > unnamed)  # With no session, one stray question is not enough.
    linked[OWN] = False
    return linked
