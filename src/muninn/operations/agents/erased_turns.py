"""Keeping erased turns from being stored again, when a chat that is still open passes its history.

An erasure leaves a digest of each turn, made from the identifier, the agent, the session, the turn's mark, and how
many equal turns came before it. The digests belong to no space, and can only confirm a guess at all of these.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from muninn.model.rows import Row
from muninn.store.encoding import Codec
from muninn.store.reader import Reader
from muninn.store.tables import conversations, import_marks, spaces
from muninn.store.tables.spaces import Identifier, Member
from muninn.store.writer import Writer
from muninn.text.new_turns import is_summary, mark_of
from muninn.text.turns import Turn

KEY_PREFIX = "turn-"
"""Of the idempotency keys of journaled turns."""


class History(NamedTuple):
    """What one call of `after_run` was given."""

    identifier: Identifier | None
    thread: Sequence[str]
    """The agent and the session."""
    marks: Sequence[int]
    turns: Sequence[Turn]

    def not_erased(self, reader: Reader, new: list[int], *, is_known: bool) -> list[int]:
        """Those of the new positions that may be stored. `is_known` says that the thread has a journal.

        The person may say again what was erased. So the last run counts as new, unless the journal went with
        an erasure, and the session or the whole history shows that this is the old chat.
        """
        last_run = max((position for position in new if self.turns[position].role == "user"), default=0)
        if not new or (is_known and new[0] == last_run):
            return new
        erased = set[int]()
        # The store may have been encrypted since the erasure.
        for thread in {conversations.digest(codec, self.thread) for codec in (reader.codec, Codec())}:
            positions = _digests(reader, self.identifier, thread, self.marks, set(new))
            erased.update(positions[digest] for digest in import_marks.found(reader, positions))
        if is_known or not (self.thread[1] or len(erased) == len(new)):
            erased = {position for position in erased if position < last_run}
        end = max(erased, default=0)  # A summary that stands before an erased turn is of erased turns too.
        return [
            position
            for position in new
            if position not in erased and not (position < end and is_summary(self.turns[position]))
        ]

    def mark_erased(self, writer: Writer, positions: Collection[int]) -> None:
        thread = conversations.digest(writer.codec, self.thread)
        writer.mark(_digests(writer, self.identifier, thread, self.marks, positions))


def mark_person(writer: Writer, members: Collection[Member]) -> None:
    """Before their conversations are deleted. A chat may go on under any of their identifiers."""
    names = {name for member in members for name in (member.identifier, ("id", member.first_person))}
    for thread, marks in conversations.in_spaces(writer, [member.space for member in members]):
        for identifier in names:
            writer.mark(_digests(writer, identifier, thread, marks))


def mark_rows(writer: Writer, erased: Iterable[Row]) -> None:
    """Mark those that are journaled turns."""
    for row in erased:
        record = row.record
        if record.role and (record.idempotency_key or "").startswith(KEY_PREFIX):
            turn = Turn(record.role, record.content, record.speaker)
            thread = record.agent, record.session or ""
            History(spaces.identifier_of(writer, row.space), thread, [mark_of(turn)], [turn]).mark_erased(
                writer, [0]
            )


def _digests(
    reader: Reader,
    identifier: Identifier | None,
    thread: str,
    marks: Sequence[int],
    wanted: Collection[int] | None = None,
) -> dict[str, int]:
    """The position of each turn, or of each wanted one, by its digest."""
    seen, positions = Counter[int](), {}
    for position, mark in enumerate(map(conversations.narrow, marks)):
        seen[mark] += 1
        if wanted is None or position in wanted:
            parts = thread, str(mark), str(seen[mark]), *(identifier or ())
            positions[reader.codec.digest("erased turn", *parts)] = position
    return positions
