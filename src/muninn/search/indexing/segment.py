"""An immutable batch of analysed rows. As bytes, it is a checkpoint."""

import io
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from muninn.model.records import Record
from muninn.model.rows import Row
from muninn.model.times import micros
from muninn.search import analysis
from muninn.search.analysis import Analysis, analyse, digest_of, identifier_keys, key_of
from muninn.search.columns import (
    LABEL_COLUMNS,
    NO_ORIGIN,
    NO_SESSION,
    PINNED,
    ROLES,
    SUBJECT_COLUMNS,
    UNIT,
    WORD_COLUMNS,
    Column,
    Floats,
    Ints,
    Kind,
    Passage,
    packed,
    state_columns,
)
from muninn.search.indexing.postings import Run
from muninn.search.learned.models import Classifier, Label, classifier_of
from muninn.search.vectors.table import stack_vectors
from muninn.text.dates import find_dates
from muninn.text.identifiers import with_snake_case
from muninn.text.terms import STEMMER_VERSION, fold, play_cue

_LAYOUT = 4
"""Raise it with any change to the arrays or to the trained classifiers. Checkpoints are then built again."""
_ARRAYS = 7
_WORDS = 16
_LONGEST_STANDING = 3
"""In passages. A longer text is a document, whose imperatives and ailments are seldom its writer's own."""
_OPENING = 500
"""In characters. A date or a role-play further into a long text says little about the whole."""


@dataclass(frozen=True, slots=True, eq=False)
class Segment:
    rows: Ints
    passages: Ints
    vectors: NDArray[np.int8]
    """One a passage: zeros where there is none, and of no width if no row has any."""
    postings: Run
    kinds: list[Kind]
    speakers: list[str]
    metadata: list[str]
    """Each row's, as JSON."""

    def __len__(self) -> int:
        return len(self.metadata)

    @classmethod
    def build(cls, rows: Sequence[Row], classifier: Classifier | None = None) -> "Segment":
        """Analyse `rows`, which are in ascending order of `seq`. By default they are labelled by their words."""
        builder = _Builder()
        for row in rows:
            builder.add(row)
        holders = np.arange(len(builder.passages), dtype=np.int32).repeat(builder.sizes)
        table = np.zeros((len(Column), len(rows)), np.int64)
        vectors = stack_vectors([row.embedding for row in rows])
        if rows:
            table[: Column.LABELS] = np.array(builder.rows, np.int64).T
            told = (classifier or classifier_of()).classify(builder.analyses, vectors)
            firsts = table[Column.FIRST_PASSAGE]
            table[LABEL_COLUMNS] = _labels(rows, np.maximum.reduceat(told.labels, firsts))
            table[SUBJECT_COLUMNS] = packed(np.rint(told.subject.take(firsts, axis=0) * 127).astype(np.int8))
            table[WORD_COLUMNS] = packed(np.array(builder.words, np.uint16))
        return cls(
            rows=table,
            passages=np.array(builder.passages, np.int64).reshape(-1, len(Passage)).T,
            vectors=vectors,
            postings=Run.sort(np.array(builder.keys, np.int64), holders, np.array(builder.counts, np.int64)),
            kinds=list(builder.kinds),
            speakers=list(builder.speakers),
            metadata=[json.dumps(row.record.metadata) if row.record.metadata else "{}" for row in rows],
        )

    def to_bytes(self) -> bytes:
        stream = io.BytesIO()
        stream.write(_stamp())
        stream.write(json.dumps([self.kinds, self.speakers, self.metadata]).encode() + b"\n")
        for array in (self.rows, self.passages, self.vectors, *self.postings):
            np.save(stream, np.ascontiguousarray(array), allow_pickle=False)
        return stream.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Segment | None":
        """None if `data` is not a segment of this version of the analysis, and so must be built again."""
        stream = io.BytesIO(data)
        if stream.readline() != _stamp():
            return None
        try:
            kinds, speakers, metadata = json.loads(stream.readline())
            rows, passages, vectors, *postings = (np.load(stream, allow_pickle=False) for _ in range(_ARRAYS))
        except (ValueError, EOFError):
            return None
        return cls(
            rows, passages, vectors, Run(*postings), [Kind(*kind) for kind in kinds], speakers, metadata
        )


def _stamp() -> bytes:
    return f"muninn segment {_LAYOUT} {analysis.VERSION} {STEMMER_VERSION}\n".encode()


class _Builder:
    def __init__(self) -> None:
        self.rows: list[tuple[int, ...]] = []
        self.passages: list[tuple[int, ...]] = []
        self.keys: list[int] = []
        self.counts: list[int] = []
        self.sizes: list[int] = []
        self.kinds: dict[Kind, int] = {}
        self.speakers: dict[str, int] = {}
        self.analyses: list[Analysis] = []
        self.words: list[list[int]] = []

    def add(self, row: Row) -> None:
        record, state, first = row.record, row.state, len(self.passages)
        digest = digest_of(record.content)
        cues, length = play_cue(record.content[:_OPENING]) if record.role == "user" else 0, 0
        for start, end in row.embedding.spans:
            folded = fold(with_snake_case(passage := record.content[start:end]))
            self.analyses.append(found := analyse(folded))
            counts = dict.fromkeys(found.topics, 1) | Counter(found.terms) | identifier_keys(passage, folded)
            if len(self.passages) == first:
                counts[digest] = 1
                words = [key % 0xFFFF + 1 for key in islice(dict.fromkeys(found.content), _WORDS)]
                self.words.append(words + [0] * (_WORDS - len(words)))
            self.keys += counts
            self.counts += counts.values()
            self.sizes.append(len(counts))
            self.passages.append((len(self.rows), start, end, len(found.terms)))
            cues |= found.cues
            length += len(found.terms)
        speaker = (
            self.speakers.setdefault(record.speaker, key_of(record.speaker, "speaker"))
            if record.speaker
            else 0
        )
        kind = Kind(record.agent, state.audience, state.status, record.tier, row.origin is not None)
        self.rows.append(
            (
                micros(record.at),
                *_period_named(record),
                key_of(record.session, "session") if record.session else NO_SESSION,
                speaker,
                ROLES[record.role],
                speaker + ROLES[record.role],
                cues,
                length,
                round(record.importance * UNIT),
                digest,
                row.seq,
                micros(record.stored_at),
                self.kinds.setdefault(kind, len(self.kinds)),
                *state_columns(state),
                NO_ORIGIN if row.origin is None else row.origin,
                first,
                len(row.embedding.spans),
            )
        )


def _labels(rows: Sequence[Row], chances: Floats) -> Ints:
    labels = np.zeros((len(rows), PINNED + 1), np.uint8)
    labels[:, : len(Label)] = np.ceil(chances * 255)
    for line, row in zip(labels, rows, strict=True):
        record = row.record
        # What an assistant stores outside any session is its note on the user, and no turn of its own.
        is_personal = record.role in (None, "user") or (record.role == "assistant" and not record.session)
        if record.tier in ("procedural", "data"):  # These have versions, and are nobody's statements.
            line[:] = 0
        elif record.entity:
            line[Label.CHANGE] = 0
        if record.pinned:
            line[PINNED] = 255
        elif record.pinned is False or not is_personal or len(row.embedding.spans) > _LONGEST_STANDING:
            line[Label.STANDING] = 0
    return packed(labels)


def _period_named(record: Record) -> tuple[int, int]:
    dates = find_dates(record.content[:_OPENING], record.at)
    return (micros(dates[0].since), micros(dates[0].until)) if dates else (micros(record.at),) * 2
