"""The chosen rows, each in the window of the turns around it."""

from functools import cached_property

import numpy as np

from muninn.search.indexing.columns import DAY, NO_SESSION, Column, Floats, Ints, Mask, anywhere
from muninn.search.ranking.request import RowId
from muninn.search.ranking.scan import Scan
from muninn.search.ranking.updates import Statements
from muninn.text.cues import Cue

OWN = 4
"""A window reaches this many turns each way, and so this is the candidate's own line in it."""

_STEPS = np.arange(-OWN, OWN + 1)[:, None]
_BACK = slice(OWN - 1, None, -1)
_PAUSE = DAY // 4
_DIALOGUE = Cue.YOU | Cue.QUESTION


class Candidates:
    """Arrays have a column for each candidate. Those of the window have a line for each turn.

    Where a window has no turn, the candidate stands in for it, so a lone note is not behind a chat message.
    """

    def __init__(self, scan: Scan, places: Ints) -> None:
        self.scan, self.query, self.places = scan, scan.query, places
        corpus = scan.corpus
        self.columns = corpus.gather(slice(None), places)
        self.cosines = scan.cosines.take(places)
        self.bm25 = scan.keywords.by_place.take(places)
        self.around = around = places + _STEPS
        self.threads = corpus.threads(around)
        """Turns are linked only within one thread, and never in thread 0."""
        self._voices, self._cues = corpus.values(Column.VOICE, around), corpus.values(Column.CUES, around)
        self.linked = self._links()
        self.in_conversation = anywhere(self.linked)
        self.conversational = bool(self.in_conversation.any())
        window = np.where(self.linked, around, places)
        self.matches = scan.match(scan.cosines.take(window), scan.keywords.by_place.take(window))
        self.match = self.matches[OWN]
        self.nearby = self.matches.max(axis=0)
        """The best match in the window."""
        self.held = scan.keywords.held.take(window, axis=1)
        """For each term, the turns that hold it."""
        self.held_nearby = anywhere(self.held, 1)
        self.coverage = scan.term_shares @ self.held_nearby
        """The share of the query's terms, by rarity, that the window holds."""

    def has(self, cues: int) -> Mask:
        held: Mask = (self.columns[Column.CUES] & cues) != 0
        return held

    def row_at(self, place: int) -> RowId:
        corpus = self.scan.corpus
        return corpus.position(place), corpus.values(Column.SEQ, np.array([place])).item()

    @cached_property
    def projects(self) -> Ints:
        """The number of each one's project. Only for a search that has `projects`."""
        positions = np.searchsorted(self.scan.corpus.starts, self.places, "right") - 1
        return np.array(self.scan.search.projects).take(positions)

    @cached_property
    def texts(self) -> Ints:
        """Equal for the copies that fold into one match. Where several projects are searched, each keeps its own."""
        digests: Ints = self.columns[Column.DIGEST]
        return digests ^ self.projects if self.scan.search.has_several_projects else digests

    @cached_property
    def statements(self) -> Statements:
        search = self.scan.search
        width = search.dimension if search.vector is None else len(search.vector)
        vectors = self.scan.corpus.vectors(self.places, width) if width else np.zeros((len(self.places), 0))
        return Statements(self.columns, vectors)

    @cached_property
    def same_subject(self) -> Floats:
        """The cosine of each one's subject with the query's, by the classifier."""
        return np.asarray(self.statements.subjects @ self.scan.reading.subject[0].astype(np.float32))

    @cached_property
    def prompts(self) -> Mask:
        """Which of the turns before it, nearest first, are questions that it may answer.

        In a messenger, either side may send several turns in a row, so they are those of the other's last run.
        """
        own = self._voices[_BACK] == self._voices[OWN]
        asking: Mask = self.linked[_BACK] & (self._cues[_BACK] & Cue.QUESTION != 0)
        asking[1:] &= ~(own[1:] | np.logical_or.accumulate(own[1:] > own[:-1]))
        return asking

    @cached_property
    def logits(self) -> Floats:
        """The reranker's, less its highest; and minus infinity where it has not read."""
        readings, position = self.scan.search.readings or {}, self.scan.corpus.position
        rows = zip(map(position, self.places.tolist()), self.columns[Column.SEQ].tolist(), strict=True)
        highest = max(readings.values(), default=0)
        return np.array([readings.get(row, -np.inf) - highest for row in rows])

    def _links(self) -> Mask:
        """Which turns are in the same conversation as their candidate.

        Rows that only follow each other are notes. They are a conversation if they share a session, or have
        none and are close in time, and if they also take turns or address someone.
        """
        corpus, around = self.scan.corpus, self.around
        sessions, voices = corpus.values(Column.SESSION, around), self._voices
        linked: Mask = (sessions == sessions[OWN]) & (self.threads == self.threads[OWN]) & (self.threads != 0)
        unnamed = sessions[OWN] == NO_SESSION
        if unnamed.any():
            times = corpus.values(Column.AT, around)
            linked &= (np.abs(times - times[OWN]) <= _PAUSE) | ~unnamed
        dialogue = (linked & (voices != voices[OWN]) & (voices != 0)).any(axis=0) & (voices[OWN] != 0)
        if not dialogue.all():
            addresses = (linked & (self._cues & _DIALOGUE != 0)).sum(axis=0)
            linked &= dialogue | (addresses > unnamed)  # With no session, one stray question is not enough.
        linked[OWN] = False
        return linked
