"""Calibrating the weak mark: a logistic fit that tells evidence from the best hit of a hopeless question."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from muninn.evaluation.history import History
from muninn.evaluation.labelled import Conversation, Question
from muninn.search.indexing.columns import Column, Floats
from muninn.search.ranking.confidence import CLUES, clues
from muninn.search.ranking.ranker import Search, find_candidates, pick, weigh

SHRINKAGE = 1e-4

_SIGNS = {"bias": (None, None), "size": (None, 0), "chat_size": (None, 0)}
"""Every other clue can only add to confidence."""


class Sample(NamedTuple):
    answerable: bool
    clues: Floats
    """A line for each piece of evidence found, or else for each hit."""


def sample_of(history: History, search: Search, evidence: Sequence[str] = ()) -> Sample | None:
    """With no `evidence`, the history is taken to hold no answer. None if there is nothing to learn from."""
    candidates = find_candidates([history.index], search)
    if candidates is None:
        return None
    best = pick(candidates, weigh(candidates)[1].sum(axis=0), search)
    seqs = candidates.columns[Column.SEQ].take(best)
    lines = clues(candidates, best).T[[not evidence or history.ids[seq] in evidence for seq in seqs]]
    return Sample(bool(evidence), lines) if len(lines) else None


def shrunk(history: History, search: Search, question: Question, others: int) -> Iterator[Sample | None]:
    """The question in a store of its evidence and a few `others` of its notes, and then without the evidence."""
    evidence = [seq for seq, name in enumerate(history.ids) if name in question.evidence]
    after = [seq % len(history.ids) for seq in range(evidence[0], evidence[0] + len(history.ids))]
    left_out = {(0, seq) for seq in [seq for seq in after if seq not in evidence][others:]}
    yield sample_of(history, replace(search, exclude=left_out), question.evidence)
    yield sample_of(history, replace(search, exclude=left_out | {(0, seq) for seq in evidence}))


def renamed(source: Conversation, target: Conversation) -> list[Question]:
    """The questions of `source` that name a speaker, asked about the speakers of `target` instead."""
    names = dict(zip(_speakers(source), _speakers(target), strict=False))
    if not names or source is target:
        return []
    pattern = re.compile(rf"\b(?:{'|'.join(map(re.escape, names))})\b")
    texts = (
        (question, pattern.sub(lambda name: names[name[0]], question.text)) for question in source.questions
    )
    return [question.model_copy(update={"text": text}) for question, text in texts if text != question.text]


def _speakers(conversation: Conversation) -> list[str]:
    return [*dict.fromkeys(m.speaker for m in conversation.messages if m.speaker and m.speaker != m.role)]


def fit_confidence(groups: Sequence[tuple[float, Sequence[Sample]]]) -> list[float] | None:
    """A coefficient for each clue. None unless there are both answerable and hopeless samples."""
    weighed = [(share / len(samples), sample) for share, samples in groups for sample in samples]
    found = [(share / len(s.clues), line) for share, s in weighed if s.answerable for line in s.clues]
    hopeless = [(share, np.resize(s.clues, (10, len(CLUES)))) for share, s in weighed if not s.answerable]
    if not (found and hopeless):
        return None
    found_shares, evidence = map(np.array, zip(*found, strict=True))
    hopeless_shares, hits = map(np.array, zip(*hopeless, strict=True))

    def loss(coefficients: Floats) -> tuple[float, Floats]:
        worst = hits[np.arange(len(hits)), (hits @ coefficients).argmax(axis=1)]
        lines, shares = np.concatenate((-evidence, worst)), np.concatenate((found_shares, hopeless_shares))
        errors = lines @ coefficients
        value = shares @ np.logaddexp(0, errors) + SHRINKAGE * coefficients @ coefficients
        return value, (shares * expit(errors)) @ lines + 2 * SHRINKAGE * coefficients

    bounds = [_SIGNS.get(name, (0, None)) for name in CLUES]
    fitted = minimize(loss, np.zeros(len(CLUES)), jac=True, method="L-BFGS-B", bounds=bounds).x
    return [round(float(coefficient), 3) for coefficient in fitted]
