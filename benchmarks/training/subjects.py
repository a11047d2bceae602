"""Training the projection that brings a request near to the statements that bear on it.

It is trained by contrast: in each batch, a text must pick out the one that belongs with it from all the others.
"""

import numpy as np
from scipy import sparse

from muninn.search.learned.models import SUBJECT_WIDTH

_BATCH, _EPOCHS = 256, 7
_SHARPNESS = 10.0
"""The logit of a cosine of 1."""
_RATES = {"terms": 0.1, "vector": 0.02}
_DROPPED = 0.25
"""The share of the inputs that each step leaves out, so that no one word is relied on."""


def fit(terms, vectors, pairs):
    """The weights of the terms and of the vector. Each pair is two positions in the lines of those matrices."""
    random = np.random.default_rng(0)
    weights = {
        "terms": random.normal(0, 0.02, (terms.shape[1], SUBJECT_WIDTH)).astype(np.float32),
        "vector": random.normal(0, 0.05, (vectors.shape[1], SUBJECT_WIDTH)).astype(np.float32),
    }
    squares = {name: np.zeros_like(each) for name, each in weights.items()}
    for _ in range(_EPOCHS):
        for batch in np.array_split(random.permutation(pairs), len(pairs) // _BATCH):
            lines = batch.T.ravel()
            some_terms, some_vectors = terms[lines], vectors[lines]
            some_terms.data *= random.random(some_terms.nnz) > _DROPPED
            used, columns = np.unique(some_terms.indices, return_inverse=True)
            inputs = {
                "terms": (sparse.csr_matrix((some_terms.data, columns, some_terms.indptr)), used),
                "vector": (some_vectors * (random.random(some_vectors.shape) > _DROPPED), slice(None)),
            }
            projected = sum(matrix @ weights[name][rows] for name, (matrix, rows) in inputs.items())
            gradient = _gradient(projected)
            for name, (matrix, rows) in inputs.items():
                step = matrix.T @ gradient
                squares[name][rows] += step**2
                weights[name][rows] -= _RATES[name] * step / np.sqrt(squares[name][rows] + 1e-2)
    return weights["terms"], weights["vector"]


def _gradient(projected):
    """Of the loss, by the projections of the pairs' first texts and then of their second."""
    lengths = np.linalg.norm(projected, axis=1, keepdims=True) + 1e-6
    first, second = np.split(unit := projected / lengths, 2)
    logits = _SHARPNESS * first @ second.T
    odds = np.exp(logits - logits.max())
    errors = odds / odds.sum(axis=1, keepdims=True) + odds / odds.sum(axis=0) - 2 * np.eye(len(odds))
    gradient = _SHARPNESS * np.concatenate((errors @ second, errors.T @ first))
    return ((gradient - unit * (gradient * unit).sum(axis=1, keepdims=True)) / lengths).astype(np.float32)
