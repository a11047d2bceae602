"""The chance that each candidate bears on a request, and that any does. A prompt's budget is spent by these.

A hit's score says how well it matches. That is not enough for a prompt: "I can't do shellfish" bears on a paella
that it does not resemble, and "paid Sam back" on a debt that it does not name.
"""

import math
from functools import cached_property

import numpy as np

from muninn.search.columns import ROLES, Column, Floats, Ints
from muninn.search.learned.models import TOPICS, Asks, Label, Networks, sigmoid
from muninn.search.ranking import signals
from muninn.search.ranking.candidates import OWN, Candidates
from muninn.text.terms import Cue

LEADERS = 12
"""Updates are looked for of this many of the best candidates."""
_LARGEST = 2000
"""The size of the largest history that the networks were trained on, in passages."""
_KINDS_OF_STATEMENT = [
    Label.LASTING,
    Label.CHANGE,
    Label.STANDING,
    Label.CONDITION,
    Label.INSTRUCTION,
    Label.PREFERENCE,
    Label.MATTER,
]


class Bearing:
    """Each step feeds the next network. `make fit` trains them in this order, on these features."""

    def __init__(self, candidates: Candidates, scores: Floats, networks: Networks) -> None:
        self._c, self._scores, self._networks = candidates, scores, networks
        self._labels, self._request = candidates.statements.labels, candidates.scan.request

    @cached_property
    def subject_features(self) -> Floats:
        c, scores, labels, request = self._c, self._scores, self._labels, self._request
        scan, roles = c.scan, c.columns[Column.ROLE]
        relative = scores / (scores.max() or 1)
        order = (-scores).argsort(kind="stable")
        lasting, relevance = labels[:, Label.LASTING], scan.relevance(c.cosines)
        lasting_of_person = lasting * (roles != ROLES["assistant"])
        # The scores of the turns around each candidate, where those are candidates too.
        around = slice(OWN - 2, OWN + 3)
        found = c.places.searchsorted(c.around[around]).clip(max=len(scores) - 1)
        beside = relative.take(found) * (c.linked[around] & (c.places.take(found) == c.around[around]))
        vectors = c.statements.unit_vectors
        like_the_best = vectors @ vectors.take(order[:3], axis=0).sum(axis=0) / 3
        like_the_best -= like_the_best.mean()
        topic = np.sqrt(labels[:, TOPICS]) @ request[TOPICS]
        features = [
            relative,
            scores,
            np.log1p(order.argsort()),
            relevance,
            self._nearness,
            relevance - (relevance * (lasting_of_person > 0.5)).max(),
            c.bm25 / scan.top_keyword,
            self._terms_held,
            c.coverage,
            c.nearby,
            *beside[[0, 1, 3, 4]],
            signals.answer(c),
            signals.session(c),
            like_the_best,
            c.same_subject,
            c.same_subject - (c.same_subject * lasting_of_person).max(),
            topic,
            topic / max(topic.max(), 0.1),
            *labels.T[_KINDS_OF_STATEMENT],
            np.maximum(labels[:, Label.ALLERGY], labels[:, Label.DIET]) * request[Label.DIET],
            roles == ROLES["assistant"],
            c.in_conversation,
            *(c.has(cue) for cue in (Cue.QUESTION, Cue.SELF, Cue.NUMBER, Cue.TIME)),
            np.log1p(np.minimum(c.columns[Column.LENGTH], 200)),
            c.statements.sequence / len(scores),
            signals.speaker(c),
            signals.date(c),
            request[Asks.RECALLS],
            request[Asks.PERSONAL],
            c.query.about == "assistant",
            bool(c.words.speakers),
            scan.trusts_vectors,
        ]
        table = np.empty((len(features), len(scores)), np.float32)
        for line, values in zip(table, features, strict=True):
            line[:] = 0 if values is None else values
        return table

    @cached_property
    def on_subject(self) -> Floats:
        """Each candidate's share of the chance, which adds up to 1."""
        return _softmax(self._networks.subject.logits(self.subject_features))

    @cached_property
    def leaders(self) -> Ints:
        return (-self.on_subject).argsort(kind="stable")[:LEADERS]

    @cached_property
    def updates(self) -> Floats:
        """For each leader, the chance that each candidate updates it."""
        return self._c.statements.updates(self.leaders, self._networks.updates)

    @cached_property
    def bearing_features(self) -> Floats:
        own, leaders, updates = self.on_subject, self.leaders, self.updates
        inherited = own.take(leaders) @ updates
        # An update of an update.
        inherited_twice = inherited.take(leaders) @ updates
        outdated = np.zeros(len(own))
        outdated[leaders] = updates.max(axis=1)
        vectors = self._c.statements.unit_vectors
        likeness = vectors @ (own.take(leaders) @ vectors.take(leaders, axis=0)) - own * vectors.any(axis=1)
        subjects = self._c.statements.subjects
        same_subject = subjects @ (own.take(leaders) @ subjects.take(leaders, axis=0)) - own
        features = [
            same_subject,
            self._labels[:, Label.LASTING],
            np.log(own + 1e-6),
            np.log(own + inherited + inherited_twice + 1e-6),
            np.log(inherited + 1e-4),
            outdated,
            likeness - likeness.mean(),
        ]
        request = self._request
        about = [request[Asks.RECALLS], request[Asks.PERSONAL], bool(self._c.words.speakers)]
        lengths = np.log1p(np.minimum(self._c.columns[Column.LENGTH], 200))
        return np.array([*features, lengths, *np.outer(about, np.ones(len(own)))], np.float32)

    @cached_property
    def shares(self) -> Floats:
        """If anything bears, each candidate's share of that chance."""
        return _softmax(self._networks.bearing.logits(self.bearing_features))

    @cached_property
    def anything_features(self) -> Floats:
        c, request, scan = self._c, self._request, self._c.scan
        lasting = self._labels[:, Label.LASTING] * (c.columns[Column.ROLE] != ROLES["assistant"])
        features = [
            *(math.log((request[kind] + 0.01) / (1.01 - request[kind])) for kind in _KINDS_OF_REQUEST),
            self._nearness.max(),
            (self._nearness * np.sqrt(lasting)).max(),
            self._nearness @ self.on_subject,
            (c.same_subject * np.sqrt(lasting)).max(),
            self._terms_held.max(),
            self._terms_held @ self.on_subject,
            c.coverage.max(),
            c.words.keywords.shares @ c.words.keywords.known,
            min(float(c.bm25.max()), 10),
            math.log(10 + min(scan.corpus.passage_count, _LARGEST)),
            bool(c.words.speakers),
            scan.trusts_vectors,
        ]
        return np.array(features, np.float32)[:, None]

    @cached_property
    def anything(self) -> float:
        return float(sigmoid(self._networks.anything.logits(self.anything_features))[0])

    @cached_property
    def _nearness(self) -> Floats:
        return self._c.scan.nearness(self._c.cosines) * self._c.scan.trusts_vectors

    @cached_property
    def _terms_held(self) -> Floats:
        return np.asarray(self._c.words.keywords.shares @ self._c.held[:, OWN])


_KINDS_OF_REQUEST = (Asks.RECALLS, Asks.PERSONAL, Asks.GENERAL)


def _softmax(logits: Floats) -> Floats:
    odds = np.exp(logits - logits.max())
    return np.asarray(odds / odds.sum())
