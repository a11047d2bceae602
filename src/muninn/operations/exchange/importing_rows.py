"""Writing the checked lines of an import, inside its transaction."""

from collections.abc import Iterable, Sequence
from typing import Any

from muninn.model.errors import InvalidInput
from muninn.model.export_lines import (
    ConversationLine,
    DistinctLine,
    EdgeLine,
    GhostLine,
    Header,
    HoldLine,
    Line,
    MarkLine,
    PersonLine,
    RecordLine,
    RetractionLine,
    SettingLine,
)
from muninn.model.rows import Embedding, Row, State
from muninn.model.times import NEVER, micros
from muninn.model.upkeep import Hold
from muninn.operations.exchange import portable_digests
from muninn.operations.trust.loaded_lineage import origin_nodes
from muninn.store import export_rows
from muninn.store.encoding import NO_SPACE
from muninn.store.reader import Reader
from muninn.store.tables import (
    audit,
    candidates,
    extractions,
    holds,
    lineage,
    links,
    person_attributes,
    retraction_rows,
    rows,
    spaces,
    tenants,
)
from muninn.store.tables.spaces import Identifier
from muninn.store.writer import Writer


def person_here(reader: Reader, line: PersonLine) -> str | None:
    """The person whom the store already knows by one of these identifiers."""
    for identity in line.identities:
        if found := spaces.survey(reader, spaces.name_of(reader, identity.identifier)).spaces:
            return found[0].person
    return None


class Arrivals:
    def __init__(self, writer: Writer, known: dict[str, Row]) -> None:
        """`known` has, by node, the stored versions of the records to come and of their episodes."""
        self._writer = writer
        self._known = known
        self._latest = {row.record.id: row for row in known.values() if row.state.latest}
        self._spaces: dict[Identifier | None, int] = {}

    def add_surroundings(self, lines: Sequence[Line]) -> None:
        """Import the lines that are neither records nor lineage."""
        writer = self._writer
        tenants.create(writer, writer.now)
        settings, held = tenants.settings(writer), {placed.hold.id for placed in holds.every(writer)}
        for line in lines:
            if isinstance(line, Header) and line.masking_secret:
                export_rows.adopt_secret(writer, line.masking_secret, writer.now)
            elif isinstance(line, SettingLine) and line.name not in settings:
                tenants.put_setting(writer, line.name, line.value, writer.now)
            elif isinstance(line, PersonLine):
                self._add_person(line)
            elif isinstance(line, DistinctLine):
                self._add_distinct(line)
            elif isinstance(line, HoldLine) and line.id not in held:
                held.add(line.id)
                within = {self._space(identifier) for identifier in line.identifiers} or {NO_SPACE}
                holds.place(writer, Hold(**line.model_dump(exclude={"type", "identifiers"})), within)
            elif isinstance(line, RetractionLine):
                export_rows.add_retraction(writer, line)
            elif isinstance(line, ConversationLine):
                digests = [portable_digests.imported_digest(writer, digest) for digest in line.digests]
                export_rows.add_conversation(writer, line, self._space(line.identifier), digests)
            elif isinstance(line, MarkLine):
                writer.mark([portable_digests.imported_digest(writer, line.digest)])

    def add_record(self, line: RecordLine, embedding: Embedding, generation: int) -> None:
        writer, record, state = self._writer, line.record, line.state.stored()
        episode = self._known.get(line.episode or "")
        if line.episode and not episode:
            if state.expires_at <= writer.now:
                return  # Upkeep has deleted it since an earlier stretch brought it.
            raise InvalidInput(f"The episode of this fact, {line.episode}, is not in the store.")
        if state.latest and (rival := self._latest.get(record.id)):
            state = self._one_latest(rival, line, state)
        space = episode.space if episode else self._space(line.identifier, line.person)
        row = writer.append(space, record, state, embedding, generation, episode.seq if episode else None)
        self._known[line.node] = row
        if state.latest:
            self._latest[record.id] = row
        origins = origin_nodes(writer, record.source) if record.source else []
        topics = [portable_digests.imported(writer, topic, space) for topic in line.topics]
        writer.link((parent, line.node) for parent in (*origins, *topics))
        if line.extraction == "waiting":
            writer.queue_extraction(row)
        elif line.extraction == "done":
            extractions.finish(writer, space, [row.seq])

    def add_reads(self, lines: Iterable[RecordLine]) -> None:
        """Import the read counts of the records that were added. One that the store already knew keeps its own
        count.
        """
        reads = {
            line.record.id: audit.Reads(line.reads[0], micros(line.reads[1])) for line in lines if line.reads
        }
        if new := reads.keys() - audit.reads_of(self._writer, reads).keys():
            audit.add_reads(self._writer, {id: reads[id] for id in new})

    def add_lineage(self, lines: Sequence[Line]) -> None:
        writer = self._writer
        edges = [line for line in lines if isinstance(line, EdgeLine)]
        undone = {parent for parent in {edge.parent for edge in edges} if self._is_undone(parent)}
        writer.link(
            [
                (
                    portable_digests.imported(writer, edge.parent),
                    portable_digests.imported(writer, edge.child),
                )
                for edge in edges
                if edge.parent not in undone
            ]
        )
        for line in lines:
            if isinstance(line, GhostLine):
                export_rows.add_ghost(writer, line, self._space(line.identifier))

    def _add_person(self, line: PersonLine) -> None:
        """An identifier that the store knows keeps its person, its attributes and its links."""
        writer, person = self._writer, person_here(self._writer, line) or line.id
        own, new = [], set()
        for each in line.identities:
            name = spaces.name_of(writer, each.identifier)
            if is_new := not spaces.survey(writer, name).spaces:
                writer.create_space(each.identifier, micros(each.created_at), person, each.first_person)
            own.append(
                space := next(found for found in spaces.survey(writer, name).spaces if found.name == name)
            )
            if is_new:
                new.add(space.id)
                given = {
                    key: person_attributes.Given(micros(at), value)
                    for key, (at, value) in each.attributes.items()
                }
                person_attributes.put(writer, space.id, given)
        for link in line.links:
            one, other = (own[position] for position in link.between)
            if one.person == other.person and new & {one.id, other.id}:
                links.add(writer, links.Link(one.id, other.id, link.linked_by, link.actor, micros(link.at)))

    def _add_distinct(self, line: DistinctLine) -> None:
        writer = self._writer
        space, other = sorted(self._space(identifier) for identifier in line.identifiers)
        if other not in spaces.beside(writer, space):
            pair = candidates.Pair(space, other, "rejected", line.score, micros(line.at), line.evidence)
            candidates.put(writer, [pair])

    def _is_undone(self, node: str) -> bool:
        if not node.startswith((lineage.RETRACTION, lineage.HOLD)):
            return False
        past = retraction_rows.retraction(self._writer, node.partition(":")[2])
        return bool(past and past.undone_at)

    def _space(self, identifier: Identifier | None, person: str | None = None) -> int:
        if identifier not in self._spaces:
            self._writer.create_space(identifier, self._writer.now, person)
            self._spaces[identifier] = self._writer.lock_or_create(identifier)[0].id
        return self._spaces[identifier]

    def _one_latest(self, rival: Row, line: RecordLine, state: State) -> State:
        """The record changed between two exports, or during one. Its higher version ends the lower."""
        older, newer = sorted((rival.record, line.record), key=lambda record: record.version)
        ended: dict[str, Any] = {
            "ended_at": micros(newer.stored_at),
            "valid_until": micros(newer.at) if newer.at > older.at else -NEVER,
        }
        if older is line.record:
            return state._replace(latest=False, **ended)
        for fact in rows.extracted_from(self._writer, [rival]):
            self._writer.restate(fact, "replace", **ended)
        self._writer.restate(rival, "replace", latest=False, **ended)
        return state
