"""Sending a file's items to a store, in chunks. A fault costs only the item that has it."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar, cast

from muninn.api.handle import Blocking
from muninn.api.memory import Memory
from muninn.api.scope import Scope
from muninn.importers.chats import NAMING_TURNS, Chats
from muninn.importers.idempotency import Keys, joined, patiently
from muninn.importers.items import Found, Identifier, Note, Refused, Relation, Row, Thing
from muninn.model.errors import Conflict, Forbidden, InvalidInput, NotFound
from muninn.model.imports import Document, ImportedRecord, Outcome, Revision
from muninn.model.inputs import NewRecord

F = TypeVar("F", bound=Found)
R = TypeVar("R")

CHUNK_ITEMS = 1000
CHUNK_CHARACTERS = 1_000_000
_LONGEST_ANSWER = 400
_LONGEST_QUESTION = 2000
_SESSIONS_FOLLOWED = 10_000
_REFUSALS = InvalidInput, Conflict, NotFound, Forbidden

Owner = tuple[Identifier | None, str | None]


@dataclass(slots=True)
class Tally:
    counts: Counter[str] = field(default_factory=Counter)
    refused: list[Refused] = field(default_factory=list)
    owners: dict[Owner, None] = field(default_factory=dict)
    """Those who got something new, in order."""


class Sender:
    """For one pass through one import. `defaults` are fields for the items that lack them."""

    def __init__(
        self, scope: Scope[Blocking], defaults: dict[str, Any], sources: Collection[str], *, dry_run: bool
    ) -> None:
        self._scope, self._defaults, self._sources, self._dry_run = scope, defaults, sources, dry_run
        self._keys = Keys()
        self._chats: dict[Owner, Chats] = {}
        self._last_turns: dict[object, str] = {}
        self.tally = Tally()

    def send(self, items: Iterable[Found], advance: Callable[[int], None]) -> Tally:
        for chunk in _chunks(items):
            groups: defaultdict[tuple[Owner, str | None], list[Found]] = defaultdict(list)
            for item in chunk:
                groups[(item.person, item.agent), item.project].append(item)
            for (owner, project), group in groups.items():
                self._send_group(owner, project, group)
                advance(len(group))
        return self.tally

    def _send_group(self, owner: Owner, project: str | None, group: list[Found]) -> None:
        person, agent = owner
        try:
            scope = cast(Memory, self._scope).person(**dict([person])) if person else self._scope
            if project and isinstance(scope, Memory):  # A project or a person that the caller named wins.
                scope = scope.project(project)
                if not scope.info().capture:
                    self.tally.counts["not_captured"] += len(group)
                    return
            scope = scope.agent(agent) if agent else scope
        except InvalidInput as error:
            self.tally.refused += [item.refused(error) for item in group]
            return
        self._send_rows(scope, owner, [item for item in group if isinstance(item, Row)])
        self._send_notes(scope, owner, [item for item in group if isinstance(item, Note)])
        graph: list[Thing | Relation] = [item for item in group if isinstance(item, Thing)]
        self._send_graph(scope, owner, graph + [item for item in group if isinstance(item, Relation)])

    def _send_rows(self, scope: Scope[Blocking], owner: Owner, rows: list[Row]) -> None:
        entries = {id(row): self._entry(owner, row) for row in rows}

        def digests(some: Sequence[Row]) -> list[str]:
            asked = [_identifying(row, entries[id(row)]) for row in some if not row.id]
            found = iter(scope._imports.fingerprints(asked) if asked else ())
            return [joined(row.id, "id") if row.id else next(found) for row in some]

        checked = self._each(rows, digests)
        sessions: dict[object, str] = {}
        if any(row.chat is not None for row, _ in checked):
            (chats := self._chats.setdefault(owner, Chats(scope))).open(checked)
            sessions = chats.sessions
        keyed = []
        for row, digest in checked:
            session = None if row.chat is None else sessions[row.chat]
            try:
                record = self._filled(row.record) | self._keys.fields(owner, row, digest, session)
            except InvalidInput as error:
                self.tally.refused.append(row.refused(error))
            else:
                entries[id(row)]["record"] = cast(NewRecord, record)
                keyed.append(row)

        def store(some: Sequence[Row]) -> list[Outcome]:
            return scope._imports.records([entries[id(row)] for row in some], dry_run=self._dry_run)

        for _, outcome in self._each(keyed, store):
            self._count(owner, "records", outcome)

    def _entry(self, owner: Owner, row: Row) -> ImportedRecord:
        entry: ImportedRecord = {"record": cast(NewRecord, row.record), "revised": row.revised}
        if row.overheard:
            entry["overheard"] = True
        content, thread = row.record["content"], (owner[0], row.record.get("session"), row.chat)
        if (question := self._last_turns.pop(thread, "")).strip() and len(content) <= _LONGEST_ANSWER:
            entry["after"] = question
        self._last_turns[thread] = content[-_LONGEST_QUESTION:]
        if len(self._last_turns) > _SESSIONS_FOLLOWED:
            del self._last_turns[next(iter(self._last_turns))]
        return entry

    def _filled(self, record: Any) -> dict[str, Any]:
        filled: dict[str, Any] = self._defaults | record
        if record.get("role") == "tool" and "trust" not in record:
            filled.pop("trust", None)  # Trust in a file is no trust in what a tool said in it.
        return filled

    def _send_graph(self, scope: Scope[Blocking], owner: Owner, pieces: list[Thing | Relation]) -> None:
        fields = self._defaults
        if owner[1] and not owner[0]:
            fields = {"visibility": "private"} | fields  # as the agent's records are

        def store(some: Sequence[Thing | Relation]) -> list[Outcome]:
            entities = [each.entity for each in some if isinstance(each, Thing)]
            relations = [each.triple for each in some if isinstance(each, Relation)]
            return scope._imports.graph(entities, relations, dry_run=self._dry_run, **fields)

        for piece, outcome in self._each(pieces, store):
            self._count(owner, "entities" if isinstance(piece, Thing) else "relations", outcome)

    def _send_notes(self, scope: Scope[Blocking], owner: Owner, notes: list[Note]) -> None:
        def store(some: Sequence[Note]) -> list[Revision]:
            documents: list[Document] = [
                {
                    **each.document,
                    "sections": [cast(NewRecord, self._filled(one)) for one in each.document["sections"]],
                }
                for each in some
            ]
            revisions = scope._imports.documents(documents, dry_run=self._dry_run)
            if not (twins := {twin for each in revisions for twin in each.twins}):
                return revisions
            # Two files of this import stay two, whatever they say.
            others = sorted(twin for twin in twins if twin not in self._sources)
            moved = [source for source in others if not os.path.exists(source)]  # noqa: PTH110 - it never raises
            return scope._imports.documents(documents, moved=moved, copied=others, dry_run=self._dry_run)

        for _, revision in self._each(notes, store):
            self.tally.counts["ended"] += revision.ended
            for outcome in revision.sections:
                self._count(owner, "records", outcome)

    def _each(self, items: Sequence[F], send: Callable[[Sequence[F]], Sequence[R]]) -> list[tuple[F, R]]:
        """The items that the store takes, with its answers. A batch that it refuses is halved to find out why."""
        try:
            return list(zip(items, patiently(partial(send, items)), strict=True)) if items else []
        except _REFUSALS as error:
            # A key may be refused an agent or a person, whatever is sent.
            if len(items) == 1 or (isinstance(error, Forbidden) and _refuses_all(send)):
                self.tally.refused += [item.refused(error) for item in items]
                return []
        half = len(items) // 2
        return self._each(items[:half], send) + self._each(items[half:], send)

    def _count(self, owner: Owner, kind: str, outcome: Outcome) -> None:
        self.tally.counts[kind if outcome.fate == "added" else outcome.fate] += 1
        self.tally.counts["facts"] += outcome.facts
        if outcome.fate in ("added", "updated"):
            self.tally.owners[owner] = None


def _identifying(row: Row, entry: ImportedRecord) -> ImportedRecord:
    if row.known_by is None:
        return entry
    record = {name: value for name, value in row.record.items() if name in row.known_by}
    return {"record": cast(NewRecord, record), "after": entry.get("after")}


def _refuses_all(send: Callable[[Sequence[F]], object]) -> bool:
    try:
        patiently(partial(send, []))
    except Forbidden:
        return True
    return False


def _chunks(items: Iterable[Found]) -> Iterator[list[Found]]:
    chunk: list[Found] = []
    size = 0
    for item in items:
        names_chat = isinstance(item, Row) and item.chat is not None and 0 < item.turn < NAMING_TURNS
        if (len(chunk) >= CHUNK_ITEMS or size >= CHUNK_CHARACTERS) and not names_chat:
            yield chunk
            chunk, size = [], 0
        chunk.append(item)
        size += len(repr(item))
    if chunk:
        yield chunk
