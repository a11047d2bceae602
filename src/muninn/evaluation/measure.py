"""Recall@k, the evidence inside a context, and how well the weak mark is placed."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from statistics import fmean

from muninn.evaluation.labelled import Question

_SHINGLE = 4
"""Texts are compared by runs of this many characters, which needs no word boundaries and so suits any language."""
_SHOWN_SHARE, _SHOWN_ENOUGH = 0.6, 120
"""A message counts as shown if the block has most of it, or about a sentence of a long one."""


def is_shown(message: str, block: str) -> bool:
    """Whether a block holds 60% of a message's text, or about 120 characters of it."""
    own, shown = _shingles(message), _shingles(block)
    return len(own & shown) >= min(_SHOWN_SHARE * len(own), _SHOWN_ENOUGH)


def _shingles(text: str) -> set[str]:
    text = " ".join(text.lower().split())
    return {text[start : start + _SHINGLE] for start in range(max(len(text) - _SHINGLE + 1, 1))}


@dataclass(frozen=True, slots=True)
class Outcome:
    """What one question found."""

    conversation: str
    question: Question
    hits: tuple[str, ...]
    """The ids of the first k messages, best first."""
    weak: frozenset[str]
    """Those of them that were marked weak."""
    inside: frozenset[str] = frozenset()
    """Those of its evidence and its stale messages that the context cites and shows."""
    context_bytes: int = 0

    @property
    def found(self) -> set[str]:
        return set(self.question.evidence).intersection(self.hits)

    @property
    def recall(self) -> float:
        return len(self.found) / len(set(self.question.evidence))


@dataclass(frozen=True, slots=True)
class Report:
    outcomes: tuple[Outcome, ...]

    @property
    def questions(self) -> int:
        return len(self.outcomes)

    @property
    def _answerable(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.question.evidence]

    @property
    def inside(self) -> float:
        """The share of a question's evidence that is inside its context, averaged over the questions."""
        return _mean(_mean(id in each.inside for id in each.question.evidence) for each in self._answerable)

    @property
    def all_inside(self) -> float:
        """The share of the questions whose context has all of their evidence."""
        return _mean(each.inside.issuperset(each.question.evidence) for each in self._answerable)

    @property
    def only_stale(self) -> float:
        """Of the questions whose answer has changed, the share whose context has only an old answer."""
        changed = (each for each in self._answerable if each.question.stale)
        return _mean(bool(each.inside) and each.inside.isdisjoint(each.question.evidence) for each in changed)

    @property
    def idle_bytes(self) -> float:
        """The mean size of the context for the questions on which nothing bears."""
        return _mean(each.context_bytes for each in self.outcomes if not each.question.evidence)

    @property
    def recall(self) -> float:
        """The share of a question's evidence among its hits, averaged over the questions."""
        return _mean(outcome.recall for outcome in self._answerable)

    @property
    def weak_evidence(self) -> float:
        """The share of the evidence found that was marked weak."""
        return _mean(name in outcome.weak for outcome in self.outcomes for name in outcome.found)

    @property
    def only_weak(self) -> float:
        """The share of the questions that got no hits, or only weak ones."""
        return _mean(outcome.weak.issuperset(outcome.hits) for outcome in self.outcomes)

    def by_kind(self) -> dict[str, "Report"]:
        return self._split(lambda outcome: outcome.question.kind)

    def by_conversation(self) -> dict[str, "Report"]:
        return self._split(lambda outcome: outcome.conversation)

    def _split(self, name_of: Callable[[Outcome], str]) -> dict[str, "Report"]:
        groups: dict[str, list[Outcome]] = {}
        for outcome in self.outcomes:
            groups.setdefault(name_of(outcome), []).append(outcome)
        return {name: Report(tuple(group)) for name, group in groups.items()}


def _mean(values: Iterable[float]) -> float:
    return fmean(list(values) or [0.0])
