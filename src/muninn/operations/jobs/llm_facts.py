"""One reading of some episodes by the LLM: what it may be shown, and which of its facts are kept."""

import logging
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from muninn.inference.llm import Llm, TooMuch
from muninn.model.access import SHARED, common_audience
from muninn.model.claims import USER, Claim, displaces, slot_of
from muninn.model.errors import Unavailable
from muninn.model.inputs import Fields, StatedFact
from muninn.model.rows import Row
from muninn.model.times import NEVER
from muninn.operations.call import Call
from muninn.operations.faults import describe
from muninn.operations.finding.searching import Options, rank
from muninn.operations.writing.analysis import most_salient
from muninn.operations.writing.drafts import Drafting
from muninn.operations.writing.speakers import speaker_of
from muninn.store.tables import rows, spaces, upkeep
from muninn.text.llm_extraction import (
    MOST_FACTS,
    Proposal,
    Turn,
    TurnTerms,
    is_believed,
    may_state_facts,
    own_words,
    prompt,
    proposals,
    repeats,
    reply_schema,
    terms_of,
)
from muninn.text.salience import salience
from muninn.text.tokens import split_passages

_log = logging.getLogger("muninn")
_LOOK_BACK = 8
"""Records before a turn among which to look for the turn that it answers."""
_KNOWN_FACTS = 20
"""The prompt has this many stored facts, so that the LLM can reuse their wording without a long prompt."""
_CONTEXT_CHARACTERS = 600
"""The end of the previous turn is shown, which is where the question that is being answered stands."""
_QUERY_CHARACTERS = 2000
"""The embedder reads no further than about this, so a longer query would only be slower."""
_SPEAKER = {"user", "the user", "speaker", "the speaker"}
"""What models call whoever spoke, even one who has a name."""


@dataclass(slots=True)
class Reading:
    shown: list[Row]
    """Every row in the prompt. If one is gone by the time of the reply, the reply may repeat it."""
    claims: dict[int, list[Claim]] = field(default_factory=dict)
    """By the seq of their episode."""
    borrowed: dict[tuple[int, Claim], list[Row]] = field(default_factory=dict)
    """For an episode's seq and a claim, the earlier turns that name what that episode does not."""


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
    shown = sorted((*episodes, *context), key=lambda row: row.seq)
    numbers = {row.seq: number for number, row in enumerate(episodes, 1)}
    turns = [_turn(call, row, numbers.get(row.seq), stated.get(row.seq, [])) for row in shown]
    proposed = _ask(call, llm, turns, _claims_of(known))
    said = [(row, TurnTerms(turn.text)) for row, turn in zip(shown, turns, strict=True)]
    drafting = Drafting(call)
    for position, (episode, turn) in enumerate(zip(shown, turns, strict=True)):
        if turn.number is None:
            continue
        claims: list[Claim] = []
        for proposal in (each for each in proposed if each.turn == turn.number):
            for claim in _claims(call, drafting, episode, proposal, said[position][1]):
                sources = _sources(claim, turn.speaker, said[: position + 1])
                if sources is None or _repeats(claim, _claims_of(stated[episode.seq])):
                    continue
                if not any(repeats(claim, other) for other in claims):
                    claims.append(claim)
                    reading.borrowed[episode.seq, claim] = sources
        salient, _ = most_salient(claims, call.settings.facts)
        room = max(call.settings.facts.max_per_write - len(stated[episode.seq]), 0)
        best = sorted(salient, key=lambda claim: -claim.salience)[:room]
        reading.claims[episode.seq] = [claim for claim in salient if claim in best]
    return reading


def _ask(call: Call, llm: Llm, turns: list[Turn], known: list[Claim]) -> list[Proposal]:
    """Ask about the numbered turns, in as many calls as the model's context needs."""
    if not (numbered := [turn for turn in turns if turn.number and turn.text]):
        return []
    settings, messages = call.settings, prompt(turns, known)
    halves = _halves(turns)
    smaller = [(half, known) for half in halves] or ([(turns, [])] if known else [])
    is_long = halves and sum(len(turn.text) for turn in numbered) > settings.consolidation.characters_per_call
    if not smaller or (not is_long and llm.has_room_for(messages)):
        numbers = [turn.number for turn in numbered if turn.number]
        most = min(settings.facts.max_per_write * len(numbers), MOST_FACTS)
        try:
            return proposals(llm.ask(messages, reply_schema(numbers, most)), numbers)
        except TooMuch as error:
            if not smaller:
                raise Unavailable(
                    f"{error} It was sent one short turn, so give it a larger context."
                ) from None
            _log.warning(
                "%s It is asked again in parts. Set llm.context_tokens to avoid that.", describe(error)
            )
    return [proposal for part in smaller for proposal in _ask(call, llm, *part)]


def _halves(turns: list[Turn]) -> list[list[Turn]]:
    """The turns of two smaller prompts, or none if there is just one short turn to read."""
    numbered = [position for position, turn in enumerate(turns) if turn.number]
    if len(numbered) > 1:
        start = numbered[len(numbered) // 2]
        before = turns[start - 1]._replace(number=None, text=turns[start - 1].text[-_CONTEXT_CHARACTERS:])
        return [turns[: numbered[len(numbered) // 2 - 1] + 1], [before, *turns[start:]]]
    turn = turns[-1]
    cuts = [start for start, _ in split_passages(turn.text) if start]
    if not cuts:
        return []
    cut = min(cuts, key=lambda start: abs(2 * start - len(turn.text)))
    return [[*turns[:-1], turn._replace(text=turn.text[:cut])], [turn._replace(text=turn.text[cut:])]]


def _sources(claim: Claim, speaker: str, said: Sequence[tuple[Row, TurnTerms]]) -> list[Row] | None:
    """The earlier turns that a fact of the last turn rests on, or None if the turns do not support it.

    Every word of its object must be stated in that turn, or be in a question that the turn answers. Its subject
    is the speaker, or is named in any of the turns.
    """
    *earlier, (episode, own) = said
    subject, wanted = terms_of(claim.subject), terms_of(claim.object)
    if not subject or wanted <= subject:
        return None
    sources: list[Row] = []
    if missing := wanted - own.stated:
        if not (earlier and _is_other_voice(earlier[-1][0], episode) and missing <= earlier[-1][1].asked):
            return None
        sources.append(earlier[-1][0])
    if missing := subject - own.all - terms_of(speaker) - {USER}:
        naming = [row for row, words in earlier if missing <= words.all | terms_of(row.record.speaker or "")]
        if not naming:
            return None
        sources.append(naming[-1])
    return sources


def _is_other_voice(one: Row, other: Row) -> bool:
    return (one.record.role, one.record.speaker) != (other.record.role, other.record.speaker)


def _claims_of(facts: Sequence[Row]) -> list[Claim]:
    return [row.record.claim for row in facts if row.record.claim]


def _stated(call: Call, episodes: Sequence[Row]) -> dict[int, list[Row]]:
    facts = rows.extracted_from(call.reader, episodes)
    return {row.seq: [fact for fact in facts if fact.origin == row.seq] for row in episodes}


def _repeats(claim: Claim, stated: Sequence[Claim]) -> bool:
    """Whether the episode already has this fact, or another reading of the same words."""

    def rivals(other: Claim) -> bool:
        both_single = claim.exclusive and other.exclusive and not claim.negated and not other.negated
        return both_single or displaces(claim, other) or repeats(other, claim)

    return any(
        repeats(claim, other) or (slot_of(other) == slot_of(claim) and rivals(other)) for other in stated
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
    """Find the current facts nearest to the episodes, among those that everyone in `audience` may see."""
    first = episodes[0]
    text = " ".join(own_words(row.record.content) for row in episodes)[:_QUERY_CHARACTERS]
    if not (text.strip() and (space := spaces.by_id(call.reader, first.space))):
        return []
    embedded = rows.at(call.reader, first.space, [row.seq for row in episodes], call.survey.generation)
    vectors = [row.embedding.vectors for row in embedded if row.embedding.vectors is not None]
    total = np.concatenate(vectors).sum(axis=0, dtype=np.float32) if vectors else np.zeros(1, np.float32)
    options = Options(
        limit=3 * _KNOWN_FACTS,
        tiers=["semantic"],
        as_of=call.local_now(),  # A date in the text must not make this a question about the past.
        min_score=0,
        weights="default",
        vector=total.tolist() if total.any() else None,
    )
    owner = Call(call.runtime, replace(call.caller, agent=first.record.agent))
    found = rank(owner, spaces.survey(call.reader, space.name).spaces, text, options).matches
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


def _turn(call: Call, row: Row, number: int | None, facts: Sequence[Row]) -> Turn:
    record, text = row.record, own_words(row.record.content)
    speaker = speaker_of(call, row) or (record.role if record.role in ("assistant", "tool") else USER)
    extracted = _claims_of([fact for fact in facts if is_fit(fact, 0)])
    return Turn(
        number, speaker, record.role, record.at, text if number else text[-_CONTEXT_CHARACTERS:], extracted
    )


def _claims(
    call: Call, drafting: Drafting, episode: Row, proposal: Proposal, said: TurnTerms
) -> Iterator[Claim]:
    """A proposal takes the path of a fact that a caller states, and so is masked."""
    if proposal.negated and not said.has(
        proposal.negated_by, besides=f"{proposal.predicate} {proposal.object}"
    ):
        return  # It would end a fact, which needs more evidence than adding one.
    record = episode.record
    is_speaker = record.role != "assistant" and proposal.subject.casefold() in _SPEAKER
    fact = StatedFact(
        subject="I" if is_speaker else proposal.subject,
        predicate=proposal.predicate,
        object=proposal.object,
        type=proposal.type,
        negated=bool(proposal.negated),
    )
    fields = Fields(facts=[fact], speaker=speaker_of(call, episode), at=record.at)
    for claim in drafting.draft(proposal.object, fields).claims:
        if is_believed(claim, record.role, record.speaker or USER):
            when = proposal.began(record.at) if said.has(proposal.when_said) else None
            yield replace(claim, when=when, salience=salience(claim.text, type=claim.type))
