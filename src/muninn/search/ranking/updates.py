"""Finding the later statement that changes, corrects or settles an earlier one, where no rule found a fact.

"Paid Sam back finally" settles "I owe Sam 120 quid", and "no wait, the 13th" corrects the turn before it.
"""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from muninn.search.columns import (
    DAY,
    LABEL_COLUMNS,
    NO_SESSION,
    ROLES,
    SUBJECT_COLUMNS,
    WORD_COLUMNS,
    Column,
    Floats,
    Ints,
    Mask,
    anywhere,
    distinct,
    greatest,
    labels_in,
    product,
    unpacked,
)
from muninn.search.learned.models import TOPICS, Label, Network, sigmoid, unit
from muninn.text.terms import Cue

Updates = dict[int, list[int]]
"""For some rows, oldest first, the rows that update them."""

LIKELY = 0.5
"""From this chance on, the earlier statement is never shown without the later one."""
_SAME_SITTING = DAY // 24
"""Turns with no session are one conversation if they are no further apart than this."""
_FAINT = 0.1
"""A row that is less likely than this to tell anything lasting, or any change, updates nothing."""
_SOUNDS_LIKE_A_CHANGE = 0.15
"""Only a row that is at least this likely to tell a change is lifted over another."""
_MORE_LIKE_A_CHANGE = 0.15
"""Unless it probably tells one, it must also be this much likelier to than the other row."""
_PLAIN_CHANGE, _PLAINLY_NEAR = 0.5, 0.45
"""A row that probably tells a change, is this near and shares a rare word needs no network to be an update."""
_ONE_STATEMENT = 40
"""In terms. A longer text says many things, so it neither replaces another nor is replaced as a whole."""
_ENOUGH_FOR_A_MEDIAN = 12
"""Among fewer rows, most may be on one subject, so the median cosine is not that of unrelated rows."""
_FURTHEST = -0.25
"""Among rows that are nearly all alike, an unrelated pair would be far below any that the network was trained on."""
_LONGEST_CHAIN, _MOST_UPDATES = 4, 3
"""These bound the lines that one old statement can bring into a prompt."""
_FEATURES = 25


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

    def updates(self, earlier: Ints, network: Network, may_update: Mask | None = None) -> Floats:
        """The chance that each row, or each that `may_update`, updates each of the rows `earlier`."""
        later, possible, features = self.pairs(earlier, may_update)
        chances = np.zeros((len(earlier), self.columns.shape[1]))
        if len(later):
            nearness, _, _, rare, _, _, change, *_ = features
            # The network has mostly seen changes in other words. One that names what it changes is plain.
            plain = (change >= _PLAIN_CHANGE) & (rare >= 1) & (nearness >= _PLAINLY_NEAR)
            learned = sigmoid(network.logits(features.reshape(len(features), -1))).reshape(possible.shape)
            chances[:, later] = np.maximum(learned, plain * LIKELY) * possible
        return chances

    def likely_updates(self, earlier: Ints, network: Network) -> Updates:
        """The likely updates of the rows `earlier`, and theirs in turn."""
        found: Updates = {}
        asked: set[int] = set()
        short = self.columns[Column.LENGTH] <= _ONE_STATEMENT
        change = self.labels[:, Label.CHANGE]
        may_update = short & (change >= _SOUNDS_LIKE_A_CHANGE)
        earlier = earlier[short.take(earlier)]
        for _ in range(_LONGEST_CHAIN):
            if not (len(earlier) and may_update.any()):
                break
            asked.update(earlier.tolist())
            # Notes that merely resemble each other, as a list of orders does, all sound equally like a change.
            least = np.minimum(change.take(earlier) + _MORE_LIKE_A_CHANGE, _PLAIN_CHANGE)[:, None]
            chances = self.updates(earlier, network, may_update) * (change >= least)
            for line in (chances.max(axis=1) >= LIKELY).nonzero()[0].tolist():
                later = greatest(chances[line] * (chances[line] >= LIKELY), _MOST_UPDATES)
                found[earlier.item(line)] = later.tolist()
            earlier = np.array(sorted({each for some in found.values() for each in some} - asked), np.int64)
        return dict(sorted(found.items(), key=lambda pair: self.sequence[pair[0]]))

    def pairs(self, earlier: Ints, may_update: Mask | None = None) -> tuple[Ints, Mask, Floats]:
        """The rows that could update one of `earlier`, which pairs could be an update, and each pair's features.

        The mask and each feature have a line for each of `earlier`, and a column for each of the later rows.
        """
        columns, labels, sequence = self.columns, self.labels, self.sequence
        old, change = columns.take(earlier, axis=1)[..., None], labels[:, Label.CHANGE]
        old_labels, old_sequence = labels.take(earlier, axis=0), sequence.take(earlier)[:, None]
        # Two people's statements do not update each other. A note or an agent's report may update anyone's.
        is_person = (columns[Column.VOICE] != 0) & (columns[Column.ROLE] != ROLES["assistant"])
        same_voice = old[Column.VOICE] == columns[Column.VOICE]
        possible = same_voice | ~(is_person.take(earlier)[:, None] & is_person)
        possible &= (old_sequence < sequence) & (old[Column.TRUST] <= columns[Column.TRUST])
        possible &= old[Column.DIGEST] != columns[Column.DIGEST]
        possible &= np.maximum(change, labels[:, Label.LASTING]) > _FAINT
        possible &= old_labels[:, Label.LASTING, None] > 0
        (later,) = (anywhere(possible) if may_update is None else anywhere(possible) & may_update).nonzero()
        if not len(later):
            return later, possible[:, :0], np.empty((_FEATURES, len(earlier), 0), np.float32)

        # Each of these measures is also judged beside the best that any possible update has.
        nearness, (shared, rare) = self._nearness(earlier), self._shared_words(earlier)
        subject = product(self.subjects.take(earlier, axis=0), self.subjects.T)
        promise = (np.maximum(nearness + subject, 0) + rare) * (change + 0.2)
        measures = np.array((nearness, subject, promise, shared, rare))
        best = measures[:3].max(axis=2, keepdims=True, where=possible, initial=-1)
        nearness, subject, promise, shared, rare = measures.take(later, axis=2)

        new, new_labels = columns.take(later, axis=1), labels.take(later, axis=0)
        together = (old[Column.SESSION] == new[Column.SESSION]) & (
            (old[Column.SESSION] != NO_SESSION) | (new[Column.AT] - old[Column.AT] <= _SAME_SITTING)
        )
        turns, cues_of_both = sequence.take(later) - old_sequence, old[Column.CUES] & new[Column.CUES]
        values = (
            nearness,
            nearness - best[0],
            np.minimum(shared, 4),
            np.minimum(rare, 2),
            np.sqrt(old_labels[:, TOPICS]) @ np.sqrt(new_labels[:, TOPICS]).T,
            promise / np.maximum(best[2], 0.05),
            new_labels[:, Label.CHANGE],
            np.sqrt(new_labels[:, Label.CHANGE]),
            old_labels[:, Label.CHANGE, None],
            new_labels[:, Label.LASTING],
            old_labels[:, Label.LASTING, None],
            together,
            together & (turns <= 2),
            together & (turns <= 4),
            cues_of_both & Cue.NUMBER != 0,
            cues_of_both & Cue.TIME != 0,
            new[Column.CUES] & Cue.QUESTION != 0,
            np.log1p(old[Column.LENGTH]),
            np.log1p(new[Column.LENGTH]),
            anywhere(self._vectors.take(later, axis=0), 1),
            subject,
            subject - best[1],
            same_voice.take(later, axis=1),
            is_person.take(later),
            new[Column.VOICE] == 0,
        )
        features = np.empty((_FEATURES, len(earlier), len(later)), np.float32)
        for number, feature in enumerate(values):
            features[number] = feature
        return later, possible.take(later, axis=1), features

    def _nearness(self, earlier: Ints) -> Floats:
        """The cosine of each pair, from 0 for the median pair to 1, which suits any embedding model."""
        cosines = product(self.unit_vectors.take(earlier, axis=0), self.unit_vectors.T)
        if cosines.shape[1] > _ENOUGH_FOR_A_MEDIAN:
            usual = np.partition(cosines, cosines.size // 2, axis=None).item(cosines.size // 2)
        else:
            usual = 0.1 * bool(cosines.any())
        return np.asarray(np.maximum((cosines - usual) / max(1 - usual, 0.05), _FURTHEST))

    def _shared_words(self, earlier: Ints) -> tuple[Floats, Floats]:
        """How many terms each pair shares; and the same, with a term counting less the more rows have it."""
        words = unpacked(self.columns[WORD_COLUMNS], np.uint16)
        # Only the terms of the earlier rows get a number. All other terms, and the padding, get 0.
        wanted = distinct(words.take(earlier, axis=0))
        numbers = np.zeros(1 << 16, np.int16)
        numbers[wanted], numbers[0] = np.arange(1, len(wanted) + 1), 0
        held = np.zeros((len(words), len(wanted) + 1), np.float32)
        held.put(numbers.take(words) + np.arange(0, held.size, held.shape[1])[:, None], 1)
        held[:, 0] = 0
        own, others = held.take(earlier, axis=0), np.maximum(held.sum(axis=0) - 1, 1)
        both = product(np.vstack((own, own / others)), held.T)
        return both[: len(earlier)], both[len(earlier) :]
