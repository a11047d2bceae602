"""The labelled text that the models are trained on, and its vectors."""

import gzip
import json
from datetime import timedelta
from functools import cache
from pathlib import Path

import numpy as np

from muninn.evaluation.labelled import Conversation, Message, read_conversations
from muninn.inference.embedder import open_embedder
from muninn.model.settings import EmbeddingSettings
from muninn.search.learned.models import short_name

TEXTS = Path(__file__).with_name("texts")
_PADDING_SESSIONS, _PADDING_TURNS = 60, 10


class Vectors:
    """An embedder whose results are kept in the work folder, since computing them takes most of a run."""

    def __init__(self, work, model=None):
        self._embedder = open_embedder(EmbeddingSettings(model=model) if model else EmbeddingSettings())
        self.identity = self._embedder.identity
        work.mkdir(parents=True, exist_ok=True)
        self._file = work / f"vectors-{short_name(self.identity)}.npz"
        self._known = {}
        if self._file.exists():
            with np.load(self._file) as kept:
                self._known = dict(zip(json.loads(kept["texts"].tobytes()), kept["vectors"], strict=True))
        self._saved = len(self._known)

    def embed(self, texts):
        if new := [text for text in dict.fromkeys(texts) if text not in self._known]:
            self._known.update(zip(new, self._embedder.embed(new), strict=True))
        return np.array([self._known[text] for text in texts])

    def embed_query(self, text):
        return self.embed([text])[0]

    def save(self):
        if len(self._known) > self._saved:
            texts = np.frombuffer(json.dumps([*self._known]).encode(), np.uint8)
            np.savez(self._file, texts=texts, vectors=[*self._known.values()])
            self._saved = len(self._known)


def labelled_lines(name):
    """The labels and the text of each line of a file in `texts/`. A line that starts with # is a comment."""
    lines = (TEXTS / name).read_text(encoding="utf-8").splitlines()
    pairs = (line.split("|", 1) for line in lines if not line.startswith("#"))
    return [(set(labels.split(",")), text) for labels, text in pairs]


@cache
def groups():
    """Each is a statement, a later change of it or None, a question for it, and a task that it bears on."""
    lines = (TEXTS / "groups.txt").read_text(encoding="utf-8").splitlines()
    parts = ([part.strip() for part in line.split("||")] for line in lines if not line.startswith("#"))
    return [(first, None if later == "-" else later, *asked) for first, later, *asked in parts]


@cache
def own_histories():
    """Those whose messages are labelled too."""
    return read_conversations(TEXTS / "histories.jsonl.gz")


def data_sets(folder):
    """The conversations of each set, by its name."""
    everyday, talk = read_conversations(TEXTS.parents[1] / "everyday.jsonl.gz"), small_talk(folder)
    public = ("recall-preferences", "recall-locomo", "recall-beam")
    return {
        "everyday": everyday,
        "everyday-padded": [padded(history, talk, number) for number, history in enumerate(everyday)],
        **{name: read_conversations(folder / f"{name}.jsonl.gz") for name in public},
        "notes": read_conversations(TEXTS.parents[1] / "notes.jsonl"),
    }


def small_talk(folder):
    """The sessions of Memora that hold nothing to remember."""
    with gzip.open(folder / "facts-memora.jsonl.gz", "rt", encoding="utf-8") as lines:
        sessions = map(json.loads, lines)
        return [each["messages"][:_PADDING_TURNS] for each in sessions if each["type"] == "no_memory"]


def padded(history, talk, number):
    """The history among 600 more messages of small talk. `number` chooses which."""
    first, last = history.messages[0].at, history.messages[-1].at
    messages = list(history.messages)
    for session in range(_PADDING_SESSIONS):
        start = first + (last - first) * (session + 0.5) / (_PADDING_SESSIONS + 1)
        turns = talk[(number * _PADDING_SESSIONS + session) % len(talk)]
        messages += [
            Message(
                id=f"pad{session}:{position}",
                session=f"pad{session}",
                speaker=turn["role"],
                role=turn["role"],
                text=turn["text"],
                at=(start + timedelta(seconds=position)).replace(microsecond=0),
            )
            for position, turn in enumerate(turns)
        ]
    messages.sort(key=lambda message: message.at)
    return Conversation(id=history.id, messages=messages, questions=history.questions)
