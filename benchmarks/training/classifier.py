"""Training the classifier, on the project's own text alone."""

from itertools import chain

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit

from muninn.search.analysis import analyse
from muninn.search.learned.models import (
    SUBJECT_WIDTH,
    TOPICS,
    WORDS_ONLY,
    Asks,
    Label,
    Weights,
    features_of,
    short_name,
)
from muninn.text.identifiers import with_snake_case
from muninn.text.terms import fold
from training import data, subjects

_TOPICS = [label.name.lower() for label in Label][TOPICS]
_STANDING = {"allergy", "condition", "diet", "instruction"}
_SHRINKAGE = {"terms": 0.2, "vector": 0.5}
"""Chosen by average precision on histories that were left out."""
_REPLIES = 3
"""One in so many of the requests, and of the unlabelled replies, is learned from as telling nothing."""


FOLDS = 3
"""The networks must see the classifier's errors on new text. So each third is left out of one more."""


def train(embedders, without=None):
    """The classifier's arrays: weights for words alone, and for words with each embedder's vectors."""
    histories, groups = (
        [each for number, each in enumerate(some) if number % FOLDS != without]
        for some in (data.own_histories(), data.groups())
    )
    labelled, pairs = (_statements(histories, groups), _requests()), _pairs(histories, groups)
    texts = [*dict.fromkeys([*(text for some in labelled for text, _ in some), *chain(*pairs)])]
    lines = {text: number for number, text in enumerate(texts)}
    vocabulary, terms = _terms(texts)
    arrays = {"vocabulary": vocabulary}
    vectors = {short_name(each.identity): each.embed(texts) for each in embedders}
    for name, matrix in {WORDS_ONLY: np.zeros((len(texts), 0), np.float32), **vectors}.items():
        parts = []
        for examples in labelled:
            some = [lines[text] for text, _ in examples]
            parts.append(
                _logistic_fit(terms[some], matrix[some], np.array([each for _, each in examples], np.float32))
            )
        projection = subjects.fit(terms, matrix, np.array([[lines[a], lines[b]] for a, b in pairs]))
        parts.append((*projection, np.zeros(SUBJECT_WIDTH)))
        of_terms, of_vector, bias = (
            np.concatenate(part, axis=-1).astype(np.float32) for part in zip(*parts, strict=True)
        )
        scale = np.abs(of_terms).max(axis=0) / 127
        weights = Weights(np.rint(of_terms / scale).astype(np.int8), scale, of_vector, bias)
        arrays |= {f"{name}.{part}": values for part, values in weights._asdict().items()}
    return arrays


def _terms(texts):
    """The terms that are in more than one text, and a matrix of them with a line for each text."""
    keys, starts, scales = features_of([analyse(fold(with_snake_case(text))) for text in texts])
    vocabulary, columns, counts = np.unique(keys, return_inverse=True, return_counts=True)
    values = np.repeat(scales, np.diff([*starts, len(keys)])).astype(np.float32)
    matrix = sparse.csr_matrix((values, columns, [*starts, len(keys)]))
    return vocabulary[counts > 1], matrix[:, counts > 1]


def _statements(histories, groups):
    """Each text, with a truth value for each `Label`. A truth that is not known is NaN."""
    labelled = data.labelled_lines("statements.txt")
    for history in histories:
        replies = [message for message in history.messages if message.role != "user" and not message.labels]
        told = [message for message in history.messages if message.role == "user" or message.labels]
        for message in [*told, *replies[::_REPLIES]]:
            labelled.append(({*message.labels, *(["change"] if message.updates else [])}, message.text))
    examples = [(text, truth_of_statement(labels)) for labels, text in labelled]
    unknown = [np.nan] * len(_TOPICS)
    for first, later, *_ in groups:
        examples.append((first, [*unknown, False, True, np.nan]))
        examples += [(later, [*unknown, True, True, np.nan])] if later else []
    # To ask about a subject tells nothing about it.
    return examples + [
        (text, [False] * len(Label)) for _, text in data.labelled_lines("requests.txt")[::_REPLIES]
    ]


def _pairs(histories, groups):
    """Texts that are on one subject."""
    pairs = []
    for first, later, *asked in groups:
        pairs += [(request, first) for request in asked]
        pairs += [(other, later) for other in (first, *asked) if later]
    for history in histories:
        texts = {message.id: message.text for message in history.messages}
        pairs += [(each.text, texts[id]) for each in history.questions for id in each.evidence + each.stale]
        pairs += [(texts[id], message.text) for message in history.messages for id in message.updates]
    return pairs


def truth_of_statement(labels):
    topics = [topic in labels for topic in _TOPICS]
    return [*topics, "change" in labels, any(topics), bool(labels & _STANDING)]


def _requests():
    names = [*_TOPICS, *(kind.name.lower() for kind in Asks)]
    return [
        (text, [name in labels for name in names]) for labels, text in data.labelled_lines("requests.txt")
    ]


def _logistic_fit(terms, vectors, truth):
    bounds, labels = np.cumsum([terms.shape[1], vectors.shape[1]]), truth.shape[1]
    known, shares, truth = ~np.isnan(truth), np.nanmean(truth, axis=0), np.nan_to_num(truth)
    shrinkage = np.repeat([*_SHRINKAGE.values(), 0], [terms.shape[1], vectors.shape[1], 1])[:, None]

    def loss(flat):
        weights = flat.reshape(-1, labels)
        of_terms, of_vector, bias = np.split(weights.astype(np.float32), bounds)
        logits = terms @ of_terms + vectors @ of_vector + bias
        errors = (expit(logits) - truth) * known
        gradient = np.concatenate((terms.T @ errors, vectors.T @ errors, errors.sum(axis=0, keepdims=True)))
        value = (np.logaddexp(0, logits) - truth * logits).sum(dtype=float, where=known) + (
            shrinkage * weights**2
        ).sum() / 2
        return value, (gradient + shrinkage * weights).ravel()

    start = np.zeros((len(shrinkage), labels))
    start[-1] = np.log(shares / (1 - shares))
    fitted = minimize(
        loss, start.ravel(), jac=True, method="L-BFGS-B", options={"maxiter": 70, "maxcor": 5}
    ).x
    of_terms, of_vector, bias = np.split(fitted.reshape(-1, labels), bounds)
    return of_terms, of_vector, bias[0]
