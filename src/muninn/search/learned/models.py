"""The trained models: a classifier of texts, and four small networks that judge candidates.

The classifier is linear. From a text's terms it tells what a statement says about its speaker, what a request asks
for, and what either is about. With an embedder that it was trained for, it also reads the text's vector.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from muninn.search.analysis import Analysis
from muninn.search.columns import Floats, Ints, anywhere, product
from muninn.text.terms import Cue

WORDS_ONLY = "words"
"""The name of the weights for a text that has no vector, or one from an unknown model."""
_QUESTION_MARK, _ANY_TEXT = 1, 2
"""Keys that no term has."""


class Label(IntEnum):
    """What a statement may tell. The first twelve are its topics."""

    ALLERGY = 0
    CONDITION = 1
    DIET = 2
    INSTRUCTION = 3
    NAME = 4
    HOME = 5
    WORK = 6
    FAMILY = 7
    HABIT = 8
    PREFERENCE = 9
    POSSESSION = 10
    MATTER = 11
    """Something that is open, such as a debt, an appointment, a complaint or a decision."""
    CHANGE = 12
    """It changes, corrects or settles something."""
    LASTING = 13
    """It has any topic. Small talk, drafts and one-off tasks have none."""
    STANDING = 14
    """It is an allergy, a condition, a diet or an instruction, and so may bear on any request."""


class Asks(IntEnum):
    """The kinds of request. They follow the topics that would bear on it."""

    RECALLS = 12
    """It asks for something that was said."""
    PERSONAL = 13
    """It is a task whose right result depends on the person."""
    GENERAL = 14
    """Nothing about the person could matter."""
    OVERVIEW = 15
    """It asks for all that is known."""
    LATELY = 16
    """It asks what has happened recently."""


TOPICS = slice(Label.ALLERGY, Label.MATTER + 1)


SUBJECT_WIDTH = 32


class Classification(NamedTuple):
    """Each has a line for each text."""

    labels: Floats
    """As a statement: the probability of each `Label`."""
    request: Floats
    """As a request: the probability that each topic bears on it, and then that of each kind in `Asks`."""
    subject: Floats
    """A unit vector. That of "which car do I drive?" is near that of "sold the Kia", as is that of "got a Leaf"."""


class Weights(NamedTuple):
    """Each has a column for each number of a `Classification`."""

    terms: NDArray[np.int8]
    term_scale: Floats
    vector: Floats
    bias: Floats


@dataclass(frozen=True, eq=False)
class Classifier:
    vocabulary: Ints
    """The keys of the terms that it knows, ascending."""
    words_only: Weights
    with_vector: Weights | None

    @classmethod
    def of(cls, arrays: Mapping[str, NDArray[Any]], model: str) -> "Classifier":
        def weights(name: str) -> Weights:
            terms, term_scale, vector, bias = (arrays[f"{name}.{part}"] for part in Weights._fields)
            # In double precision, a text is classified the same whichever others are classified with it.
            return Weights(terms, term_scale, vector.astype(np.float64), bias)

        known = f"{short_name(model)}.bias" in arrays
        return cls(arrays["vocabulary"], weights(WORDS_ONLY), weights(short_name(model)) if known else None)

    def classify(self, texts: Sequence[Analysis], vectors: NDArray[Any] | None) -> Classification:
        """A vector of zeros stands for none."""
        outputs = self._outputs(texts, vectors)
        chances, subject = sigmoid(outputs[:, :-SUBJECT_WIDTH]), outputs[:, -SUBJECT_WIDTH:]
        return Classification(chances[:, : len(Label)], chances[:, len(Label) :], unit(subject))

    def _outputs(self, texts: Sequence[Analysis], vectors: NDArray[Any] | None) -> Floats:
        keys, starts, scales = features_of(texts)
        found = self.vocabulary.searchsorted(keys).clip(max=len(self.vocabulary) - 1)
        known = (self.vocabulary.take(found) == keys)[:, None]

        def by_terms(weights: Weights) -> Floats:
            sums = np.add.reduceat(weights.terms.take(found, axis=0) * known, starts, dtype=np.int32)
            return np.asarray(sums * scales[:, None] * weights.term_scale + weights.bias)

        weights = self.with_vector
        if weights is None or vectors is None or vectors.shape[1] != len(weights.vector):
            return by_terms(self.words_only)
        both = by_terms(weights) + product(weights.vector.T, unit(vectors.astype(np.float64)).T).T
        given = anywhere(vectors, 1)
        return both if given.all() else np.where(given[:, None], both, by_terms(self.words_only))


def unit(vectors: Floats) -> Floats:
    """Each line scaled to a length of 1, unless it is all zeros."""
    return np.asarray(vectors / np.sqrt(np.maximum(np.einsum("ij,ij->i", vectors, vectors), 1e-12))[:, None])


def features_of(texts: Sequence[Analysis]) -> tuple[Ints, Ints, Floats]:
    """The keys of all texts end to end, where each text's begin, and the value that each of its keys has."""
    each = [
        [_QUESTION_MARK if text.cues & Cue.QUESTION else _ANY_TEXT, *dict.fromkeys(text.terms)]
        for text in texts
    ]
    sizes = np.array([len(keys) for keys in each])
    return np.array([key for keys in each for key in keys], np.int64), sizes.cumsum() - sizes, sizes**-0.5


def sigmoid(logits: Floats) -> Floats:
    return np.asarray((1 + np.tanh(logits / 2)) / 2)


class Network(NamedTuple):
    """It has one hidden layer, and turns a few dozen measurements into a logit."""

    hidden: Floats
    hidden_bias: Floats
    output: Floats
    direct: Floats
    """The weights that lead straight from the features to the output."""
    bias: Floats

    def logits(self, features: Floats) -> Floats:
        """`features` has a line for each feature, and a column for each case."""
        hidden = np.tanh(product(self.hidden, features) + self.hidden_bias[:, None])
        return np.asarray(self.output @ hidden + self.direct @ features + self.bias)


class Networks(NamedTuple):
    updates: Network
    """Whether a later statement changes, corrects or settles an earlier one."""
    subject: Network
    """Whether a candidate is on the subject of a request, whether or not it still holds."""
    bearing: Network
    """Whether a candidate bears on a request, once it is known what later statements have updated."""
    anything: Network
    """Whether anything in the store bears on a request."""

    @classmethod
    def of(cls, arrays: Mapping[str, NDArray[Any]]) -> "Networks":
        return cls(
            *(Network(*(arrays[f"{name}.{part}"] for part in Network._fields)) for name in cls._fields)
        )


@cache
def networks() -> Networks:
    return Networks.of(stored("networks"))


@cache
def classifier_of(model: str = WORDS_ONLY) -> Classifier:
    """`model` is the identity of the embedder that the vectors come from."""
    return Classifier.of(stored("classifier"), model)


def short_name(model: str) -> str:
    """An embedder's identity, less its publisher and its options."""
    return model.partition(" ")[0].rpartition("/")[2].removeprefix("onnx:")


@cache
def stored(name: str) -> dict[str, NDArray[Any]]:
    with np.load(Path(__file__).with_name(f"{name}.npz"), allow_pickle=False) as file:
        return dict(file)
