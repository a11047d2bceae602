"""Calibrating the weak mark: a logistic fit that tells evidence from the best hit of a hopeless question."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from muninn.evaluation.history import History
from muninn.evaluation.labelled import Conversation, Question
from muninn.evaluation.softmax import START
from muninn.search.columns import Column, Floats
from muninn.search.ranking.ranker import pick, weigh
from muninn.search.ranking.signals import CLUES, clues

SHRINKAGE = 1e-4
"""The L2 penalty. It is small, and only keeps a coefficient finite when a clue separates the samples perfectly."""

_SIGNS = {"bias": (None, None), "size": (None, 0), "chat_size": (None, 0)}
"""Every other clue can only add to confidence."""


class Sample(NamedTuple):
    answerable: bool
    clues: Floats
    """A line for each piece of evidence found, or else for each hit."""


def sample_of(
    history: History,
    question: Question,
    *,
    answerable: bool,
    use_vectors: bool,
    exclude: Collection[int] = (),
) -> Sample | None:
    """Unless it is `answerable`, the history is taken to hold no answer. None if there is nothing to learn from."""
    candidates = history.candidates(question, START, use_vectors=use_vectors, exclude=exclude)
    if candidates is None:
        return None
    best = pick(candidates, weigh(candidates).scores, candidates.search.limit, min_score=0)
    seqs = candidates.columns[Column.SEQ].take(best)
    lines = clues(candidates, best).T[
        [not answerable or history.ids[seq] in question.evidence for seq in seqs]
    ]
    return Sample(answerable, lines) if len(lines) else None


def shrunk(
    history: History, question: Question, others: int, *, use_vectors: bool
) -> Iterator[Sample | None]:
    """The question in a store of its evidence and a few `others` of its notes, and then without the evidence."""
    evidence = [seq for seq, name in enumerate(history.ids) if name in question.evidence]
    after = [seq % len(history.ids) for seq in range(evidence[0], evidence[0] + len(history.ids))]
    left_out = [seq for seq in after if seq not in evidence][others:]
    yield sample_of(history, question, answerable=True, use_vectors=use_vectors, exclude=left_out)
    yield sample_of(history, question, answerable=False, use_vectors=use_vectors, exclude=left_out + evidence)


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
    from scipy.optimize import minimize
    from scipy.special import expit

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
