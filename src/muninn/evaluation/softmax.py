"""Fitting the weights of the signals: a softmax over each question's candidates, with its evidence as target."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np

from muninn.model.errors import missing_extra
from muninn.model.weights import FIXED, PROFILES, SHARPNESS, Weights
from muninn.search.columns import Floats
from muninn.search.ranking.signals import CONVERSATION, adapted

MEANING_SHARE = 0.5
"""Of a row's own match; the rest is keywords. Other signals are built on that blend, so it is not fitted."""
LEAST_MATCH = 1.0
"""A row's own match keeps this weight, in logits, although the signals that are scaled by it could replace it."""
SHRINKAGE = 1e-3
"""The L2 penalty of a fit from nothing. It is small, and keeps the weights of rare signals from growing without
bound.
"""
PULL = 6.0
"""How strongly a fit is drawn to the weights that it starts from. The questions outweigh it from a few dozen on."""

_MATCH = ("relevance", "keyword")
_READING = ("reading", "reading_nearby")
_OTHERS = [name for name in PROFILES["default"].signals if name not in {*FIXED, *_MATCH, *_READING}]
_DECISIVE = ("identifier", "date")
"""The fixed signals that a fit from nothing allows for. The others are there for cases that public data seldom has."""
_MOST = 100.0
"""The bound on a weight, in logits. It is five times the sum of the default weights, so no sound fit reaches it."""

_ALIKE = {"relevance": MEANING_SHARE, "keyword": 1 - MEANING_SHARE, **dict.fromkeys(_OTHERS, 1.0)}
START = replace(
    PROFILES["default"],
    signals={**PROFILES["default"].signals, **{name: w / sum(_ALIKE.values()) for name, w in _ALIKE.items()}},
)
"""All alike. It chooses the candidates for a fit from nothing, so that no earlier fit leaks into that."""


class Example(NamedTuple):
    signals: Floats
    """A line for each candidate: its own match, and then the other fitted signals.

    Each includes what the fixed signals add, since those keep their ratio to the sum of the rest.
    """
    target: Floats
    """Each candidate's share of the question's evidence."""


Groups = Sequence[tuple[float, Sequence[Example]]]
"""Each group counts by its given share, whatever its size."""


def require_scipy() -> None:
    if find_spec("scipy") is None:
        raise missing_extra("Fitting", "fit")


def example_of(
    shares: Mapping[str, Floats], weights: Weights, target: Floats, fixed: Iterable[str] = _DECISIVE
) -> Example | None:
    """From each signal's share of the scores that `weights` gave. None if no candidate is evidence."""
    if not target.any():
        return None
    read, conversational = not shares.keys().isdisjoint(_READING), not shares.keys().isdisjoint(CONVERSATION)
    given, nothing = adapted(weights, conversational=conversational, read=read), np.zeros(len(target))
    of_match = sum(given[name] for name in _MATCH)
    whole = of_match + sum(given.get(name, 0) for name in shares if name not in _MATCH)

    def values(names: Iterable[str], weight: float) -> Floats:
        return sum((shares.get(name, nothing) for name in names), nothing) * whole / (weight or 1)

    match = values(_MATCH, of_match)
    lines = {name: values([name], given[name]) for name in (*_OTHERS, *_READING)}
    if not conversational:
        lines |= dict.fromkeys(CONVERSATION, (match + lines["reading"]) / 2 if "reading" in shares else match)
    added = values(fixed, _vector(weights, deep=read).sum())
    return Example((np.array([match, *lines.values()]) + added).T, target)


def fit_signals(groups: Groups, start: Weights = START, *, near: bool = False, deep: bool = False) -> Weights:
    """Fit from nothing, or else stay `near` the start: the nearer, the fewer the examples.

    A `deep` fit takes examples from deep searches, and leaves the ranking of other searches as in `start`.
    """
    if not (count := sum(len(examples) for _, examples in groups)):
        return start
    before = _vector(start, deep=deep)
    centre = before * SHARPNESS / before.sum()
    bounds = [(0.0, _MOST if weight else 0.0) for weight in centre]  # A signal that is turned off stays off.
    bounds[0] = min(LEAST_MATCH, centre[0]) if near else LEAST_MATCH, bounds[0][1]
    fitted = _softmax_fit(groups, bounds, *((centre, PULL / count) if near else (0 * centre, SHRINKAGE)))
    match, *others = (fitted * _vector(start, deep=deep and near).sum() / fitted.sum()).tolist()
    share = start.signals["relevance"] / (sum(start.signals[name] for name in _MATCH) or 1)
    weights = [match * share, match * (1 - share), *others]
    new = dict(zip((*_MATCH, *_OTHERS, *_READING), weights, strict=True))
    reading = {name: new.pop(name) for name in _READING}
    if not deep:
        return replace(start, signals={**start.signals, **_rounded(new)})
    factors = {f"deep.{name}": new[name] / start.signals[name] for name in new if start.signals[name]}
    return replace(
        start, signals={**start.signals, **_rounded(reading)}, deep={**start.deep, **_rounded(factors)}
    )


def fitted_signals(weights: Weights) -> dict[str, float]:
    return {**{name: weight for name, weight in weights.signals.items() if name not in FIXED}, **weights.deep}


def _vector(weights: Weights, *, deep: bool) -> Floats:
    given = weights.in_force(read=deep)
    others = [*(given[name] for name in _OTHERS), *(given[name] * deep for name in _READING)]
    return np.array([sum(given[name] for name in _MATCH), *others])


def _rounded(weights: Mapping[str, float]) -> dict[str, float]:
    return {name: round(weight, 4) for name, weight in weights.items()}


def _softmax_fit(groups: Groups, bounds: list[tuple[float, float]], centre: Floats, pull: float) -> Floats:
    from scipy.optimize import minimize

    whole = sum(share for share, examples in groups if examples)
    signals = np.concatenate([one.signals for _, examples in groups for one in examples])
    targets = [one.target * share / whole / len(examples) for share, examples in groups for one in examples]
    sizes, masses = np.array([len(one) for one in targets]), np.array([one.sum() for one in targets])
    starts, wanted = sizes.cumsum() - sizes, np.concatenate(targets) @ signals

    def loss(weights: Floats) -> tuple[float, Floats]:
        logits, away = signals @ weights, weights - centre
        peaks = np.maximum.reduceat(logits, starts)
        odds = np.exp(logits - peaks.repeat(sizes))
        totals = np.add.reduceat(odds, starts)
        value = masses @ (np.log(totals) + peaks) - wanted @ weights + pull * away @ away / 2
        return value, (odds * (masses / totals).repeat(sizes)) @ signals - wanted + pull * away

    fitted: Floats = minimize(loss, np.ones(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds).x
    return fitted
