"""Fitting the weights of the signals, the weak mark and the networks, on all the sets together."""

from muninn.evaluation.study import Study, as_spec
from muninn.model.settings import Settings
from muninn.model.weights import PROFILES, resolve_weights
from muninn.search.learned.models import Classifier
from training import cases, classifier, data, networks

_SHARES = {"everyday": 0.1, "everyday-padded": 0.1, "recall-preferences": 0.1, "notes": 0.3}
"""Indirect requests are left to the networks, and the notes are few. Larger shares cost Recall@10 on the others."""


def study(folder, vectors, *, deep=False):
    fitted = Study(data.data_sets(folder), Settings(), deep=deep, shares=_SHARES, embedder=vectors)
    vectors.save()
    return fitted


class Training:
    """All that is slow to prepare, from which models can be fitted with any histories left out."""

    def __init__(self, folder, vectors, *, deep=False):
        self.study, self._deep = study(folder, vectors, deep=deep), deep
        partial = [
            Classifier.of(classifier.train([vectors], fold), vectors.identity)
            for fold in range(classifier.FOLDS)
        ]
        self._histories = list(
            cases.histories(folder, vectors, lambda number: partial[number % len(partial)])
        )
        self._vectors = vectors

    def fit(self, *without):
        """The weights and the networks' arrays. `without` has the study's names of conversations."""
        weights = _spec_of(self.study.fit(*without), deep=self._deep)
        left_out = {self.study.histories[name].conversation.id for name in without}
        kept = [pair for pair in self._histories if pair[1].conversation.id not in left_out]
        asked = cases.cases(kept, resolve_weights(weights))
        self._vectors.save()
        return weights, networks.arrays_of(networks.train(asked))


def _spec_of(weights, *, deep):
    """Unless deep recall was fitted too, its factors are scaled so that its weights stay as they are."""
    spec, shipped = as_spec(weights), PROFILES["default"]
    if deep:
        return spec
    kept = shipped.in_force(read=True)
    names = [name for name in spec if "." not in name and not name.startswith("reading") and spec[name]]
    return spec | {f"deep.{name}": round(kept[name] / spec[name], 4) for name in names}
