"""The slow stage of a write: embed the drafts, and extract their facts while the model runs."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import chain, islice
from typing import NamedTuple

from muninn.model.claims import USER, Claim, distinct_claims
from muninn.model.errors import Unavailable
from muninn.model.records import MessageRole, Record
from muninn.model.results import Dropped
from muninn.model.rows import NO_EMBEDDING, Embedding
from muninn.model.settings import FactSettings
from muninn.model.times import NEVER
from muninn.operations.call import Call
from muninn.operations.embedding_model import Model
from muninn.operations.visible import sees
from muninn.operations.writing.drafts import Draft
from muninn.operations.writing.speakers import Speakers, claims_of_text, is_personal
from muninn.store.tables import rows
from muninn.text.extraction import is_playing
from muninn.text.llm_extraction import may_state_facts

_PLAY_TURNS = 8
"""A role-play counts as over after this many of the user's turns, or after `_PLAY_TIME`."""
_PLAY_TIME = timedelta(hours=1)
_PLAY_RECORDS = 2 * _PLAY_TURNS
"""How many earlier records are searched for its start. About every other one is the assistant's."""


class Turn(NamedTuple):
    """What the extraction rules need to know of a record."""

    content: str
    at: datetime
    speaker: str | None
    role: MessageRole | None
    session: str | None
    channel: str | None
    is_personal: bool
    """Whether it is in a person's memory."""

    @classmethod
    def of(cls, record: Record, *, is_personal: bool) -> "Turn":
        return cls._make((*(getattr(record, name) for name in cls._fields[:-1]), is_personal))

    @classmethod
    def of_draft(cls, draft: Draft, *, is_personal: bool) -> "Turn":
        return cls._make((*map(draft.values.get, cls._fields[:-1]), is_personal))

    def claims(self) -> list[Claim]:
        """The claims of the text alone, without the turns before it."""
        me = USER if self.is_personal and self.role else self.speaker or USER
        return claims_of_text(self.content, me, self.role, self.at)


def analyse(call: Call, drafts: Sequence[Draft], space: int | None = None) -> list[Draft]:
    """The drafts with their vectors and their facts. For an edit, `space` is the space of the record."""
    settings, model, personal = call.settings, call.model, is_personal(call, space)
    turns = {
        n: Turn.of_draft(draft, is_personal=personal)
        for n, draft in enumerate(drafts)
        if draft.needs_extraction and settings.facts.extract
    }
    embeddings = _embed(model, drafts)

    has_llm = bool(call.runtime.llm) and settings.consolidation.enabled
    speakers, earlier, analysed = Speakers(call, space), list[Turn](), []
    for n, (draft, embedding) in enumerate(zip(drafts, embeddings, strict=True)):
        speakers.hear(draft.values.get("speaker"), draft.values.get("role"))
        claims, dropped = draft.claims, draft.dropped
        if turn := turns.get(n):
            in_context = claims_in_context(call, speakers, turn, turn.claims(), earlier[-_PLAY_RECORDS:])
            claims, dropped = most_salient(in_context, settings.facts)
            earlier.append(turn)
        analysed.append(
            draft._replace(
                embedding=embedding,
                claims=claims,
                dropped=dropped,
                waits_for_vectors=embedding.vectors is None and model.embedder.computes,
                waits_for_llm=turn is not None and has_llm and may_state_facts(turn.content, turn.role),
            )
        )
    return analysed


def _needs_model(model: Model, draft: Draft) -> bool:
    """False if its writer gave a vector, or if it is an edit that keeps the text, and so the vectors."""
    return model.embedder.computes and "vector" not in draft.values and draft.embedding is NO_EMBEDDING


def _embed(model: Model, drafts: Sequence[Draft]) -> list[Embedding]:
    """An embedding for each draft. If a remote embedder is down, it has no vectors, and upkeep adds them later."""
    embeddings, texts = [draft.embedding for draft in drafts], dict[int, str]()
    for n, draft in enumerate(drafts):
        if _needs_model(model, draft):
            texts[n] = draft.values["content"]
        elif draft.embedding is NO_EMBEDDING:
            embeddings[n] = model.embedding_of(draft.values["content"], draft.values.get("vector"))
    try:
        computed = model.embed(list(texts.values())) if texts else []
    except Unavailable:
        if not model.embedder.remote:
            raise
        computed = [model.embedding_of(text, None) for text in texts.values()]
    for n, embedding in zip(texts, computed, strict=True):
        embeddings[n] = embedding
    return embeddings


def claims_in_context(
    call: Call,
    speakers: Speakers,
    turn: Turn,
    claims: list[Claim],
    unstored: Sequence[Turn] = (),
    below: int = NEVER,
) -> list[Claim]:
    """What is left of `turn.claims()` once the turns before it are known. Those are read only if there are claims.

    `unstored` are the earlier turns of the same batch, and `below` is the record's own seq if it is stored.
    """
    if not claims or turn.role != "user":
        return claims
    earlier = (
        other.content
        for other in chain(reversed(unstored), _stored_turns(call, speakers.space, below))
        if (other.role, other.session) == ("user", turn.session) and abs(turn.at - other.at) < _PLAY_TIME
    )
    if is_playing(islice(earlier, _PLAY_TURNS)):
        return []
    if turn.is_personal and turn.speaker and not speakers.is_the_person(turn.speaker, turn.channel):
        return claims_of_text(turn.content, turn.speaker, turn.role, turn.at)
    return claims


def _stored_turns(call: Call, space: int | None, below: int) -> Iterator[Turn]:
    for each in call.space_ids() if space is None else [space]:
        for row in rows.last_written(call.reader, each, _PLAY_RECORDS, below):
            if row.state.status == "active" and (space is not None or sees(call, row)):
                yield Turn.of(row.record, is_personal=False)


def most_salient(
    claims: Sequence[Claim], settings: FactSettings
) -> tuple[tuple[Claim, ...], tuple[Dropped, ...]]:
    """The extracted claims that pass `min_salience` and `max_per_write`, and a report of the others."""
    if not claims:
        return (), ()
    claims = distinct_claims(claims)
    best = {
        id(claim) for claim in sorted(claims, key=lambda claim: -claim.salience)[: settings.max_per_write]
    }
    kept, dropped = [], []
    for claim in claims:
        if claim.salience < settings.min_salience:
            dropped.append(Dropped(claim=claim, reason="min_salience"))
        elif id(claim) not in best:
            dropped.append(Dropped(claim=claim, reason="max_per_write"))
        else:
            kept.append(claim)
    return tuple(kept), tuple(dropped)
