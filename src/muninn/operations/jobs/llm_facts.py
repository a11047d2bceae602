"""One reading of some episodes by the LLM: what it may be shown, and which of its facts are kept."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from muninn.inference.llm import Llm
from muninn.model.access import SHARED, common_audience
from muninn.model.claims import Claim, displaces, slot_of, value_of
from muninn.model.entities import USER
from muninn.model.inputs import Fields, StatedFact
from muninn.model.rows import Row
from muninn.model.times import NEVER
from muninn.model.weights import resolve_weights
from muninn.operations.call import Call
from muninn.operations.reading import knowledge_of
from muninn.operations.writing.drafts import Draft, Drafting
from muninn.operations.writing.speakers import speaker_of
from muninn.search.ranking.current_facts import find_current
from muninn.search.ranking.request import Search
from muninn.store.tables import rows, spaces, upkeep
from muninn.text.llm_extraction import (
    Proposal,
    Turn,
    is_believed,
    may_state_facts,
    own_words,
    prompt,
    proposals,
    terms_of,
)
from muninn.text.passages import split_passages
from muninn.text.salience import salience

_LOOK_BACK = 8
"""Records before a turn among which to look for the turn that it answers."""
_KNOWN_FACTS = 20
_CONTEXT_CHARACTERS = 600
_QUERY_CHARACTERS = 2000
_SPEAKER = {"user", "the user", "speaker", "the speaker"}
"""What models call whoever spoke, even one who has a name."""


@dataclass(slots=True)
class Reading:
    shown: list[Row]
    """Every row in the prompt. If one is gone by the time of the reply, the reply may repeat it."""
    claims: dict[int, list[Claim]] = field(default_factory=dict)
    """By the seq of their episode."""
    borrowed: dict[tuple[int, Claim], list[Row]] = field(default_factory=dict)
    """For an episode's seq and a claim whose object that episode does not name, the turns that do."""


def is_fit(row: Row, now: int) -> bool:
    """Whether the LLM may see it."""
    state = row.state
    return state.status == "active" and state.trust != "untrusted" and state.expires_at > now


def is_worth_reading(row: Row, now: int) -> bool:
    record = row.record
    prose = record.tier in ("episodic", "semantic") and not (record.claim or record.entity)
    current = row.state.latest and row.state.ended_at == NEVER
    return prose and current and is_fit(row, now) and may_state_facts(record.content, record.role)


def conversation_of(row: Row) -> Hashable:
    """Rows may share a prompt only if this is equal."""
    state = row.state
    return row.space, row.record.session, state.audience, state.trust, state.expires_at == NEVER


def read(call: Call, llm: Llm, episodes: Sequence[Row], *, shares: bool) -> Reading:
    """Ask the LLM about episodes of one conversation, oldest first. With `shares`, all agents will see the facts."""
    context = _context(call, episodes)
    stated = _stated(call, episodes)
    known = _known(call, episodes, SHARED if shares else episodes[0].state.audience)
    reading = Reading([*episodes, *context, *known])
    proposed: dict[int, list[Proposal]] = {row.seq: [] for row in episodes}
    for turns in _prompts(call, episodes, context, stated):
        messages = prompt(turns, [row.record.claim for row in known if row.record.claim])
        for proposal in proposals(llm(messages), [turn.number for turn in turns if turn.number]):
            proposed[episodes[proposal.turn - 1].seq].append(proposal)
    said = [(row, terms_of(own_words(row.record.content))) for row in (*episodes, *context)]
    recalled = {term for row in known for term in terms_of(row.record.object or "")}
    drafting = Drafting(call)
    for episode in episodes:
        claims = []
        for claim in _claims(call, drafting, episode, proposed[episode.seq]):
            wanted = terms_of(claim.object)
            sources = [row for row, terms in said if wanted & terms]
            if _repeats(claim, stated[episode.seq]) or (not sources and wanted & recalled):
                continue
            claims.append(claim)
            if all(row is not episode for row in sources):
                reading.borrowed[episode.seq, claim] = sources
        admitted = Draft({}, episode.state.audience, episode.state.trust)
        drafting.admit(admitted, claims)
        room = max(call.settings.facts.max_per_write - len(stated[episode.seq]), 0)
        best = sorted(admitted.claims, key=lambda claim: -claim.salience)[:room]
        reading.claims[episode.seq] = [claim for claim in admitted.claims if claim in best]
    return reading


def _stated(call: Call, episodes: Sequence[Row]) -> dict[int, list[Row]]:
    facts = rows.extracted_from(call.reader, episodes)
    return {row.seq: [fact for fact in facts if fact.origin == row.seq] for row in episodes}


def _repeats(claim: Claim, facts: Sequence[Row]) -> bool:
    """Whether the episode already has this fact, or another reading of the same words."""
    return any(
        value_of(claim) == value_of(other)
        or displaces(claim, other)
        or (claim.exclusive and other.exclusive and not claim.negated and not other.negated)
        for fact in facts
        if (other := fact.record.claim) and slot_of(other) == slot_of(claim)
    )


def _context(call: Call, episodes: Sequence[Row]) -> list[Row]:
    """The turn before each episode, without which "Yes, twice a week" means nothing."""
    found: dict[int, Row] = {}
    for episode in episodes:
        record = episode.record
        in_conversation = record.session or record.role or record.speaker
        for row in upkeep.just_before(call.reader, episode, _LOOK_BACK) if in_conversation else ():
            is_turn = row.record.tier == "episodic" and row.record.role != "system" and row.state.latest
            if is_turn and is_fit(row, call.now) and conversation_of(row) == conversation_of(episode):
                found[row.seq] = row
                break
    return [row for seq, row in found.items() if all(seq != episode.seq for episode in episodes)]


def _known(call: Call, episodes: Sequence[Row], audience: str) -> list[Row]:
    """The current facts nearest to the episodes, of those that everyone in `audience` may see."""
    first = episodes[0]
    text = " ".join(own_words(row.record.content) for row in episodes)[:_QUERY_CHARACTERS]
    if not (text.strip() and (space := spaces.by_id(call.reader, first.space))):
        return []
    embedded = rows.at(call.reader, first.space, [row.seq for row in episodes], call.survey.generation)
    vectors = [row.embedding.vectors for row in embedded if row.embedding.vectors is not None]
    total = np.concatenate(vectors).sum(axis=0, dtype=np.float32) if vectors else np.zeros(1, np.float32)
    search = Search(
        text=text,
        vector=total / np.linalg.norm(total) if total.any() else None,
        reader=first.record.agent,
        weights=resolve_weights(),
        now=call.local_now(),
        clock=call.now,
        limit=3 * _KNOWN_FACTS,
        tiers=["semantic"],
    )
    owner = Call(call.runtime, replace(call.caller, agent=first.record.agent))
    with owner.mirrors(spaces.survey(call.reader, space.name).spaces) as mirrors:
        found, _ = find_current(mirrors, knowledge_of(owner, mirrors), search, dated=True)
    own = {row.place for row in episodes}
    return [
        row
        for each in found
        for row in rows.at(call.reader, each.place[0], [each.place[1]])
        if row.record.claim
        and (row.space, row.origin) not in own
        and is_fit(row, call.now)
        and common_audience(row.state.audience, audience) == audience
    ][:_KNOWN_FACTS]


def _prompts(
    call: Call, episodes: Sequence[Row], context: Sequence[Row], stated: dict[int, list[Row]]
) -> Iterator[list[Turn]]:
    """The turns of each call. There are several calls only for one episode that is too long for one."""

    def turn(row: Row, number: int | None, text: str) -> Turn:
        record = row.record
        speaker = speaker_of(call, row) or (record.role if record.role in ("assistant", "tool") else USER)
        facts = [
            fact.record.claim for fact in stated.get(row.seq, ()) if fact.record.claim and is_fit(fact, 0)
        ]
        return Turn(number, speaker, record.role, record.at, text, facts)

    turns = {
        row.seq: turn(row, None, own_words(row.record.content)[-_CONTEXT_CHARACTERS:]) for row in context
    }
    most = call.settings.consolidation.characters_per_call
    parts = [_parts(own_words(row.record.content), most) for row in episodes]
    for position in range(max(map(len, parts))):
        for number, (row, own) in enumerate(zip(episodes, parts, strict=True), 1):
            if position < len(own):
                turns[row.seq] = turn(row, number, own[position])
        yield [turns[seq] for seq in sorted(turns)]
        turns = {}


def _parts(text: str, most: int) -> list[str]:
    """The text, cut between passages into parts of about `most` characters."""
    if len(text) <= most:
        return [text] if text else []
    cuts = [0]
    for start, end in split_passages(text):
        if end - cuts[-1] > most and start > cuts[-1]:
            cuts.append(start)
    return [text[start:end] for start, end in zip(cuts, [*cuts[1:], len(text)], strict=True)]


def _claims(call: Call, drafting: Drafting, episode: Row, proposed: Sequence[Proposal]) -> Iterator[Claim]:
    """Each proposal takes the path of a fact that a caller states, and so is masked."""
    record = episode.record
    for proposal in proposed:
        is_speaker = record.role != "assistant" and proposal.subject.casefold() in _SPEAKER
        fact = StatedFact(
            subject="I" if is_speaker else proposal.subject,
            predicate=proposal.predicate,
            object=proposal.object,
            type=proposal.type,
            negated=bool(proposal.negated),
            text=proposal.text,
        )
        fields = Fields(facts=[fact], speaker=speaker_of(call, episode), at=record.at)
        for claim in drafting.draft(proposal.object, fields).claims:
            if is_believed(claim, record.role, record.speaker or USER):
                when = proposal.began(record.at)
                yield replace(claim, when=when, salience=salience(claim.text, type=claim.type))
