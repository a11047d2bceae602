"""The weights of the ranker's signals, as users give them and as the ranker takes them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.resources import files
from numbers import Real
from typing import Literal

from muninn.model.errors import InvalidInput, suggest

Profile = Literal["default", "classic"]
WeightSpec = str | Mapping[str, float | str]
"""A profile's name, or weights by signal name, with an optional "profile", "decay_rate" and "weak_below"."""

SHARPNESS = 20.0
"""What the default weights sum to in logits, when they are fitted as a softmax over each question's candidates."""
FIXED = {
    "identifier": 2.5,
    "mention": 0.25,
    "complete": 0.1,
    "related": 0.2,
    "subject": 0.1,
    "date": 0.25,
    "latest": 0.35,
    "importance": 0.03,
    "recency": 0.001,
}
"""The default weights that are set by what they must do. Labelled conversations say little about them."""

_LARGEST = 1e6


@dataclass(frozen=True, slots=True)
class Weights:
    profile: Profile
    signals: Mapping[str, float]
    confidence: Mapping[str, float]
    """The coefficients that decide whether a hit is weak. Their names start with "weak."."""
    decay_rate: float = 0.01
    """Of recency, for each day."""
    weak_below: float = 0.5
    """A hit is weak if its calibrated chance of being an answer is below this."""
    deep: Mapping[str, float] = field(default_factory=dict)
    """What a signal's weight is multiplied by once the reranker has read. Their names start with "deep."."""

    def in_force(self, *, read: bool) -> dict[str, float]:
        if not read:
            return dict(self.signals)
        return {name: weight * self.deep.get(f"deep.{name}", 1) for name, weight in self.signals.items()}


# `make fit` writes this file.
_FITTED = json.loads(files("muninn.model").joinpath("fitted.json").read_text(encoding="utf-8"))
_CONFIDENCE = {name: value for name, value in _FITTED.items() if name.startswith("weak.")}
_DEEP = {name: value for name, value in _FITTED.items() if name.startswith("deep.")}
_DEFAULT = {name: value for name, value in _FITTED.items() if "." not in name} | FIXED
_CLASSIC = {"relevance": 0.5, "recency": 0.2, "importance": 0.2, "keyword": 0.1}
PROFILES = {
    "default": Weights("default", _DEFAULT, _CONFIDENCE, deep=_DEEP),
    "classic": Weights("classic", _CLASSIC, _CONFIDENCE),
}


def resolve_weights(*specs: WeightSpec | None) -> Weights:
    """The weights that `specs` come to, later over earlier. Naming a profile discards what came before."""
    weights = PROFILES["default"]
    for spec in specs:
        if isinstance(spec, str):
            weights = _profile(spec)
        elif isinstance(spec, Mapping):
            base = _base(spec, weights)
            weights = _override(base, spec) if spec else base
        elif spec is not None:
            raise InvalidInput(f"weights: give a profile's name or a mapping, not {type(spec).__name__}.")
    return weights


def _base(spec: Mapping[str, object], so_far: Weights) -> Weights:
    """The names that start with "weight_" are the terms of the classic formula, and so imply that profile."""
    if "profile" in spec:
        return _profile(spec["profile"])
    implied = so_far.profile != "classic" and any(str(name).startswith("weight_") for name in spec)
    return PROFILES["classic"] if implied else so_far


def _profile(name: object) -> Weights:
    if not isinstance(name, str) or name not in PROFILES:
        raise InvalidInput(f"weights: there is no profile {name!r}. {suggest(str(name), PROFILES)}")
    return PROFILES[name]


def _override(base: Weights, spec: Mapping[str, object]) -> Weights:
    signals, confidence, deep = dict(base.signals), dict(base.confidence), dict(base.deep)
    options = {"decay_rate": base.decay_rate, "weak_below": base.weak_below}
    for given, value in spec.items():
        name = str(given).removeprefix("weight_")
        if name in signals:
            signals[name] = _number(given, value, 0, _LARGEST)
        elif given in options:
            options[given] = _number(given, value, 0, 1 if given == "weak_below" else _LARGEST)
        elif given in deep:
            deep[given] = _number(given, value, 0, _LARGEST)
        elif given in confidence:
            confidence[given] = _number(given, value, -_LARGEST, _LARGEST)
        elif given != "profile":
            hint = suggest(name, [*signals, *options, "profile"])
            raise InvalidInput(f"weights: the {base.profile} profile has no signal {given!r}. {hint}")
    if not any(signals.values()):
        raise InvalidInput("weights: at least one weight must be above 0.")
    return Weights(base.profile, signals, confidence, deep=deep, **options)


def _number(name: str, value: object, least: float, most: float) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or value < least or not value <= most:
        raise InvalidInput(f"weights: {name} must be a number from {least:.0f} to {most:.0f}, not {value!r}.")
    return float(value)
