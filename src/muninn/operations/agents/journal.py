"""Storing the turns of a history that have not been stored before.

The turns are stored under idempotency keys that any process would derive alike, so a race stores none twice.
"""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import partial
from hashlib import blake2b
from itertools import takewhile
from typing import NamedTuple

from muninn.model.access import may_see
from muninn.model.errors import NotFound
from muninn.model.inputs import Fields
from muninn.model.results import MAX_HISTORY, Masked, Saved
from muninn.operations.agents import erased_turns
from muninn.operations.call import Call
from muninn.operations.visible import reach, sees
from muninn.operations.writing.drafts import masker_of
from muninn.operations.writing.remember import store
from muninn.store.reader import Reader
from muninn.store.tables import conversations, import_marks, lineage, rows, spaces
from muninn.store.tables.conversations import SEED_BYTES, Conversation, packed
from muninn.store.writer import Writer
from muninn.text.new_turns import Circumstances, align, mark_of
from muninn.text.turns import Turn

_MOST_ENDINGS = 200
"""The user's latest turns by which a conversation is looked up. It bounds the query for a long history."""
_RETRY_WINDOW = 5 * 60 * 10**6
"""Microseconds. An exchange that is passed again after this has been said again."""
_ID = re.compile(r"[\w-]{1,128}", re.ASCII)


class _Grounds(NamedTuple):
    """What has become of the records that a reply rests on, since they were read."""

    fields: Fields
    """For the reply: it is derived from those that still stand."""
    out_of_reach: set[str]
    """The ids of those that were forgotten, hidden or retracted. Erasing one must still erase the reply."""
    erased: bool


def journal(
    call: Call,
    said: Sequence[Turn],
    fields: Fields,
    derived_from: list[str],
    *,
    share_facts: bool,
    tool_output: bool,
) -> list[Saved]:
    if not said:
        return []
    turns, masked = _masked(call, said)
    marks = [mark_of(turn) for turn in turns]
    users = [mark for mark, turn in zip(marks, turns, strict=True) if turn.role == "user"] or marks
    thread = call.caller.agent, fields.get("session") or ""
    known = conversations.candidates(call.reader, call.space_ids(), thread, marks, users[-_MOST_ENDINGS:])
    said_at = call.micros("at", fields.get("at")) or call.now
    conversation, new = _place(thread, known, marks, turns, said_at, call.now)
    keys = dict(zip(new, _keys(conversation, len(marks), new), strict=True))
    history = erased_turns.History(call.identifier, thread, marks, turns)
    if not (new := history.not_erased(call.reader, new, is_known=bool(known))):
        return []
    last_run = takewhile(lambda position: turns[position].role != "user", reversed(new))
    replies = {position for position in last_run if turns[position].role == "assistant"}
    # A tool's turn keeps its place in the conversation even if it is not stored.
    wanted = [position for position in new if tool_output or turns[position].role != "tool"]

    def note(writer: Writer, saved: Sequence[Saved], grounds: _Grounds, stored: list[int]) -> None:
        if grounds.erased:
            history.mark_erased(writer, replies)
        elif _any_erased(writer, grounds.out_of_reach):
            raise NotFound("A record that the reply rests on has just been erased. Try again.")
        else:
            lineage.keep_owners(writer, grounds.out_of_reach)
        for position, each in zip(stored, saved, strict=True):
            if position in replies and not each.replayed:
                writer.link(
                    (lineage.GROUND + id, lineage.node_of(each.record)) for id in grounds.out_of_reach
                )
        name = spaces.name_of(writer, call.identifier)
        locked = {space.id: space.name for space in writer.lock(name)}
        own = next((id for id in locked if locked[id] == name), None)
        if home := conversation.space if conversation.space in locked else own:
            kept = conversation._replace(marks=conversation.marks[-MAX_HISTORY:], said_at=said_at)
            conversations.save(writer, home, thread, kept, users[-1], writer.now)

    def attempt() -> list[Saved]:
        grounds = _grounds(call, derived_from if replies else [])
        stored = [position for position in wanted if not (grounds.erased and position in replies)]
        requests = [
            (
                turns[position].text,
                fields | attribution(turns[position]) | {"idempotency_key": keys[position]},
            )
            for position in stored
        ]
        for position, (_, given) in zip(stored, requests, strict=True):
            given.update(grounds.fields if position in replies else {})
        then = partial(note, grounds=grounds, stored=stored)
        if not requests:
            call.write(lambda writer: then(writer, []))
            return []
        saved = store(call, requests, share_facts=share_facts, then=then)
        return [
            each.model_copy(update={"masked": (*masked[position], *each.masked)})
            for position, each in zip(stored, saved, strict=True)
            if not each.replayed
        ]

    with suppress(NotFound):  # A record that the reply rests on went while the turns were embedded.
        return attempt()
    return attempt()


def _masked(call: Call, said: Sequence[Turn]) -> tuple[list[Turn], list[list[Masked]]]:
    """Mask the turns before they are hashed, since a secret could be guessed from its hash."""
    masker, turns, found = masker_of(call), list[Turn](), []
    for turn in said:
        text, masks = masker.text(turn.text, prompt=turns[-1].text if turns else "")
        turns.append(turn._replace(text=text))
        found.append(list(masks))
    return turns, found


def _place(
    thread: Sequence[str],
    known: Sequence[Conversation],
    marks: Sequence[int],
    turns: Sequence[Turn],
    said_at: int,
    now: int,
) -> tuple[Conversation, list[int]]:
    """The conversation as it is with the history, and the positions of the history's new turns."""
    # A retry may take its time from the clock again, but one that gives a time in the past repeats it exactly.
    window = _RETRY_WINDOW if abs(said_at - now) <= _RETRY_WINDOW else 0
    fits = []
    for each in known:
        recent = each.said_at is None or abs(said_at - each.said_at) <= window
        circumstances = Circumstances(latest=each is known[0], recent=recent, named=bool(thread[1]))
        if found := align(each.marks, marks, turns, circumstances):
            fits.append((each, found))
            if circumstances.latest and found.continues and _is_one_run(turns, found.new):
                break  # An older conversation that has these turns too only went the same way.
    new = list(range(len(marks)))
    if fits:
        old, (new, continues) = min(fits, key=lambda fit: (len(fit[1].new), not fit[1].continues))
        if continues:
            grown = (*old.marks, *(marks[each] for each in new))
            return old._replace(marks=grown, turns=old.turns + len(new)), new
    # Conversations that open alike need seeds of their own, or the second "hello" would count as a retry.
    elder = next((f"{each.id}/{each.turns}" for each in known if each.marks[0] == marks[0]), "")
    seed = blake2b("\0".join((*thread, elder)).encode(), digest_size=SEED_BYTES).digest()
    id = blake2b(seed + packed(marks), digest_size=SEED_BYTES).hexdigest()
    return Conversation(id, seed, tuple(marks), len(marks), said_at), new


def _is_one_run(turns: Sequence[Turn], positions: Sequence[int]) -> bool:
    return sum(turns[position].role == "user" for position in positions) <= 1


def _keys(conversation: Conversation, length: int, new: Sequence[int]) -> list[str]:
    """Make an idempotency key for each new turn, from a hash of the conversation up to that turn.

    The history, of `length` turns, is the end of the conversation.
    """
    running, reached, keys = blake2b(conversation.seed, digest_size=16), 0, []
    for position in new:
        end = len(conversation.marks) - length + position + 1
        running.update(packed(conversation.marks[reached:end]))
        keys.append(erased_turns.KEY_PREFIX + running.hexdigest())
        reached = end
    return keys


def _grounds(call: Call, named: list[str]) -> _Grounds:
    """The run may itself have forgotten what it read, and must be journaled all the same.

    A reply to what has been retracted meanwhile is held for review.
    """
    if not named:
        return _Grounds({}, set(), False)
    ids, within = set(filter(_ID.fullmatch, map(lineage.id_of, named))), reach(call, include_workspace=True)
    found = [row for row in rows.latest(call.reader, ids) if within is None or row.space in within]
    own = [row for row in found if may_see(call.caller.agent, row.record.agent, row.state.audience, "active")]
    left = {row.record.id for row in own if sees(call, row) and row.state.status != "retracted"}
    fields: Fields = {"derived_from": [each for each in named if lineage.id_of(each) in left]}
    if any(row.state.status == "retracted" for row in own):
        fields["trust"] = "untrusted"
    return _Grounds(fields, ids - left, _any_erased(call.reader, ids - left))


def _any_erased(reader: Reader, ids: Collection[str]) -> bool:
    return bool(import_marks.found(reader, [import_marks.of_record(reader, id) for id in ids]))


def attribution(turn: Turn) -> Fields:
    if turn.role == "tool":
        return {"role": "tool", "source": turn.name and f"tool:{turn.name}"}
    return {"role": turn.role, "speaker": turn.name}
