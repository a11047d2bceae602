"""Fitting the weights and the weak mark from nothing, as for the defaults, and judging the result."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any, Generic, TypeVar

from muninn.config import Config, load_settings
from muninn.evaluation.calibration import Sample, fit_confidence, renamed, sample_of, shrunk
from muninn.evaluation.history import History, Rerank
from muninn.evaluation.labelled import Conversation, Question, read_conversations
from muninn.evaluation.measure import Report
from muninn.evaluation.softmax import START, Example, fit_signals, fitted_signals, require_scipy
from muninn.inference.embedder import Embedder, open_embedder
from muninn.inference.reranker import rerank
from muninn.model.settings import Settings
from muninn.model.weights import Weights, resolve_weights
from muninn.search.ranking.signals import COEFFICIENTS

Name = tuple[str, int]
"""A conversation: its file's name, and its position there."""
T = TypeVar("T")

BARE_SHARE = 0.3
"""How much a conversation counts again, with speaker, role, session and time withheld."""
RENAMED_SHARE = 0.15
"""How much another conversation's questions count, asked about this one's speakers. Some do have an answer."""
SMALL_STORES = (0, 3, 20)
"""How many other notes stand beside the evidence, where a file holds notes."""


class _TrainingSet(Generic[T]):
    """Things to fit on, in groups that count by their share. Each is tied to the conversations that it came from."""

    def __init__(self) -> None:
        self._groups: dict[tuple[str, float], list[tuple[set[Name], T]]] = defaultdict(list)

    def add(self, group: str, share: float, sources: set[Name], item: T | None) -> None:
        if item is not None:
            self._groups[group, share].append((sources, item))

    def without(self, names: Collection[Name]) -> list[tuple[float, list[T]]]:
        return [
            (share, [item for sources, item in items if sources.isdisjoint(names)])
            for (_, share), items in self._groups.items()
        ]


class Study:
    """Each file counts by its share, which is 1 by default, whatever its size. Files are taken to be unrelated."""

    def __init__(
        self,
        files: Mapping[str, Sequence[Conversation]],
        settings: Settings,
        *,
        deep: bool,
        shares: Mapping[str, float] | None = None,
        embedder: Embedder | None = None,
    ) -> None:
        self.settings, embedder = settings, embedder or open_embedder(settings.embedding)
        self._shares = shares = dict.fromkeys(files, 1.0) | dict(shares or {})
        remembered = cache(partial(rerank, settings))
        self.reranker: Rerank | None = (
            (lambda query, texts: remembered(query, tuple(texts))) if deep else None
        )
        conversations = {(file, n): one for file, some in files.items() for n, one in enumerate(some)}
        embeds = cache(lambda text: embedder.embed([text])[0]), cache(embedder.embed_query)
        model = embedder.identity
        self.files = files
        self.histories = {name: History(one, *embeds, model) for name, one in conversations.items()}
        self.bare = {name: History(one.bare(), *embeds, model) for name, one in conversations.items()}
        self._examples: _TrainingSet[Example] = _TrainingSet()
        self._signals = cache(lambda without: fit_signals(self._examples.without(without)))
        self._samples: dict[str, _TrainingSet[Sample]] = {mode: _TrainingSet() for mode in COEFFICIENTS}
        for name, history in self.histories.items():
            for question in history.conversation.questions:
                self._examples.add(name[0], shares[name[0]], {name}, history.example(question, START))
                bare = self.bare[name].example(question, START)
                self._examples.add(name[0], shares[name[0]] * BARE_SHARE, {name}, bare)
            for mode in self._samples:
                self._gather_samples(name, mode)
        self._deep_examples: _TrainingSet[Example] = _TrainingSet()
        # Among notes the reranker has a large share by rule, so they would only blur its weight in conversations.
        # A file that counts for little is not worth the time that the reranker takes.
        for name, history in self.histories.items():
            if not deep or _is_notes(history) or shares[name[0]] < 1:
                continue
            # Its candidates are chosen as when it is judged, so the reranker reads them only once.
            weights = replace(self._signals((name,)), deep={})
            for question in history.conversation.questions:
                self._deep_examples.add(name[0], 1, {name}, history.example(question, weights, self.reranker))

    def fit(self, *without: Name) -> Weights:
        """Weights and a calibration that owe nothing to the conversations `without`."""
        confidence = dict(START.confidence)
        for mode, training_set in self._samples.items():
            if fitted := fit_confidence(training_set.without(without)):
                confidence |= zip(COEFFICIENTS[mode], fitted, strict=True)
        weights = fit_signals(self._deep_examples.without(without), self._signals(without), deep=True)
        return replace(weights, confidence=confidence)

    def unrelated(self, name: Name) -> Iterator[tuple[Question, Name]]:
        """Each question of a conversation, with a conversation of another file that counts in full, but no notes."""
        others = [
            other
            for other, one in self.histories.items()
            if other[0] != name[0] and not _is_notes(one) and self._shares[other[0]] >= 1
        ]
        for n, question in enumerate(self.histories[name].conversation.questions if others else ()):
            yield question, others[(name[1] + n) % len(others)]

    def _gather_samples(self, name: Name, mode: str) -> None:
        use_vectors = mode == "vectors"
        sample = partial(sample_of, use_vectors=use_vectors)
        training_set, file, own = self._samples[mode], name[0], self.histories[name]
        weight = self._shares[file]
        for question in filter(lambda each: each.evidence, own.conversation.questions):
            if _is_notes(own):
                for others in SMALL_STORES:
                    found, hopeless = shrunk(own, question, others, use_vectors=use_vectors)
                    training_set.add(f"{file} {others} found", 0.7, {name}, found)
                    training_set.add(f"{file} {others} hopeless", 0.8, {name}, hopeless)
                continue
            for share, history in ((weight, own), (weight * BARE_SHARE, self.bare[name])):
                training_set.add(file, share, {name}, sample(history, question, answerable=True))
        for question, other in self.unrelated(name):
            history = self.histories[other]
            share = weight * (BARE_SHARE if _is_notes(own) else 1)
            training_set.add(
                f"{file} unrelated", share, {name, other}, sample(history, question, answerable=False)
            )
        sibling = (file, (name[1] - 1) % len(self.files[file]))
        history = self.histories[sibling]
        for question in renamed(own.conversation, history.conversation):
            training_set.add(
                f"{file} renamed",
                RENAMED_SHARE,
                {name, sibling},
                sample(history, question, answerable=False),
            )


def _is_notes(history: History) -> bool:
    return not any(
        message.session or message.speaker or message.role for message in history.conversation.messages
    )


def open_study(paths: Sequence[str | Path], config: Config = None, *, deep: bool = False) -> Study:
    """Read the files, and embed them with the model that is configured."""
    require_scipy()
    return Study({str(path): read_conversations(path) for path in paths}, load_settings(config), deep=deep)


def as_spec(weights: Weights) -> dict[str, float]:
    """What was fitted, in the form that `weights=` takes."""
    return {**fitted_signals(weights), **weights.confidence}


def fit_afresh(study: Study, limit: int) -> dict[str, Any]:
    """The weights, and figures in which each conversation is judged by weights fitted without it."""
    held_out = {name: study.fit(name) for name in study.histories}
    configured = resolve_weights(study.settings.retrieval.default_weights)
    before, after = (_asked(study, each, limit) for each in (dict.fromkeys(held_out, configured), held_out))
    files = {
        file: _figures(study, {name: one for name, one in held_out.items() if name[0] == file}, limit)
        for file in study.files
    }
    figures = {"questions": after.questions, "before": before.recall, "after": after.recall, "files": files}
    return {"weights": as_spec(study.fit()), **figures}


def _asked(
    study: Study, weights: Mapping[Name, Weights], limit: int, *, bare: bool = False, deep: bool = False
) -> Report:
    histories, reranker = study.bare if bare else study.histories, study.reranker if deep else None
    asked = ((name, question) for name in weights for question in histories[name].conversation.questions)
    return Report(tuple(histories[name].ask(one, weights[name], limit, reranker) for name, one in asked))


def _figures(study: Study, weights: Mapping[Name, Weights], limit: int) -> dict[str, float | None]:
    full = _asked(study, weights, limit)
    elsewhere = [(name, question, other) for name in weights for question, other in study.unrelated(name)]
    unrelated = Report(
        tuple(study.histories[other].ask(one, weights[name]) for name, one, other in elsewhere)
    )
    return {
        "questions": full.questions,
        "recall": full.recall,
        "deep": _asked(study, weights, limit, deep=True).recall if study.reranker else None,
        "text_only": _asked(study, weights, limit, bare=True).recall,
        "weak_evidence": full.weak_evidence,
        "unrelated_only_weak": unrelated.only_weak if elsewhere else None,
    }
