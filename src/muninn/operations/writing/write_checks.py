"""What a write must pass on account of its source and its trust. A plain trusted write costs no query here."""

from collections.abc import Collection, Iterable, Sequence

from muninn.model.rows import Row
from muninn.operations.call import Call
from muninn.operations.trust.loaded_lineage import origin_nodes
from muninn.operations.trust.reassessment import Reassessment
from muninn.operations.writing.drafts import Draft
from muninn.operations.writing.source_limits import charge
from muninn.store.tables import lineage
from muninn.store.tables.lineage import DOUBTED, HOLD, RETRACTION, WITNESS, node_of
from muninn.store.writer import Writer
from muninn.text.statements import topics_of

_OPPOSITE = {DOUBTED: WITNESS, WITNESS: DOUBTED}


def may_promote(drafts: Iterable[Draft]) -> bool:
    """If so, their transaction must run alone, since a promotion frees descendants in any space."""
    return any(draft.trust == "verified" for draft in drafts)


class Screen:
    """For one transaction, which has locked `spaces`."""

    def __init__(self, call: Call, writer: Writer, spaces: Collection[int]) -> None:
        self._call = call
        self._writer = writer
        self._spaces = spaces
        self._admitted: dict[int, Draft] = {}
        self._spoken_of: dict[str, bool] = {}

    def admit(self, drafts: Iterable[Draft], inherited: Collection[str] = ()) -> None:
        """Tie the drafts to their sources, hold those from a retracted one, and charge them to the limits.

        A source in `inherited` is the edited version's, and says nothing new. A draft is admitted once.
        """
        if not (new := [draft for draft in drafts if id(draft) not in self._admitted]):
            return
        self._admitted.update((id(draft), draft) for draft in new)
        if not (marked := [draft for draft in new if draft.trust != "standard" or "source" in draft.values]):
            return
        sources = {source for draft in marked if (source := draft.values.get("source"))}
        origins = {source: origin_nodes(self._writer, source) for source in sources}
        rulings = lineage.edges_to(self._writer, set().union(*origins.values()).difference(inherited))
        topics: list[str] = []
        for draft in marked:
            draft.origins = origins.get(draft.values.get("source") or "", [])
            draft.holds = [
                HOLD + each.removeprefix(RETRACTION) for each, node in rulings if node in draft.origins
            ]
            if draft.trust != "standard":
                own = topics_of(draft.values["content"], draft.values.get("speaker"), draft.claims)
                kind = WITNESS if draft.trust == "untrusted" else DOUBTED
                topics += lineage.topic_nodes(self._writer, kind, self._spaces, own)
        charge(self._call, self._writer, new)
        self._look_up(topics)

    def examine(self, row: Row, facts: Sequence[Row], replaced: Row | None = None) -> list[Row]:
        """Promote a new row if it is borne out, or whatever it bears out. Returns the rows that changed."""
        record, writer = row.record, self._writer
        kinds = [DOUBTED] * (row.state.trust == "untrusted") + [WITNESS] * (record.trust == "verified")
        if not kinds:
            return []
        claims = [each.record.claim for each in (row, *facts) if each.record.claim]
        topics, node = topics_of(record.content, record.speaker, claims), node_of(record)
        start = set()
        for kind in kinds:
            marks = lineage.topic_nodes(writer, kind, [row.space], topics)
            if self._look_up(lineage.counterparts(marks, _OPPOSITE[kind], self._spaces)):
                start.add(node)
            writer.link((mark, node) for mark in marks)
            self._spoken_of.update(dict.fromkeys(marks, True))
        if replaced and replaced.state.trust == "verified":
            parents = lineage.edges_to(writer, [old := node_of(replaced.record)])
            marks = [parent for parent, _ in parents if parent.startswith(WITNESS)]
            start.update([old] if self._look_up(lineage.counterparts(marks, DOUBTED, self._spaces)) else [])
        if not start:
            return []
        reassessment = Reassessment(writer, start, writer.now)
        reassessment.apply(writer)
        if reassessment.changes:
            self._spoken_of.clear()
        return [after for _, after in reassessment.changes]

    def _look_up(self, topics: Collection[str]) -> bool:
        """Whether any of these topics' nodes has a child."""
        if unread := [topic for topic in topics if topic not in self._spoken_of]:
            self._spoken_of.update(dict.fromkeys(unread, False))
            self._spoken_of.update((topic, True) for topic, _ in lineage.edges_from(self._writer, unread))
        return any(self._spoken_of[topic] for topic in topics)
