"""Reading stored episodes again with today's extraction rules."""

from dataclasses import dataclass

from muninn.model.claims import USER, Claim, slot_of, value_of
from muninn.model.errors import InvalidInput
from muninn.model.normal_forms import phrase_key
from muninn.model.results import Page
from muninn.model.rows import Row
from muninn.model.times import NEVER, Moment
from muninn.model.upkeep import Reread
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.paging import cursor_at, parse_cursor
from muninn.operations.trust.holds import Held
from muninn.operations.trust.reassessment import reassessing, reopen
from muninn.operations.visible import present
from muninn.operations.writing.analysis import Turn, claims_in_context, most_salient
from muninn.operations.writing.commit import Commit
from muninn.operations.writing.speakers import Speakers, claims_of_note, is_personal
from muninn.store.tables import extractions, rows, upkeep
from muninn.store.writer import Writer

_GIVEN_SALIENCE = 0.5
"""A fact that a caller stated has this default salience."""
_SUPPLIED_WORDS = frozenset(
    phrase_key("to go move for them refund replacement job spouse partner alive is").split()
)
"""Rules put these in objects without finding them in the text."""


@dataclass(slots=True)
class _Change:
    episode: Row
    facts: list[Row]
    removed: list[Row]
    added: list[Claim]


@operation("admin", "admin")
def reread(
    call: Call,
    cursor: str | None,
    *,
    since: Moment | None = None,
    without_facts: bool = False,
    dry_run: bool = False,
) -> Page[Reread]:
    """Replace the facts that rules once extracted with what today's rules find, and give each episode that changes.

    Facts from callers and from the LLM stay, and so does whatever is under legal hold. Episodes that have no facts
    are read only with `without_facts`, since they may have been stored with `facts=[]`.
    """
    if not call.settings.facts.extract:
        raise InvalidInput("The rules are turned off. Set facts.extract to read episodes again.")
    earliest = call.micros("since", since)
    ages = next(upkeep.ages(call.reader, *parse_cursor(cursor or "0.0", 2)), [])
    wanted = [
        age
        for age in ages
        if age.tier in ("episodic", "semantic") and (earliest is None or age.at >= earliest)
    ]
    changes = _changes(call, upkeep.rows_of(call.reader, wanted), without_facts)
    if changes and not dry_run:
        planned = changes
        changes = call.write(
            lambda writer: [each for each in planned if _apply(call, writer, each)], alone=True
        )
    found = [
        Reread(
            episode=present(each.episode), removed=tuple(map(present, each.removed)), added=tuple(each.added)
        )
        for each in changes
    ]
    return Page(found, cursor_at(*ages[-1][:2]) if ages else None)


def _changes(call: Call, episodes: list[Row], without_facts: bool) -> list[_Change]:
    facts: dict[tuple[int, int | None], list[Row]] = {}
    for fact in rows.extracted_from(call.reader, episodes):
        facts.setdefault((fact.space, fact.origin), []).append(fact)
    held, changes = Held(call.reader), []
    speakers_in = {space: Speakers(call, space) for space in rows.by_space(episodes)}
    for episode in sorted(episodes, key=lambda row: row.place):
        own = facts.get(episode.place, [])
        if (own or without_facts) and _is_readable(episode, call.now) and not held.on(episode):
            change = _change(call, speakers_in[episode.space], episode, own)
            changes += [change] if change.removed or change.added else []
    return changes


def _is_readable(row: Row, now: int) -> bool:
    record, state = row.record, row.state
    is_current = state.latest and state.ended_at == NEVER and state.expires_at > now
    return is_current and state.status != "retracted" and not (record.claim or record.entity)


def _change(call: Call, speakers: Speakers, episode: Row, facts: list[Row]) -> _Change:
    record = episode.record
    from_rules = [fact for fact in facts if _is_from_rules(fact, episode)]
    # A caller's facts take the place of the rules, and are stored at the same moment as their episode.
    if any(fact.record.stored_at == record.stored_at and fact not in from_rules for fact in facts):
        return _Change(episode, facts, [], [])
    turn = Turn.of(record, is_personal=is_personal(call, episode.space))
    found = claims_in_context(call, speakers, turn, turn.claims(), below=episode.seq)
    claims, _ = most_salient(found, call.settings.facts)
    # Importers and tools give a note's whole text as its fact, and it is then read with "the user" before it.
    as_note = (
        [] if record.role == "user" else claims_of_note(record.content, record.speaker or USER, record.at)
    )
    still_found = {_identity(claim) for claim in (*claims, *as_note)}
    removed = [fact for fact in from_rules if _identity(fact.record.claim) not in still_found]
    stored = {_identity(fact.record.claim) for fact in facts}
    added = [claim for claim in claims if _identity(claim) not in stored]
    # An episode is marked as done when one of its facts is forgotten, and that fact must not come back.
    is_done = (
        added and extractions.states(call.reader, episode.space, [episode.seq]).get(episode.seq) == "done"
    )
    if is_done or episode.state.status != "active":
        replaced = {phrase_key(fact.record.object or "") for fact in removed}
        added = [
            claim
            for claim in added
            if episode.state.status == "active" and phrase_key(claim.object) in replaced
        ]
    return _Change(episode, facts, removed, added)


def _identity(claim: Claim | None) -> tuple[str, str] | None:
    return (slot_of(claim), value_of(claim)) if claim else None


def _is_from_rules(fact: Row, episode: Row) -> bool:
    """No release records who made a fact, so this goes by its shape, and says no when in doubt."""
    if (claim := fact.record.claim) is None:
        return False
    # Triples from callers and from the LLM list just their two ends. So do rules, for "Ana uses Figma".
    if claim.entities == (claim.subject, claim.object):
        is_later = fact.record.stored_at != episode.record.stored_at
        if is_later or claim.subject == USER or claim.salience == _GIVEN_SALIENCE:
            return False
    # A caller may also give a fact as a sentence of its own, which need not be in the episode.
    words = {word.removesuffix("'s") for word in phrase_key(claim.object).split()} - _SUPPLIED_WORDS
    return words <= {word.removesuffix("'s") for word in phrase_key(episode.record.content).split()}


def _apply(call: Call, writer: Writer, change: _Change) -> bool:
    """False if the episode or its facts have changed, or been put under a hold, since they were read."""
    episode = change.episode
    if not (locked := writer.lock_with(episode.space)):
        return False
    now = [*rows.at(writer, episode.space, [episode.seq]), *rows.extracted_from(writer, [episode])]
    then = [episode, *change.facts]
    if [(row.seq, row.state) for row in now] != [(row.seq, row.state) for row in then] or Held(writer).on(
        episode
    ):
        return False
    if change.removed:
        with reassessing(writer, change.removed):
            writer.delete(change.removed, "forget")
        reopen(writer, rows.superseded_by(writer, {row.record.id for row in change.removed}))
    was_shared = any(fact.state.audience != episode.state.audience for fact in change.facts)
    Commit(call, writer, locked, call.survey.generation).add_facts(episode, change.added, share=was_shared)
    return True
