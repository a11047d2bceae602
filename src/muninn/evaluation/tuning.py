"""Fitting an agent's weights to labelled questions, through `recall` and its hits' breakdowns alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np

from muninn.evaluation.softmax import (
    Example,
    example_of,
    fit_signals,
    fitted_signals,
    require_scipy,
)
from muninn.evaluation.trial import Case
from muninn.model.errors import InvalidInput
from muninn.model.results import Hit
from muninn.model.weights import FIXED, Weights

FOLDS = 5
"""For cross-validation. Each fit keeps four fifths of the questions, which matters when there are few."""

_STUDIED = 48
"""How many hits of each question are learned from."""


@dataclass(frozen=True, slots=True)
class Tuned:
    weights: dict[str, float]
    """Fitted on all the questions."""
    questions: int
    before: float
    after: float
    """Recall, with each question judged by weights fitted without it."""
    out_of_reach: int
    """How many questions taught nothing, since none of their evidence is among the candidates."""


def tune(
    cases: Sequence[Case],
    start: Weights,
    *,
    limit: int = 10,
    deep: bool = False,
    advance: Callable[[int], None] = lambda _: None,
) -> Tuned:
    """Fit near `start`. Each case is asked three times, and `advance` is told of each."""
    require_scipy()
    if start.profile != "default":
        raise InvalidInput(
            f"The {start.profile} profile cannot be fitted. Run `muninn weights default` first."
        )
    if len(cases) < FOLDS:
        raise InvalidInput(f"Fitting needs at least {FOLDS} questions, and a few dozen to change much.")

    def ask(case: Case, weights: Weights, count: int) -> Sequence[Hit]:
        options: dict[str, Any] = {
            "weights": {"profile": "default", **weights.signals, **weights.deep},
            "deep": deep,
        }
        advance(1)
        return [*case.scope.recall(case.text, limit=count, now=case.now, min_score=0, **options)]

    examples = [_example(case, ask(case, start, max(_STUDIED, limit)), start) for case in cases]
    folds = _folds(cases)

    def fit(without: int | None) -> Weights:
        groups = [(1.0, [one for one, fold in zip(examples, folds, strict=True) if one and fold != without])]
        return fit_signals(groups, start, near=True, deep=deep)

    held_out = {fold: fit(fold) for fold in set(folds)}
    return Tuned(
        weights={name: w for name, w in fitted_signals(fit(None)).items() if deep or name in start.signals},
        questions=len(cases),
        before=fmean(sum(_found(case, ask(case, start, limit))) for case in cases),
        after=fmean(
            sum(_found(case, ask(case, held_out[fold], limit)))
            for case, fold in zip(cases, folds, strict=True)
        ),
        out_of_reach=sum(one is None for one in examples),
    )


def _folds(cases: Sequence[Case]) -> list[int]:
    """Whole conversations are held out if there are several. Else questions are, those of one answer together."""
    by_scope = len({id(case.scope) for case in cases}) > 2
    keys = [id(case.scope) if by_scope else min(case.evidence) for case in cases]
    numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
    return [numbers[key] % FOLDS for key in keys]


def _found(case: Case, hits: Sequence[Hit]) -> list[float]:
    """Each hit's share of the evidence."""
    return [len(case.evidence & {hit.id, *hit.duplicates}) / len(case.evidence) for hit in hits]


def _example(case: Case, hits: Sequence[Hit], weights: Weights) -> Example | None:
    names = {name for hit in hits for name in hit.breakdown}
    shares = {name: np.array([hit.breakdown.get(name, 0.0) for hit in hits]) for name in names}
    return example_of(shares, weights, np.array(_found(case, hits)), FIXED)
