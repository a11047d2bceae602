"""Asking labelled questions through `Memory`, as a user would."""

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any, NamedTuple

from muninn.api.memory import Memory
from muninn.api.scope import Scope
from muninn.config import Config
from muninn.evaluation.labelled import Conversation, Question, StoreQuestion
from muninn.evaluation.measure import Outcome, Report, is_shown
from muninn.model.errors import InvalidInput, NotFound
from muninn.model.weights import WeightSpec

_BATCH = 500
"""Messages stored in one call, which keeps the vectors of a long conversation from all being in memory at once."""


class Case(NamedTuple):
    """A question, and where to ask it."""

    scope: Scope[Any]
    text: str
    now: datetime | None
    evidence: frozenset[str]
    """The ids of records."""


def cases_in(scope: Scope[Any], questions: Iterable[StoreQuestion]) -> list[Case]:
    """Raises `InvalidInput` for evidence that the scope's agent cannot read."""
    cases = [Case(scope, one.text, one.now, frozenset(one.evidence)) for one in questions]
    asked = {id: case.text for case in cases for id in sorted(case.evidence)}
    for id, text in asked.items():
        try:
            scope.get(id)
        except NotFound:
            raise InvalidInput(
                f"The evidence {id!r} of {text[:80]!r} is not a record that this agent can read. "
                "Check --agent, and name the person if it is in a person's memory."
            ) from None
    return cases


class Trial:
    """A conversation stored one record a message, in a `memory` that holds nothing else."""

    def __init__(self, memory: Memory, conversation: Conversation) -> None:
        self.conversation, self._memory, self._now = conversation, memory, conversation.now
        self._message_ids: dict[str, str] = {}
        for start in range(0, len(conversation.messages), _BATCH):
            batch = conversation.messages[start : start + _BATCH]
            saved = memory.remember_many([message.fields() for message in batch])
            self._message_ids |= {one.id: message.id for one, message in zip(saved, batch, strict=True)}

    def cases(self) -> list[Case]:
        ids = {message: record for record, message in self._message_ids.items()}
        return [
            Case(self._memory, one.text, self._now, frozenset(ids[name] for name in one.evidence))
            for one in self.conversation.questions
            if one.evidence
        ]

    def ask(
        self, question: Question, *, limit: int = 10, tokens: int | None = None, **options: Any
    ) -> Outcome:
        """Recall at the time of the last message, with the `options` of `Memory.recall`.

        Given `tokens`, it also asks for a context of that size.
        """
        hits = self._memory.recall(question.text, limit=limit, now=self._now, **options)
        ids = tuple(self._message_ids[hit.id] for hit in hits)
        weak = frozenset(name for name, hit in zip(ids, hits, strict=True) if hit.weak)
        if tokens is None:
            return Outcome(self.conversation.id, question, ids, weak)
        block = self._memory.context(
            question.text, tokens=tokens, now=self._now, deep=options.get("deep", False)
        )
        cited = {self._message_ids.get(id) for id in block.ids} & {*question.evidence, *question.stale}
        messages = (each for each in self.conversation.messages if each.id in cited)
        inside = frozenset(each.id for each in messages if is_shown(each.text, block.text))
        return Outcome(self.conversation.id, question, ids, weak, inside, len(block.text.encode()))


def evaluate(
    conversations: Iterable[Conversation],
    *,
    limit: int = 10,
    tokens: int = 1000,
    weights: WeightSpec | None = None,
    deep: bool = False,
    config: Config = None,
    progress: Callable[[Conversation], None] | None = None,
) -> Report:
    """Store each conversation in a space of its own, in RAM, and ask its questions for hits and a context.

    `config` is as for `Memory`, but the store that it names is not opened. `progress` is called as each
    conversation is done.
    """
    outcomes: list[Outcome] = []
    with Memory(":memory:", config=config, background=False) as memory:
        for number, conversation in enumerate(conversations):
            tenant = memory.tenant(f"conversation-{number}")
            if weights is not None:  # A context takes the agent's weights.
                tenant.admin.set_weights(weights if isinstance(weights, str) else dict(weights))
            trial = Trial(tenant, conversation)
            outcomes += [
                trial.ask(one, limit=limit, tokens=tokens, deep=deep) for one in conversation.questions
            ]
            if progress:
                progress(conversation)
    return Report(tuple(outcomes))
