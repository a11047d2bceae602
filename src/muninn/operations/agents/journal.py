"""Storing the turns of a history that have not been stored before.

The turns go in first, under idempotency keys that any process would derive alike, and the conversation's
marks after them. So neither a race nor a crash between the two stores a turn twice.
"""

from collections.abc import Sequence
from hashlib import blake2b
from itertools import takewhile

from muninn.model.access import may_see
from muninn.model.context import MAX_MESSAGES
from muninn.model.inputs import Fields
from muninn.model.masks import Masked
from muninn.model.results import Saved
from muninn.operations.call import Call
from muninn.operations.visible import sees
from muninn.operations.writing.drafts import masker_of
from muninn.operations.writing.remember import store
from muninn.store.tables import conversations, lineage, rows, spaces
from muninn.store.tables.conversations import SEED_BYTES, Conversation, packed
from muninn.store.writer import Writer
from muninn.text.new_turns import align, opens_with_summary
from muninn.text.turns import Turn

_MOST_ENDINGS = 200


def journal(call: Call, said: Sequence[Turn], fields: Fields, grounds: list[str]) -> list[Saved]:
    if not said:
        return []
    turns, masked = _masked(call, said)
    marks = [_mark(turn) for turn in turns]
    users = [mark for mark, turn in zip(marks, turns, strict=True) if turn.role == "user"] or marks
    thread = call.caller.agent, fields.get("session") or ""
    own = call.space_ids()
    known = conversations.candidates(call.reader, own, thread, marks[0], set(users[-_MOST_ENDINGS:]))
    conversation, new = _place(thread, known, marks, turns)
    if not new:
        return []
    keys = _keys(conversation, len(marks), new)
    requests = [
        (turns[position].text, fields | attribution(turns[position]) | {"idempotency_key": key})
        for position, key in zip(new, keys, strict=True)
    ]
    for _, reply in takewhile(lambda request: request[1]["role"] != "user", reversed(requests)):
        if grounds and reply["role"] == "assistant":
            reply.update(_resting_on(call, grounds))
    saved = store(call, requests, share_facts=fields.get("visibility") is None)
    kept = conversation._replace(marks=conversation.marks[-MAX_MESSAGES:])

    def note(writer: Writer) -> None:
        name = spaces.name_of(writer, call.identifier)
        locked = {space.id: space.name for space in writer.lock(name)}
        home = kept.space if kept.space in locked else next((id for id in locked if locked[id] == name), None)
        if home is not None:  # Else the person has just been erased.
            conversations.save(writer, home, thread, kept, users[-1], writer.now)

    call.write(note)
    return [
        each.model_copy(update={"masked": (*masked[position], *each.masked)})
        for position, each in zip(new, saved, strict=True)
        if not each.replayed
    ]


def _masked(call: Call, said: Sequence[Turn]) -> tuple[list[Turn], list[list[Masked]]]:
    """Marks are of masked text, since a secret could be guessed from its hash."""
    masker, turns, found = masker_of(call), list[Turn](), []
    for turn in said:
        text, masks = masker.text(turn.text, prompt=turns[-1].text if turns else "")
        turns.append(turn._replace(text=text))
        found.append(list(masks))
    return turns, found


def _mark(turn: Turn) -> int:
    """A tool's name is no part of it, since trimming may remove the call that gives it."""
    name = turn.name if turn.role == "user" else None
    return int.from_bytes(blake2b(f"{turn.role}\0{name}\0{turn.text}".encode(), digest_size=4).digest())


def _place(
    thread: Sequence[str], known: Sequence[Conversation], marks: Sequence[int], turns: Sequence[Turn]
) -> tuple[Conversation, list[int]]:
    """The conversation as it is with the history, and the positions of the history's new turns."""
    fits = [
        (each, found) for each in known if (found := align(each.marks, marks, turns, latest=each is known[0]))
    ]
    if fits:
        old, (new, continues) = min(fits, key=lambda fit: (len(fit[1].new), not fit[1].continues))
        if continues:
            return old._replace(
                marks=(*old.marks, *(marks[each] for each in new)), turns=old.turns + len(new)
            ), new
    else:
        new = list(range(bool(known) and opens_with_summary(turns), len(marks)))
    # Conversations that open alike need seeds of their own, or the second "hello" would count as a retry.
    elder = next((each.id for each in known if each.marks[0] == marks[0]), "")
    seed = blake2b("\0".join((*thread, elder)).encode(), digest_size=SEED_BYTES).digest()
    id = blake2b(seed + packed(marks), digest_size=SEED_BYTES).hexdigest()
    return Conversation(id, seed, tuple(marks), len(marks)), new


def _keys(conversation: Conversation, length: int, new: Sequence[int]) -> list[str]:
    """Each is a hash of the conversation up to its turn. The history, of `length` turns, ends the conversation."""
    running, reached, keys = blake2b(conversation.seed, digest_size=16), 0, []
    for position in new:
        end = len(conversation.marks) - length + position + 1
        running.update(packed(conversation.marks[reached:end]))
        keys.append(f"turn-{running.hexdigest()}")
        reached = end
    return keys


def _resting_on(call: Call, grounds: list[str]) -> Fields:
    """The run may itself have forgotten what it read, and must be journaled all the same.

    A reply to what has been retracted meanwhile is held for review.
    """
    found = rows.latest(call.reader, set(map(lineage.id_of, grounds)))
    own = [row for row in found if may_see(call.caller.agent, row.record.agent, row.state.audience, "active")]
    left = {row.record.id for row in own if sees(call, row) and row.state.status != "retracted"}
    fields: Fields = {"derived_from": [each for each in grounds if lineage.id_of(each) in left]}
    if any(row.state.status == "retracted" for row in own):
        fields["trust"] = "untrusted"
    return fields


def attribution(turn: Turn) -> Fields:
    if turn.role == "tool":
        return {"role": "tool", "source": turn.name and f"tool:{turn.name}"}
    return {"role": turn.role, "speaker": turn.name}
