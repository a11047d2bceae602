"""Fitting weights and the weak mark from nothing, as for the defaults, and judging the result."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from muninn.config import Config, load_settings
from muninn.evaluation.labelled import read_conversations
from muninn.evaluation.measure import Report
from muninn.evaluation.softmax import fitted_signals, require_scipy
from muninn.model.weights import Weights, resolve_weights

if TYPE_CHECKING:
    from muninn.evaluation.study import Name, Study


def open_study(paths: Sequence[str | Path], config: Config = None, *, deep: bool = False) -> "Study":
    """Read the files, and embed them with the model that is configured."""
    require_scipy()
    from muninn.evaluation.study import Study

    return Study({str(path): read_conversations(path) for path in paths}, load_settings(config), deep=deep)


def as_spec(weights: Weights) -> dict[str, float]:
    """What was fitted, in the form that `weights=` takes."""
    return {**fitted_signals(weights), **weights.confidence}


def fit_afresh(study: "Study", limit: int) -> dict[str, Any]:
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
    study: "Study", weights: Mapping["Name", Weights], limit: int, *, bare: bool = False, deep: bool = False
) -> Report:
    histories, reranker = study.bare if bare else study.histories, study.reranker if deep else None
    asked = ((name, question) for name in weights for question in histories[name].conversation.questions)
    return Report(tuple(histories[name].ask(one, weights[name], limit, reranker) for name, one in asked))


def _figures(study: "Study", weights: Mapping["Name", Weights], limit: int) -> dict[str, float | None]:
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
