"""Finding the later statement that changes, corrects or settles an earlier one, where no rule found a fact.

"Paid Sam back finally" settles "I owe Sam 120 quid", and "no wait, the 13th" corrects the turn before it.
"""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from muninn.search.indexing.columns import (
    DAY,
    LABEL_COLUMNS,
    ROLES,
    SUBJECT_COLUMNS,
    WORD_COLUMNS,
    Column,
    Floats,
    Ints,
    greatest,
    labels_in,
    unpacked,
)
from muninn.search.learned.classifier import TOPICS, Label, sigmoid, unit
from muninn.search.learned.network import Network
from muninn.text.cues import Cue

Updates = dict[int, list[int]]
"""For some rows, oldest first, the rows that update them."""

LIKELY = 0.5
"""From this chance on, the earlier statement is never shown without the later one."""
_SAME_SITTING = DAY // 24
"""Turns with no session are one conversation if they are no further apart than this."""
_FAINT = 0.1
"""A row that is less likely than this to tell anything lasting, or any change, updates nothing."""
_SOUNDS_LIKE_A_CHANGE = 0.15
_PLAIN_CHANGE, _PLAINLY_NEAR = 0.5, 0.45
_ONE_STATEMENT = 40
"""In terms. A longer text says many things, so it neither replaces another nor is replaced as a whole."""
_ENOUGH_FOR_A_MEDIAN = 12
_LONGEST_CHAIN, _MOST_UPDATES = 4, 3


class Statements:
    """Some rows of an index, to be compared with each other. Arrays have an entry for each row."""

    def __init__(self, columns: Ints, vectors: NDArray[Any]) -> None:
        """`vectors` has a line for each row, of zeros if it has none."""
        self.columns, self._vectors = columns, vectors
        self.labels = labels_in(columns[LABEL_COLUMNS])

    @cached_property
    def unit_vectors(self) -> Floats:
        return unit(self._vectors.astype(np.float32))

    @cached_property
    def subjects(self) -> Floats:
        return np.asarray(unpacked(self.columns[SUBJECT_COLUMNS], np.int8) * np.float32(1 / 127))

    @cached_property
    def sequence(self) -> Ints:
        """Each row's position in the order in which they were said."""
        columns = self.columns
        return np.lexsort((columns[Column.SEQ], columns[Column.STORED_AT], columns[Column.AT])).argsort()

    def updates(self, earlier: Ints, network: Network) -> Floats:
        """The chance that each row updates each of the rows `earlier`: a line for each of those."""
        first, second, features = self.pairs(earlier)
        chances = np.zeros((len(earlier), self.columns.shape[1]))
        nearness, _, _, rare, _, _, change, *_ = features
        # The network has mostly seen changes that are told in other words. One that names what it changes is plain.
        plain = (change >= _PLAIN_CHANGE) & (rare >= 1) & (nearness >= _PLAINLY_NEAR)
        chances[first, second] = np.maximum(sigmoid(network.logits(features)), plain * LIKELY)
        return chances

    def likely_updates(self, earlier: Ints, network: Network) -> Updates:
        """The likely updates of the rows `earlier`, and theirs in turn."""
        found: Updates = {}
        asked: set[int] = set()
        short = self.columns[Column.LENGTH] <= _ONE_STATEMENT
        # Notes that merely resemble each other, as a list of orders does, say nothing of a change.
        may_update = short & (self.labels[:, Label.CHANGE] >= _SOUNDS_LIKE_A_CHANGE)
        earlier = earlier[short.take(earlier)]
        for _ in range(_LONGEST_CHAIN):
            if not len(earlier):
                break
            asked.update(earlier.tolist())
            chances = self.updates(earlier, network) * may_update
            for line in (chances.max(axis=1) >= LIKELY).nonzero()[0].tolist():
                later = greatest(chances[line] * (chances[line] >= LIKELY), _MOST_UPDATES)
                found[earlier.item(line)] = later.tolist()
            earlier = np.array(sorted({each for some in found.values() for each in some} - asked), np.int64)
        return dict(sorted(found.items(), key=lambda pair: self.sequence[pair[0]]))

    def pairs(self, earlier: Ints) -> tuple[Ints, Ints, Floats]:
        """The pairs that could be an update: a position in `earlier`, a row, and a column of features."""
        columns, labels, sequence = self.columns, self.labels, self.sequence
        voices, trust = columns[Column.VOICE], columns[Column.TRUST]
        # Two people's statements do not update each other. A note or an agent's report may update anyone's.
        is_person = (voices != 0) & (columns[Column.ROLE] != ROLES["assistant"])
        same_voice = voices[earlier, None] == voices
        possible = same_voice | ~(is_person[earlier, None] & is_person)
        possible &= (sequence[earlier, None] < sequence) & (trust[earlier, None] <= trust)
        possible &= columns[Column.DIGEST][earlier, None] != columns[Column.DIGEST]
        possible &= np.maximum(labels[:, Label.CHANGE], labels[:, Label.LASTING]) > _FAINT
        possible &= labels[earlier, Label.LASTING, None] > 0
        first, later = possible.nonzero()
        old = earlier.take(first)

        cosines = self.unit_vectors.take(earlier, axis=0) @ self.unit_vectors.T
        usual = np.median(cosines) if len(sequence) > _ENOUGH_FOR_A_MEDIAN else 0.1 * cosines.any()
        nearness = (cosines - usual) / max(1 - usual, 0.05)
        shared, rare = self._shared_words(earlier)
        topics = np.sqrt(labels[earlier][:, TOPICS]) @ np.sqrt(labels[:, TOPICS]).T
        change = labels[:, Label.CHANGE]
        subject = self.subjects.take(earlier, axis=0) @ self.subjects.T
        promise = np.where(possible, (np.maximum(nearness + subject, 0) + rare) * (change + 0.2), 0)

        at, session = columns[Column.AT], columns[Column.SESSION]
        together = (session.take(old) == session.take(later)) & (
            (session.take(old) != 0) | (at.take(later) - at.take(old) <= _SAME_SITTING)
        )
        turns = np.where(together, sequence.take(later) - sequence.take(old), np.inf)
        has = {cue: columns[Column.CUES] & cue != 0 for cue in (Cue.NUMBER, Cue.TIME, Cue.QUESTION)}
        length = np.log1p(columns[Column.LENGTH])
        features = [
            nearness[first, later],
            (nearness - np.where(possible, nearness, -1).max(axis=1, keepdims=True))[first, later],
            np.minimum(shared, 4)[first, later],
            np.minimum(rare, 2)[first, later],
            topics[first, later],
            (promise / np.maximum(promise.max(axis=1, keepdims=True), 0.05))[first, later],
            change.take(later),
            np.sqrt(change).take(later),
            change.take(old),
            labels[later, Label.LASTING],
            labels[old, Label.LASTING],
            together,
            turns <= 2,
            turns <= 4,
            has[Cue.NUMBER].take(old) & has[Cue.NUMBER].take(later),
            has[Cue.TIME].take(old) & has[Cue.TIME].take(later),
            has[Cue.QUESTION].take(later),
            length.take(old),
            length.take(later),
            self.unit_vectors.any(axis=1).take(later),
            subject[first, later],
            (subject - np.where(possible, subject, -1).max(axis=1, keepdims=True))[first, later],
            same_voice[first, later],
            is_person.take(later),
            voices.take(later) == 0,
        ]
        return first, later, np.array(features, np.float32)

    def _shared_words(self, earlier: Ints) -> tuple[Floats, Floats]:
        """How many terms each pair shares; and the same, with a term counting less the more rows have it."""
        words = unpacked(self.columns[WORD_COLUMNS], np.uint16)
        distinct, numbers, counts = np.unique(words, return_inverse=True, return_counts=True)
        numbers = numbers.reshape(words.shape)
        held = np.zeros((len(distinct), len(earlier)), np.float32)
        held[numbers.take(earlier, axis=0), np.arange(len(earlier))[:, None]] = 1
        held[distinct == 0] = 0
        rarity = 1 / np.maximum(counts - 1, 1, dtype=np.float32)[:, None]
        both = np.concatenate((held, held * rarity), axis=1).take(numbers, axis=0).sum(axis=1).T
        return both[: len(earlier)], both[len(earlier) :]
