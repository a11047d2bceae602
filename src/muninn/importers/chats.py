"""Naming the chats that have no id.

A chat is named after all that it says when it is first imported. It may grow, so a later import looks for a stored
chat that is named after a start of it, and takes that one only if it has not gone on in another way.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import accumulate, islice
from typing import NamedTuple

from muninn.api.handle import Blocking
from muninn.api.scope import Scope
from muninn.importers.idempotency import joined, key_of, patiently, turn_digest
from muninn.importers.items import Row
from muninn.model.imports import ImportedRecord
from muninn.model.inputs import MAX_BATCH_RECORDS
from muninn.store.tables.import_marks import PREFIX

NAMING_TURNS = 500


class _Chat(NamedTuple):
    digests: list[str]
    """Of its turns."""
    starts: list[str]
    """The digest of its first turn, of its first two, and so on."""
    unbroken: int
    """How many turns come before the first that was refused."""


class Chats:
    """One owner's, for one pass through one file. No two of them get the same session."""

    def __init__(self, scope: Scope[Blocking]) -> None:
        self._scope = scope
        self._uses: Counter[str] = Counter()
        self._known: dict[str, bool] = {}
        self._stored: dict[str, list[str]] = {}
        self.sessions: dict[object, str] = {}

    def open(self, rows: Iterable[tuple[Row, str]]) -> None:
        """Name the chats that start among these rows, which have their digests and must hold all that names them."""
        turns: defaultdict[object, list[tuple[Row, str]]] = defaultdict(list)
        for row, digest in rows:
            if row.chat is not None and row.chat not in self.sessions:
                turns[row.chat].append((row, digest))
        chats = {number: _chat(some[:NAMING_TURNS]) for number, some in turns.items()}
        self._look_up([key for chat in chats.values() for key in self._first_keys(chat)])
        for number, chat in chats.items():
            start = self._start_of(chat)
            self.sessions[number] = self._session(start)
            self._uses[start] += 1
        self._known.clear()
        self._stored.clear()

    def _start_of(self, chat: _Chat) -> str:
        """The start that it is named after."""
        self._look_up(keys := self._first_keys(chat))
        used = [start for start, key in zip(chat.starts, keys, strict=True) if self._known[key]]
        for start in reversed(used):
            if start == chat.starts[-1] or self._continues(chat, self._session(start)):
                return start
        # By a name from before the refused turn, it is still known when that has been mended.
        early = chat.starts[chat.unbroken - 1]
        return chat.starts[-1] if early in used else early

    def _session(self, start: str) -> str:
        return f"chat-{start[:16]}" + f"-{self._uses[start] + 1}" * (start in self._uses)

    def _first_keys(self, chat: _Chat) -> list[str]:
        """The key that its first turn would have under each name."""
        return [key_of(turn_digest(self._session(start), chat.digests[0]), 1) for start in chat.starts]

    def _look_up(self, keys: Iterable[str]) -> None:
        new = [key for key in dict.fromkeys(keys) if key not in self._known]
        for first in range(0, len(new), MAX_BATCH_RECORDS):
            some = new[first : first + MAX_BATCH_RECORDS]
            entries: list[ImportedRecord] = [
                {"record": {"content": "-", "idempotency_key": key}} for key in some
            ]
            outcomes = patiently(partial(self._scope._imports.records, entries, dry_run=True))
            self._known.update(zip(some, (each.fate != "added" for each in outcomes), strict=True))

    def _continues(self, chat: _Chat, session: str) -> bool:
        """Whether, as far as both go, the stored session has no turn that the chat lacks."""

        def stored() -> list[str]:
            keys = (record.idempotency_key or "" for record in self._scope.records(session=session))
            return list(islice((key for key in keys if key.startswith(PREFIX)), NAMING_TURNS))

        if session not in self._stored:
            self._stored[session] = patiently(stored)
        own = {
            key_of(turn_digest(session, digest), repeat + 1)
            for digest, count in Counter(chat.digests).items()
            for repeat in range(count)
        }
        return own.issuperset(self._stored[session][: len(chat.digests)])


def _chat(turns: Sequence[tuple[Row, str]]) -> _Chat:
    digests = [digest for _, digest in turns]
    unbroken = sum(row.turn == position for position, (row, _) in enumerate(turns))
    return _Chat(digests, list(accumulate(digests, joined)), unbroken)
