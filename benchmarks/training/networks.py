"""Training the networks that choose a prompt's memories. Each is trained on the outputs of those before it."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from muninn.evaluation.history import History
from muninn.evaluation.labelled import Question
from muninn.search.columns import Column
from muninn.search.learned.models import Network, Networks
from muninn.search.ranking.bearing import Bearing
from muninn.search.ranking.candidates import Candidates
from muninn.search.ranking.ranker import weigh

_NONE = Networks(None, None, None, None)
_KEPT_CANDIDATES = 60
"""Of a question's other candidates, so many of the likeliest are trained on, and a sample of the rest."""
_SAMPLED = 6
_PROMISE, _NEARBY = 5, 13
"""Two of the features of a pair: its promise beside that of the best pair, and whether it is a few turns apart."""


@dataclass
class Case:
    """A question asked of a history, with the candidates that the search found."""

    group: str
    weight: float
    history: History
    question: Question
    candidates: Candidates
    scores: np.ndarray

    def __post_init__(self):
        self.ids = [self.history.ids[seq] for seq in self.candidates.columns[Column.SEQ]]
        self._features = Bearing(self.candidates, self.scores, _NONE).subject_features

    def bearing(self, networks):
        bearing = Bearing(self.candidates, self.scores, networks)
        bearing.subject_features = self._features
        return bearing

    def marks(self, ids):
        return np.isin(self.ids, ids)


def case_of(group, weight, history, question, weights, *, vectors=True, exclude=()):
    candidates = history.candidates(question, weights, use_vectors=vectors, exclude=exclude, tokens=500)
    return candidates and Case(group, weight, history, question, candidates, weigh(candidates).scores)


def train(cases):
    answerable = [case for case in cases if case.marks(case.question.evidence).any()]
    on_subject = [case.marks(case.question.evidence + case.question.stale) for case in answerable]
    subject = _ranking_fit(
        answerable,
        [case.bearing(_NONE).subject_features for case in answerable],
        on_subject,
        hidden=10,
        shrinkage=20,
    )
    networks = _NONE._replace(subject=subject)
    networks = networks._replace(updates=_updates_fit(answerable, networks))
    features = [case.bearing(networks).bearing_features for case in answerable]
    evidence = [case.marks(case.question.evidence) for case in answerable]
    networks = networks._replace(bearing=_ranking_fit(answerable, features, evidence, hidden=4, shrinkage=10))
    return networks._replace(anything=_anything_fit(cases, networks))


def arrays_of(networks):
    return {
        f"{name}.{part}": np.asarray(weights, np.float32)
        for name, network in networks._asdict().items()
        for part, weights in network._asdict().items()
    }


def _ranking_fit(cases, features, wanted, *, hidden, shrinkage):
    """A softmax over each question's candidates, with the wanted ones as its target."""
    kept, offsets, targets = [], [], []
    for case, table, marks in zip(cases, features, wanted, strict=True):
        rank = (-case.scores * (0.3 + case.candidates.statements.labels.max(axis=1))).argsort().argsort()
        sure = marks | (rank < _KEPT_CANDIDATES)
        chosen = sure | (rank % _SAMPLED == 0)
        kept.append(table[:, chosen])
        offsets.append(np.where(sure, 0, np.log(_SAMPLED))[chosen])
        targets.append(marks[chosen] / marks.sum() * case.weight)
    sizes, masses = np.array([len(each) for each in targets]), np.array([case.weight for case in cases])
    starts, target, offset = sizes.cumsum() - sizes, np.concatenate(targets), np.concatenate(offsets)

    def loss(logits):
        logits = logits + offset
        peaks = np.maximum.reduceat(logits, starts)
        odds = np.exp(logits - peaks.repeat(sizes))
        totals = np.add.reduceat(odds, starts)
        return masses @ (np.log(totals) + peaks) - target @ logits, odds * (masses / totals).repeat(
            sizes
        ) - target

    return _fit(np.concatenate(kept, axis=1), loss, hidden=hidden, shrinkage=shrinkage)


def _updates_fit(cases, networks):
    """Only our own histories say which message updates which."""
    tables, truths, weights = [], [], []
    for case in cases:
        updates = {each.id: each.updates for each in case.history.conversation.messages if each.updates}
        if not updates:
            continue
        leaders = case.bearing(networks).leaders[:5]
        later, possible, features = case.candidates.statements.pairs(leaders)
        features, (lines, columns) = features[:, possible], possible.nonzero()
        pairs = zip(leaders.take(lines).tolist(), later.take(columns).tolist(), strict=True)
        truth = np.array([case.ids[old] in _all_updated(case.ids[new], updates) for old, new in pairs], bool)
        # Most pairs are plainly unrelated, and only a sample of those is kept.
        hard = truth | (features[_PROMISE] > 0.3) | (features[_NEARBY] > 0)
        chosen = hard | (np.arange(len(truth)) % _SAMPLED == 0)
        tables.append(features[:, chosen])
        truths.append(truth[chosen])
        weights.append(np.where(hard, 1, _SAMPLED)[chosen] * case.weight / 5)
    loss = _logistic_loss(np.concatenate(truths), np.concatenate(weights))
    return _fit(np.concatenate(tables, axis=1), loss, hidden=6, shrinkage=4.0)


def _all_updated(id, updates):
    return [each for earlier in updates.get(id, ()) for each in (earlier, *_all_updated(earlier, updates))]


def _anything_fit(cases, networks):
    """The requests on which nothing bears count as much in all as the others, so the chance is for even odds."""
    truth, weights = (
        np.array([bool(case.question.evidence) for case in cases]),
        np.array([c.weight for c in cases]),
    )
    weights[~truth] *= weights[truth].sum() / weights[~truth].sum()
    features = np.concatenate([case.bearing(networks).anything_features for case in cases], axis=1)
    return _fit(features, _logistic_loss(truth, weights), hidden=4, shrinkage=10.0)


def _logistic_loss(truth, weights):
    return lambda logits: (
        weights @ (np.logaddexp(0, logits) - truth * logits),
        weights * (expit(logits) - truth),
    )


def _fit(features, loss, *, hidden, shrinkage):
    """`loss` takes the logits, and gives its value and its gradient. Features are standardised for the fit only."""
    mean, spread = features.mean(axis=1), features.std(axis=1) + 1e-3
    table, count = (features - mean[:, None]) / spread[:, None], len(features)
    bounds = np.cumsum([hidden * count, hidden, hidden, count])

    def network_of(flat):
        first, *rest = np.split(flat.astype(np.float32), bounds)
        return Network(first.reshape(hidden, count), *rest)

    def objective(flat):
        network = network_of(flat)
        units = np.tanh(network.hidden @ table + network.hidden_bias[:, None])
        value, errors = loss((network.output @ units + network.direct @ table + network.bias).astype(float))
        errors = errors.astype(np.float32)
        back = (1 - units**2) * errors * network.output[:, None]
        parts = (back @ table.T).ravel(), back.sum(axis=1), units @ errors, table @ errors, [errors.sum()]
        shrunk = np.append(flat[:-1], 0)
        return value + shrinkage * shrunk @ shrunk / 2, np.concatenate(parts) + shrinkage * shrunk

    start = np.random.default_rng(0).normal(0, 0.1, bounds[-1] + 1)
    fitted = network_of(minimize(objective, start, jac=True, method="L-BFGS-B", options={"maxiter": 120}).x)
    first, direct = fitted.hidden / spread, fitted.direct / spread
    return Network(
        first, fitted.hidden_bias - first @ mean, fitted.output, direct, fitted.bias - direct @ mean
    )
