"""Whether an independent, verified source states all that an untrusted record does."""

from collections.abc import Callable, Collection

from muninn.model.access import SHARED, may_see
from muninn.model.claims import Claim
from muninn.model.records import Record
from muninn.model.rows import Row
from muninn.model.times import micros
from muninn.model.validity import Assertion, Timeline
from muninn.operations.trust.loaded_lineage import LoadedLineage
from muninn.store.tables import lineage
from muninn.store.tables.lineage import DOUBTED, SITE, SOURCE, WITNESS, is_version, node_of
from muninn.store.writer import Writer
from muninn.text.statements import says_only, topics_of, wording_of


class Corroboration:
    """Looks for witnesses of untrusted records. A witness is a verified record that states the same."""

    def __init__(self, loaded: LoadedLineage, nodes: Collection[str], now: int) -> None:
        """Look up the possible witnesses of these loaded nodes."""
        self._loaded = loaded
        self._now = now
        self._roots: dict[str, set[str]] = {}
        self._ends: dict[tuple[str, frozenset[str]], list[tuple[str, str, int]]] = {}
        asked = {
            node: lineage.topic_nodes(
                loaded.reader, WITNESS, loaded.beside(loaded.rows[node].space), self.topics(node)
            )
            for node in nodes
        }
        loaded.load_children(topic for topics in asked.values() for topic in topics)
        self._witnesses = {
            node: {witness for topic in topics for witness in loaded.children[topic]}
            for node, topics in asked.items()
        }
        loaded.load(witnesses := set().union(*self._witnesses.values()))
        loaded.load_parents(witnesses)

    def topics(self, node: str) -> set[str]:
        record = self._loaded.rows[node].record
        return topics_of(record.content, record.speaker, self._claims(node))

    def supports(self, node: str, is_verified: Callable[[str], bool]) -> bool:
        """Whether independent witnesses state each of a record's facts, and its text unless that says nothing more.

        What it carries beside its text would leave quarantine too, so a witness must carry that as well.
        """
        row = self._loaded.rows[node]
        witnesses = [each for each in self._witnesses[node] if is_verified(each) and self._open_to(row, each)]
        if not witnesses:
            return False
        roots = self._roots_of(node)
        independent = [each for each in witnesses if roots.isdisjoint(self._roots_of(each))]
        if not any(_carries_all(self._loaded.rows[each].record, row.record) for each in independent):
            return False
        verified = [fact for each in witnesses for fact in self._assertions(each) if is_verified(fact)]
        counted = {fact for each in independent for fact in self._assertions(each)}
        if not all(self._is_stated(fact, verified, counted) for fact in self._assertions(node)):
            return False
        return says_only(row.record.content, self._claims(node)) or any(
            self._same_wording(row, self._loaded.rows[stated])
            for each in independent
            for stated in (each, *self._loaded.facts[each])
        )

    def _is_stated(self, node: str, verified: list[str], counted: set[str]) -> bool:
        """Whether a witness states this fact. One that verified sources had replaced by the time of the claim does
        not count.
        """
        claimed = Assertion.of(self._loaded.rows[node])
        if (key := (claimed.slot, frozenset(verified))) not in self._ends:
            self._ends[key] = self._read_timeline(*key)
        return any(
            each in counted and value == claimed.value and valid_until > claimed.at
            for each, value, valid_until in self._ends[key]
        )

    def _read_timeline(self, slot: str, verified: frozenset[str]) -> list[tuple[str, str, int]]:
        """Each verified assertion of the slot, with its value and its end, whatever its readers."""
        known = {}
        for each in verified:
            if (found := Assertion.of(self._loaded.rows[each])).slot == slot:
                state = found.state._replace(status="active", trust="verified", audience=SHARED)
                known[found._replace(state=state)] = each
        timeline = Timeline(known)
        return [(known[each], each.value, timeline.valid_until(each)) for each in timeline.assertions]

    def _open_to(self, row: Row, node: str) -> bool:
        """Whether the row's writer may see a witness. If not, a promotion would let it confirm guesses about that
        record.
        """
        witness = self._loaded.rows[node]
        return witness.state.expires_at > self._now and may_see(
            row.record.author, witness.record.agent, witness.state.audience, "active"
        )

    @staticmethod
    def _same_wording(row: Row, witness: Row) -> bool:
        one, other = row.record, witness.record
        if witness.state.valid_until <= max(micros(one.at), micros(other.at)):
            return False
        return wording_of(one.content, one.speaker) == wording_of(other.content, other.speaker)

    def _assertions(self, node: str) -> list[str]:
        return [node] if self._loaded.rows[node].record.claim else self._loaded.facts.get(node, [])

    def _claims(self, node: str) -> list[Claim]:
        return [claim for each in self._assertions(node) if (claim := self._loaded.rows[each].record.claim)]

    def _roots_of(self, node: str) -> set[str]:
        """Return a node's sources and their sites. For a version with no source and no parent, its writer stands in."""
        if node not in self._roots:
            loaded = self._loaded
            above = loaded.above(node)
            unsourced = [
                each
                for each in filter(is_version, above)
                if not any(is_version(parent) or parent.startswith(SOURCE) for parent in loaded.parents[each])
            ]
            loaded.load(unsourced)
            self._roots[node] = {each for each in above if each.startswith((SOURCE, SITE))}
            self._roots[node].update("agent:" + loaded.author(each) for each in unsourced)
        return self._roots[node]


def _carries_all(witness: Record, record: Record) -> bool:
    """Whether the witness has the record's metadata, and its aliases or its item if it has any."""
    aliases = [{*each.entity.aliases} if each.entity else set() for each in (record, witness)]
    has_item = record.item is None or (witness.item is not None and witness.item.body == record.item.body)
    return record.metadata.items() <= witness.metadata.items() and aliases[0] <= aliases[1] and has_item


def hand_down_topics(writer: Writer, heirs: Collection[tuple[Row, Row]]) -> None:
    """Let each fact, which is to outlive its episode, bear out and be borne out in the episode's place."""
    marks = lineage.edges_to(writer, {node_of(episode.record) for episode, _ in heirs})
    kinds = {
        (kind, child) for parent, child in marks for kind in (DOUBTED, WITNESS) if parent.startswith(kind)
    }
    for episode, fact in heirs:
        record = fact.record
        topics = topics_of(record.content, record.speaker, [record.claim] if record.claim else [])
        for kind in (DOUBTED, WITNESS):
            if (kind, node_of(episode.record)) in kinds:
                own = lineage.topic_nodes(writer, kind, [fact.space], topics)
                writer.link((mark, node_of(record)) for mark in own)
